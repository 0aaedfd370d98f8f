import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import pytest
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from sse_starlette.sse import AppStatus
from starlette.responses import PlainTextResponse

from lucy.prompts import Prompts
from lucy.tool_api import ToolError
from lucy.toolbox.bound_tool import ArgumentsError
from lucy.toolbox.mcp.servers import Servers
from tests.support.mcp_server import build, entry

pytestmark = pytest.mark.anyio


@pytest.fixture
def write(tmp_path):
    return lambda **servers: (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


@pytest.fixture
def connected(tmp_path, write):
    @asynccontextmanager
    async def connected(**entries):
        write(**entries)
        servers = Servers(tmp_path / "mcp.json", Prompts(tmp_path))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(servers.run)
            await servers.refresh()
            yield servers
            tasks.cancel_scope.cancel()

    return connected


@asynccontextmanager
async def serving(app, port=0):
    listener = socket.create_server(("127.0.0.1", port))
    port = listener.getsockname()[1]
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(server.serve, [listener])
        await until(lambda: server.started)
        yield port
        server.should_exit = True
    AppStatus.should_exit = False  # a global, which would end the next server's streams


def at(port, path="mcp", **keys):
    return {"url": f"http://127.0.0.1:{port}/{path}", **keys}


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.02)


def names(servers):
    return [tool.name for tool in servers.tools]


async def call(servers, name, /, **arguments):
    return await next(tool for tool in servers.tools if tool.name == name).call(arguments, None)


async def test_tools_that_the_entry_switches_off_are_not_offered(connected):
    async def list_tools(*_):
        listed = ("read_a", "read_b", "wipe")
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in listed]
        return types.ListToolsResult(tools=tools)

    async with serving(Server("files", on_list_tools=list_tools).streamable_http_app()) as port:
        entries = {
            "a": at(port, disabledTools=["wipe"]),
            "b": at(port, includeTools=["read_*"], excludeTools=["read_b"]),
            "c": at(port, enabled_tools=[]),
            "d": at(port, disabledTools="wipe"),
        }
        async with connected(**entries) as servers:
            assert names(servers) == ["a__read_a", "a__read_b", "b__read_a"]
            assert "must be a list" in servers.problems["d"]


async def pid(servers):
    return json.loads(await call(servers, "shop__about"))["pid"]


def alive(process):
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_program_answers_in_a_bare_environment_and_ends_with_the_daemon(
    connected, monkeypatch, capfd, tmp_path
):
    monkeypatch.setenv("PRIVATE", "kept")
    monkeypatch.setenv("SHARED", "given")
    async with connected(shop=entry("awkward", env={"OWN": "${SHARED}"}, timeout=45)) as servers:
        assert servers.problems == {"shop": None}
        assert [(t.name, t.origin, t.timeout) for t in servers.tools if t.repeatable] == [
            ("shop__get_stock", "mcp", 45)
        ]
        assert await call(servers, "shop__get_stock", item="nuts") == "958 nuts in stock"
        with pytest.raises(ToolError, match="No such item"):
            await call(servers, "shop__get_stock", item="gold")
        with pytest.raises(ArgumentsError, match="item: 3 is not of type 'string'"):
            await call(servers, "shop__get_stock", item=3)
        assert (await call(servers, "shop__media")).splitlines() == [
            "[image (image/png), which cannot be shown]",
            "[audio (audio/wav), which cannot be shown]",
            "[link to report: file:///r.pdf]",
            "[file file:///a.txt]",
            "{{ alpha }}",
            "[file file:///b.bin (binary), which cannot be shown]",
            '{"city": "Zürich"}',
        ]
        about = json.loads(await call(servers, "shop__about"))
    assert about["env"]["OWN"] == "given"
    assert not {"PRIVATE", "SHARED"} & about["env"].keys()
    assert about["cwd"] == str(tmp_path)
    assert "noise" not in "".join(capfd.readouterr())
    assert not alive(about["pid"])


