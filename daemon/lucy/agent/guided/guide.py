"""One step of a guided turn. The model chooses what is wanted, and the daemon takes it from there:

an action              real tool calls, and a confirmation made from their results
a question of memory   a search, and an answer that is checked against what was found
another tool           the call, and then more calls or a reply
anything else          a reply in plain words, unless it promises what was not done
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from lucy.agent import promises
from lucy.agent.context.exchanges import Exchange
from lucy.agent.context.preamble import Preamble, recollection
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import (
    browsing,
    choices,
    errors,
    files,
    heartbeat,
    reading,
    recounting,
    wording,
)
from lucy.agent.guided.actions import Actions
from lucy.agent.guided.examples import out_of_turn
from lucy.agent.guided.grounding import (
    absent,
    adds_specifics,
    codes,
    names,
    subject_words,
    without_invented_offers,
)
from lucy.agent.guided.intents import likely_intents
from lucy.agent.guided.previous import in_context
from lucy.agent.guided.requests import to_choose, to_talk
from lucy.agent.guided.tasks.chat import about_tasks
from lucy.agent.guided.tasks.orders import Orders
from lucy.agent.journal import Journal
from lucy.memory.search.english import asking
from lucy.messages import TurnState
from lucy.model.messages import Completion, Json, Message, Request, ToolCall, ToolSpec

ON_THE_SUBJECT = 9  # a memory's score, above which a question is surely about the user's life
LONGEST_CHOSEN_FROM = 200  # tokens of a message; a paste need not be read twice
# A reply that promises one of these shows what the user wanted, so it is done instead.
_KEEPING = {
    "remind": choices.REMIND,
    "cancel": choices.CANCEL,
    "pause": choices.PAUSE,
    "save": choices.SAVE,
    "note": choices.SAVE,
    "erase": choices.ERASE,
}


class Guide:
    def __init__(
        self,
        deps: AgentDeps,
        journal: Journal,
        turn: TurnState,
        preamble: Preamble,
        show: Callable[[str], None],
    ) -> None:
        self._deps = deps
        self._journal = journal
        self._turn = turn
        self._preamble = preamble
        said = deps.budget.excerpt(preamble.question, deps.budget.message)
        whole = in_context(deps, turn.id, said)
        self._message, self._question, self._before = whole.message, whole.question, whole.before
        self._listing = preamble.listing
        self._show = show
        self._actions = Actions(deps, turn, self._message, self._before)
        self._was_read = False

    @property
    def _tools(self) -> list[ToolSpec]:
        """Those beyond the choices."""
        every = (*self._listing.tools, *self._listing.hinted)
        return [tool for tool in every if tool not in self._deps.budget.tools]

    async def step(self) -> Completion:
        steps = self._journal.steps()
        if steps and all(call.name in choices.CONFIRMED for call in steps[-1].calls):
            return self._actions.confirm(steps[-1])
        if steps and not self._turn.failed and steps[-1].calls[-1].name == "send_file":
            return Completion()  # the file was the reply
        if not steps and (ready := await self._without_choosing()):
            return ready
        if self._turn.message.kind == "message" and (browsed := await self._browse(steps)):
            return browsed
        if steps or self._turn.message.kind == "heartbeat":
            return await self._work(steps)
        if self._turn.message.kind != "message":
            # A plain reminder must not be lost to an unrelated tool.
            is_plain = self._turn.message.kind == "schedule" and not self._preamble.tools
            return await self._follow([choices.CHAT], () if is_plain else self._tools)
        if moved := self._actions.correct_time():
            return moved
        if recounted := await recounting.answer(self._deps, self._turn, self._message):
            text, self._preamble.recalled = recounted
            return Completion(text=text)
        likely = await self._shortlist()
        if (skill := self._listing.likely_skill) and likely[0] in choices.OPEN:
            return Completion(calls=(ToolCall("", "skill_view", json.dumps({"name": skill})),))
        is_pointed_out = self._preamble.tools or self._preamble.example
        first = next((one for one in likely if one is not choices.GENERAL), None)
        # What sounds like general knowledge is often in a template's documents.
        is_stored = first in choices.FROM_MEMORY or (
            self._deps.memory.template and likely[0] is choices.GENERAL
        )
        if is_stored and not is_pointed_out and (answer := await self._read()):
            return answer
        if likely == [choices.PERSONAL] and self._may_be_general():
            likely.append(choices.GENERAL)
        return await self._follow(likely, self._tools)

    async def _without_choosing(self) -> Completion | None:
        deps, turn = self._deps, self._turn
        if turn.message.kind == "heartbeat":
            return await heartbeat.speak_or_wait(deps, has_tools=bool(self._tools))
        if turn.message.kind == "schedule":
            return browsing.look(deps, turn, self._message) if self._is_conditional() else None
        if turn.message.kind != "message":
            return None
        if call := files.sending(deps, turn, self._message):
            return call
        has_files = turn.message.files_digest and deps.store.files.informed(turn.id)
        if not has_files and (answer := about_tasks(deps, turn, self._message)):
            return answer
        likely = await self._shortlist()
        if of_file := await files.answer(deps, turn, self._message, likely[0]):
            answer, self._preamble.recalled = of_file
            return answer
        orders = Orders(self._message)  # a question about a page sounds like an order to watch it
        is_clear = orders.watches_page if orders.links else len(likely) == 1
        is_task = likely[0] is choices.TASK and is_clear and not deps.is_guests
        return await self._take(choices.TASK, {}) if is_task else None

    def _is_conditional(self) -> bool:
        return self._turn.message.kind == "schedule" and wording.is_conditional(self._message)

    async def _browse(self, steps: Sequence[Exchange]) -> Completion | None:
        if steps:
            return await browsing.answer(self._deps, self._message, steps)
        has_other = bool(self._preamble.tools)
        return browsing.first_step(self._deps, self._turn, self._message, has_other_tool=has_other)

    async def _shortlist(self) -> list[ToolSpec]:
        """The likeliest first."""
        deps, index, message = self._deps, self._deps.memory.index, self._message
        by_name = {one.name: one for one in deps.budget.tools}
        intents = await likely_intents(index.embedder, message, guest=deps.is_guests)
        likely = [by_name[name] for name in intents]
        if not likely or any(one not in choices.OPEN for one in likely):
            return likely or list(deps.budget.tools)
        if likely[0] is choices.BUSINESS:  # offered free talk instead, it would invent a policy
            return [choices.BUSINESS]
        if wording.asks_only_memory(message, index.chunks.speakers()):
            return [choices.PERSONAL]
        is_question = (asking(message) or codes(message)) and likely[0] is not choices.CHAT
        if is_question and self._names_someone_known():
            return [choices.PERSONAL, *(one for one in likely if one is not choices.PERSONAL)]
        return likely

    async def _follow(self, likely: Sequence[ToolSpec], tools: Sequence[ToolSpec]) -> Completion:
        """Have the model choose, if there is anything to choose or fill in, and act on that."""
        offered = [one for one in likely if one.name not in {tool.name for tool in tools}]
        is_plain = len(likely) == 1 and not likely[0].parameters["properties"]
        if not tools and (is_plain or all(one in choices.TALK for one in likely)):
            return await self._take(likely[0], {})
        output = await self._choose([*offered, *tools], promises.KINDS)
        call = output.calls[0] if output.calls else None
        choice = next((one for one in offered if call and one.name == call.name), None)
        if call and choice:
            return await self._take(choice, {} if output.cut_off else call.parsed() or {})
        return self._reply("cannot") if promises.promised(output.text, promises.KINDS) else output

    async def _take(self, choice: ToolSpec, given: Json) -> Completion:
        if choice in choices.TALK:
            return await self._talk(asks=choice is choices.GENERAL or asking(self._message) > 0)
        if choice in choices.FROM_MEMORY:
            answer = None if self._was_read else await self._read()
            return answer or self._reply("not_told")
        is_edit = choice in (choices.SAVE, choices.CORRECT)
        if is_edit and self._deps.is_guests and wording.recasts_the_agent(self._message):
            return self._reply("cannot_change")
        if choice is choices.CORRECT:
            return await self._actions.correct() or await self._follow([choices.SAVE], ())
        values = {name: str(given.get(name, "")) for name in choice.parameters["properties"]}
        return await self._actions.take(choice.name, values)

    async def _work(self, steps: Sequence[Exchange]) -> Completion:
        """Go on with other tools, or reply. If a tool's last call failed, the reply must say so."""
        unbacked = promises.unbacked(self._deps.toolbox, steps)
        failed = bool(errors.unresolved(steps))
        if named := self._listing.unlisted_in(errors.instructions(steps)):
            hinted = [*named, *self._listing.hinted]
            self._listing = replace(self._listing, hinted=()).hinting(hinted, self._deps.budget)
        if self._turn.repeats:
            allowed = [choices.REPLY]
        else:
            allowed = errors.remedies(steps, self._tools) or [choices.REPLY, *self._tools]
        if self._is_conditional() and choices.REPLY in allowed and not failed:
            allowed.append(choices.NO_NEWS)
        output = await self._choose(allowed, unbacked, failed=failed)
        if any(call.name == choices.NO_NEWS.name for call in output.calls):
            return Completion()
        if failed and output.text and not wording.owns_up(output.text):
            return self._reply("failed")
        return self._reply("cannot") if promises.promised(output.text, unbacked) else output

    async def _choose(
        self, tools: Sequence[ToolSpec], unbacked: frozenset[str], *, failed: bool = False
    ) -> Completion:
        deps, turn = self._deps, self._turn
        lines = [self._before, self._preamble.tools, *self._preamble.lessons]
        if self._tools and wording.is_about_time(self._message):
            lines.insert(0, self._preamble.situation)
        if turn.message.kind == "heartbeat":
            lines += [self._preamble.situation, self._preamble.agenda]
        beside = "\n".join(filter(None, lines))
        shown = deps.context(self._listing, turn, beside, self._preamble.example, alone=True)
        # All are listed whichever may be called, so that the start of the request stays cached.
        names = frozenset(tool.name for tool in tools)
        names = names - self._withheld() or names
        listed = [*(tool for tool in tools if tool not in self._tools), *self._tools]
        request = replace(
            to_choose(deps, shown.request, self._listing), tools=listed, hinted=(), allowed=names
        )
        if turn.message.kind == "heartbeat":
            return await deps.model.complete(replace(request, purpose="heartbeat"))
        if not self._tools and len(request.messages) == 1:
            text = deps.budget.excerpt(self._message, LONGEST_CHOSEN_FROM)
            request = replace(request, messages=[Message("user", f"{beside}\n{text}".strip())])
        if failed:
            return await deps.model.complete(request)
        return await self._stream(request, unbacked)

    def _withheld(self) -> set[str]:
        tools, preamble = self._listing.optional_tools, self._preamble
        if not (example := preamble.acted):
            return preamble.withheld
        others = {tool.name for tool in tools} - set(preamble.likely_tools)
        made = [call.name for step in self._journal.steps() for call in step.calls]
        return out_of_turn(example, self._message, made, others)

    async def _read(self) -> Completion | None:
        self._was_read = True
        answer, self._preamble.recalled = await reading.answer(
            self._deps, self._turn, self._question
        )
        return Completion(text=answer) if answer else None

    async def _talk(self, *, asks: bool) -> Completion:
        deps, turn = self._deps, self._turn
        if asks:  # shown beside mere news, a memory gets mixed up with it
            self._preamble.recalled = await recollection(deps, self._message, turn.id)
        now = self._preamble.situation if wording.is_about_time(self._message) else ""
        notes = deps.prompts("guided/notes", lines=self._preamble.recalled.lines)
        beside = "\n".join(filter(None, [now, *self._preamble.lessons, notes]))
        context = deps.context(self._listing, turn, beside).request
        request = to_talk(deps, context, follows_on=bool(self._before))
        if turn.message.kind == "schedule":
            return await self._pass_reminder_on(request)
        if self._was_read:
            return await self._talk_after_reading(request)
        output = await self._stream(request, promises.KINDS)
        if not (kind := promises.promised(output.text, promises.KINDS)):
            return self._grounded(output, request)
        if (
            kind in _KEEPING
            and turn.message.kind == "message"
            and not wording.wants_advice(self._message)
        ):
            return await self._follow([_KEEPING[kind]], ())
        rest = promises.before_any_promise(output.text) if kind != "outside" else ""
        return Completion(text=rest) if rest else self._reply("cannot")

    async def _talk_after_reading(self, request: Request) -> Completion:
        """Memory held no answer, so a name or a number that is given as the user's is invented."""
        output = await self._deps.model.complete(request)
        shown = "\n".join([request.memory, *(message.text for message in request.messages)])
        invented = wording.tells_of_the_user(output.text) and adds_specifics(output.text, shown)
        if invented or promises.promised(output.text, promises.KINDS):
            return self._reply("not_told")
        return self._grounded(output, request)

    def _grounded(self, output: Completion, request: Request) -> Completion:
        """Even in small talk, it would tell a customer that the shop is closed."""
        shown = f"{request.memory}\n{request.messages[-1].text}"
        kept = without_invented_offers(output.text, shown)
        if not self._deps.memory.template or kept == output.text.strip():
            return output
        self._show("")
        return Completion(text=kept) if kept else self._reply("not_told")

    async def _pass_reminder_on(self, request: Request) -> Completion:
        """It must get through, whatever the model makes of it."""
        output = await self._deps.model.complete(request)
        wanted = subject_words(self._message.split(": ", 1)[-1])
        lost = len(absent(wanted, output.text)) > len(wanted) / 2
        if lost or not output.text or promises.promised(output.text, promises.KINDS):
            return Completion(text=self._message.strip("[]"))
        return output

    async def _stream(self, request: Request, unbacked: frozenset[str]) -> Completion:
        stream = promises.CheckedStream(self._show, unbacked)
        output = await self._deps.model.complete(request, stream)
        stream.finish()
        return output

    def _may_be_general(self) -> bool:
        """A question about "Dana" may be about a famous one, unless the user has spoken of her."""
        message, speakers = self._message, self._deps.memory.index.chunks.speakers()
        return not (
            wording.is_personal(message)
            or wording.asks_only_memory(message, speakers)
            or self._names_someone_known()
            or any(score >= ON_THE_SUBJECT for score in self._preamble.recalled.scores.values())
        )

    def _names_someone_known(self) -> bool:
        keywords = self._deps.memory.index.chunks.keywords
        own = 1 if self._turn.record_id else 0
        named = (*names(self._message), *codes(self._message))
        return any(len(keywords.holding(name)) > own for name in named)

    def _reply(self, template: str) -> Completion:
        return Completion(text=self._deps.prompts(f"replies/{template}"))
