"""Tools through the provider's own function calling."""

import json
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace

from lucy.model.dialects.stray_calls import before_any_call, recover_calls, unfinished_json
from lucy.model.messages import (
    SPEAK,
    Completion,
    Json,
    Message,
    Picture,
    ReasoningState,
    Request,
    ToolCall,
    ToolSpec,
    content,
)
from lucy.model.tokens import MESSAGE_OVERHEAD, count


class Native:
    def __init__(self, picture_cost: Callable[[Picture], int], *, cache_hints: bool) -> None:
        self._picture_cost = picture_cost
        self._cache_hints = cache_hints
        self._last_costed: tuple[list[ToolSpec], int] = [], 0  # most requests offer the same tools

    def encode(self, request: Request) -> Json:
        system = f"{request.instructions}\n\n{request.memory}".strip()
        messages = [{"role": "system", "content": system}, *map(_message, request.messages)]
        if not request.tools:
            return {"messages": messages}
        if self._cache_hints:
            _mark_cacheable(messages)
        return {"messages": messages, "tools": [_tool(spec) for spec in request.tools]}

    def decode(self, request: Request, raw: Completion) -> Completion:
        if not request.tools:
            return raw
        text, calls = recover_calls(raw.text, request.tools)
        return replace(raw, text=text, calls=raw.calls or calls)

    def speech(self, raw: Completion) -> str:
        if raw.text or not raw.calls or raw.calls[0].name != SPEAK:
            return before_any_call(raw.text)
        return str(unfinished_json(raw.calls[0].arguments).get("message", ""))

    def tools_cost(self, tools: Sequence[ToolSpec]) -> int:
        if (tools := list(tools)) != self._last_costed[0]:
            written = (json.dumps(_tool(spec), ensure_ascii=False) for spec in tools)
            self._last_costed = tools, sum(map(count, written))
        return self._last_costed[1]

    def cost(self, message: Message) -> int:
        cost = MESSAGE_OVERHEAD + count(message.text)
        if message.pictures:
            cost += sum(map(self._picture_cost, message.pictures))
        if message.reasoning_state:
            cost += message.reasoning_state.tokens
        for call in message.calls:
            cost += count(json.dumps(_call(call), ensure_ascii=False))
        return cost + count(message.call_id) if message.call_id else cost


def _tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _message(message: Message) -> Json:
    state = message.reasoning_state or ReasoningState()
    if message.calls:
        calls = [_call(call) for call in message.calls]
        for call, fields in zip(calls, state.call_fields, strict=False):
            call |= fields
        step = {"role": "assistant", "content": message.text or None, "tool_calls": calls}
        return step | deepcopy(state.fields)  # litellm edits what it is given
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    return {"role": message.role, "content": content(message.text, message.pictures)} | state.fields


def _call(call: ToolCall) -> Json:
    """Providers refuse a history that holds the broken calls their own models made."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    try:
        arguments = json.dumps(call.parsed() or {}, ensure_ascii=False, allow_nan=False)
    except ValueError:
        arguments = "{}"
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _mark_cacheable(messages: list[Json]) -> None:
    """The head, what precedes the event (its recalled notes go after the turn), and the end."""
    event = max((at for at, m in enumerate(messages) if m["role"] == "user"), default=1)
    for at in {0, event - 1, len(messages) - 1}:
        if said := messages[at]["content"]:
            *rest, last = [{"type": "text", "text": said}] if isinstance(said, str) else said
            messages[at]["content"] = [*rest, last | {"cache_control": {"type": "ephemeral"}}]
