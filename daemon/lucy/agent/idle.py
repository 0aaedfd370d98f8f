"""Work saved for when nobody is waiting. A message interrupts it, and nothing is lost."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from lucy.agent import compaction
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.intents import likely_intents
from lucy.agent.guided.requests import openings
from lucy.logs import log
from lucy.model.failures import ModelError
from lucy.model.messages import Message

Chore = Callable[[AgentDeps], Awaitable[datetime | None]]  # it may say when to come back
LONGEST_PAUSE = timedelta(days=1)


class Idle:
    def __init__(self, deps: AgentDeps, chores: Sequence[Chore]) -> None:
        self.due: datetime | None = deps.memory.clock()
        self._deps = deps
        self._chores = chores
        self._failures = 0
        self._expecting = False  # an agent opened only to be searched must not load the model
        self._warmed: dict[str | None, int] = {}  # a digest of what each track has read

    def after_a_while(self) -> None:
        self.due = self._deps.memory.clock() + timedelta(
            seconds=self._deps.model.profile.idle_after
        )

    def prewarm(self, *, afresh: bool = False) -> None:
        """`afresh`: the embedded model may have been unloaded since it last read the context."""
        self._expecting = True
        if afresh:
            self._warmed.clear()

    async def run(self) -> None:
        """Whatever makes the next reply quick comes first."""
        deps = self._deps
        self.after_a_while()  # in case it is interrupted
        due, later = self.due, []
        try:
            await deps.toolbox.refresh()
            summarised = await self._compact()
            await self._warm()
            for chore in self._chores:
                later.append(await chore(deps))
            deps.memory.core.refresh_head()
            await self._warm()
        except ModelError as error:
            log.warning("idle.failed", reason=error.summary)
            summarised = False
        self._failures = 0 if summarised else self._failures + 1
        if self._failures:
            pause = timedelta(minutes=2 ** min(self._failures, 11))
            self.due = deps.memory.clock() + min(pause, LONGEST_PAUSE)
        elif self.due is due:  # else more work arrived meanwhile
            self.due = min(filter(None, later), default=None)

    async def _compact(self) -> bool:
        deps = self._deps
        deps.memory.core.refresh_head()
        context = deps.context()
        crowded = context.pressure >= compaction.COMPACT_WHEN_IDLE_AT and deps.store.state().warned
        if context.history > deps.budget.history:
            deps.compactor.evict(compaction.oldest_half(context))
            crowded = False
        return await deps.compactor.summarise(compaction.oldest_half(context) if crowded else ())

    async def _warm(self) -> None:
        """Have the embedded model read the context now, so that the next message need not wait."""
        deps = self._deps
        if not (self._expecting and deps.model.profile.slow):
            return
        if deps.budget.small:  # loads the classifier, which the first time means fitting it
            await likely_intents(deps.memory.index.embedder, "", guest=deps.is_guests)
        for request in openings(deps) if deps.budget.small else [deps.context().request]:
            digest = hash((request.memory, *request.messages))
            if self._warmed.get(request.track) != digest:
                messages = [*request.messages, Message("user", "")]
                await deps.model.complete(
                    replace(request, messages=messages, max_tokens=1, purpose="warm-up")
                )
                self._warmed[request.track] = digest
