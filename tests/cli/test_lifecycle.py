import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import filelock
import pytest

from lucy.home import shipped


@pytest.mark.slow
def test_racing_commands_start_one_daemon_that_outlives_them_until_it_is_stopped(fresh):
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda n: fresh("send", f"Hello {n}."), range(3)))
    assert [run.stdout for run in runs] == ["OK.\n"] * 3
    assert sum(run.stderr.count("Started the daemon") for run in runs) == 1
    pid = fresh.client().status()["pid"]
    assert os.getsid(pid) == pid
    assert stat.S_IMODE(fresh.home.log.stat().st_mode) == 0o600

    fresh("stop")
    assert not fresh.home.socket.exists()
    filelock.FileLock(fresh.home.lock, blocking=False).acquire().lock.release()


@pytest.mark.slow
def test_a_daemon_killed_mid_chat_gives_one_line_and_the_next_command_replaces_it(fresh):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(fresh.command("chat"), env=fresh.env, text=True, **pipes) as chat:
        print("One.", file=chat.stdin, flush=True)
        assert chat.stdout.readline() == "OK.\n"
        os.kill(fresh.client().status()["pid"], signal.SIGKILL)
        _, errors = chat.communicate("Two.\nThree.\n")
    assert chat.returncode == 1
    [line] = [line for line in errors.splitlines() if line.startswith("lucy: ")]
    assert "Line 2" in line and "Traceback" not in errors
    assert "One." in fresh("search", "one").stdout


def test_status_and_stop_start_nothing(fresh):
    assert "No daemon" in fresh.refusal("status")
    assert "No daemon" in fresh("stop").stderr
    assert not fresh.home.path.exists()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [({"LUCY_MODEL__NMAE": "x"}, "model.name"), ({"LUCY_MODEL__CONTEXT_WINDOW": "300"}, "window")],
)
def test_a_daemon_that_refuses_to_start_has_its_reason_relayed(fresh, setting, advice):
    assert advice in fresh.refusal("send", "Hello.", **setting)


def test_a_second_daemon_is_refused(cli):
    assert "already running" in cli.refusal("serve")


def test_lucy_socket_reaches_another_daemon_and_starts_none(fresh, shared_daemon):
    elsewhere = str(shared_daemon.home.socket)
    done = fresh("send", "Hello.", LUCY_SOCKET=elsewhere)
    assert (done.stdout, done.stderr) == ("OK.\n", "")
    assert "No daemon" in fresh.refusal("send", "Hello.", LUCY_SOCKET=str(fresh.home.socket))
    assert not fresh.home.path.exists()


def test_settings_that_differ_from_the_daemons_are_named_without_their_values(shared_daemon):
    done = shared_daemon("context", LUCY_MODEL__API_KEY="another-secret")
    assert "model.api_key" in done.stderr and "another-secret" not in done.stderr
    assert "model.name" in shared_daemon.refusal("context", LUCY_MODEL__NMAE="x")


def test_nothing_is_sent_to_another_model_than_the_one_asked_for(shared_daemon):
    refusal = shared_daemon.refusal("send", "Hello.", LUCY_MODEL__NAME="ollama_chat/local")
    assert "Nothing was sent" in refusal


def test_init_writes_a_private_config_and_never_overwrites_it(fresh):
    config = fresh.home.config
    assert fresh("init").stdout == f"{config}\n"
    assert config.read_text() == shipped("config", "config.toml").read_text()
    assert stat.S_IMODE(config.stat().st_mode) == 0o600
    config.write_text("# mine")
    assert "already exists" in fresh("init").stderr
    assert config.read_text() == "# mine"
    assert not fresh.home.lock.exists()


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["serch", "x"], 2, "search"),
        (["send"], 2, "TEXT"),
        (["send", " "], 1, "blank"),
        (["search", "x", "--limit", "0"], 2, "--limit"),
        (["send", "--agent", "../up", "Hello."], 1, "cannot name an agent"),
        (["import", "missing.jsonl"], 1, "missing.jsonl"),
    ],
)
def test_a_mistaken_command_gets_one_line_and_starts_nothing(fresh, arguments, code, advice):
    assert advice in fresh.refusal(*arguments, code=code)
    assert not fresh.home.path.exists()
