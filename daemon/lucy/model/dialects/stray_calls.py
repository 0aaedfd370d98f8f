"""Tool calls that a model wrote as plain text. They are run or refused, never shown."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic_core import from_json

from lucy.model.messages import Json, ToolCall, ToolSpec

CODE = r"(?s:(?P<fence>`{3,8}|~{3,8}).*?(?:(?P=fence)|\Z))|``[^`\n]+``|`[^`\n]+`"

_BAR = r"[|｜‖]{1,2}"
_NS = rf"(?:\s?{_BAR}\s?DSML\s?{_BAR}\s?|\w{{1,12}}:)?"  # DeepSeek's, or an XML namespace
_NAME = r"(?:functions\.)?(?P<name>[\w.-]{1,80})"
_NAMED = r"\s{1,4}name ?= ?[\"']?"
_ENVELOPE = rf"{_NS}(?:(?:tool|function)_(?:calls?|use)|(?<=[|｜‖ ])calls)"
_TOKEN = rf"<{_BAR}(?:tool[▁_]calls?[▁_](?:section_)?(?:begin|end)|python_tag|call|eom_id){_BAR}>"
_WRAPPER = (
    rf"</?{_ENVELOPE}>|{_TOKEN}|\[TOOL_CALLS\]|<\|start\|>assistant|<\|tool_call(?:_start\|)?>"
)
# Each form, up to where its arguments begin.
_HEADS = [
    re.compile(head)
    for head in (
        rf"<{_NS}(?:invoke|function|tool_call|tool){_NAMED}{_NAME}[\"']?\s?/?>",  # Claude
        rf"<function={_NAME}>",  # Qwen Coder, Llama
        rf"<tool_call>\s*{_NAME}\s*(?=<arg_key>|</tool_call>)",  # GLM
        rf"<(?:tool_name|name)>{_NAME}</(?:tool_name|name)>\s*<(?:parameters|arguments)>",
        rf"(?:function<{_BAR}tool▁sep{_BAR}>){_NAME}\s*```json",  # DeepSeek V3
        rf"(?<=>){_NAME}<{_BAR}tool▁sep{_BAR}>(?=\s*\{{)",  # DeepSeek V3.1
        rf"(?<=>)\s?{_NAME}:\d+\s?<\|tool_call_argument_begin\|>",  # Kimi
        rf"\[TOOL_CALLS\]{_NAME}(?:\[ARGS\]|(?=\{{))",  # Mistral
        rf"<\|channel\|>\w+ to={_NAME}[^\n{{]{{0,40}}<\|message\|>",  # gpt-oss
    )
]
_AS_JSON = re.compile(
    r'\{\s*(?:"type":\s*"function",\s*)?(?:"function":\s*\{\s*)?'
    r'(?:"(?:arguments|parameters)":\s*\{[^{}]*\},\s*)?'
    r'"(?:name|tool|function)":\s*"(?P<name>[\w-]+)"'
)
# Python's form: bare, in Llama's brackets, or in Gemini's fence.
_CODE_LEAD = r"(?:\[|```tool_(?:code|call)\s+)?"
_AS_CODE = re.compile(rf"{_CODE_LEAD}(?P<name>\w+)\((?P<arguments>.*)\)\s*(?:\]|```)?", re.DOTALL)
_PARAMETER = re.compile(
    rf"\s*(?:<{_NS}param(?:eter)?(?: name)?=[\"']?(?P<key>[\w.-]+)[\"']?(?P<marks>[^<>]*)>"
    rf"(?P<value>.*?)</{_NS}param(?:eter)?>"
    r"|<arg_key>(?P<key2>[^<]*)</arg_key>\s*<arg_value>(?P<value2>.*?)</arg_value>"
    r"|<(?P<key3>\w+)>(?P<value3>.*?)</(?P=key3)>)",
    re.DOTALL,
)
_TAIL = re.compile(rf"\s*</{_NS}(?:invoke|function|tool_call|tool|parameters|arguments)>")
_REST = r"[^<>]{0,90}(?:>|\Z)"
# Markup that only a call would begin with, unless it is a word of a sentence.
_MARKUP = re.compile(
    rf"{CODE}|(?P<markup>(?:{_WRAPPER}|<{_NS}invoke(?:{_NAMED}{_REST}|>)|<function={_REST}"
    rf"|</?{_BAR}\s?DSML{_REST}|<\|channel\|>\w+ to=)(?! [a-z]|[,.;:)…]))"
)
_LEAD = re.compile(rf"(?:{_WRAPPER}|<invoke>|```\w*|\[)\Z")
_TRAIL = re.compile(rf"(?:\s*(?:{_WRAPPER}|</invoke>|```(?!\w)|[\],;}}]))*")
_OPENING = re.compile(r"[{<\[`◁]")
_UNDECIDED = 64


@dataclass(frozen=True)
class _Written:
    start: int
    end: int
    call: ToolCall


def recover_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[str, tuple[ToolCall, ...]]:
    """The prose before the calls, and the calls. JSON that names no tool is just text.

    What follows them was written without their results, and so is left out.
    """
    specs = {spec.name: spec for spec in tools}
    if (code := _AS_CODE.fullmatch(text.strip())) and code["name"] in specs:
        return "", (ToolCall("", code["name"], _keywords_as_json(code["arguments"])),)
    markup = _markup(text)
    calls: list[_Written] = []
    for head in _heads(text):
        if calls and head.start() < calls[-1].end:
            continue
        is_marked = markup is not None and markup <= head.start()
        if is_marked or (head["name"] in specs and not _is_quoted(head)):
            calls.append(_read(head, specs))
    if calls:
        start = min(calls[0].start, len(text) if markup is None else markup)
        return _without_lead(text[:start]), tuple(written.call for written in calls)
    if markup is not None:  # it gets an error as its result, and the model tries again
        return text[:markup].strip(), (ToolCall("", "", text[markup:]),)
    return text, ()


def before_any_call(text: str) -> str:
    """The streamed text that cannot turn out to be the start of a call."""
    if re.match(rf"[a-z_]*$|{_CODE_LEAD}\w+_\w+\(", text.lstrip()[:200]):
        return ""
    starts = [head.start() for head in _heads(text)[:1]]
    if (markup := _markup(text)) is not None:
        starts.append(markup)
    if starts:
        return _without_lead(text[: min(starts)])
    opening = _OPENING.search(text, max(0, len(text) - _UNDECIDED))
    return text[: opening.start()] if opening else text


def unfinished_json(text: str) -> Json:
    with suppress(ValueError):
        if isinstance(value := from_json(text, allow_partial="trailing-strings"), dict):
            return value
    return {}


def _heads(text: str) -> list[re.Match[str]]:
    found = (head for pattern in (*_HEADS, _AS_JSON) for head in pattern.finditer(text))
    return sorted(found, key=lambda head: head.start())


def _markup(text: str) -> int | None:
    return next((found.start() for found in _MARKUP.finditer(text) if found["markup"]), None)


def _is_quoted(head: re.Match[str]) -> bool:
    """Tags in code or in a sentence are an example, unless they are all that was said."""
    text, at = head.string, head.start()
    if not _without_lead(text[:at]):
        return False
    code = next((c[0] for c in re.finditer(CODE, text) if c.start() < at < c.end()), "")
    if head.re is _AS_JSON:
        return bool(code) and not code.startswith("```")
    return bool(code or re.match(r" [a-z]|[,.;:)…]", text[head.end() : head.end() + 2]))


def _without_lead(prose: str) -> str:
    prose = prose.strip()
    while lead := _LEAD.search(prose, max(0, len(prose) - _UNDECIDED)):
        if lead[0] == "```" and prose.count("```") % 2 == 0:  # it closes the prose's own code
            break
        prose = prose[: lead.start()].rstrip()
    return prose


def _read(head: re.Match[str], specs: Mapping[str, ToolSpec]) -> _Written:
    text, name = head.string, head["name"]
    start = head.start() if head.re is _AS_JSON else head.end()
    if text[start : start + _UNDECIDED].lstrip().startswith("{"):
        start = text.index("{", start)
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            return _Written(head.start(), len(text), ToolCall("", name, text[start:]))
        arguments = _arguments_in(value) if head.re is _AS_JSON else value
    else:
        schemas = specs[name].parameters.get("properties", {}) if name in specs else {}
        arguments, end = {}, start
        for key, value, at in _parameters(text, start, schemas):
            arguments[key], end = value, at
        if not (_TAIL.match(text, end) or head[0].endswith("/>") or _ends_whole(text, start, end)):
            return _Written(head.start(), end, ToolCall("", name, text[head.start() :]))
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return _Written(head.start(), end, ToolCall("", name, written))


def _ends_whole(text: str, start: int, end: int) -> bool:
    """The closing tag is missing, but no argument is."""
    trail = _TRAIL.match(text, end)
    return end > start and bool(trail) and not text[trail.end() if trail else end :].strip()


def _parameters(text: str, at: int, schemas: Json) -> Iterator[tuple[str, object, int]]:
    """Tags do not say whether 42 is a number or text, so the tool's schema does."""
    while found := _PARAMETER.match(text, at):
        key = found["key"] or found["key2"] or found["key3"] or ""
        written = found["value"] or found["value2"] or found["value3"] or ""
        value: object = written.removeprefix("\n").removesuffix("\n")
        schema = schemas.get(key)
        options = [schema, *schema.get("anyOf", ())] if isinstance(schema, dict) else []
        takes_text = any(isinstance(o, dict) and "string" in o.get("type", "") for o in options)
        marks = found["marks"] or ""
        if 'string="false"' in marks or not (takes_text or 'string="true"' in marks):
            with suppress(ValueError, RecursionError):
                value = json.loads(written, strict=False)
        at = found.end()
        yield key, value, at


def _arguments_in(call: Json) -> object:
    if isinstance(call.get("function"), dict):
        call = call["function"]
    beside = {k: v for k, v in call.items() if k not in ("name", "tool", "function", "type")}
    return call.get("arguments", call.get("parameters", beside))


def _keywords_as_json(text: str) -> str:
    """`message="Hi"` becomes a JSON object. Anything but literal keywords is left as it is."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        call = ast.parse(f"f({text})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return json.dumps({word.arg: ast.literal_eval(word.value) for word in call.keywords})
    return text
