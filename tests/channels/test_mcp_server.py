"""`lucy mcp`, through the SDK's own client."""

import os
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def editor(home, *arguments):
    env = os.environ | {"LUCY_SOCKET": str(home.socket)}
    command = ["-m", "lucy", "mcp", *arguments]
    async with Client(StdioServerParameters(command=sys.executable, args=command, env=env)) as mcp:
        yield mcp


@pytest.mark.meaning
async def test_an_editor_shares_an_agent_s_memory_across_restarts(start, home, provider):
    async with editor(home, "--agent", "work") as mcp:

        async def use(tool, fails=False, **arguments):
            result = await mcp.call_tool(tool, arguments)
            assert result.is_error == fails, result
            return result.content[0].text

        names = [tool.name for tool in (await mcp.list_tools()).tools]
        assert names == [
            *("search", "remember", "update_note", "retire_note"),
            *("read_core", "edit_core", "create_block", "ask"),
        ]
        assert all(f"{name} " in mcp.instructions for name in ("search", "remember"))
        assert "No daemon" in await use("remember", fails=True, text="Too early.")
        async with start() as lucy:
            await use("remember", text="We deploy on Tuesdays.")
            assert await lucy.search("deploy", agent="work") == ["We deploy on Tuesdays."]
            assert await use("edit_core", block="Human", new_text="Uses vim.") == "Uses vim."
            await use("edit_core", block="human", old_text="vim", new_text="helix")
            await lucy.call("memory.set", agent="work", block="persona", read_only=True)
        async with start() as lucy:
            await lucy.call("import", agent="work", items=[])  # answers once the note is embedded
            assert "We deploy on Tuesdays." in await use("search", query="when do we release?")
            assert await use("search", query="the boiling point of mercury") == '{"hits":[]}'
            assert "Uses helix." in await use("read_core")
            provider.script("On Tuesdays.")
            assert await use("ask", message="When do we deploy?") == "On Tuesdays."
            assert "Uses helix." in provider.turns[-1].text
            for cause, arguments in {
                "read-only": {"block": "persona"},
                "no block": {"block": "humna"},
                "not 0 times": {"block": "human", "old_text": "emacs"},
            }.items():
                assert cause in await use("edit_core", fails=True, new_text="x", **arguments)
            assert "blank" in await use("search", fails=True, query=" ")

            assert await use("remember", text="We deploy on Tuesdays.") == "Saved as note 1."
            assert "replaces: We deploy" in await use("update_note", id=1, text="We ship daily.")
            assert "not a current note" in await use("update_note", fails=True, id=1, text="x")
            assert "is a message" in await use("retire_note", fails=True, id=2)
            (note,) = (await lucy.call("memory.list", agent="work", kinds=["note"]))["items"]
            assert await use("retire_note", id=note["id"]) == "Retired: We ship daily."
            assert "We ship daily." not in await use("search", query="ship")
            await use("create_block", block="Project", text="Python 3.11.")
            assert "Python 3.11." in await use("read_core")
            assert "already" in await use("create_block", fails=True, block="human", text="x")