@pytest.mark.parametrize("protocol", ["new", pytest.param("old", marks=pytest.mark.slow)])
async def test_a_program_that_hangs_or_dies_works_again_with_the_same_tools(
    connected, protocol, monkeypatch, tmp_path
):
    async with connected(shop=entry("awkward", protocol)) as servers:
        tools, first = servers.tools, await pid(servers)
        with anyio.move_on_after(0.3):
            await call(servers, "shop__wait")
        assert await pid(servers) == first

        with monkeypatch.context() as patch:
            patch.setattr("lucy.toolbox.mcp.server.CHECK_SECONDS", 0.3)
            with anyio.move_on_after(0.5):
                await call(servers, "shop__freeze")
            second = await pid(servers)
        assert not alive(first)

        os.kill(second, signal.SIGKILL)
        await until(lambda: servers.problems["shop"])
        assert "It exited" in servers.problems["shop"]
        await until(lambda: not servers.problems["shop"])

        with pytest.raises(ToolError, match="may or may not have taken effect"):
            await call(servers, "shop__die")
        assert await call(servers, "shop__get_stock", item="nut") == "958 nuts in stock"
        assert (tmp_path / "deaths").read_text() == "x"
        assert servers.tools is tools

        await call(servers, "shop__grow")
        await until(lambda: "shop__grown" in names(servers))


@pytest.mark.parametrize("protocol", ["new", "old", "sse"])
async def test_a_remote_server_is_followed_through_changes_and_a_restart(connected, protocol):
    def app():
        server = build("awkward", protocol)
        return server.sse_app() if protocol == "sse" else server.streamable_http_app()

    async with connected() as servers, serving(app()) as port:
        assert servers.tools == ()
    async with connected(shop=at(port, "sse" if protocol == "sse" else "mcp")) as servers:
        assert "cannot be reached" in servers.problems["shop"]
        async with serving(app(), port):
            await until(lambda: servers.tools)
            tools = servers.tools
            huge = await call(servers, "shop__huge")
            assert huge.startswith("a" * 200_000 + "\n[1800000 more characters")
            with anyio.move_on_after(0.2):
                await call(servers, "shop__wait")
            assert await call(servers, "shop__get_stock", item="nuts") == "958 nuts in stock"
        with pytest.raises(ToolError):
            await call(servers, "shop__get_stock", item="nuts")
        with pytest.raises(ToolError, match="not available, so nothing ran"):
            await call(servers, "shop__get_stock", item="nuts")
        async with serving(app(), port):
            assert await call(servers, "shop__get_stock", item="nuts") == "958 nuts in stock"
            assert servers.tools is tools
            await call(servers, "shop__grow")
            await until(lambda: "shop__grown" in names(servers))


async def test_a_call_that_meets_a_forgotten_session_runs_once_in_a_new_one(connected):
    apps = [build("old").streamable_http_app() for _ in range(2)]

    async def front(scope, receive, send):
        if scope["type"] == "http":
            await apps[0](scope, receive, send)

    async with (
        apps[0].router.lifespan_context(None),
        apps[1].router.lifespan_context(None),
        serving(front) as port,
        connected(shop=at(port)) as servers,
    ):
        apps.reverse()
        assert await call(servers, "shop__get_stock", item="nuts") == "958 nuts in stock"


async def test_edits_of_the_file_are_followed_and_a_slip_stops_nothing(connected, write, tmp_path):
    async with serving(build().streamable_http_app()) as port, connected(b=at(port)) as servers:
        tools = servers.tools
        (tmp_path / "mcp.json").write_text('{"mcpServers": ')
        await servers.refresh()
        assert "Line 1" in servers.problems["mcp.json"]
        write(b=at(port, autoApprove=[]))
        await servers.refresh()
        assert servers.tools is tools
        assert servers.problems == {"b": None}

        write(b=at(port, timeout=30), a=at(port))
        await servers.refresh()
        assert [(t.name, t.timeout) for t in servers.tools] == [
            ("a__get_stock", 60),
            ("b__get_stock", 30),
        ]
        with pytest.raises(ToolError, match="stopped"):
            await tools[0].call({"item": "nuts"}, None)
        (tmp_path / "mcp.json").unlink()
        await servers.refresh()
        assert (servers.tools, servers.problems) == ((), {})


