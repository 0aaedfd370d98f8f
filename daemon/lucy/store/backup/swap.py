"""Several renames as one. The plan is on disk while they happen, and deleting it commits them."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from lucy.home import Home
from lucy.store.disk import flush

Move = tuple[Path, Path]


def swap(home: Home, moves: Sequence[Move]) -> None:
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


def roll_back(home: Home) -> None:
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
