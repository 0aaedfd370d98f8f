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
from lucy.agent.context.exchanges import Exchange, exchanges
from lucy.agent.context.preamble import Preamble
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import (
    browsing,
    choices,
    files,
    heartbeat,
    reading,
    recounting,
    wording,
)
from lucy.agent.guided.actions import Actions
from lucy.agent.guided.chooser import Chooser
from lucy.agent.guided.examples.resuming import was_asked
from lucy.agent.guided.examples.wording import only_states
from lucy.agent.guided.grounding import codes, names
from lucy.agent.guided.intents import likely_intents
from lucy.agent.guided.previous import in_context
from lucy.agent.guided.talk import Talker
from lucy.agent.guided.tasks.chat import about_tasks
from lucy.agent.guided.tasks.orders import Orders
from lucy.agent.journal import Journal
from lucy.agent.rules.style.reply import Style
from lucy.memory.search.english import asking
from lucy.messages import TurnState
from lucy.model.messages import Completion, Json, ToolCall, ToolSpec

ON_THE_SUBJECT = 9  # a memory's score, above which a question is surely about the user's life
UNDECIDED = 4  # a message that may be more kinds of request than this is like none of them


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
        self._style = style = Style(deps.experience.all_rules(), self._message)
        self._chooser = Chooser(deps, turn, preamble, whole, style, show)
        self._talker = Talker(deps, turn, preamble, whole, style, show)
        self._actions = Actions(deps, turn, whole, style)
        self._was_read = False
        # A step that has left the context is remembered, or a long job would begin again.
        evicted = deps.store.window.entries(evicted=True) if turn.steps else []
        made = exchanges([entry for entry in evicted if entry.event_id == turn.id])
        self._steps = {step.first.id: step for step in made if step.calls}

    async def step(self) -> Completion:
        self._steps |= {step.first.id: step for step in self._journal.steps()}
        steps = [*self._steps.values()]
        if steps and all(call.name in choices.CONFIRMED for call in steps[-1].calls):
            return self._actions.confirm(steps[-1])
        if steps and not self._turn.failed and steps[-1].calls[-1].name == "send_file":
            return Completion()  # the file was the reply
        if resumed := self._preamble.resumed:
            return await self._chooser.go_on([*resumed.steps, *steps], may_be_silent=False)
        if not steps and (ready := await self._without_choosing()):
            return ready
        if self._turn.message.kind == "message" and (browsed := await self._browse(steps)):
            return self._styled(browsed)
        if self._turn.message.kind == "message" and (tools := self._chooser.to_begin_with(steps)):
            # Offered a reply here, it would say that the job is done, as the example's answer does.
            return await self._follow([choices.CHAT], tools, steps)
        if steps or self._turn.message.kind == "heartbeat":
            return await self._chooser.go_on(steps, may_be_silent=self._is_conditional())
        if self._turn.message.kind != "message":
            # A plain reminder must not be lost to an unrelated tool.
            is_plain = self._turn.message.kind == "schedule" and not self._preamble.tools
            return await self._follow([choices.CHAT], () if is_plain else self._chooser.tools)
        if moved := self._actions.correct_time():
            return moved
        if recounted := await recounting.answer(self._deps, self._turn, self._message):
            text, self._preamble.recalled = recounted
            return self._styled(Completion(text=text))
        likely = await self._shortlist()
        if (skill := self._preamble.listing.likely_skill) and likely[0] in choices.OPEN:
            return Completion(calls=(ToolCall("", "skill_view", json.dumps({"name": skill})),))
        is_pointed_out = self._preamble.tools or self._preamble.lessons.example
        first = next((one for one in likely if one is not choices.GENERAL), None)
        # What sounds like general knowledge is often in a template's documents.
        is_stored = first in choices.FROM_MEMORY or (
            self._deps.memory.template and likely[0] is choices.GENERAL
        )
        if is_stored and not is_pointed_out and (answer := await self._read()):
            return answer
        if likely == [choices.PERSONAL] and self._may_be_general():
            likely.append(choices.GENERAL)
        if len(likely) > UNDECIDED and self._is_like_the_example():
            likely = [choices.CHAT]
        # With tools at hand, it would answer "thanks" by making its last call again.
        if wording.only_closes(self._message):
            is_given_up = was_asked(self._deps, self._turn.id)  # and it is no reminder that ends
            return await self._follow([choices.CHAT] if is_given_up else likely, ())
        return await self._follow(likely, () if self._only_tells(likely) else self._chooser.tools)

    async def _without_choosing(self) -> Completion | None:
        deps, turn = self._deps, self._turn
        if turn.message.kind == "heartbeat":
            return await heartbeat.speak_or_wait(deps, has_tools=bool(self._chooser.tools))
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
            return self._styled(answer)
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
        if choices.LIST in likely and only_states(message):  # such as "Mina's coat is ready"
            likely = [one for one in likely if one is not choices.LIST] or [choices.CHAT]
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

    async def _follow(
        self, likely: Sequence[ToolSpec], tools: Sequence[ToolSpec], steps: Sequence[Exchange] = ()
    ) -> Completion:
        """Have the model choose, if there is anything to choose or fill in, and act on that."""
        offered = [one for one in likely if one.name not in {tool.name for tool in tools}]
        is_plain = len(likely) == 1 and not likely[0].parameters["properties"]
        if not tools and (is_plain or all(one in choices.TALK for one in likely)):
            return await self._take(likely[0], {})
        output = await self._chooser.choose([*offered, *tools], promises.KINDS, steps)
        call = output.calls[0] if output.calls else None
        choice = next((one for one in offered if call and one.name == call.name), None)
        if call and choice:
            return await self._take(choice, {} if output.cut_off else call.parsed() or {})
        return self._reply("cannot") if promises.promised(output.text, promises.KINDS) else output

    async def _take(self, choice: ToolSpec, given: Json) -> Completion:
        if choice in choices.TALK:
            asks = choice is choices.GENERAL or asking(self._message) > 0
            said = await self._talker.talk(asks=asks, was_read=self._was_read)
            return said if isinstance(said, Completion) else await self._follow([said], ())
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

    async def _read(self) -> Completion | None:
        self._was_read = True
        answer, self._preamble.recalled = await reading.answer(
            self._deps, self._turn, self._question
        )
        return self._styled(Completion(text=answer)) if answer else None

    def _only_tells(self, likely: Sequence[ToolSpec]) -> bool:
        """Offered a tool that has no bearing on it, it would answer "Hello" with the weather."""
        listing = self._preamble.listing
        if self._before or self._preamble.lessons.has_steps:
            return False
        is_talk = likely[0] is choices.CHAT and all(one in choices.TELLING for one in likely)
        if is_talk and not (listing.is_like_a_tool or listing.likely_skill):
            return True
        return only_states(self._message) and not listing.likely_tools

    def _is_like_the_example(self) -> bool:
        example, likeliest = self._preamble.lessons.acted, self._preamble.listing.likely_tools[:1]
        tools = {*example.tools, *example.routine} if example else set()
        return bool(tools.intersection(likeliest))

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

    def _styled(self, output: Completion) -> Completion:
        return replace(output, text=self._style.of_reply(output.text))

    def _reply(self, template: str) -> Completion:
        return Completion(text=self._deps.prompts(f"replies/{template}"))
