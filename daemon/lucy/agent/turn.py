"""The loop. A turn is a chain of steps; a step is one model call and the tool calls it makes.

The journal commits each step and each result, and puts whatever the agent says in the outbox. The
service delivers it from there.
"""

from collections.abc import Callable
from dataclasses import replace

from lucy.agent import compaction, fragments, promises
from lucy.agent.attempts import MOST_ATTEMPTS
from lucy.agent.calls import execute
from lucy.agent.context.agenda import agenda
from lucy.agent.context.assemble import Context
from lucy.agent.context.preamble import Preamble, prepare, recall_for
from lucy.agent.deps import AgentDeps
from lucy.agent.files.pictures import withhold_more
from lucy.agent.files.receiving import receive
from lucy.agent.guided.guide import Guide
from lucy.agent.guided.tasks.guide import TaskGuide
from lucy.agent.journal import Journal
from lucy.agent.rules.hearing import Correction, heed
from lucy.agent.tasks.checks import run_check
from lucy.events import Delta, Draft, Retract, Step
from lucy.messages import TurnState
from lucy.model.failures import ContextOverflowError, PictureError, RejectedError
from lucy.model.messages import Completion, Request
from lucy.model.tokens import clip, count

MOST_REPEATS = 2
MOST_SHRINKS = 4
LONGEST_QUOTE = 100


