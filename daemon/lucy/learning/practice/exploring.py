"""How a small model's task is retried. Alone, it makes up an id, reads the error out and stops.

So the daemon searches. It takes the tools that bear most on the task and its errors, one at a time,
and the model only fills in their arguments. Whenever a call works, those that failed are tried
again with the values that it gave. The check says when to stop. That is safe only in practice.
"""

import json
from collections.abc import Awaitable, Callable, Sequence
from random import Random

from lucy.agent.call_context import CallContext
from lucy.agent.calls import execute_within
from lucy.agent.context.tool_listing import likeness_of
from lucy.agent.episodes import LONGEST
from lucy.agent.guided.errors import says_how
from lucy.agent.values import holds
from lucy.learning.asking import Asker
from lucy.learning.practice.mending import labels_a_value, mended, need_of, refusal_of
from lucy.memory.search.query import clean, read_query
from lucy.model.messages import Json
from lucy.store.rows import Step
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.functions import own_parameters

MOST_QUESTIONS, MOST_CALLS = 20, 400
# What counts for and against a tool, beside its likeness to the task and to what went wrong.
FED = 0.3  # a result holds what it takes
NEIGHBOUR, NEARBY = 0.15, 3  # tools that work together are usually declared together
AGAIN, SHUFFLED = 0.35, 0.15
LIKELIEST = 5  # tools; the errors of the others lead nowhere


class Explorer:
    def __init__(
        self,
        context: CallContext,
        tools: Sequence[BoundTool],
        is_done: Callable[[str], Awaitable[bool]],  # given the latest result
        seed: int,
    ) -> None:
        self._context, self._deps = context, context.deps
        self._task = context.turn.message.text
        self._asker = Asker(self._deps.model, self._deps.budget)
        self._tools = {tool.name: tool for tool in tools}
        self._is_done = is_done
        self._chance = Random(seed) if seed else None
        self._worked: list[Step] = []
        self._stuck: dict[tuple[str, str], Step] = {}  # a failed call for each tool and refusal
        self._first_failures: dict[str, Step] = {}
        self._tried: set[str] = set()
        self._heeded: set[tuple[str, str]] = set()
        self._asked: list[str] = []
        self._calls, self._done = 0, False

    async def explore(self, leads: Sequence[tuple[str, Json]]) -> list[Step]:
        """`leads` are calls to try first. Returns those that worked, and what each first got."""
        for name, arguments in leads:
            if name in self._tools and not self._done:
                await self._try(name, arguments)
        for _ in range(MOST_QUESTIONS if self._tools else 0):
            await self._mend_what_failed()
            if self._done or self._calls >= MOST_CALLS:
                break
            tool = await self._next_tool()
            self._asked.append(tool.name)
            if (given := await self._fill_in(tool)) is not None:
                await self._try(tool.name, given)
        await self._mend_what_failed()
        return [*self._first_failures.values(), *self._worked]

    async def _try(self, name: str, arguments: Json) -> bool:
        """A call is made once, or once more after each success if it fails."""
        key = json.dumps([name, arguments], sort_keys=True)
        was_made = any((s["tool"], s["arguments"]) == (name, arguments) for s in self._worked)
        if was_made or key in self._tried or self._calls >= MOST_CALLS:
            return False
        self._tried.add(key)
        self._calls += 1
        step = await make_call(self._context, name, arguments)
        if step["failed"]:
            self._first_failures.setdefault(name, step)
            self._stuck.setdefault((name, refusal_of(step)), step)
            return False
        self._worked.append(step)
        self._stuck = {key: one for key, one in self._stuck.items() if one["tool"] != name}
        self._tried.clear()
        self._done = await self._is_done(step["result"])
        return True

    async def _mend_what_failed(self) -> None:
        """Goes on for as long as a call works, or is refused in a new way."""
        while not self._done:
            before = len(self._worked), len(self._stuck)
            stuck = [*self._stuck.values()][::-1]
            tries = [(step["tool"], step["arguments"]) for step in stuck]
            for step in stuck:
                changes = [*mended(step, self._task, self._worked)]
                if self._chance:
                    self._chance.shuffle(changes)
                tries += ((step["tool"], arguments) for arguments in changes)
            for name, arguments in tries:
                if await self._try(name, arguments):
                    break
            if before == (len(self._worked), len(self._stuck)):
                return

    async def _next_tool(self) -> BoundTool:
        fit = await self._likeness(self._task)
        likeliest = sorted(fit, key=fit.__getitem__, reverse=True)[:LIKELIEST]
        if advised := self._advised(likeliest):
            return advised
        stuck = {step["tool"]: step for step in self._stuck.values()}
        needs = [await self._likeness(need_of(stuck[name])) for name in likeliest if name in stuck]
        order = [*self._tools]
        scores = {
            name: fit[name]
            + max((need[name] for need in needs), default=0)
            + NEIGHBOUR * (abs(at - order.index(likeliest[0])) <= NEARBY)
            for at, name in enumerate(order)
        }
        made = [*stuck, *(step["tool"] for step in self._worked)]
        results = "\n".join(step["result"] for step in self._to_the_point())
        for name, tool in self._tools.items():
            scores[name] += FED * any(
                labels_a_value(results, one) for one in own_parameters(tool.spec)
            )
            scores[name] -= AGAIN * (self._asked.count(name) + 2 * (name in made))
            scores[name] += self._chance.uniform(0, SHUFFLED) if self._chance else 0
        return self._tools[max(scores, key=scores.__getitem__)]

    def _advised(self, tools: Sequence[str]) -> BoundTool | None:
        """An error that says what to do is heeded once: the tool that it names, or its own."""
        for key, step in reversed(self._stuck.items()):
            if key[0] in tools and key not in self._heeded and says_how(error := step["result"]):
                self._heeded.add(key)
                named = (name for name in self._tools if name != key[0] and holds(error, name))
                return self._tools[next(named, key[0])]
        return None

    def _to_the_point(self) -> list[Step]:
        """The calls that worked, but for those whose arguments were all made up."""
        known, steps = self._task, []
        for step in self._worked:
            values = step["arguments"].values()
            if not values or any(holds(known, value) for value in values):
                known += f"\n{step['result']}"
                steps.append(step)
        return steps

    async def _likeness(self, text: str) -> dict[str, float]:
        query = read_query(clean(text), self._deps.memory.clock(), ())
        found = await likeness_of(self._deps.catalogue, query, [*self._tools.values()])
        return dict.fromkeys(self._tools, 0.0) | {tool.name: like for tool, like in found}

    async def _fill_in(self, tool: BoundTool) -> Json | None:
        if not (properties := own_parameters(tool.spec)):
            return {}
        failures = [step for step in self._stuck.values() if step["tool"] == tool.name]
        return await self._asker.ask_for(
            "fill_in",
            tool.spec.parameters | {"properties": properties, "additionalProperties": False},
            "fill_in_system",
            task=self._task,
            worked=self._to_the_point(),
            tool=tool.spec,
            parameters=properties,
            failure=failures[-1] if failures else None,
        )


async def make_call(context: CallContext, name: str, arguments: Json) -> Step:
    toolbox = context.deps.toolbox
    tool = toolbox.get(name)
    result = await execute_within(context, tool, arguments) if tool else toolbox.unknown(name, [])
    return Step(tool=name, arguments=arguments, result=result.text[:LONGEST], failed=result.failed)
