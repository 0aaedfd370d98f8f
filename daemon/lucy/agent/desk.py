"""What one agent works with, gathered so that its parts can share it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from lucy.agent.context import Context, Parts, assemble
from lucy.agent.layout import Layout
from lucy.agent.offer import Offer, standing_offer
from lucy.events import Publish
from lucy.memory.experience import Experience
from lucy.memory.mind import Mind
from lucy.memory.search.catalogue import Catalogue
from lucy.model.line import Line
from lucy.model.messages import Message
from lucy.prompts import Prompts
from lucy.settings.schema import Settings
from lucy.store.agent import AgentStore
from lucy.store.tables import InboxEvent
from lucy.toolbox.permissions import permission
from lucy.toolbox.sandbox import Sandbox
from lucy.toolbox.toolbox import Toolbox
from lucy.toolbox.usable import Usable


@dataclass(frozen=True, kw_only=True)
class Desk:
    name: str
    mind: Mind
    model: Line
    toolbox: Toolbox
    sandbox: Sandbox
    catalogue: Catalogue
    experience: Experience
    ask: Callable[[str, InboxEvent], Awaitable[list[str]]]  # another agent, for its replies
    layout: Layout
    settings: Settings
    publish: Publish

    @property
    def store(self) -> AgentStore:
        return self.mind.store

    @property
    def prompts(self) -> Prompts:
        return self.layout.prompts

    @property
    def budget(self) -> int:
        return max(self.model.main.budget, self.layout.least_budget)

    def permitted(self, source: str) -> tuple[Usable, ...]:
        rules, tools = self.settings.permissions, self.toolbox.tools
        return tuple(t for t in tools if permission(rules, t, self.name, source) != "deny")

    def offer(self, source: str = "owner") -> Offer:
        tools = self.permitted(source)
        skills = self.mind.skills.all() if any(t.name == "skill_view" for t in tools) else ()
        return standing_offer(self.layout, tools, skills, self.settings.tools.always)

    def context(
        self,
        offer: Offer | None = None,
        asking: int | None = None,
        briefing: str = "",
        example: Sequence[Message] = (),
        *,
        alone: bool = False,
    ) -> Context:
        """`alone` leaves out every turn but the one being answered."""
        offer = offer or self.offer()
        with self.store.transaction():
            entries = self.store.window.entries()
            turn = next((e.event_id for e in entries if e.record_id == asking), None)
            parts = Parts(
                blocks=self.store.blocks.all(),
                summary=self.store.state().summary,
                entries=[entry for entry in entries if not alone or entry.event_id == turn],
                guidelines=[text for _, text in self.experience.guidelines()],
                example=example,
                offer=offer,
                asking=asking,
                briefing=briefing,
            )
        return assemble(parts, self.layout, self.budget)
