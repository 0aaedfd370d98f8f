"""One agent's parts, wired together. Each part is given only the others that it uses."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from lucy.agent.approvals import Approvals
from lucy.agent.compaction import Compactor
from lucy.agent.context.assemble import Context, Parts, assemble
from lucy.agent.context.budget import TokenBudget
from lucy.agent.context.tool_listing import ToolListing, standing_listing
from lucy.agent.episodes import EpisodeLog
from lucy.agent.files.pictures import pictures_in
from lucy.agent.handovers import Handovers
from lucy.agent.loops import LoopGuard
from lucy.agent.outbox import Outbox
from lucy.agent.people import rights_of
from lucy.agent.schedules.reminders import Reminders
from lucy.agent.tasks.board import Tasks
from lucy.agent.tasks.progress import Progress
from lucy.events import Publish
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.experience import Experience
from lucy.memory.search.catalogue import Catalogue
from lucy.messages import Incoming, TurnState
from lucy.model.messages import Message
from lucy.model.router import ModelRouter
from lucy.model.spend import SpendCaps
from lucy.model.voice import Transcriber
from lucy.prompts import Prompts
from lucy.settings.schema import Settings
from lucy.store.rows import Entry
from lucy.store.sqlite.agent import AgentStore
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.permissions import Rights, permission
from lucy.toolbox.sandbox import Sandbox
from lucy.toolbox.sandbox.folders import granted
from lucy.toolbox.toolbox import Toolbox
from lucy_tools import files


@dataclass(frozen=True, kw_only=True)
class AgentDeps:
    name: str
    memory: AgentMemory
    model: ModelRouter
    caps: SpendCaps
    toolbox: Toolbox
    sandbox: Sandbox
    transcriber: Transcriber
    catalogue: Catalogue
    experience: Experience
    ask: Callable[[str, Incoming], Awaitable[list[str]]]  # another agent, for its replies
    budget: TokenBudget
    settings: Settings
    publish: Publish
    unprompted_to: str | None  # the channel for what belongs to no conversation
    problem: str | None = None  # why its template cannot be read; until it can, it does nothing

    @property
    def store(self) -> AgentStore:
        return self.memory.store

    @property
    def prompts(self) -> Prompts:
        return self.budget.prompts

    @property
    def request_limit(self) -> int:
        return self.budget.request_limit(self.model.main)

    @property
    def is_guests(self) -> bool:
        return self.prompts.for_guests

    @property
    def people(self) -> tuple[str, ...]:
        """The sources whose messages are the words of those whose agent it is."""
        return ("owner", "queue") if self.rights("queue").role == "guest" else ("owner",)

    @property
    def is_on_a_queue(self) -> bool:
        """Whether its guests come by a queue or a chat. Then the socket is the owner's."""
        return self.is_guests and bool(self._channels)

    @cached_property
    def _channels(self) -> list[str]:
        return [entry.label for entry in self.settings.channels if entry.serves(self.name)]

    @cached_property
    def outbox(self) -> Outbox:
        word = partial(self.prompts, agent=self.name)
        quiet = self.settings.heartbeat.quiet
        return Outbox(self.memory, word, self.publish, self.unprompted_to, self._channels, quiet)

    @cached_property
    def loops(self) -> LoopGuard:
        return LoopGuard(self.store, self.outbox, self.settings.agents.max_hops)

    @cached_property
    def reminders(self) -> Reminders:
        return Reminders(self.memory, self.prompts, self.outbox, self.loops)

    @cached_property
    def tasks(self) -> Tasks:
        quiet = self.settings.heartbeat.quiet
        return Tasks(self.memory, self.prompts, self.episodes, quiet, self.locate)

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.tasks, self.memory, self.prompts, self.settings)

    @cached_property
    def approvals(self) -> Approvals:
        timeout = self.settings.tools.approval_timeout
        return Approvals(self.memory, self.prompts, self.tasks, timeout)

    @cached_property
    def compactor(self) -> Compactor:
        return Compactor(self.memory, self.model, self.budget, self.publish)

    @cached_property
    def episodes(self) -> EpisodeLog:
        return EpisodeLog(self.store, self.experience, is_on=self.settings.background.learning)

    @cached_property
    def handovers(self) -> Handovers:
        return Handovers(self.memory, self.budget, self.outbox)

    @property
    def workspace(self) -> Path:
        folder = self.store.folder / "workspace"
        folder.mkdir(exist_ok=True)
        return folder

    def is_owners_turn(self, source: str) -> bool:
        """Whether it has the owner's rights, in an agent that no guest talks to."""
        return not self.is_guests and self.rights(source).role == "owner"

    def folders(self, source: str = "owner") -> tuple[Path, ...]:
        """Those that the owner has granted, beside the workspace."""
        some = granted(self.settings.workspace)
        return some if some and self.is_owners_turn(source) else ()

    def locate(self, path: str, source: str = "owner") -> Path:
        """A folder that the file tools can reach."""
        return files.folder(*files.root_of(self.workspace, self.folders(source), path))

    def is_fresh(self, turn: TurnState) -> bool:
        """Whether it has a context of its own, as every task of a small model does."""
        task = self.tasks.of(turn)
        return bool(task and (task.fresh or self.budget.small))

    def rights(self, source: str) -> Rights:
        return rights_of(source, self.name, self.store)

    def permitted(self, source: str) -> tuple[BoundTool, ...]:
        rules, rights = self.settings.permissions, self.rights(source)
        return tuple(t for t in self.toolbox.tools if permission(rules, t, rights) != "deny")

    def listing(self, source: str = "owner") -> ToolListing:
        tools = self.permitted(source)
        skills = self.memory.skills.all() if any(t.name == "skill_view" for t in tools) else ()
        return standing_listing(self.budget, tools, skills, self.settings.tools.always)

    def rules(self, unsaid: Collection[str] = ()) -> str:
        """Those of the owner's that are always shown."""
        rules, _ = self.experience.rules(self.budget.rules)
        rules = [rule for rule in rules if rule not in unsaid]
        template = "guided/rules" if self.budget.small else "rules/standing"
        return self.prompts(template, rules=rules) if rules else ""

    def context(
        self,
        listing: ToolListing | None = None,
        turn: TurnState | None = None,
        preamble: str = "",
        example: Sequence[Message] = (),
        *,
        alone: bool = False,
        unsaid: Collection[str] = (),
    ) -> Context:
        """`alone` leaves out every turn but the one being answered. `unsaid` leaves out rules."""
        entries = self.store.window.entries()
        is_fresh = bool(turn and self.is_fresh(turn))
        if turn:
            alone |= is_fresh
            entries = [entry for entry in entries if not alone or entry.event_id == turn.id]
            entries = [_with_text(entry, turn.borrowed) for entry in entries]
            if (task := self.tasks.of(turn)) and (earlier := self.tasks.earlier_turns(task)):
                entries[:0] = (one for one in self.store.window.parked() if one.event_id in earlier)
            unstored = (one.message.text for one in turn.fragments)
            entries += [Entry(event_id=turn.id, role="user", text=text) for text in unstored]
        parts = Parts(
            blocks=[*self.memory.core.blocks().values()],
            summary="" if is_fresh else self.store.state().summary,
            entries=entries,
            pictures=pictures_in(self.store, entries, turn.withheld if turn else ()),
            guidelines=[text for _, text in self.experience.guidelines()],
            rules=self.rules(unsaid),
            example=example,
            listing=listing or self.listing(),
            asking=turn.record_id if turn else None,
            preamble=preamble,
        )
        return assemble(parts, self.budget, self.request_limit)


def _with_text(entry: Entry, texts: Mapping[int, str]) -> Entry:
    text = texts.get(entry.record_id or 0) if texts else None
    return Entry(**entry.model_dump(exclude={"text"}), text=text) if text else entry
