import fcntl
import shlex
import socket
import sys
from pathlib import Path

import anyio
import pytest

from lucy import ToolError
from lucy.prompts import Prompts
from lucy.settings.schema import WorkspaceSettings
from lucy.toolbox.sandbox import Outcome, Sandbox, bubblewrap, process
from lucy_tools import files
from tests.support.needs import lacking, program

pytestmark = pytest.mark.anyio

# Holds a lock for as long as it lives.
LINGER = "(flock 9; touch started; sleep 600) 9>lock & until [ -e started ]; do sleep 0.05; done"


def python(code):
    return f"python3 -c {shlex.quote(code)}"


@pytest.fixture
def workspace(home):
    folder = home.agent("main") / "workspace"
    folder.mkdir(parents=True)
    home.config.write_text("private")
    return folder


@pytest.fixture
def confined(home):
    async def confined(hidden=(), **settings):
        program("bwrap")
        sandbox = Sandbox(WorkspaceSettings(**settings), [home.path, *hidden])
        if not await sandbox.confined():
            lacking(f"A sandbox ({await sandbox.problem()})")
        return sandbox

    return confined


@pytest.fixture(params=["confined", "unconfined"])
def either(request, confined, monkeypatch, tmp_path):
    async def unconfined(**settings):
        monkeypatch.setenv("PATH", str(tmp_path))
        return Sandbox(WorkspaceSettings(unconfined=True, **settings), [])

    return confined if request.param == "confined" else unconfined


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.02)


