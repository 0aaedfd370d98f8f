"""The tool schemas that each provider refuses."""

import re

from jsonschema import Draft202012Validator

from tests.support.strict import RefusalError

_GEMINI_KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "enum", "default", "example"),
    *("items", "minItems", "maxItems", "properties", "required", "propertyOrdering", "anyOf"),
    *("minProperties", "maxProperties", "minLength", "maxLength", "pattern", "minimum", "maximum"),
}


def _nodes(schema):
    if isinstance(schema, dict):
        yield schema
        inner = [*schema.get("properties", {}).values(), schema.get("items")]
        for each in (*inner, *schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from _nodes(each)


def check_openai(tools):
    if len(tools) > 128:
        raise RefusalError("Invalid 'tools': array too long. Expected a maximum length of 128.")
    for tool in tools:
        name, schema = tool["function"]["name"], tool["function"]["parameters"]
        invalid = f"Invalid schema for function '{name}':"
        if schema.get("type") != "object" or {"oneOf", "anyOf", "allOf", "enum", "not"} & {*schema}:
            raise RefusalError(f"{invalid} schema must have type 'object' at the top level.")
        for node in _nodes(schema):
            kinds = node.get("type")
            if "array" in (kinds if isinstance(kinds, list) else [kinds]) and "items" not in node:
                raise RefusalError(f"{invalid} array schema missing items.")
            if isinstance(node.get("items"), list):
                raise RefusalError(f"{invalid} items is not of type 'object', 'boolean'.")
            if r"\p{" in node.get("pattern", ""):
                raise RefusalError(f"{invalid} {node['pattern']!r} is not a 'regex'.")


def check_anthropic(tools):
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    for at, tool in enumerate(tools):
        schema, where = tool["input_schema"], f"tools.{at}.custom.input_schema"
        if {"oneOf", "anyOf", "allOf"} & {*schema}:
            raise RefusalError(f"{where}: does not support oneOf, allOf, or anyOf at the top level")
        for key in (key for node in _nodes(schema) for key in node.get("properties", ())):
            if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key):
                raise RefusalError(f"{where}.properties: Property keys should match the pattern")
        if not meta.is_valid(schema):
            raise RefusalError(f"{where}: JSON schema is invalid. It must match draft 2020-12")


def check_gemini(declarations):
    for at, declaration in enumerate(declarations):
        where = f"* GenerateContentRequest.tools[0].function_declarations[{at}]"
        if not re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", declaration["name"]):
            raise RefusalError(f"{where}.name: Invalid function name.")
        for node in _nodes(declaration.get("parameters")):
            if unknown := node.keys() - _GEMINI_KEYWORDS:
                raise RefusalError(f'{where}.parameters: Unknown name "{min(unknown)}".')
            if str(node.get("type")).lower() == "array" and "items" not in node:
                raise RefusalError(f"{where}.parameters.items: missing field.")
            if {*node.get("required", ())} - {*node.get("properties", ())}:
                raise RefusalError(f"{where}.parameters.required: property is not defined")