class Turn:
    _preamble: Preamble

    def __init__(
        self, deps: AgentDeps, state: TurnState, others_wait: Callable[[], bool] = lambda: False
    ) -> None:
        self._deps = deps
        self._state = state
        self._kind = state.message.kind
        self._is_task = bool(state.message.task_id)
        self._others_wait = others_wait
        self._journal = Journal(deps, state)
        self._guide: Guide | TaskGuide | None = None

    async def run(self) -> None:
        """Start the turn, or pick it up wherever a crash left it."""
        deps, state, journal = self._deps, self._state, self._journal
        await self._begin()
        while state.state == "pending":
            for call in journal.unanswered():
                await execute(deps, journal, state, call)
            if (state.ending and not state.failed) or deps.progress.has_stopped(state):
                await self._end()
            elif state.repeats >= MOST_REPEATS:
                await self._end(deps.prompts("notices/stuck"))
            elif state.steps >= deps.model.profile.max_steps:
                await self._end(deps.prompts("notices/step_cap", steps=state.steps))
            elif self._is_task and self._others_wait():
                journal.suspend()
                return
            else:
                answer = await self._ask()
                journal.step(answer, self._preamble.recalled.scores)
                state.draft = ""

    async def _begin(self) -> None:
        deps, state = self._deps, self._state
        if state.message.files_digest and not state.record_id:
            await receive(deps, state)
        self._journal.open()
        if state.state != "pending":  # it had nothing that could be read
            return
        while state.attempts >= MOST_ATTEMPTS and withhold_more(deps.store, state):
            pass  # a server may fail on a picture without saying so
        await deps.toolbox.refresh()
        state.fragments = fragments.waiting_behind(state, deps.store.inbox, deps.budget)
        text = fragments.whole_text(state, deps.store.records)
        correction = await heed(deps, state, text)
        self._preamble = await prepare(deps, state, text)
        if correction:
            self._acknowledge(correction)
        if deps.budget.small and self._is_task:
            self._guide = TaskGuide(deps, state, self._preamble)
        elif deps.budget.small:
            self._guide = Guide(deps, self._journal, state, self._preamble, self._stream)
        if self._kind == "allowed" and not state.steps:
            self._journal.resume_allowed_call()

    def _acknowledge(self, correction: Correction) -> None:
        """A small model would take a rule for a fact to save, or a reminder to cancel."""
        deps = self._deps
        if not deps.budget.small:
            self._preamble.lessons.lines.append(deps.prompts("rules/kept", correction=correction))
        elif not correction.asks_more:
            self._journal.step(Completion(text=deps.prompts("replies/rule", correction=correction)))
        elif not correction.is_retried:
            self._journal.tell(deps.prompts("replies/rule", correction=correction))

    async def _end(self, explanation: str = "") -> None:
        deps, verdict = self._deps, None
        task = deps.tasks.of(self._state)
        if task and task.check and task.state not in ("done", "cancelled"):
            verdict = await run_check(task.check, deps.sandbox, deps.workspace, deps.folders())
            await deps.store.database.writable()
        self._journal.close(explanation, verdict)

    async def _ask(self, shrinks: int = 0) -> Completion:
        deps, preamble = self._deps, self._preamble
        context = await self._make_room()
        deps.publish(Step(self._state.message.turn_kind, context.usage, context.budget))
        self._draft("")
        try:
            if self._guide:
                answer = await self._guide.step()
            elif self._is_task:
                answer = await deps.model.complete_for_task(context.request)
            elif self._kind == "heartbeat":
                answer = await deps.model.complete(replace(context.request, purpose="heartbeat"))
            else:
                answer = await self._ask_and_check(context.request)
        except ContextOverflowError:
            if shrinks == MOST_SHRINKS:
                raise
            return await self._ask(shrinks + 1)  # the gateway has lowered the budget
        except RejectedError as error:  # one memory or picture must not block every later request
            may_be_memory = not (self._guide or isinstance(error, PictureError))
            if not (may_be_memory and preamble.drop_memories()) and not withhold_more(
                deps.store, self._state
            ):
                raise
            return await self._ask(shrinks)
        await deps.store.database.writable()
        if self._state.withheld:
            self._journal.give_up_pictures()
        if preamble.warning:
            deps.store.set_state(warned=True)
        return answer

    async def _ask_and_check(self, request: Request) -> Completion:
        """A reply that claims an action which no call took goes back once, and is then marked."""
        deps, preamble, is_message = self._deps, self._preamble, self._kind == "message"
        unbacked = promises.unbacked(deps.toolbox, self._journal.steps()) & promises.OWN_KINDS
        if deps.is_guests and not deps.store.handovers.open_in(self._state.message.conversation):
            unbacked |= promises.HAND_OVER
        stream = promises.CheckedStream(self._stream, unbacked if is_message else ())
        answer = await deps.model.complete(request, stream)
        said = promises.final_words(answer)
        if not is_message or not promises.promised(said, unbacked):
            stream.finish()
            return answer
        if preamble.correction:
            return Completion(text=deps.prompts("replies/unkept", reply=said))
        preamble.correction = deps.prompts("notices/unkept", reply=clip(said, LONGEST_QUOTE))
        return await self._ask_and_check(self._context().request)

    async def _make_room(self) -> Context:
        deps, preamble = self._deps, self._preamble
        context = self._context()
        if deps.is_fresh(self._state):  # it loses its oldest steps, and has no summary
            if context.overflow:
                preamble.agenda = agenda(deps, self._state)
                context = self._context()
            return context
        if deps.model.main.is_cold and context.older:  # someone is waiting while it reads them
            deps.compactor.evict([entry for one, _ in context.older for entry in one.entries])
            context = self._context()
        # Idle work keeps the history short, unless the messages leave it no time.
        if (context.overflow and context.movable) or context.history > 2 * deps.budget.history:
            deps.compactor.evict(compaction.oldest_half(context, self._state.id))
            if not deps.model.profile.slow:
                await deps.compactor.summarise()
            preamble.warning, preamble.agenda = "", agenda(deps, self._state)
            preamble.recalled = await recall_for(deps, self._state, preamble.question)
            context = self._context()
        elif self._is_filling_up(context) and not deps.store.state().warned:
            preamble.warning = deps.prompts("notices/pressure")
            context = self._context()
        return context

    def _is_filling_up(self, context: Context) -> bool:
        """What was recalled leaves with the turn, so it does not count."""
        recalled = sum(map(count, self._preamble.recalled.lines))
        return context.pressure - recalled / context.budget >= compaction.WARN_AT

    def _context(self) -> Context:
        preamble = self._preamble
        example = preamble.lessons.example
        return self._deps.context(preamble.listing, self._state, preamble.text, example)

    def _stream(self, text: str) -> None:
        key = self._state.message.key
        self._deps.publish(Delta(text, key) if text else Retract(key))
        self._draft(text)

    def _draft(self, text: str) -> None:
        """No text voids the draft. What a reminder's turn writes may yet turn out to be silence."""
        state = self._state
        if state.message.turn_kind in ("message", "allowed", "denied"):
            state.draft = state.draft + text if text else ""
            self._deps.publish(Draft(text, state.message.key, state.steps, fresh=not text))
