import json
import re
import socket

import pytest

from lucy.toolbox.bound_tool import ArgumentsError
from lucy.toolbox.mcp.tool import McpTool, tool_names
from lucy.toolbox.schemas import lean

TEXT = {"type": "string"}


def offer(**schema):
    return McpTool("t", "", {"type": "object", **schema}, False)


def test_names_are_valid_unique_and_independent_of_order():
    keys = [("s", "a.b"), ("s", "a_b"), ("s__a", "b"), ("s", "a__b"), ("日", "x"), ("本", "x")]
    keys += [("s", "x" * 80 + end) for end in "12"]
    names = tool_names(keys)
    assert len(set(names.values())) == len(keys)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names.values())
    assert names["s", "a_b"] == "s__a_b"
    assert tool_names(reversed(keys)) == names


def test_references_are_written_out_wherever_they_point():
    node = {"properties": {"next": {"$ref": "#/definitions/a~1b"}, "title": TEXT}}
    properties = {
        "tree": {"allOf": [{"$ref": "#/definitions/a~1b"}], "description": "A tree"},
        "name": {"anyOf": [TEXT, {"type": "null"}], "default": None},
        "same": {"oneOf": [{"$ref": "#/properties/name/anyOf/0"}, {"$ref": "#"}]},
    }
    assert lean({"$schema": "x", "definitions": {"a/b": node}, "properties": properties}) == {
        "type": "object",
        "properties": {
            "tree": {"properties": {"next": {}, "title": TEXT}, "description": "A tree"},
            "name": TEXT,
            "same": {"oneOf": [TEXT, {}]},
        },
    }


def test_properties_always_end_up_at_the_top():
    a, b = ({"properties": {name: TEXT}, "required": [name]} for name in "ab")
    both = {"type": "object", "properties": {"a": TEXT, "b": TEXT}}
    assert lean({}) == {"type": "object", "properties": {}}
    assert lean({"$ref": "#/$defs/A", "$defs": {"A": a}}) == {"type": "object", **a}
    assert lean({"oneOf": [a, b]}) == both
    assert lean({"allOf": [a, b]}) == both | {"required": ["b", "a"]}


def test_references_that_multiply_stay_small():
    definitions = {
        str(n): {"properties": {side: {"$ref": f"#/$defs/{n + 1}"} for side in "ab"}}
        for n in range(40)
    }
    assert len(json.dumps(lean({"$ref": "#/$defs/0", "$defs": definitions}))) < 20_000


def test_a_thought_or_a_null_is_sent_only_where_the_schema_takes_it():
    given = {"thought": "hm", "a": None}
    assert offer(properties={"a": TEXT}).check(given) == {}
    assert offer(properties={"thought": TEXT, "a": {}}).check(given) == given
    with pytest.raises(ArgumentsError, match="'a' is a required property"):
        offer(properties={"a": TEXT}, required=["a"]).check(given)


def test_a_parameter_called_tool_does_not_collide_with_guided_mode():
    hire = offer(properties={"tool": TEXT}, required=["tool"])
    assert hire.spec("hire").parameters["properties"] == {"tool_": TEXT}
    assert hire.spec("hire").parameters["required"] == ["tool_"]
    assert hire.check({"tool_": "saw"}) == {"tool": "saw"}


def test_a_remote_reference_is_never_fetched_and_a_foreign_pattern_is_left_to_the_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema"}
        for shape in (remote, {"pattern": r"\p{L}"}):
            tool = offer(properties={"a": shape})
            assert tool.is_valid()
            assert tool.check({"a": "x"}) == {"a": "x"}
        with pytest.raises(BlockingIOError):
            listener.accept()
