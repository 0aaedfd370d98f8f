"""Imported once by the fork server, so that a daemon forked from it starts in under a second."""

import os
import signal
import sqlite3
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

import aio_pika  # noqa: F401
import anyio
import nats  # noqa: F401
import redis.asyncio  # noqa: F401

from lucy.channels import serve as server
from lucy.home import Home
from lucy.model.litellm_compat import load_litellm
from lucy.model.tokens import count

anyio.run(load_litellm)
count("warm")


def serve(env, log, commits, fatal):
    """Each commit is named in `commits`, by its place in the source and how often it was reached.

    The process kills itself at `fatal`: such a name, then "before" or "after".
    """
    # The fork server has the settings of whichever test started it.
    for name in [name for name in os.environ if name.startswith("LUCY_")]:
        del os.environ[name]
    os.environ.update(env)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    reached = Counter()

    class Watched(sqlite3.Connection):
        def commit(self):
            if not self.in_transaction:
                return
            reached[place := _place()] += 1
            name = f"{place} {reached[place]}"
            with commits.open("a") as names:
                names.write(f"{name}\n")
            if fatal == (name, "before"):
                os.kill(os.getpid(), signal.SIGKILL)
            super().commit()
            if fatal == (name, "after"):
                os.kill(os.getpid(), signal.SIGKILL)

    if commits:
        sqlite3.connect = partial(sqlite3.connect, factory=Watched)
    server.serve(Home.locate())


def _place():
    frames = [(Path(frame.filename), frame.name) for frame in traceback.extract_stack()]
    ours = [(path, name) for path, name in frames if "lucy" in path.parts[-4:]]
    path, name = [(p, n) for p, n in ours if "store" not in p.parts[-3:-1] and n != "commit"][-1]
    return f"{path.stem}.{name}"