async def test_servers_that_cannot_start_are_explained_without_their_secrets(connected, capfd):
    app = build().streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"right") in scope["headers"]
        await (app if allowed else PlainTextResponse("hunter2?", 401))(scope, receive, send)

    async with (
        serving(guarded) as port,
        connected(
            good=at(port, headers={"Authorization": "right"}),
            refused=at(port, "mcp?key=hunter2", headers={"Authorization": "hunter2"}),
            astray=at(port, "hunter2", headers={"Authorization": "right"}),
            missing={"command": "./absent --key hunter2"},
            nowhere={"command": "true", "cwd": "hunter2"},
            quits={"command": "sh", "args": ["-c", "echo hunter2; echo hunter2 >&2"]},
            empty={},
        ) as servers,
    ):
        problems = servers.problems
        assert names(servers) == ["good__get_stock"]
    assert problems["good"] is None
    assert "HTTP 401" in problems["refused"]
    assert "HTTP 404" in problems["astray"]
    assert '"command" cannot be run (No such file' in problems["missing"]
    assert '"cwd"' in problems["nowhere"]
    assert "exited" in problems["quits"]
    assert "either" in problems["empty"]
    assert "hunter2" not in str(problems) + "".join(capfd.readouterr())


async def test_a_program_that_hangs_at_start_is_not_waited_for_and_is_ended(
    connected, monkeypatch, tmp_path
):
    monkeypatch.setattr("lucy.toolbox.mcp.server.READY_SECONDS", 0.1)
    monkeypatch.setattr("lucy.toolbox.mcp.server.START_SECONDS", 0.5)
    mute = {"command": "sh", "args": ["-c", "echo $$ >> pids; exec sleep 600"]}
    async with connected(mute=mute) as servers:
        assert servers.problems == {"mute": "It is still starting."}
        await until(lambda: "did not answer in time" in servers.problems["mute"])
    assert not any(alive(int(line)) for line in (tmp_path / "pids").read_text().split())


@pytest.mark.parametrize(
    ("following", "size", "count", "problem"),
    [
        (lambda page: page + 1 if page < 2 else None, 2, 6, "malformed schema: 'bad'"),
        (lambda page: 1 + page % 2, 2, 6, "circle"),
        (lambda page: page + 1, 1, 100, "100 pages"),
        (lambda page: page + 1, 600, 999, "first 1000 tools"),
    ],
)
async def test_pages_are_read_to_their_end_or_a_limit(connected, following, size, count, problem):
    async def list_tools(context, params):
        page = int(params.cursor or 0)
        schema = {"type": "object", "properties": {"x": {"type": "text"}}}
        tools = [types.Tool(name="bad", input_schema=schema)]
        tools += [
            types.Tool(name=f"t{page}.{n}", input_schema={"type": "object"}) for n in range(size)
        ]
        return types.ListToolsResult(tools=tools, next_cursor=str(following(page) or "") or None)

    async def call_tool(context, params):
        raise MCPError(types.INVALID_PARAMS, f"not {params.name}")

    app = Server("paged", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app()
    async with serving(app) as port, connected(paged=at(port)) as servers:
        assert len(servers.tools) == count
        assert problem in servers.problems["paged"]
        with pytest.raises(ToolError, match=r"not t0\.0"):
            await call(servers, "paged__t0_0")


def test_the_sdk_is_not_imported_until_a_server_needs_it():
    code = "import sys, lucy.toolbox.mcp; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
