import asyncio
import json
import sys
from typing import Literal

import pytest
from pydantic import BaseModel

from lucy import ToolContext, tool
from lucy.prompts import Prompts
from lucy.toolbox.functions import bind_tool
from lucy.toolbox.toolbox import Toolbox

pytestmark = pytest.mark.anyio


class Place(BaseModel):
    city: str


@tool
def book(agent: ToolContext, to: Place, seats: int = 1, json: Literal["a"] | None = None) -> dict:
    """Book a trip."""
    return {"city": to.city, "seats": seats, "agent": agent}


@pytest.fixture
def run(tmp_path):
    async def run(offered, **arguments):
        toolbox = Toolbox([], [], Prompts(tmp_path))
        return await toolbox.run(bind_tool(offered, "plug-in"), arguments, "the context")

    return run


def test_a_signature_becomes_a_lean_schema_without_the_context():
    spec = bind_tool(book, "plug-in").spec
    properties = spec.parameters["properties"]
    assert (spec.name, spec.description) == ("book", "Book a trip.")
    assert list(properties) == ["to", "seats", "json", "thought"]
    assert spec.parameters["required"] == ["to"]
    assert properties["to"]["properties"] == {"city": {"type": "string"}}
    assert properties["seats"] == {"type": "integer"}


async def test_arguments_are_read_as_a_model_means_them(run):
    result = await run(book, to={"city": "Oslo"}, seats="2", json=None, thought="Hm.")
    assert json.loads(result.text) == {"city": "Oslo", "seats": 2, "agent": "the context"}


async def test_an_unknown_argument_is_named_and_nothing_runs(run):
    result = await run(book, to={"city": "Oslo"}, seets=2)
    assert result.failed
    assert "seets" in result.text


@pytest.mark.parametrize("crash", [lambda: 1 / 0, sys.exit, lambda: {}["\ud800"], lambda: int([])])
async def test_a_tool_that_crashes_gives_a_failed_result(run, crash):
    @tool
    def fragile() -> None:
        crash()

    result = await run(fragile)
    assert result.failed
    assert result.text.startswith("Error: ")


@pytest.mark.parametrize("raises", [True, False])
async def test_text_that_is_not_valid_unicode_is_made_storable(run, raises):
    @tool
    def listing() -> str:
        if raises:
            raise ValueError("caf\udce9")
        return "caf\udce9"

    assert (await run(listing)).text.endswith("caf?")


async def test_a_cancellation_that_a_tool_leaks_is_its_own_failure(run):
    @tool
    async def leaky() -> None:
        (task := asyncio.create_task(asyncio.sleep(5))).cancel()
        await task

    assert "CancelledError" in (await run(leaky)).text
