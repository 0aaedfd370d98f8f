"""What one agent works with, gathered so that its parts can share it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from lucy.agent.context.assemble import Context, Parts, assemble
from lucy.agent.context.budget import TokenBudget
from lucy.agent.context.tool_listing import ToolListing, standing_listing
from lucy.events import Publish
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.experience import Experience
from lucy.memory.search.catalogue import Catalogue
from lucy.model.messages import Message
from lucy.model.router import ModelRouter
from lucy.prompts import Prompts
from lucy.settings.schema import Settings
from lucy.store.rows import InboxEvent
from lucy.store.sqlite.agent import AgentStore
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.permissions import permission
from lucy.toolbox.sandbox import Sandbox
from lucy.toolbox.toolbox import Toolbox


@dataclass(frozen=True, kw_only=True)
class AgentDeps:
    name: str
    memory: AgentMemory
    model: ModelRouter
    toolbox: Toolbox
    sandbox: Sandbox
    catalogue: Catalogue
    experience: Experience
    ask: Callable[[str, InboxEvent], Awaitable[list[str]]]  # another agent, for its replies
    budget: TokenBudget
    settings: Settings
    publish: Publish

    @property
    def store(self) -> AgentStore:
        return self.memory.store

    @property
    def prompts(self) -> Prompts:
        return self.budget.prompts

    @property
    def request_limit(self) -> int:
        return self.budget.request_limit(self.model.main)

    def permitted(self, source: str) -> tuple[BoundTool, ...]:
        rules, tools = self.settings.permissions, self.toolbox.tools
        return tuple(t for t in tools if permission(rules, t, self.name, source) != "deny")

    def listing(self, source: str = "owner") -> ToolListing:
        tools = self.permitted(source)
        skills = self.memory.skills.all() if any(t.name == "skill_view" for t in tools) else ()
        return standing_listing(self.budget, tools, skills, self.settings.tools.always)

    def context(
        self,
        listing: ToolListing | None = None,
        asking: int | None = None,
        briefing: str = "",
        example: Sequence[Message] = (),
        *,
        alone: bool = False,
    ) -> Context:
        """`alone` leaves out every turn but the one being answered."""
        listing = listing or self.listing()
        with self.store.transaction():
            entries = self.store.window.entries()
            turn = next((e.event_id for e in entries if e.record_id == asking), None)
            parts = Parts(
                blocks=self.store.blocks.all(),
                summary=self.store.state().summary,
                entries=[entry for entry in entries if not alone or entry.event_id == turn],
                guidelines=[text for _, text in self.experience.guidelines()],
                example=example,
                listing=listing,
                asking=asking,
                briefing=briefing,
            )
        return assemble(parts, self.budget, self.request_limit)
