import json
import re

import pytest

from lucy.toolbox.bound_tool import ArgumentsError
from lucy.toolbox.mcp.tool import McpTool
from tests.support.formats import schemas
from tests.support.provider import call
from tests.support.strict import RefusalError

TEXT = {"type": "string"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"


def mcp_tool(**schema):
    return McpTool("t", "", {"type": "object", **schema}, False)


def shown(tool):
    return tool.spec("t").parameters


def submit(schema):
    schemas.check_openai([{"function": {"name": "t", "parameters": schema}}])
    schemas.check_anthropic([{"input_schema": schema}])


@pytest.mark.parametrize(
    "schema",
    [
        *({"properties": {key: TEXT}} for key in ("$filter", "ids[]", "a b", "", "名前", "x" * 70)),
        {"properties": {"a": {"type": "array", "items": {"properties": {"@id": TEXT}}}}},
        {"properties": {"a": {"type": "array"}}},
        {"properties": {"a": {"type": ["array", "null"]}}},
        {"properties": {"a": {"anyOf": [TEXT, {"type": "array", "items": {"type": "array"}}]}}},
        {"properties": {"a": {"type": "array", "prefixItems": [TEXT, {"type": "number"}]}}},
        {"$schema": DRAFT_4, "properties": {"a": {"type": "array", "items": [TEXT, TEXT]}}},
        {"$schema": DRAFT_4, "properties": {"a": {"minimum": 0, "exclusiveMinimum": True}}},
        {"properties": {"a": {"type": "string", "pattern": r"^\p{L}+$"}}},
        {"properties": {"a": TEXT}, "not": {"required": ["b"]}},
    ],
    ids=lambda schema: json.dumps(schema["properties"])[:50],
)
def test_a_schema_that_a_provider_refuses_is_adapted(schema):
    tool = mcp_tool(**schema)
    with pytest.raises(RefusalError):
        submit(tool.schema)
    assert tool.is_valid()
    submit(shown(tool))


def test_arguments_get_their_own_names_back_and_data_is_left_alone():
    row = {"properties": {"$top": {"type": "integer"}}, "required": ["$top"]}
    properties = {"$filter": TEXT, "filter": TEXT, "größe": TEXT, "free": {"type": "object"}}
    properties["rows"] = {"anyOf": [TEXT, {"type": "array", "items": row}]}
    tool = mcp_tool(properties=properties, required=["$filter"])
    assert [*shown(tool)["properties"]] == ["filter_", "filter", "gro_e", "free", "rows"]
    assert shown(tool)["required"] == ["filter_"]
    given = {"filter_": "a", "filter": "b", "free": {"top": 1}, "rows": [{"top": 2}]}
    meant = {"$filter": "a", "filter": "b", "free": {"top": 1}, "rows": [{"$top": 2}]}
    assert tool.check(given) == tool.check(meant) == meant


def test_keys_that_would_look_alike_stay_apart():
    keys = ["名前", "住所", "電話", "$", *("x" * 70 + end for end in "123")]
    tool = mcp_tool(properties=dict.fromkeys(keys, TEXT))
    aliases = [*shown(tool)["properties"]]
    assert all(re.fullmatch(r"\w{1,64}", alias, re.ASCII) for alias in aliases)
    assert tool.check(dict(zip(aliases, keys, strict=True))) == {key: key for key in keys}


def test_what_was_loosened_for_providers_is_still_checked():
    tool = mcp_tool(properties={"a": {"type": "string", "pattern": "^(?!-)"}})
    assert shown(tool)["properties"]["a"] == TEXT
    with pytest.raises(ArgumentsError, match="does not match"):
        tool.check({"a": "-rf"})


PLUG_IN = '''
from pydantic import BaseModel, Field
from lucy import tool

class Query(BaseModel):
    text: str = Field(alias="$search")

@tool
def look(query: Query, span: tuple[int, str], année: int, tags: list) -> str:
    """Looks something up."""
    return repr((query.text, span, année, tags))
'''


@pytest.mark.anyio
@pytest.mark.parametrize(
    "model", ["anthropic/claude-haiku-4-5", "gemini/gemini-3.8-flash", "openai/gpt-5.3-codex"]
)
async def test_a_plug_in_with_an_awkward_signature_works_with_each_provider(
    using, provider, home, model
):
    home.tools.mkdir(parents=True)
    (home.tools / "look.py").write_text(PLUG_IN)
    provider.script(call("look", query={"search": "x"}, span=[1, "d"], annee=2001, tags=["a", 1]))
    async with using(model) as lucy:
        assert await lucy.send("Look it up.") == ["OK."]
    assert "('x', (1, 'd'), 2001, ['a', 1])" in provider.turns[1].results[0]
    assert not provider.refusals


@pytest.mark.anyio
async def test_more_tools_than_a_provider_takes_are_found_by_search(start, provider, home):
    home.tools.mkdir(parents=True)
    functions = "".join(f"@tool\ndef t{n}(): ...\n" for n in range(140))
    (home.tools / "many.py").write_text(f"from lucy import tool\n{functions}")
    async with start(window=200_000) as lucy:
        assert await lucy.send("Hello.") == ["OK."]
    assert "tool_search" in [each["function"]["name"] for each in provider.turns[0].body["tools"]]
