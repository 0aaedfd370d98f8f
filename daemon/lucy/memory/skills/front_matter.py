"""The YAML at the top of a SKILL.md, as people write it. Every value is read as text."""

import re
from typing import Any

import yaml

from lucy.errors import InvalidInputError

_LONGEST = 16_000
_DEEPEST = 16
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:|#).*)*)", re.MULTILINE)


def split(text: str) -> tuple[str, str]:
    """The front matter and the body."""
    if not (opening := _OPENING.match(text)):
        raise InvalidInputError("It has no front matter. Begin with ---, name: and description:.")
    if not (closing := _CLOSING.search(text, opening.end())):
        raise InvalidInputError("The front matter never ends. Close it with a line of ---.")
    return text[opening.end() : closing.start()], text[closing.end() :].lstrip("\n").rstrip()


def with_body(text: str, body: str) -> str:
    """Replaces the body, and leaves everything around it as it is."""
    end = len(text.rstrip())
    if not (old := split(text)[1]):
        return f"{text[:end]}\n\n{body}\n"
    return text[: end - len(old)] + body + text[end:]


def fields(front: str, problems: list[str]) -> dict[str, Any]:
    if len(front) > _LONGEST:
        raise InvalidInputError(f"The front matter is over {_LONGEST:,} characters. Shorten it.")
    if "---" in front:
        problems.append("The front matter holds ---, where other programs take it to end.")
    found = _FIELD.findall(front)
    if len(found) != len(dict(found)):
        problems.append("A field is given twice. The last one counts.")
    try:
        return _load(front, problems)
    except yaml.YAMLError:
        problems.append("The front matter is not valid YAML. Quote any value that holds a colon.")
    salvaged: dict[str, Any] = {}
    for key, value in found:
        try:
            salvaged |= _load(f"{key}: {value}", [])
        except yaml.YAMLError:
            salvaged[key] = _unquoted(" ".join(value.split()))
    return salvaged


def _unquoted(value: str) -> str:
    quoted = value[:1] in ("'", '"') and value.endswith(value[0])
    return value[1:-1] if quoted else re.sub(r"^[|>][+-]? ", "", value)


def _load(text: str, problems: list[str]) -> dict[str, Any]:
    """The parser's events are checked before loading, as that needs no recursion or aliases."""
    depth, aliased, unusual = 0, False, False
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise InvalidInputError("The front matter is nested too deeply. Flatten it.")
        aliased |= isinstance(event, yaml.AliasEvent)
        unusual |= any(getattr(event, mark, None) for mark in ("flow_style", "anchor", "tag"))
    if aliased:
        raise InvalidInputError("The front matter uses YAML aliases. Write the values out.")
    if not isinstance(loaded := yaml.load(text, _LOADER) or {}, dict):
        raise yaml.YAMLError
    if unusual:
        problems.append("The reference validator refuses YAML's [...], {...}, &anchors and !tags.")
    return loaded
