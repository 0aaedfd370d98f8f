"""The home on disk. The Chroma folder is never opened: a second process would corrupt it."""

import os
import shlex
import shutil
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from lucy.cli.checks.finding import Verdict
from lucy.cli.output import counted
from lucy.errors import LucyError
from lucy.home import Home
from lucy.settings.schema import Settings
from lucy.store.sqlite.inspection import databases, verify
from lucy.store.sqlite.templates import template_of, template_problem

LEAST_FREE, LITTLE_FREE = 16_000_000, 500_000_000


async def home(home: Home) -> AsyncIterator[Verdict]:
    home.require_whole()
    nearest = _nearest_existing(home.path)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise LucyError(f"Cannot write in {nearest}. Set LUCY_HOME to a folder you can write.")
    if nearest != home.path:
        yield "ok", f"{home.path} will be made when it is first needed."
        return
    quoted = shlex.quote(str(home.path))
    stores = databases(home)
    used = [*stores, *(path.parent for path in stores)]
    if locked := next((path for path in used if not os.access(path, os.R_OK | os.W_OK)), None):
        yield "failed", f"Cannot write {locked}. Check its owner, and run: chmod -R u+rwX {quoted}"
    elif home.path.stat().st_mode & 0o011 and (
        shown := _readable_by_others([home.config, *stores])
    ):
        yield "failed", f"Other users can read {shown}. Run: chmod 700 {quoted}"
    else:
        yield "ok", f"{home.path} is writable, and its memory and keys are private."
    if home.replaced.is_dir() and any(home.replaced.glob("*/*")):
        yield "note", f"{home.replaced} holds what a restore replaced. Delete it when you are sure."


async def disk(home: Home) -> AsyncIterator[Verdict]:
    free = shutil.disk_usage(_nearest_existing(home.path)).free
    amount = f"{free // 1_000_000:,} MB free."
    if free < LEAST_FREE:
        yield "failed", f"{amount} A full disk refuses messages; free some space under {home.path}."
    elif free < LITTLE_FREE:
        yield "note", f"Only {amount} A full disk refuses messages."
    else:
        yield "ok", amount


async def stores(home: Home) -> AsyncIterator[Verdict]:
    sound = 0
    for path in databases(home):
        try:
            verify(path)
            sound += 1
        except LucyError as error:
            yield "failed", str(error)
    if sound:
        yield "ok", f"{counted(sound, 'SQLite file')} intact, in a format that this Lucy reads."


async def templates(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    read = Counter(template_of(home, agent) for agent in home.agents())
    for name in sorted(filter(None, {*read, *(queue.template for queue in settings.queues)})):
        if problem := template_problem(home, name):
            yield "failed", problem
        else:
            yield "ok", f"{name} is read by {counted(read[name], 'agent')}."


def _nearest_existing(path: Path) -> Path:
    return next(one for one in (path, *path.parents) if one.exists())


def _readable_by_others(paths: list[Path]) -> Path | None:
    return next((path for path in paths if path.exists() and path.stat().st_mode & 0o044), None)
