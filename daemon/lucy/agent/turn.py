"""The loop. A turn is a chain of steps; a step is one model call and the tool calls it makes."""

from dataclasses import replace

from lucy.agent import briefing, compaction, episodes
from lucy.agent.advice import Advice, advise
from lucy.agent.context import Context
from lucy.agent.desk import Desk
from lucy.agent.execution import execute
from lucy.agent.hints import hint
from lucy.agent.journal import Journal
from lucy.agent.offer import Offer
from lucy.events import Retract, Step, Text
from lucy.model.failures import ContextOverflowError, RejectedError
from lucy.model.messages import Completion
from lucy.store.tables import InboxEvent

MOST_REPEATS = 2
MOST_SHRINKS = 4


class Turn:
    def __init__(self, desk: Desk, event: InboxEvent) -> None:
        self._desk = desk
        self._event = event
        self._journal = Journal(desk, event)
        self._is_beat = event.kind == "heartbeat"
        self._question = ""
        self._situation = ""
        self._warning = ""
        self._recalled = briefing.Recollection()
        self._offer: Offer | None = None
        self._hints = ""
        self._advice = Advice()

    async def run(self) -> None:
        """Start the turn, or pick it up wherever a crash left it."""
        event, journal = self._event, self._journal
        self._question = journal.open().text
        self._situation = briefing.situation(self._desk)
        await self._choose_tools()
        await self._take_advice()
        await self._recall()
        if event.kind == "allowed" and not event.steps:
            journal.resume_allowed_call()
        while event.state == "pending":
            for call in journal.unanswered():
                await execute(self._desk, journal, event, call)
            if event.ending and not event.failed:
                journal.close()
            elif event.repeats >= MOST_REPEATS:
                journal.close(self._desk.prompts("notices/stuck"))
            elif event.steps >= self._desk.model.profile.max_steps:
                journal.close(self._desk.prompts("notices/step_cap", steps=event.steps))
            else:
                journal.step(await self._ask(), self._recalled.scores)

    async def _ask(self, shrinks: int = 0) -> Completion:
        desk = self._desk
        context = await self._make_room()
        request = context.request
        desk.publish(Step(self._event.kind, context.usage, context.budget))
        try:
            if self._is_beat:
                output = await desk.model.complete(replace(request, purpose="heartbeat"))
            else:
                output = await desk.model.complete(request, self._stream)
        except ContextOverflowError:
            if shrinks == MOST_SHRINKS:
                raise
            return await self._ask(shrinks + 1)  # the gateway has lowered the budget
        except RejectedError:
            if not (self._recalled.lines or self._advice.lessons):
                raise
            # One memory that a provider objects to must not block its topic.
            self._recalled, self._advice = briefing.Recollection(), Advice()
            return await self._ask(shrinks)
        await desk.store.database.writable()
        if self._warning:
            desk.store.set_state(warned=True)
        return output

    async def _make_room(self) -> Context:
        desk = self._desk
        context = self._context()
        if context.overflow and context.movable:
            compaction.evict(desk, compaction.oldest_half(context, self._event.id))
            if not desk.model.profile.embedded:  # too slow to do while someone waits
                await compaction.summarise(desk)
            self._warning = ""
            await self._recall()
            context = self._context()
        elif context.pressure >= compaction.WARN_AT and not desk.store.state().warned:
            self._warning = desk.prompts("notices/pressure", guided=desk.layout.guided)
            context = self._context()
        return context

    async def _choose_tools(self) -> None:
        await self._desk.toolbox.refresh()
        self._offer = self._desk.offer(self._event.source)
        if not self._is_beat:
            self._offer, self._hints = await hint(self._desk, self._offer, self._question)

    async def _take_advice(self) -> None:
        if not self._is_beat:
            self._advice = await advise(self._desk, self._question)
            episodes.note_lessons(self._desk, self._event, self._advice.lessons)
        if self._advice.example:  # it shows which tool comes first, and a hint may say otherwise
            self._hints = ""

    async def _recall(self) -> None:
        if not self._is_beat:
            self._recalled = await briefing.recollection(self._desk, self._question, self._event.id)

    def _context(self) -> Context:
        lines = [self._situation, self._warning, self._hints, *self._recalled.lines]
        lines += self._advice.lines
        beside = "\n".join(filter(None, lines))
        return self._desk.context(self._offer, self._event.record_id, beside, self._advice.example)

    def _stream(self, text: str) -> None:
        self._desk.publish(Text(text, self._event.key) if text else Retract(self._event.key))