async def all_gone(workspace):
    def unlocked():
        with (workspace / "lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    await until(unlocked)


async def test_a_command_works_in_its_folder_with_no_input(either, workspace):
    sandbox = await either()
    outcome = await sandbox.run("cat; wait; echo a >~/f; cat f; echo b >&2; exit 3", workspace)
    assert outcome == Outcome("a\nb\n", 3, timed_out=False, cut=0)
    assert (workspace / "f").read_text() == "a\n"


async def test_the_environment_holds_only_what_was_given(either, workspace, monkeypatch):
    monkeypatch.setenv("DAEMON_SECRET", "private")
    sandbox = await either()
    everyone = "cat /proc/[0-9]*/environ" if await sandbox.confined() else ""
    outcome = await sandbox.run(f"env; {everyone}", workspace, env={"GIVEN": "$(id) 'x'"})
    assert "GIVEN=$(id) 'x'\n" in outcome.output
    assert "DAEMON_SECRET" not in outcome.output


async def test_only_the_workspace_and_scratch_folders_are_writable(confined, workspace, home):
    sandbox = await confined()
    places = "/ /usr /etc /dev /proc/sys/kernel/hostname /skills/s /tmp /dev/shm /workspace"
    command = f'for p in {places}; do [ -w $p ] && echo $p; done; cat "$C" ../../../config.toml'
    skills = {"s": workspace.parent}
    outcome = await sandbox.run(
        f"({command}) 2>/dev/null", workspace, skills, env={"C": str(home.config)}
    )
    assert outcome.output.split() == ["/tmp", "/dev/shm", "/workspace"]
    outcome = await sandbox.run("pwd; touch /tmp/mine; ls /etc/shadow /root 2>&-", workspace)
    assert outcome.output == "/workspace\n"
    outcome = await sandbox.run("ls /tmp; df -B1 --output=size /tmp /dev/shm", workspace)
    assert outcome.output.split()[1:] == [str(bubblewrap.SCRATCH_BYTES)] * 2


async def test_a_command_has_no_capabilities_and_cannot_gain_any(confined, workspace):
    sandbox = await confined()
    outcome = await sandbox.run("grep -E '^Cap(Prm|Eff|Bnd)|^NoNew' /proc/self/status", workspace)
    assert [int(value, 16) for value in outcome.output.split()[1::2]] == [0, 0, 0, 1]
    usage = await anyio.run_process(["bwrap", "--help"])
    if b"--disable-userns" in usage.stdout:
        assert "unshare failed" in (await sandbox.run("unshare --user true", workspace)).output


async def test_a_hidden_folder_is_covered_wherever_it_lies(
    confined, workspace, home, tmp_path, monkeypatch
):
    (tmp_path / "system/keys/inner").mkdir(parents=True)
    (tmp_path / "system/public").touch()
    (tmp_path / "alias").symlink_to("system")
    system = (*bubblewrap._SYSTEM, str(tmp_path / "system"), str(tmp_path / "alias"))
    monkeypatch.setattr(bubblewrap, "_SYSTEM", (*system, str(home.config)))
    keys = tmp_path / "alias/keys"
    sandbox = await confined(hidden=[keys, keys / "inner", tmp_path / "system/absent"])
    command = f"find {tmp_path} /skills {home.config} -type f -printf '%f ' -o -name inner -print"
    outcome = await sandbox.run(f"{command} 2>&-", workspace, {"wide": home.path.parent})
    assert outcome.output.split() == ["public", "public"]


async def test_a_skill_is_seen_at_its_place(either, workspace, home):
    folder = home.path / "skills/greet"
    folder.mkdir(parents=True)
    (folder / "run.sh").write_text("echo hello")
    sandbox = await either()
    skills = {"greet": folder, "../usr": folder, "..": folder, "removed": folder / "absent"}
    for name in ("greet", "../usr", ".."):
        place = await sandbox.place(name, folder)
        assert (await sandbox.run(f"sh {place}/run.sh", workspace, skills)).output == "hello\n"
    expected = "/skills/greet" if await sandbox.confined() else str(folder)
    assert await sandbox.place("greet", folder) == expected


async def test_links_made_by_a_command_do_not_lead_the_file_tools_out(confined, workspace, home):
    sandbox = await confined()
    command = f"ln -s {home.config} a; ln -s ../../../config.toml b; echo hi >f; ln -s $PWD/f c"
    await sandbox.run(command, workspace)
    assert files.read(workspace, "c") == "hi\n"
    for name in "ab":
        with pytest.raises(ToolError, match="outside"):
            files.read(workspace, name)


@pytest.mark.parametrize(("network", "reached"), [(False, []), (True, ["loopback", "abstract"])])
async def test_sockets_are_out_of_reach_without_the_network(
    confined, workspace, home, network, reached
):
    with (
        socket.create_server(("127.0.0.1", 0)) as loopback,
        socket.create_server(f"\0{home.path}", family=socket.AF_UNIX) as abstract,
        socket.create_server(str(home.socket), family=socket.AF_UNIX) as path,
    ):
        servers = {"loopback": loopback, "abstract": abstract, "path": path}
        targets = [(name, int(s.family), s.getsockname()) for name, s in servers.items()]
        code = (
            f"import socket\nfor name, family, address in {targets}:\n"
            "    socket.socket(family).connect_ex(address) or print(name)"
        )
        outcome = await (await confined(network=network)).run(python(code), workspace)
    assert (outcome.code, outcome.output.split()) == (0, reached)


async def test_nothing_outlives_a_command(either, workspace):
    assert (await (await either()).run(LINGER, workspace)).code == 0
    await all_gone(workspace)


async def test_a_new_session_does_not_outlive_a_confined_command(confined, workspace):
    outcome = await (await confined()).run(f"setsid -w sh -c {shlex.quote(LINGER)}", workspace)
    assert outcome.code == 0
    await all_gone(workspace)


async def test_a_command_is_stopped_at_the_time_limit(either, workspace):
    outcome = await (await either(timeout="0.3s")).run("trap '' TERM; sleep 600", workspace)
    assert (outcome.timed_out, outcome.code) == (True, 137)


async def test_nothing_outlives_cancellation(either, workspace):
    async with anyio.create_task_group() as group:
        group.start_soon((await either()).run, f"{LINGER}; wait", workspace)
        await until((workspace / "started").exists)
        group.cancel_scope.cancel()
    await all_gone(workspace)


async def test_nothing_outlives_a_killed_daemon(either, workspace):
    await either()
    code = (
        "import anyio, pathlib, sys\n"
        "from lucy.settings.schema import WorkspaceSettings\n"
        "from lucy.toolbox.sandbox import Sandbox\n"
        "sandbox = Sandbox(WorkspaceSettings(unconfined=True), [])\n"
        "anyio.run(sandbox.run, sys.argv[1], pathlib.Path(sys.argv[2]))"
    )
    line = [sys.executable, "-c", code, f"{LINGER}; wait", workspace]
    async with await anyio.open_process(line) as daemon:
        await until((workspace / "started").exists)
        daemon.kill()
    await all_gone(workspace)


async def test_long_output_keeps_its_head_and_tail(either, workspace):
    command = r"echo first; head -c 5000000 /dev/zero; printf '\377last'"
    outcome = await (await either()).run(command, workspace)
    assert outcome.output.startswith("first\n")
    assert outcome.output.endswith("\ufffdlast")
    assert outcome.cut == 5_000_011 - 2 * process.KEPT_BYTES
    assert len(outcome.output) == 2 * process.KEPT_BYTES + len("\n[…]\n")


async def test_memory_and_file_size_are_limited(either, workspace):
    sandbox = await either(memory_mb=64)
    outcome = await sandbox.run(python("bytearray(100 * 2**20)"), workspace)
    assert "MemoryError" in outcome.output
    size = process.FILE_BYTES
    await sandbox.run(f"truncate -s {size} f; truncate -s {size + 1} f", workspace)
    assert (workspace / "f").stat().st_size == size


async def test_the_number_of_processes_is_limited(confined, workspace):
    outcome = await (await confined()).run("grep processes /proc/self/limits", workspace)
    assert outcome.output.split()[2:4] == [str(process.PROCESSES)] * 2


async def test_node_starts_within_the_default_limits(confined, workspace):
    if not Path(program("node")).resolve().is_relative_to("/usr"):
        pytest.skip("node is not part of the system")
    assert (await (await confined()).run("node -p 6*7", workspace)).output == "42\n"


async def test_lucy_lends_her_python_to_a_system_with_none(confined, workspace, monkeypatch):
    monkeypatch.setattr(bubblewrap, "SYSTEM_PATH", "/nowhere")
    outcome = await (await confined()).run(python("import sys; print(sys.prefix)"), workspace)
    assert outcome.output == f"{sys.base_prefix}\n"


async def test_a_command_cannot_lock_the_agent_out(either, workspace):
    sandbox = await either()
    await sandbox.run("chmod 0 .", workspace)
    assert (await sandbox.run("touch f", workspace)).code == 0


@pytest.mark.parametrize("command", ["a\0b", "\ud800", "x" * 3_000_000], ids=["nul", "lone", "big"])
async def test_a_command_that_cannot_start_is_a_tool_error(confined, workspace, command):
    with pytest.raises(ToolError, match="command c"):
        await (await confined()).run(command, workspace)


@pytest.mark.parametrize("installed", [False, True])
async def test_commands_are_off_without_a_working_bubblewrap(
    workspace, tmp_path, monkeypatch, installed
):
    if installed:
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    sandbox = Sandbox(WorkspaceSettings(), [])
    fix = "no namespaces.*sandbox.conf" if installed else "Install the bubblewrap package"
    with pytest.raises(ToolError, match=fix) as refusal:
        await sandbox.run("touch ran", workspace)
    assert await sandbox.problem() == str(refusal.value)
    assert not await sandbox.confined()
    assert not (workspace / "ran").exists()
    assert await Sandbox(WorkspaceSettings(unconfined=True), []).problem() is None


async def test_unconfined_changes_nothing_where_bubblewrap_works(confined, workspace):
    await confined()
    sandbox = Sandbox(WorkspaceSettings(unconfined=True), [])
    assert (await sandbox.run("pwd", workspace)).output == "/workspace\n"


def test_the_model_is_told_first_how_a_command_ended(tmp_path):
    def told(*outcome):
        values = {"outcome": Outcome(*outcome), "seconds": 120.0, "is_offline": False}
        return Prompts(tmp_path)("results/command", **values)

    assert told("{{ 1 }}\n", 0, False, 0) == "Exit code 0.\n{{ 1 }}"
    assert told("", 137, True, 0) == "Stopped at the limit of 120 seconds.\nNo output."
    assert told("a", 1, False, 9).startswith("Exit code 1.\n9 bytes of output are left out")
