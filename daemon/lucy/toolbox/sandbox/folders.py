"""The owner's folders that an agent may use beside its workspace."""

import os
from collections.abc import Sequence
from pathlib import Path

from lucy.errors import LucyError
from lucy.settings.schema import WorkspaceSettings


def granted(settings: WorkspaceSettings) -> tuple[Path, ...]:
    return tuple(Path(os.path.normpath(Path(one).expanduser())) for one in settings.folders)


def check_granted(settings: WorkspaceSettings, hidden: Sequence[Path]) -> None:
    """A file tool could otherwise read the keys, or write a plug-in."""
    for folder in granted(settings):
        if not folder.is_absolute():
            raise LucyError(f"Start {folder} with / or ~, in workspace.folders.")
        real = folder.resolve()
        for private in (one.resolve() for one in hidden):
            if private.is_relative_to(real) or real.is_relative_to(private):
                raise LucyError(
                    f"workspace.folders cannot grant {folder}, as it overlaps Lucy's own "
                    f"{private}. Grant a folder beside that."
                )
