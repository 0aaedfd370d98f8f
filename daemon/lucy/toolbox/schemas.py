"""A tool's JSON Schema as a model is shown it."""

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
