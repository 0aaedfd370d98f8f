"""What the benchmarks share: a daemon of their own, and the LoCoMo files."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from lucy import Client, LucyError

# For benchmarks that call no language model: naming one keeps the embedded model from starting.
NO_MODEL = {"LUCY_MODEL__NAME": "openai/unused", "LUCY_HEARTBEAT__EVERY": "off"}


@contextmanager
def scratch_home():
    with tempfile.TemporaryDirectory(prefix="lucy-", dir="/tmp") as folder:
        yield Path(folder)


@contextmanager
def serving(home, python=sys.executable, **variables):
    """`lucy serve`, with the caller's LUCY_MODEL__ settings unless `variables` overrides them."""
    env = os.environ | {"LUCY_HOME": str(home)} | variables
    with (home / "lucy.log").open("a") as log, Client(home / "lucy.sock") as client:
        daemon = subprocess.Popen([python, "-P", "-m", "lucy", "serve"], env=env, stderr=log)
        try:
            while not _is_up(client):
                assert daemon.poll() is None, (home / "lucy.log").read_text()
                time.sleep(0.02)
            yield client
        finally:
            daemon.terminate()
            daemon.wait()


def _is_up(client):
    try:
        return client.status()
    except LucyError:
        return None


def wait_until_idle(client):
    time.sleep(0.5)
    while client.status()["agent"]["activity"] != "idle":
        time.sleep(0.3)


def lucy_import(client, path):
    command = [sys.executable, "-m", "lucy", "import", "--agent", client.agent, str(path)]
    env = os.environ | {"LUCY_SOCKET": str(client.socket)}
    subprocess.run(command, env=env, check=True, capture_output=True)


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def conversations(folder):
    """(name, transcript, questions) for each NAME.jsonl beside a NAME.questions.jsonl."""
    found = sorted(Path(folder).glob("*.questions.jsonl"))
    assert found, f"{folder} holds no *.questions.jsonl"
    names = [path.name.removesuffix(".questions.jsonl") for path in found]
    return [
        (n, p.with_name(f"{n}.jsonl"), read_lines(p)) for n, p in zip(names, found, strict=True)
    ]
