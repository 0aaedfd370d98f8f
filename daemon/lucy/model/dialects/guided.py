"""Tools for small models: a call is one JSON object, held to a schema."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from lucy.model.dialects.stray_calls import before_any_call, recover_calls, unfinished_json
from lucy.model.messages import (
    SPEAK,
    Completion,
    Json,
    Message,
    Picture,
    Request,
    ToolCall,
    ToolSpec,
    content,
)
from lucy.model.tokens import MESSAGE_OVERHEAD, count
from lucy.prompts import Prompts

WAIT = ToolSpec("wait", "", {"type": "object", "properties": {}})


class Guided:
    def __init__(
        self, prompts: Prompts, picture_cost: Callable[[Picture], int], *, schema_is_read: bool
    ) -> None:
        """llama.cpp compiles the schema to a grammar; other providers may charge for it."""
        self._prompts = prompts
        self._picture_cost = picture_cost
        self._schema_is_read = schema_is_read

    def encode(self, request: Request) -> Json:
        head = (request.instructions, self._guide(request.tools), request.memory)
        turns = [Message("system", "\n".join(filter(None, head)))]
        if not request.tools:  # calls would be out of place in plain talk
            turns += (m for m in request.messages if m.text and m.role != "tool")
            return {"messages": _alternate(turns)}
        turns += map(self._as_text, request.messages)
        tools = [*request.tools, *request.hinted]
        tools = [tool for tool in tools if not request.allowed or tool.name in request.allowed]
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
        cost = count(self._guide(tools))
        return cost + (count(json.dumps(_schema([*tools, WAIT]))) if self._schema_is_read else 0)

    def cost(self, message: Message) -> int:
        pictures = sum(map(self._picture_cost, message.pictures))
        return MESSAGE_OVERHEAD + pictures + count(_defused(self._as_text(message).text))

    def _guide(self, tools: Sequence[ToolSpec]) -> str:
        """A tool with no description is one that the instructions describe."""
        return self._prompts("guided/guide", tools=[tool for tool in tools if tool.description])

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
    return request.purpose == "heartbeat"


def _written(tool: str, arguments: Json) -> str:
    return json.dumps({"tool": tool} | arguments, ensure_ascii=False)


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
    runs = ((role, [*run]) for role, run in groupby(turns, key=lambda turn: turn.role))
    return [{"role": role, "content": _as_one(run)} for role, run in runs]


def _as_one(run: Sequence[Message]) -> str | list[Json]:
    text = _defused("\n\n".join(turn.text for turn in run))
    return content(text, [picture for turn in run for picture in turn.pictures])


def _defused(text: str) -> str:
    """Local servers read <|im_end|> and its kin as control tokens, even inside a message."""
    return text.replace("<|", "<\u200b|")
