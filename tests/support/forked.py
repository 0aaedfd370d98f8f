"""Real daemon processes that are cheap to start, for killing by the hundred."""

import multiprocessing

from tests.support.provider import call

BELL = '''
from pathlib import Path
import anyio
from lucy import tool

@tool
async def ring(bell: str) -> str:
    """Ring a bell, which cannot be unrung."""
    with (Path(__file__).parents[1] / "bells").open("a") as bells:
        print(bell, file=bells)
    await anyio.sleep(0.02)
    return "Rung."
'''
RULE = '\n[[permissions]]\ntool = "ring"\naction = "allow"\n'

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.preloaded"])


def _serve(*arguments):
    from tests.support.preloaded import serve

    serve(*arguments)


def fork_daemon(home, env, commits=None, fatal=None):
    """It has one tool with an outside effect, `ring`, which adds a line to `bells(home)`."""
    home.tools.mkdir(exist_ok=True)
    (home.tools / "bell.py").write_text(BELL)
    if RULE not in (config := home.config.read_text()):
        home.config.write_text(config + RULE)
    process = _forks.Process(target=_serve, args=(env, home.log, commits, fatal), daemon=True)
    process.start()
    return process


def bells(home):
    path = home.path / "bells"
    return path.read_text().splitlines() if path.exists() else []


def note_ring_and_reply(request):
    """A model that, for each message, saves a note and rings a bell, and then answers."""
    asked = next(m for m in reversed(request.messages) if m["role"] == "user")
    word = asked["content"].splitlines()[-1]
    if request.messages[-1]["role"] == "tool":
        return f"{word}: {request.last}"
    return [call("archival_memory_insert", content=f"Note {word}"), call("ring", bell=word)]
