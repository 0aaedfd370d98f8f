"""Tool calls that a model wrote as plain text. They are run or refused, never shown."""

import ast
import json
import re
from collections.abc import Collection
from contextlib import suppress

from pydantic_core import from_json

from lucy.model.messages import Json, ToolCall

_WRAPPER = r"(?:(?:<tool_call>|```(?:json)?|\[(?:TOOL_CALLS\])?)\s*)*"
_AS_JSON = re.compile(
    _WRAPPER + r'(?P<json>\{\s*(?:"type":\s*"function",\s*)?(?:"function":\s*\{\s*)?'
    r'"(?:name|tool|function)":\s*"(?P<name>[\w-]+)")'
)
_AS_CODE = re.compile(r"\s*(?P<name>\w+)\((?P<arguments>.*)\)\s*", re.DOTALL)
_OPENING = re.compile(r"[{<\[`]")
_UNDECIDED = 64


def recover_call(text: str, tools: Collection[str]) -> tuple[str, ToolCall | None]:
    """The prose before the call, and the call. JSON that names no tool is just text."""
    if (code := _AS_CODE.fullmatch(text)) and code["name"] in tools:
        return "", ToolCall("", code["name"], _keywords_as_json(code["arguments"]))
    for found in _AS_JSON.finditer(text):
        if found["name"] in tools or "<tool_call>" in found[0]:
            arguments = _arguments(text[found.start("json") :])
            return text[: found.start()].strip(), ToolCall("", found["name"], arguments)
    prose, tagged, rest = text.partition("<tool_call>")
    return (prose.strip(), ToolCall("", "", rest)) if tagged else (text, None)


def before_any_call(text: str) -> str:
    """The streamed text that cannot turn out to be the start of a call."""
    if re.match(r"\s*[a-z_]*$|\s*\w+_\w+\(", text):
        return ""
    if found := _AS_JSON.search(text):
        text = text[: found.start()]
    text = text.partition("<tool_call>")[0]
    opening = _OPENING.search(text, max(0, len(text) - _UNDECIDED))
    return text[: opening.start()] if opening else text


def unfinished_json(text: str) -> Json:
    with suppress(ValueError):
        if isinstance(value := from_json(text, allow_partial="trailing-strings"), dict):
            return value
    return {}


def _keywords_as_json(text: str) -> str:
    """`message="Hi"` becomes a JSON object. Anything but literal keywords is left as it is."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        call = ast.parse(f"f({text})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return json.dumps({word.arg: ast.literal_eval(word.value) for word in call.keywords})
    return text


def _arguments(text: str) -> str:
    try:
        call, _ = json.JSONDecoder(strict=False).raw_decode(text)
    except (ValueError, RecursionError):
        return text
    if isinstance(call.get("function"), dict):
        call = call["function"]
    beside = {k: v for k, v in call.items() if k not in ("name", "tool", "function", "type")}
    arguments = call.get("arguments", call.get("parameters", beside))
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
