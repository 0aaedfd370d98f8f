"""Tools for small models: every output is one JSON call, held to a schema and taught by example."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from lucy.model.messages import SPEAK, Completion, Json, Message, Request, ToolCall, ToolSpec
from lucy.model.stray_calls import before_any_call, recover_calls, unfinished_json
from lucy.model.tokens import MESSAGE_OVERHEAD, count
from lucy.prompts import Prompts

WAIT = ToolSpec("wait", "", {"type": "object", "properties": {}})


class Guided:
    def __init__(self, prompts: Prompts, *, schema_is_read: bool) -> None:
        """llama.cpp compiles the schema to a grammar; other providers may charge for it."""
        self._prompts = prompts
        self._schema_is_read = schema_is_read
        lessons = tomllib.loads(prompts("guided/examples"))
        self._examples: list[Json] = lessons["example"]
        self._plain: list[str] = lessons.get("need_no_example", [])

    def encode(self, request: Request) -> Json:
        if not request.tools:
            return {
                "messages": _alternate([Message("system", request.instructions), *request.messages])
            }
        system = f"{request.instructions}\n{self._guide(request.tools)}"
        turns = [Message("system", system), *self._lessons(request.tools)]
        # After the examples, so that an edit to memory leaves them cached.
        turns += [Message("user", request.memory), Message("assistant", _written(WAIT.name, {}))]
        turns += map(self._as_text, request.messages)
        tools = [*request.tools, *request.hinted]
        schema = _schema([*tools, WAIT] if _may_wait(request) else tools, request.blocks)
        response_format = {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}
        return {"messages": _alternate(turns), "response_format": response_format}

    def decode(self, request: Request, raw: Completion) -> Completion:
        if not request.tools:
            return raw
        text = raw.text.strip().removeprefix("```json").strip("` \n")
        if not text.startswith("{"):  # the provider ignored the schema
            text, stray = recover_calls(raw.text, request.tools)
            return replace(raw, text=text, calls=stray or raw.calls)
        call = unfinished_json(text) if raw.cut_off else ToolCall("", "", text).parsed()
        if not call:
            return replace(raw, text="", calls=(ToolCall("", "", text),))
        name = str(call.pop("tool", ""))
        if name == WAIT.name:
            return replace(raw, text="")
        if name == SPEAK and request.purpose == "turn" and list(call) == ["message"]:
            return replace(raw, text=str(call["message"]))
        return replace(
            raw, text="", calls=(ToolCall("", name, json.dumps(call, ensure_ascii=False)),)
        )

    def speech(self, raw: Completion) -> str:
        if not raw.text.lstrip().startswith("{"):
            return before_any_call(raw.text)
        call = unfinished_json(raw.text)
        return str(call.get("message", "")) if call.get("tool") == SPEAK else ""

    def tools_cost(self, tools: Sequence[ToolSpec]) -> int:
        texts = [turn.text for turn in self._lessons(tools)] + [_written(WAIT.name, {})]
        cost = count(self._guide(tools)) + sum(MESSAGE_OVERHEAD + count(text) for text in texts)
        return cost + (count(json.dumps(_schema([*tools, WAIT]))) if self._schema_is_read else 0)

    def cost(self, message: Message) -> int:
        return MESSAGE_OVERHEAD + count(_defused(self._as_text(message).text))

    def _guide(self, tools: Sequence[ToolSpec]) -> str:
        return self._prompts("guided/guide", tools=self._untaught(tools))

    def _untaught(self, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
        taught = {example["call"]["tool"] for example in self._examples if "needs" not in example}
        return [tool for tool in tools if tool.name not in taught]

    def _lessons(self, tools: Sequence[ToolSpec]) -> list[Message]:
        offered = {WAIT.name, *(spec.name for spec in tools)}
        if any(tool.name not in self._plain for tool in self._untaught(tools)):
            offered.add("other tools")
        return [
            Message(role, text)
            for example in self._examples
            if example.get("needs", example["call"]["tool"]) in offered
            for role, text in (("user", example["user"]), ("assistant", _compact(example["call"])))
        ]

    def _as_text(self, message: Message) -> Message:
        if message.role == "tool":
            return Message("user", self._prompts("guided/result", result=message.text))
        if message.role != "assistant":
            return message
        said = [_written(SPEAK, {"message": message.text})] if message.text else []
        calls = [_written(call.name, call.parsed() or {}) for call in message.calls]
        return Message("assistant", "\n".join(said + calls))


def _may_wait(request: Request) -> bool:
    """A small model that is allowed to ignore a person sometimes will."""
    return request.purpose != "turn"


def _written(tool: str, arguments: Json) -> str:
    return _compact({"tool": tool} | arguments)


def _compact(call: Json) -> str:
    return json.dumps(call, ensure_ascii=False, separators=(",", ":"))


def _schema(tools: Sequence[ToolSpec], blocks: Sequence[str] = ()) -> Json:
    choices = [
        {
            "type": "object",
            "properties": {"tool": {"const": spec.name}, **spec.parameters["properties"]}
            | {name: {"enum": list(blocks)} for name in spec.block_parameters if blocks},
            "required": ["tool", *spec.parameters.get("required", [])],
            "additionalProperties": False,
        }
        for spec in tools
    ]
    return {"anyOf": choices}


def _alternate(turns: Sequence[Message]) -> list[Json]:
    """Many small models' chat templates refuse two turns in a row from one role."""
    return [
        {"role": role, "content": _defused("\n\n".join(turn.text for turn in run))}
        for role, run in groupby(turns, key=lambda turn: turn.role)
    ]


def _defused(text: str) -> str:
    """Local servers read <|im_end|> and its kin as control tokens, even inside a message."""
    return text.replace("<|", "<\u200b|")
