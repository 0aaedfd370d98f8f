import pytest
from anyio.to_thread import run_sync
from click.testing import CliRunner

from lucy.cli import lucy as command


@pytest.fixture
def run(env):
    """A command, in this process. It returns what it printed."""

    def invoke(*arguments):
        done = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return lambda *arguments: run_sync(invoke, *arguments)
