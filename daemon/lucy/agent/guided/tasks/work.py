"""Asking the model for the next step on one item, among the tools that the task calls for."""

import json
from collections.abc import Sequence
from dataclasses import replace

from lucy.agent.context.preamble import Preamble
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices
from lucy.agent.guided.tasks.orders import Orders
from lucy.agent.guided.tasks.places import Places
from lucy.agent.guided.tasks.trail import Step
from lucy.model.messages import Completion, Message, Request, ToolCall, ToolSpec
from lucy.model.tokens import both_ends, count

_READING = ("read_file", "list_files", "read_url", "task_update", "")


class Worker:
    def __init__(
        self,
        deps: AgentDeps,
        preamble: Preamble,
        places: Places,
        tools: Sequence[str],
        others: Sequence[ToolSpec],
    ) -> None:
        """`tools` are those that are not denied, and `others` the plug-ins that may help."""
        self._deps = deps
        self._text = both_ends(preamble.question, deps.budget.message)
        self._orders = Orders(preamble.question)
        self._preamble = preamble
        self._places = places
        self._tools = tools
        self._others = others

    async def is_for_later(self) -> bool:
        asked = Message("user", self._deps.prompts("guided/tasks/when", text=self._text))
        request = self._request([asked], [choices.START_NOW, choices.WAIT_FOR_FILE])
        output = await self._deps.model.complete_for_task(request)
        return any(call.name == choices.WAIT_FOR_FILE.name for call in output.calls)

    async def step(self, item: Sequence[Step], *, may_pass: bool, must_stop: bool) -> Completion:
        """`may_pass`: what the task waits for may not have come. `must_stop`: it is repeating."""
        prompts = self._deps.prompts
        task = prompts("guided/tasks/task", text=self._text)
        messages = [Message("user", f"{task}\n{self._deps.rules()}".strip())]
        for step in item:
            if step.tool:
                call = ToolCall("", step.tool, json.dumps(step.arguments, ensure_ascii=False))
                messages.append(Message("assistant", "", (call,)))
            text = both_ends(step.result, self._deps.budget.message)
            messages.append(Message("user", prompts("guided/tasks/result", step=step, text=text)))
        has_acted = any(step.tool not in _READING and not step.failed for step in item)
        allowed = self._allowed(item, has_acted=has_acted)
        if must_stop and choices.REPLY not in allowed:
            return self._give_up("stuck")
        allowed = [choices.REPLY] if must_stop else allowed
        allowed += [choices.NOT_YET] * (may_pass and not has_acted)
        output = await self._ask(messages, allowed)
        if output.cut_off:  # it is apt to lose itself in laying out a table
            messages.append(Message("user", prompts("guided/tasks/shorter")))
            output = await self._ask(messages, allowed)
        if output.cut_off:
            return replace(self._give_up("cut_off"), usage=output.usage)
        if output.calls and self._would_destroy(output.calls[0], item, messages):
            if self._orders.edits:
                return replace(self._give_up("too_long"), usage=output.usage)
            return replace(output, calls=(replace(output.calls[0], name="append_file"),))
        return output

    def _allowed(self, item: Sequence[Step], *, has_acted: bool) -> list[ToolSpec]:
        """It changes files only if the task says to, and then cannot finish before it has."""
        orders, missing = self._orders, self._places.missing_files()
        is_unchecked = bool(item) and item[-1].tool == "task_update"
        names = ["run_command"] * orders.runs + ["move_file"] * orders.moves
        if orders.adds or ((orders.writes or orders.edits) and not orders.moves):
            piles_up = orders.adds or orders.is_for_good or orders.is_for_each
            names.append("append_file" if piles_up and not orders.edits else "write_file")
        tools = [choices.TASK_TOOLS[name] for name in names if name in self._tools]
        if missing and not orders.moves:
            tools = [_only_on(missing, spec) for spec in tools]
        is_sure = orders.moves or orders.runs or orders.adds or bool(missing) or not orders.tells
        is_owed = bool(tools) and is_sure and (not has_acted or is_unchecked)
        if (
            not any(step.tool in ("read_file", "read_url") and not step.failed for step in item)
            and not orders.links
        ):
            tools += [choices.TASK_TOOLS["read_file"], choices.TASK_TOOLS["list_files"]]
        return [*tools, *self._others, *[choices.REPLY] * (not is_owed)]

    def _would_destroy(self, call: ToolCall, item: Sequence[Step], shown: list[Message]) -> bool:
        """A file is replaced only if this item made it, or is to edit it and has seen it all."""
        path = str((call.parsed() or {}).get("path"))
        if call.name != "write_file" or not self._places.exists(path):
            return False
        seen, room = "\n".join(one.text for one in shown), self._deps.model.profile.reply_tokens
        for step in (one for one in item if one.arguments.get("path") == path and not one.failed):
            is_whole = step.result in seen and not step.result.startswith("Page 1 of")
            may_edit = self._orders.edits and is_whole and count(step.result) < room
            if step.tool == "write_file" or (step.tool == "read_file" and may_edit):
                return False
        return True

    def _give_up(self, reason: str) -> Completion:
        message = self._deps.prompts("guided/tasks/given_up", reason=reason)
        return Completion(calls=(ToolCall("", choices.GIVE_UP, json.dumps({"message": message})),))

    async def _ask(self, messages: list[Message], allowed: Sequence[ToolSpec]) -> Completion:
        """Lessons are shown if they fit. What else does not fit is taken out of `messages`."""
        deps, preamble = self._deps, self._preamble
        request = self._request(messages, allowed)
        task = Message("user", "\n".join([*preamble.lessons.lines, messages[0].text]))
        taught = replace(request, messages=[*preamble.lessons.example, task, *messages[1:]])
        if deps.model.main.cost(taught) <= deps.request_limit:
            request = taught
        while deps.model.main.cost(request) > deps.request_limit and len(messages) > 2:
            del messages[1]
        return await deps.model.complete_for_task(request)

    def _request(self, messages: list[Message], allowed: Sequence[ToolSpec]) -> Request:
        return Request(
            instructions=self._deps.prompts("guided/tasks/work"),
            messages=messages,
            tools=[*allowed, *(spec for spec in self._others if spec not in allowed)],
            allowed=frozenset(spec.name for spec in allowed),
            track="task",
        )


def _only_on(paths: list[str], spec: ToolSpec) -> ToolSpec:
    properties = spec.parameters["properties"]
    if "path" not in properties:
        return spec
    return replace(
        spec, parameters=spec.parameters | {"properties": properties | {"path": {"enum": paths}}}
    )
