"""How far a turn has got through an example, and what its next call must be."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lucy.agent.guided.examples import results, wording
from lucy.agent.guided.examples.lookalikes import brought
from lucy.agent.guided.examples.options import options_for
from lucy.agent.guided.examples.origins import sources_of
from lucy.agent.guided.examples.ruled_out import rules_out
from lucy.agent.guided.grounding import subject_words
from lucy.agent.values import as_text
from lucy.model.messages import Json, ToolSpec
from lucy.store.rows import Lesson, Step
from lucy.toolbox.functions import own_parameters


@dataclass(frozen=True)
class NextCall:
    tool: ToolSpec  # with each id held to those that this turn's results gave
    arguments: Json | None  # all of them, if none is left to choose
    is_certain: bool  # else the model may answer instead
    unlike: dict[str, list[str]]  # by parameter, the items of which the message describes none


class Walk:
    def __init__(
        self,
        example: Lesson,
        message: str,
        made: Sequence[Step],
        tools: Mapping[str, ToolSpec],
        likely: Sequence[str] = (),
        rules: Sequence[str] = (),
    ) -> None:
        """`likely` are the tools that the message is most like, and `rules` the owner's."""
        self._example, self._task = example, example.task
        self._steps: Sequence[Step] = example.details["steps"]
        self._names = example.tools
        self._message, self._made, self._tools = message, made, tools
        self._likely = likely
        self._unwanted = rules_out(message, self._task, self._names, rules)
        own = {*self._names, *example.routine}
        self.rival = next((name for name in likely[:1] if name not in own), None)
        self._done: dict[int, Step] = {}  # this turn's call for each step of the example
        for call in (one for one in made if not one["failed"]):
            if same := [at for at in self._left if self._names[at] == call["tool"]]:
                self._done[same[0]] = call

    @property
    def _left(self) -> list[int]:
        return [at for at in range(len(self._steps)) if at not in self._done]

    def withheld(self, others: set[str]) -> set[str]:
        """Until it is through, the model would stray to the `others`, or copy an id it lacks."""
        own = set(self._names)
        if self.rival or not self._is_plain_order():
            others = others - set(self._likely)
        ready = {step["tool"] for at, step in enumerate(self._steps) if self._is_ready(at)}
        return (others - own if self._left else set()) | (own - ready) | self._unwanted

    def next_call(self) -> NextCall | None:
        """None if the turn is not on the example's path, or is at its end."""
        if not (self._is_on_course() and self._left):
            return None
        at = self._left[0]
        step = self._steps[at]
        if step["tool"] in self.withheld(set()) or not (tool := self._tools.get(step["tool"])):
            return None
        parameters = own_parameters(tool)
        options = {
            name: options_for(self._example, at, name, self._message, self._done)
            for name in step["arguments"]
            if name in parameters
        }
        held = {name: one.values for name, one in options.items() if one.values}
        schema = tool.parameters | {
            "properties": tool.parameters["properties"] | {n: {"enum": held[n]} for n in held},
            "required": [*dict.fromkeys([*tool.parameters.get("required", ()), *held])],
        }
        is_settled = all(len(held.get(name, ())) == 1 for name in parameters)
        return NextCall(
            replace(tool, parameters=schema),
            {name: held[name][0] for name in parameters} if is_settled else None,
            self._is_certain() and not any(one.may_be_missing for one in options.values()),
            {name: one.unlike for name, one in options.items() if one.unlike},
        )

    def has_gone_far_enough(self) -> bool:
        """Whether every step that is left is ruled out. Left to itself, it would start over."""
        left = {self._names[at] for at in self._left}
        return bool(left) and left <= self._unwanted and self._is_on_course()

    def skips_lookup(self, tool: str, arguments: Json) -> bool:
        """Whether it gives a name for an id, to a tool that the example reaches by a code skill."""
        inner = set(self._example.routine[1:]) - set(self._names)
        ids = (as_text(value) for name, value in arguments.items() if name.endswith("id"))
        return tool in inner and not self._made and any(not re.search(r"\d", id) for id in ids)

    def last_word(self) -> str:
        """The last result, if all is done and the example's answer only repeated its own."""
        if self._left or not (self._is_on_course() and self._is_certain()):
            return ""
        is_all = not wording.asks_for_more(self._message, self._task, self._made)
        return self._made[-1]["result"] if is_all and results.only_repeats(self._example) else ""

    def misreports(self, reply: str) -> bool:
        """Whether it has stopped short, and echoes the request or the finished example's answer."""
        known = "\n".join([self._message, *(step["result"] for step in self._made)])
        borrowed = subject_words(reply) & subject_words(self._example.details["answer"])
        is_echo = reply == self._message or borrowed - subject_words(known)
        return bool(self._left and self._is_on_course() and is_echo)

    def _lacking(self, at: int) -> dict[str, str]:
        """The step's arguments that came from a step which this turn has not made."""
        return {
            name: as_text(value)
            for name, value in self._steps[at]["arguments"].items()
            if (sources := sources_of(self._example, at, value)) and not self._done.keys() & sources
        }

    def _is_ready(self, at: int) -> bool:
        return all(brought(self._message, *pair) for pair in self._lacking(at).items())

    def _is_on_course(self) -> bool:
        """The last call was a step of the example and worked, and none has skipped its source."""
        is_step = any(call is self._made[-1] for call in self._done.values())
        return is_step and not any(map(self._lacking, self._done))

    def _is_certain(self) -> bool:
        pairs = ((call["result"], self._steps[at]["result"]) for at, call in self._done.items())
        is_doubtful = self.rival or any(results.is_worse(*pair) for pair in pairs)
        return not is_doubtful and self._is_plain_order()

    def _is_plain_order(self) -> bool:
        earlier = [self._tools[name] for name in self._names[:-1] if name in self._tools]
        return wording.is_plain_order(self._message, self._task, earlier)
