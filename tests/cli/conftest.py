import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from lucy import Client
from lucy.home import Home
from tests.support.daemon import environment
from tests.support.provider import Provider

_names = (f"agent{number}" for number in itertools.count())


class Shell:
    """Runs the real command against one home."""

    def __init__(self, home, provider, agent=None):
        self.home = home
        self.provider = provider
        self.agent = agent
        self.env = os.environ | environment(home, provider)

    def command(self, *arguments):
        agent = ["--agent", self.agent] if self.agent else []
        return [sys.executable, "-m", "lucy", *agent, *map(str, arguments)]

    def __call__(self, *arguments, stdin=b"", code=0, **env):
        done = subprocess.run(
            self.command(*arguments), input=stdin, env=self.env | env, capture_output=True
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def refusal(self, *arguments, code=1, **options):
        """The one line that a failing command prints."""
        done = self(*arguments, code=code, **options)
        assert done.stdout == ""
        [line] = done.stderr.splitlines()
        return line

    def client(self):
        return Client(self.home.socket, self.agent or "main")

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def fresh(home, provider):
    """A home with no daemon yet."""
    shell = Shell(home, provider)
    yield shell
    shell("stop")


@pytest.fixture(scope="session")
def shared_daemon():
    with tempfile.TemporaryDirectory(prefix="lucy-", dir="/tmp") as folder, Provider() as provider:
        shell = Shell(Home(Path(folder)), provider)
        try:
            shell("send", "Hello.")
            yield shell
        finally:
            shell("stop")


@pytest.fixture
def cli(shared_daemon):
    """An agent of its own, on a daemon that the tests share."""
    provider = shared_daemon.provider
    yield Shell(shared_daemon.home, provider, next(_names))
    provider.outage = None
    provider.release()
