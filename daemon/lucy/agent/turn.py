"""The loop. A turn is a chain of steps; a step is one model call and the tool calls it makes."""

from dataclasses import replace

from lucy.agent import briefing, compaction, episodes, promises
from lucy.agent.advice import Advice, advise
from lucy.agent.calls import execute
from lucy.agent.context.assemble import Context
from lucy.agent.context.tool_listing import ToolListing
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.guide import Guide
from lucy.agent.hints import hint
from lucy.agent.journal import Journal
from lucy.events import Retract, Step, Text
from lucy.model.failures import ContextOverflowError, RejectedError
from lucy.model.messages import Completion, Request
from lucy.model.tokens import clip
from lucy.store.rows import InboxEvent

MOST_REPEATS = 2
MOST_SHRINKS = 4
LONGEST_QUOTE = 100


class Turn:
    def __init__(self, deps: AgentDeps, event: InboxEvent) -> None:
        self._deps = deps
        self._event = event
        self._journal = Journal(deps, event)
        self._is_beat = event.kind == "heartbeat"
        self._question = ""
        self._situation = ""
        self._warning = ""
        self._recalled = briefing.Recollection()
        self._listing: ToolListing | None = None
        self._hints = ""
        self._advice = Advice()
        self._unkept = ""
        self._guide: Guide | None = None

    async def run(self) -> None:
        """Start the turn, or pick it up wherever a crash left it."""
        event, journal = self._event, self._journal
        self._question = journal.open().text
        self._situation = briefing.situation(self._deps)
        await self._choose_tools()
        await self._take_advice()
        await self._recall()
        if self._deps.budget.small:
            preamble = (self._listing or self._deps.listing(), self._hints, self._advice)
            self._guide = Guide(self._deps, journal, event, self._question, *preamble, self._stream)
        if event.kind == "allowed" and not event.steps:
            journal.resume_allowed_call()
        while event.state == "pending":
            for call in journal.unanswered():
                await execute(self._deps, journal, event, call)
            if event.ending and not event.failed:
                journal.close()
            elif event.repeats >= MOST_REPEATS:
                journal.close(self._deps.prompts("notices/stuck"))
            elif event.steps >= self._deps.model.profile.max_steps:
                journal.close(self._deps.prompts("notices/step_cap", steps=event.steps))
            else:
                journal.step(await self._ask(), self._recalled.scores)

    async def _ask(self, shrinks: int = 0) -> Completion:
        deps = self._deps
        context = await self._make_room()
        deps.publish(Step(self._event.kind, context.usage, context.budget))
        try:
            if self._guide:
                output = await self._guide.step()
                self._recalled = self._guide.recalled
            elif self._is_beat:
                output = await deps.model.complete(replace(context.request, purpose="heartbeat"))
            else:
                output = await self._ask_for_the_truth(context.request)
        except ContextOverflowError:
            if shrinks == MOST_SHRINKS:
                raise
            return await self._ask(shrinks + 1)  # the gateway has lowered the budget
        except RejectedError:
            if self._guide or not (self._recalled.lines or self._advice.lessons):
                raise
            # One memory that a provider objects to must not block its topic.
            self._recalled, self._advice = briefing.Recollection(), Advice()
            return await self._ask(shrinks)
        await deps.store.database.writable()
        if self._warning:
            deps.store.set_state(warned=True)
        return output

    async def _ask_for_the_truth(self, request: Request) -> Completion:
        """A reply that claims an action which no call took goes back once, and is then marked."""
        deps, event = self._deps, self._event
        unbacked = promises.unbacked(deps.toolbox, self._journal.steps()) & promises.OWN_KINDS
        stream = promises.CheckedStream(self._stream, unbacked if event.kind == "message" else ())
        output = await deps.model.complete(request, stream)
        said = promises.final_words(output)
        if event.kind != "message" or not promises.promised(said, unbacked):
            stream.finish()
            return output
        if self._unkept:
            return Completion(text=deps.prompts("replies/unkept", reply=said))
        self._unkept = deps.prompts("notices/unkept", reply=clip(said, LONGEST_QUOTE))
        return await self._ask_for_the_truth(self._context().request)

    async def _make_room(self) -> Context:
        deps = self._deps
        context = self._context()
        if deps.model.main.is_cold and context.older:  # someone is waiting while it reads them
            compaction.evict(deps, [entry for one, _ in context.older for entry in one.entries])
            context = self._context()
        # Idle work keeps the history short, unless the messages leave it no time.
        if (context.overflow and context.movable) or context.history > 2 * deps.budget.history:
            compaction.evict(deps, compaction.oldest_half(context, self._event.id))
            if not deps.model.profile.slow:  # too slow to do while someone waits
                await compaction.summarise(deps)
            self._warning = ""
            await self._recall()
            context = self._context()
        elif context.pressure >= compaction.WARN_AT and not deps.store.state().warned:
            self._warning = deps.prompts("notices/pressure")
            context = self._context()
        return context

    async def _choose_tools(self) -> None:
        await self._deps.toolbox.refresh()
        self._listing = self._deps.listing(self._event.source)
        if not self._is_beat:
            self._listing, self._hints = await hint(self._deps, self._listing, self._question)

    async def _take_advice(self) -> None:
        if not self._is_beat:
            self._advice = await advise(self._deps, self._question)
            episodes.note_lessons(self._deps, self._event, self._advice.lessons)
        if self._advice.example:  # it shows which tool comes first, and a hint may say otherwise
            self._hints = ""

    async def _recall(self) -> None:
        if not (self._is_beat or self._deps.budget.small):  # the guide recalls as it needs to
            self._recalled = await briefing.recollection(self._deps, self._question, self._event.id)

    def _context(self) -> Context:
        lines = [self._situation, self._warning, self._hints, *self._recalled.lines]
        lines += [*self._advice.lines, self._unkept]
        beside = "\n".join(filter(None, lines))
        return self._deps.context(
            self._listing, self._event.record_id, beside, self._advice.example
        )

    def _stream(self, text: str) -> None:
        self._deps.publish(Text(text, self._event.key) if text else Retract(self._event.key))
