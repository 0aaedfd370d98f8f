"""A tool's JSON Schema as a model is shown it."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote

from lucy.model.messages import Json

# References that each use the next twice would otherwise grow without bound.
MAX_REFERENCES = 200
DROPPED = ("title", "default", "definitions")
HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
NAME_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
LONGEST_KEY = 64
_KEY = re.compile(rf"[A-Za-z0-9_.-]{{1,{LONGEST_KEY}}}")
_NOT_AT_THE_TOP = ("enum", "const", "not", "if", "then", "else")
# Spelled out, because for Gemini litellm turns an empty schema into an object's.
_ANYTHING = [
    *({"type": kind} for kind in ("string", "number", "boolean", "object")),
    {"type": "array", "items": {}},
]


def lean(root: Json) -> Json:
    """A self-contained object schema, without what costs tokens and tells a model nothing.

    A reference that is circular, broken or to another document allows anything.
    """
    references = 0

    def visit(schema: Any, within: tuple[str, ...]) -> Any:
        nonlocal references
        if isinstance(schema, list):
            return [visit(each, within) for each in schema]
        if not isinstance(schema, dict):
            return {} if schema is True else schema
        kept = {k: v for k, v in schema.items() if k not in DROPPED and not k.startswith("$")}
        if kept.get("additionalProperties") is False:
            del kept["additionalProperties"]
        for key, value in kept.items():
            if key in HOLD_SCHEMAS and value is not True:
                kept[key] = visit(value, within)
            elif key in NAME_SCHEMAS:
                kept[key] = {name: visit(each, within) for name, each in value.items()}
        if choices := [each for each in kept.pop("anyOf", []) if each != {"type": "null"}]:
            kept = _both(choices[0], kept) if len(choices) == 1 else kept | {"anyOf": choices}
        for part in kept.pop("allOf", []):
            kept = _both(part, kept)
        reference = schema.get("$ref")
        if reference and reference not in within and references < MAX_REFERENCES:
            references += 1
            kept = _both(visit(_target(root, reference), (*within, reference)), kept)
        return kept

    schema: Json = visit(root, ("#",))
    # Providers refuse a choice at the top, and guided mode reads only `properties`.
    for choice in (*schema.pop("anyOf", []), *schema.pop("oneOf", [])):
        for name, shape in (choice or {}).get("properties", {}).items():
            known = schema.setdefault("properties", {}).setdefault(name, shape)
            if shape and known != shape:
                schema["properties"][name] = {"anyOf": [known, shape]}
    return schema | {"type": "object", "properties": schema.get("properties", {})}


def _both(inner: Any, outer: Json) -> Json:
    """One schema with the properties of both. Elsewhere the outer one has the last word."""
    if not isinstance(inner, dict):
        return outer
    both = inner | outer
    if "properties" in both:
        both["properties"] = inner.get("properties", {}) | outer.get("properties", {})
    if "required" in both:
        both["required"] = list(dict.fromkeys(inner.get("required", []) + both["required"]))
    return both


def _target(root: Json, reference: str) -> Any:
    if not reference.startswith("#/"):
        return {}
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(found, list):
            found = {str(position): each for position, each in enumerate(found)}
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key, {}) if isinstance(found, dict) else {}
    return found


class Portable:
    """A lean schema in a form that every provider takes, and the way back for its arguments.

    A provider refuses a whole request for one schema that it dislikes. What is loosened here is
    still checked, against the tool's own schema, when the tool is called.
    """

    def __init__(self, schema: Json, reserved: Collection[str] = ()) -> None:
        """A parameter with a `reserved` name is shown under another."""
        names = {name for node in _nodes(schema) for name in _names(node)}
        self._aliases: dict[str, str] = {}
        for name in sorted(names):
            if name in reserved or not _KEY.fullmatch(name):
                self._aliases[name] = _alias(name, {*names, *self._aliases.values()})
        self._real = {alias: name for name, alias in self._aliases.items()}
        self.schema = {k: v for k, v in self._adapted(schema).items() if k not in _NOT_AT_THE_TOP}

    def restore(self, arguments: Json) -> Json:
        restored: Json = self._restored(arguments, [self.schema])
        return restored

    def _adapted(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return [self._adapted(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        node = dict(schema)
        for key, value in schema.items():
            if key in HOLD_SCHEMAS:
                node[key] = self._adapted(value)
            elif key in NAME_SCHEMAS:
                node[key] = {name: self._adapted(each) for name, each in value.items()}
        if names := _names(node):  # Gemini wants each required name among the properties
            shapes = {name: node.get("properties", {}).get(name, {}) for name in names}
            node["properties"] = {
                self._aliases.get(name, name): shape
                for name, shape in shapes.items()
                if shape is not False
            }
        if isinstance(required := node.pop("required", None), list):
            node["required"] = [self._aliases.get(name, name) for name in required]
        if not _is_common(node.get("pattern", "")):
            del node["pattern"]
        return _with_one_type(_with_items(_with_numeric_bounds(node)))

    def _restored(self, value: Any, schemas: list[Any]) -> Any:
        """Only declared keys are renamed: those of a free-form object are data."""
        shapes = [shape for schema in schemas for shape in _choices(schema)]
        if isinstance(value, list):
            items = [s.get("items") for s in shapes] + [s.get("prefixItems") for s in shapes]
            return [self._restored(each, items) for each in value] if any(items) else value
        if not isinstance(value, dict) or not shapes:
            return value
        restored = {}
        for key, each in value.items():
            declared = [s["properties"][key] for s in shapes if key in s.get("properties", {})]
            free = [shape.get("additionalProperties") for shape in shapes]
            free += [v for shape in shapes for v in shape.get("patternProperties", {}).values()]
            name = self._real.get(key, key) if declared else key
            restored[name] = self._restored(each, declared or free)
        return restored


def _nodes(schema: Any) -> Iterator[Json]:
    if isinstance(schema, list):
        for each in schema:
            yield from _nodes(each)
    elif isinstance(schema, dict):
        yield schema
        yield from _nodes([schema.get(key) for key in HOLD_SCHEMAS])
        yield from _nodes([[*schema.get(key, {}).values()] for key in NAME_SCHEMAS])


def _choices(schema: Any) -> Iterator[Json]:
    if isinstance(schema, list):
        for each in schema:
            yield from _choices(each)
    elif isinstance(schema, dict):
        yield schema
        yield from _choices([schema.get(key) for key in ("anyOf", "oneOf", "then", "else")])


def _names(node: Json) -> list[str]:
    required = node.get("required")
    return [*node.get("properties", {}), *(required if isinstance(required, list) else ())]


def _alias(name: str, taken: Collection[str]) -> str:
    unaccented = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", unaccented).strip("_")[: LONGEST_KEY - 6] or "field"
    numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 2))
    return next(alias for alias in (stem, f"{stem}_", *numbered) if alias not in taken)


def _is_common(pattern: str) -> bool:
    """Providers check patterns, each in its own dialect."""
    return not re.search(r"\(\?[^:]|\\[pPkAZzu0-9]", pattern)


def _with_numeric_bounds(node: Json) -> Json:
    """In draft 4 these were flags on `minimum` and `maximum`."""
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    return node


def _with_items(node: Json) -> Json:
    if isinstance(node.get("items"), list):  # a tuple, before draft 2020
        node["prefixItems"] = node.pop("items")
        node.pop("additionalItems", None)
    if "array" in _types(node) and node.get("items") in (None, True, False, {}):
        listed = [each for each in node.get("prefixItems", []) if each] or _ANYTHING
        kinds = [each for at, each in enumerate(listed) if each not in listed[:at]]
        node["items"] = {"anyOf": kinds} if len(kinds) > 1 else kinds[0]
    return node


def _with_one_type(node: Json) -> Json:
    """A null counts as left out, so it need not be offered."""
    if kinds := [kind for kind in _types(node) if kind != "null"]:
        node["type"] = kinds if len(kinds) > 1 else kinds[0]
    return node


def _types(node: Json) -> list[str]:
    kinds = node.get("type", [])
    return kinds if isinstance(kinds, list) else [kinds]
