"""Putting a backup into a home: unpacked aside, checked, then swapped in whole or not at all."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from lucy.clock import system_clock
from lucy.errors import LucyError, StorageError
from lucy.home import Home
from lucy.store.backup.archive import Archive
from lucy.store.backup.contents import is_fixture
from lucy.store.disk import flush
from lucy.store.sqlite.home import HomeStore
from lucy.store.sqlite.inspection import DamageError, NewerFormatError, databases, verify

Move = tuple[Path, Path]


@dataclass(frozen=True)
class Restored:
    agents: list[str]
    kept: Path | None  # where what it replaced has gone


def restore(
    home: Home, archive: Archive, agent: str | None, now: datetime, *, replace: bool
) -> Restored:
    """One agent's backup may be restored under another name."""
    agent = agent or archive.manifest.agent
    saved_as = archive.manifest.agent or agent
    if saved_as and saved_as not in archive.agents:
        held = ", ".join(archive.agents[:12]) or "none"
        raise LucyError(f"{archive.file} has no agent named {saved_as}. It has: {held}.")
    with _own(home):
        _roll_back(home)
        old = _in_the_way(home, agent)
        if old and not replace:
            what = f"an agent named {agent}" if agent else "data"
            raise LucyError(
                f"{home.path} already has {what}. Add --replace to move that into "
                f"{home.replaced.name}/ there, or set LUCY_HOME to a new folder."
            )
        try:
            staged = Home(home.restoring / "home")
            if agent and saved_as:
                staged.agent(agent).parent.mkdir(mode=0o700, parents=True)
                archive.unpack(PurePosixPath("agents", saved_as), staged.agent(agent))
                _check(archive, staged)
                _forget_wakes(home, agent)
                home.agent(agent).parent.mkdir(mode=0o700, exist_ok=True)
                new = [staged.agent(agent)]
            else:
                home.restoring.mkdir(mode=0o700)
                archive.unpack(PurePosixPath(), staged.path)
                _check(archive, staged)
                _forget_wakes(staged)
                _keep_spend(home, staged)
                new = sorted(staged.path.iterdir())
            agents, kept = staged.agents(), _keeping_place(home, now) if old else None
            moves = [(path, kept / path.name) for path in old if kept]
            _swap(home, moves + [(path, home.path / path.relative_to(staged.path)) for path in new])
        finally:
            _roll_back(home)
    return Restored(agents, kept)


@contextmanager
def _own(home: Home) -> Iterator[None]:
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (owner := home.path.stat().st_uid) != os.geteuid():
        raise LucyError(
            f"{home.path} belongs to another user, whose daemon could not read what you restore. "
            f"Run this as that user (uid {owner})."
        )
    with home.owned("then restore"):
        yield


def _in_the_way(home: Home, agent: str | None) -> list[Path]:
    if agent:
        return [home.agent(agent)] if os.path.lexists(home.agent(agent)) else []
    return sorted(path for path in home.path.iterdir() if not is_fixture(path.name))


def _check(archive: Archive, staged: Home) -> None:
    for path in databases(staged):
        if not path.resolve().is_relative_to(staged.path.resolve()):
            continue  # behind a link, so not the backup's
        try:
            verify(path)
        except NewerFormatError:
            raise LucyError(
                f"{archive.file} is from a newer Lucy. Upgrade to restore it."
            ) from None
        except DamageError:
            raise LucyError(
                f"{path.relative_to(staged.path)} in {archive.file} is damaged. Nothing was "
                "restored; use another backup, or restore sound agents with --agent."
            ) from None


def _forget_wakes(home: Home, agent: str | None = None) -> None:
    """A daemon opens every agent that it has no time for, and so finds what each has to do."""
    if home.database.exists() and (agent or not home.database.is_symlink()):
        with closing(HomeStore(home.database)) as store:
            for name in [agent] if agent else store.wakes(system_clock()):
                store.drop_wake(name)


def _keep_spend(home: Home, staged: Home) -> None:
    """What was spent since the backup stays spent, or a restore would lift the day's cap."""
    if home.database.exists() and not staged.database.is_symlink():
        staged.database.touch(mode=0o600)
        with (
            suppress(StorageError),  # a damaged ledger may be the reason for the restore
            closing(HomeStore(home.database)) as present,
            closing(HomeStore(staged.database)) as restored,
        ):
            restored.absorb_spend(present)


def _keeping_place(home: Home, now: datetime) -> Path:
    home.replaced.mkdir(mode=0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=home.replaced, prefix=f"{now:%Y%m%d-%H%M%S}-"))


def _swap(home: Home, moves: Sequence[Move]) -> None:
    """Several renames as one. The plan is on disk meanwhile, and deleting it commits them."""
    plan = [[str(path.relative_to(home.path)) for path in move] for move in moves]
    draft = home.restore_plan.with_suffix(".draft")
    draft.write_text(json.dumps(plan))
    flush(draft)
    draft.rename(home.restore_plan)
    flush(home.restoring)
    flush(home.path)
    for source, target in moves:
        source.rename(target)
    _conclude(home, moves)


def _roll_back(home: Home) -> None:
    """Undoes a swap that did not finish, if any, and clears up. It may itself be interrupted."""
    if home.restore_plan.exists():
        plan = json.loads(home.restore_plan.read_text())
        moves = [(home.path / source, home.path / target) for source, target in plan]
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.rename(source)
        _conclude(home, moves)
    if home.restoring.exists():
        shutil.rmtree(home.restoring)


def _conclude(home: Home, moves: Sequence[Move]) -> None:
    for folder in {path.parent for move in moves for path in move}:
        flush(folder)
    home.restore_plan.unlink()
    flush(home.restoring)
