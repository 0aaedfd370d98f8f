"""A reply in plain words, with no tool. It is checked for what it promises and what it invents."""

from collections.abc import Callable
from dataclasses import replace

from lucy.agent import promises
from lucy.agent.context.preamble import Preamble, recollection
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices, wording
from lucy.agent.guided.grounding import (
    absent,
    adds_specifics,
    subject_words,
    without_invented_offers,
)
from lucy.agent.guided.previous import InContext
from lucy.agent.guided.requests import to_talk
from lucy.agent.rules.style.reply import Style
from lucy.messages import TurnState
from lucy.model.messages import Completion, Request, ToolSpec

# A reply that promises one of these shows what the user wanted, so it is done instead.
_KEEPING = {
    "remind": choices.REMIND,
    "cancel": choices.CANCEL,
    "pause": choices.PAUSE,
    "save": choices.SAVE,
    "note": choices.SAVE,
    "erase": choices.ERASE,
}


class Talker:
    def __init__(
        self,
        deps: AgentDeps,
        turn: TurnState,
        preamble: Preamble,
        asked: InContext,
        style: Style,
        show: Callable[[str], None],
    ) -> None:
        self._deps, self._turn, self._preamble = deps, turn, preamble
        self._message, self._follows_on = asked.message, bool(asked.before)
        self._style, self._show = style, style.stream(show, style.of_talk)

    async def talk(self, *, asks: bool, was_read: bool) -> Completion | ToolSpec:
        """The reply, or else the action that it would have promised."""
        deps, kind, request = self._deps, self._turn.message.kind, await self._request(asks=asks)
        if kind == "schedule":
            return await self._pass_reminder_on(request)
        if was_read:
            return await self._after_reading(request)
        output = await promises.complete_checked(deps.model, request, self._show, promises.KINDS)
        if not (promise := promises.promised(output.text, promises.KINDS)):
            return self._grounded(output, request)
        if promise in _KEEPING and kind == "message" and not wording.wants_advice(self._message):
            return _KEEPING[promise]
        rest = promises.before_any_promise(output.text) if promise != "outside" else ""
        return Completion(text=self._style.of_talk(rest) or deps.prompts("replies/cannot"))

    async def _request(self, *, asks: bool) -> Request:
        deps, preamble = self._deps, self._preamble
        if asks:  # shown beside mere news, a memory gets mixed up with it
            preamble.recalled = await recollection(deps, self._message, self._turn.id)
        now = preamble.situation if wording.is_about_time(self._message) else ""
        notes = deps.prompts("guided/notes", lines=preamble.recalled.lines)
        beside = "\n".join(filter(None, [now, *preamble.lessons.lines, notes]))
        unsaid = self._style.unsaid(may_help=asks)
        context = deps.context(preamble.listing, self._turn, beside, unsaid=unsaid).request
        return to_talk(deps, context, follows_on=self._follows_on)

    async def _after_reading(self, request: Request) -> Completion:
        """Memory held no answer, so a name or a number that is given as the user's is invented."""
        output = await self._deps.model.complete(request)
        shown = "\n".join([request.memory, *(message.text for message in request.messages)])
        is_theirs = wording.tells_of_the_user(output.text) or wording.takes_as_known(self._message)
        invented = is_theirs and adds_specifics(output.text, shown)
        if invented or promises.promised(output.text, promises.KINDS):
            return Completion(text=self._deps.prompts("replies/not_told"))
        return self._grounded(output, request)

    def _grounded(self, output: Completion, request: Request) -> Completion:
        """Even in small talk, it would tell a customer that the shop is closed."""
        shown = f"{request.memory}\n{request.messages[-1].text}"
        kept = without_invented_offers(output.text, shown)
        if not self._deps.memory.template or kept == output.text.strip():
            return replace(output, text=self._style.of_talk(output.text))
        self._show("")
        return Completion(text=kept or self._deps.prompts("replies/not_told"))

    async def _pass_reminder_on(self, request: Request) -> Completion:
        """It must get through, whatever the model makes of it."""
        output = await self._deps.model.complete(request)
        wanted = subject_words(self._message.split(": ", 1)[-1])
        lost = len(absent(wanted, output.text)) > len(wanted) / 2
        if lost or not output.text or promises.promised(output.text, promises.KINDS):
            return Completion(text=self._message.strip("[]"))
        return output
