"""Having a small model make one call. Where it follows an example, the daemon leads the way."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from lucy.agent import promises
from lucy.agent.context.exchanges import Exchange
from lucy.agent.context.preamble import Preamble
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices, errors, wording
from lucy.agent.guided.examples import origins
from lucy.agent.guided.examples.results import LONGEST_REPORT, in_words, report
from lucy.agent.guided.examples.walk import Walk
from lucy.agent.guided.previous import InContext
from lucy.agent.guided.requests import to_choose
from lucy.agent.rules.style.reply import Style
from lucy.messages import TurnState
from lucy.model.messages import Completion, Json, Message, Request, ToolCall, ToolSpec
from lucy.model.tokens import clip
from lucy.toolbox.functions import THOUGHT

LONGEST_CHOSEN_FROM = 200  # tokens of a message; a paste need not be read twice
MOST_LISTED = 10


class Chooser:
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
        self._style, self._show = style, style.stream(show, style.of_reply)
        self._message, self._before = asked.message, asked.before
        self._listing = preamble.listing

    @property
    def tools(self) -> list[ToolSpec]:
        """Those beyond the choices."""
        every = (*self._listing.tools, *self._listing.hinted)
        return [tool for tool in every if tool not in self._deps.budget.tools]

    def to_begin_with(self, steps: Sequence[Exchange]) -> list[ToolSpec]:
        """The example's tools and the likeliest others, if a skill for its job was just opened."""
        example, made = self._preamble.lessons.acted, errors.calls_made(steps)
        if not example or {call["tool"] for call in made} != {"skill_view"}:
            return []
        is_named = any(name in call["result"] for call in made for name in example.tools)
        if not (is_named or "skill" in example.details):  # the skill may hold the whole answer
            return []
        wanted = {*example.tools, *self._listing.likely_tools}
        return [tool for tool in self.tools if tool.name in wanted]

    async def go_on(self, steps: Sequence[Exchange], *, may_be_silent: bool) -> Completion:
        """With another call, or a reply. If a tool's last call failed, the reply must say so."""
        deps, failed, made = self._deps, errors.unresolved(steps), errors.calls_made(steps)
        if named := self._listing.unlisted_in(errors.instructions(steps)):
            hinted = [*named, *self._listing.hinted]
            self._listing = replace(self._listing, hinted=()).hinting(hinted, deps.budget)
        allowed = errors.remedies(steps, self.tools) or [choices.REPLY, *self.tools]
        walk = self._walk(steps) if self._turn.message.kind == "message" and not failed else None
        rivals = [tool for tool in self.tools if walk and tool.name == walk.rival]
        if self._turn.repeats:
            allowed = [choices.REPLY]
        elif walk and (due := walk.next_call()):
            if unlike := next(iter(due.unlike), None):
                return self._ask_for([unlike], due.unlike[unlike])
            if due.is_certain and due.arguments is not None:
                return _calling(due.tool.name, due.arguments)
            allowed = [due.tool] if due.is_certain else [choices.REPLY, due.tool, *rivals]
        elif walk and walk.has_gone_far_enough():
            allowed = [choices.REPLY, *rivals]
        elif walk and not steps:  # Lucy had to ask before the first call
            allowed = self._first_tool()
        elif walk and not self._rules and (reply := report(deps.prompts, walk.last_word())):
            return Completion(text=reply)
        if may_be_silent and choices.REPLY in allowed and not failed:
            allowed.append(choices.NO_NEWS)
        unbacked = promises.unbacked(deps.toolbox, steps)
        output = await self.choose(allowed, unbacked, steps)
        if any(call.name == choices.NO_NEWS.name for call in output.calls):
            return Completion()
        if failed and output.text and not wording.owns_up(output.text):
            error = "" if deps.is_guests else [*failed.values()][-1]
            return self._reply("failed", error=report(deps.prompts, error.removeprefix("Error:")))
        is_untrue = walk and walk.misreports(output.text) and not wording.owns_up(output.text)
        if is_untrue or (output.text.startswith(errors.NOT_RUN) and made):
            self._show("")
            last = made[-1]
            said = report(deps.prompts, last["result"]) or in_words(last["result"])
            return self._reply("as_far_as", tool=last["tool"], said=clip(said, deps.budget.message))
        return self._reply("cannot") if promises.promised(output.text, unbacked) else output

    async def choose(
        self, tools: Sequence[ToolSpec], unbacked: frozenset[str], steps: Sequence[Exchange] = ()
    ) -> Completion:
        walk, names = self._walk(steps), frozenset(tool.name for tool in tools)
        withheld = set(self._listing.withheld)
        if walk:
            others = {tool.name for tool in self._listing.optional_tools}
            withheld |= walk.withheld(others)
        request = self._request(tools, names - withheld or names, self._preamble.lessons.example)
        if self._turn.message.kind == "heartbeat":
            return await self._deps.model.complete(replace(request, purpose="heartbeat"))
        if errors.unresolved(steps):
            output = await self._deps.model.complete(request)
        else:
            output = await promises.complete_checked(
                self._deps.model, request, self._show, unbacked
            )
        if walk and any(walk.skips_lookup(one.name, one.parsed() or {}) for one in output.calls):
            first = frozenset(tool.name for tool in self._first_tool())
            output = await self._deps.model.complete(replace(request, allowed=first))
        if not steps and (skill := _skill_of_made_up_file(output, self._message)):
            return _calling("skill_view", {"name": skill})
        output = replace(output, text=self._style.of_reply(output.text))
        return await self._verified(output, tools, request.memory, steps)

    async def _verified(
        self, output: Completion, tools: Sequence[ToolSpec], memory: str, steps: Sequence[Exchange]
    ) -> Completion:
        """Beside an example, a model fills in a value that the message lacks, and does not ask.

        So a doubtful one is asked for again, with the example out of sight. If it comes back the
        same, the message implied it, as "big" does "large".
        """
        example, call = self._preamble.lessons.acted, next(iter(output.calls), None)
        if not (example and call and call.name in example.tools and (given := call.parsed())):
            return output
        made = [one for one in errors.calls_made(steps) if not one["failed"]]
        known = "\n".join([memory, self._before, self._message, *(one["result"] for one in made)])
        opened = (one["result"] for one in made if one["tool"] == "skill_view")
        skills = [self._listing.index, *opened]
        if copied := origins.copied_names(example, call.name, given, known, skills):
            return self._ask_for(copied)
        if lacking := origins.made_up(example, call.name, given, self._message, known):
            usual = {name: origins.by_rule(name, self._rules) for name in lacking}
            if unknown := [name for name in lacking if usual[name] is None]:
                return self._ask_for(unknown)
            return _calling(call.name, given | usual)
        if not (doubtful := origins.doubtful(example, call.name, given, known)):
            return output
        again = await self._deps.model.complete(self._request(tools, frozenset({call.name}), ()))
        fresh = (again.calls[0].parsed() if again.calls else None) or {}
        lacking = [
            name
            for name in doubtful
            if fresh.get(name) != given[name]
            and not origins.replaces(example, given[name], fresh.get(name), known)
        ]
        if lacking:
            return self._ask_for(lacking)
        return _calling(call.name, given | {name: fresh[name] for name in doubtful})

    def _request(
        self, tools: Sequence[ToolSpec], allowed: frozenset[str], example: Sequence[Message]
    ) -> Request:
        deps, preamble, is_beat = self._deps, self._preamble, self._turn.message.kind == "heartbeat"
        lines = [self._before, preamble.tools, *preamble.lessons.lines]
        if self.tools and wording.is_about_time(self._message):
            lines.insert(0, preamble.situation)
        if is_beat:
            lines += [preamble.situation, preamble.agenda]
        beside = "\n".join(filter(None, lines))
        alone = not preamble.resumed  # else the turns before take the example's place
        example = example if alone else ()
        unsaid = self._style.unsaid(may_help=not self._turn.steps)
        shown = deps.context(self._listing, self._turn, beside, example, alone=alone, unsaid=unsaid)
        # All are listed whichever may be called, so that the start of the request stays cached.
        offered = {tool.name: tool for tool in tools}
        beyond = [_thoughtless(offered.pop(tool.name, tool)) for tool in self.tools]
        request = to_choose(deps, shown.request, self._listing)
        request = replace(request, tools=[*offered.values(), *beyond], hinted=(), allowed=allowed)
        if not (is_beat or self.tools) and len(request.messages) == 1:
            text = deps.budget.excerpt(self._message, LONGEST_CHOSEN_FROM)
            return replace(request, messages=[Message("user", f"{beside}\n{text}".strip())])
        return request

    def _walk(self, steps: Sequence[Exchange]) -> Walk | None:
        if not (example := self._preamble.lessons.acted):
            return None
        tools = {tool.name: tool for tool in self.tools}
        made = [call for call in errors.calls_made(steps) if call["tool"] != "skill_view"]
        return Walk(example, self._message, made, tools, self._listing.likely_tools, self._rules)

    def _first_tool(self) -> list[ToolSpec]:
        example = self._preamble.lessons.acted
        first = [tool for tool in self.tools if example and tool.name == example.tools[0]]
        return first or [choices.REPLY, *self.tools]

    @cached_property
    def _rules(self) -> list[str]:
        """One may forbid a step, give a value, or be about how to word a reply."""
        return self._deps.experience.all_rules()

    def _ask_for(self, names: Sequence[str], items: Sequence[str] = ()) -> Completion:
        names = [name.removesuffix("_id") for name in names]
        listed = [in_words(item)[:LONGEST_REPORT] for item in items[:MOST_LISTED]]
        return self._reply("ask_for", names=names, items=listed)

    def _reply(self, template: str, **values: object) -> Completion:
        return Completion(text=self._deps.prompts(f"replies/{template}", **values))


def _skill_of_made_up_file(output: Completion, message: str) -> str | None:
    """It cannot know a skill's files before it has opened the skill, and guesses at them."""
    opened = (call.parsed() or {} for call in output.calls if call.name == "skill_view")
    guessed = (one for one in opened if one.get("file") and str(one["file"]) not in message)
    return next((one.get("name") for one in guessed), None)


def _thoughtless(tool: ToolSpec) -> ToolSpec:
    """Given a `thought` to write, it makes up the result there, and then reports that."""
    properties = {
        name: one for name, one in tool.parameters["properties"].items() if name != THOUGHT
    }
    return replace(tool, parameters=tool.parameters | {"properties": properties})


def _calling(tool: str, arguments: Json) -> Completion:
    return Completion(calls=(ToolCall("", tool, json.dumps(arguments, ensure_ascii=False)),))
