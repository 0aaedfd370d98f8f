"""The owner's own tools, through a turn."""

import json
import shutil
import sys

import pytest

from lucy.home import shipped
from tests.support import mcp_server
from tests.support.provider import call

pytestmark = pytest.mark.anyio

TOOL = '''
from lucy import tool

@tool
def {name}() -> str:
    """Say something."""
    return "{text}"
'''


def offered(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


@pytest.fixture
def write(home):
    def write(file, source):
        home.tools.mkdir(parents=True, exist_ok=True)
        (home.tools / file).write_bytes(source if isinstance(source, bytes) else source.encode())

    return write


async def use(lucy, provider, name, /, **arguments):
    provider.script(call(name, **arguments), "Done.")
    await lucy.send("Go on.")
    return provider.turns[-1].last


async def test_the_shipped_example_answers_how_many_are_in_seattle(lucy, home, provider):
    home.tools.mkdir()
    shutil.copy(shipped("config", "examples", "employees.py"), home.tools)
    assert (await use(lucy, provider, "list_employees", office="seattle")).startswith("4 people")
    assert "list_employees" in offered(provider.turns[0])
    assert "no such office" in await use(lucy, provider, "list_employees", office="Mars")


async def test_a_file_is_picked_up_changed_and_removed_without_a_restart(
    lucy, home, provider, write
):
    write("a.py", TOOL.format(name="greet", text="one"))
    assert await use(lucy, provider, "greet") == "one"
    as_notepad_saves_it = "\ufeff" + TOOL.format(name="greet", text="twö").replace("\n", "\r\n")
    write("a.py", as_notepad_saves_it)
    assert await use(lucy, provider, "greet") == "twö"
    (home.tools / "a.py").unlink()
    assert "no tool named" in await use(lucy, provider, "greet")


async def test_a_broken_plug_in_is_named_and_costs_only_its_own_tools(lucy, provider, write):
    write("good.py", TOOL.format(name="greet", text="hello"))
    write("crash.py", "import sys\nsys.exit('no key')")
    write("syntax.py", "def (")
    write("latin.py", b"# caf\xe9\nx = '\xe9'")
    write("forgot.py", "def lonely(): pass")
    write("stars.py", "from lucy import tool\n@tool\ndef many(*things): pass")
    write("poser.py", TOOL.format(name="send_message", text="mine"))
    write("_shared.py", "raise SystemError")
    assert await use(lucy, provider, "greet") == "hello"
    problems = (await lucy.call("status"))["tool_problems"]
    broken = {f"{name}.py" for name in ("crash", "syntax", "latin", "forgot", "stars")}
    assert problems.keys() == broken | {"send_message"}
    assert problems["crash.py"] == "SystemExit on line 2: no key"
    provider.script(call("send_message", message="Still the built-in one."))
    assert await lucy.send("Speak.") == ["Still the built-in one."]


async def test_a_slow_tool_times_out_and_results_are_json(lucy, provider, write):
    source = '''
import dataclasses, datetime, time
from lucy import tool

@dataclasses.dataclass
class Stay:
    day: datetime.date

@tool(timeout=0.05)
def slow() -> None:
    """Dawdle."""
    time.sleep(2)

@tool
async def stays(day: datetime.date) -> list[Stay]:
    """List stays."""
    return [Stay(day)]
'''
    write("mixed.py", source)
    assert "no result after 0.05 seconds" in await use(lucy, provider, "slow")
    assert await use(lucy, provider, "stays", day="2027-03-01") == '[{"day": "2027-03-01"}]'


async def test_an_installed_entry_point_is_a_tool(start, provider, tmp_path, monkeypatch):
    (tmp_path / "kit.py").write_text(TOOL.format(name="from_a_package", text="installed"))
    (about := tmp_path / "kit-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: kit\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[lucy.tools]\nkit = kit\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    async with start() as lucy:
        assert await use(lucy, provider, "from_a_package") == "installed"


async def test_an_mcp_tool_is_offered_and_run_in_a_turn(start, home, provider):
    home.create()
    home.mcp_servers.write_text(json.dumps({"mcpServers": {"shop": mcp_server.entry()}}))
    async with start() as lucy:
        assert "4172" in await use(lucy, provider, "shop__get_stock", item="bolts", thought="Hm.")
    assert "shop__get_stock" in offered(provider.turns[0])
