"""Copying a person's skills into the home, and deleting them from it."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lucy.errors import InvalidInputError, LucyError
from lucy.memory.skills.discovery import SkillRoot, SkillSet
from lucy.memory.skills.skill import Skill


def install(skills: Sequence[Skill], root: SkillRoot, *, replace: bool) -> None:
    """Nothing changes unless every one could be copied."""
    present = {skill.name: skill.folder for skill in SkillSet.of(root.scan()).skills}
    targets = {skill.name: present.get(skill.name, root.path / skill.name) for skill in skills}
    for skill in skills:
        target = targets[skill.name]
        if root.path.resolve().is_relative_to(skill.folder.resolve()):
            raise InvalidInputError(f"{skill.folder} holds the home. Move the skill to a folder.")
        if not os.path.lexists(target):
            continue
        if skill.name not in present or not _is_under(target, root.path):
            raise InvalidInputError(f"{target} is in the way. Move it, and add the skill again.")
        if not replace:
            raise InvalidInputError(f"{target} exists, so nothing was added. Add --replace.")
    root.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".adding-", dir=root.path) as staging:
        for skill in skills:
            copy_folder(skill.folder, Path(staging, skill.name))
        for name, target in targets.items():
            if os.path.lexists(target):
                target.rename(Path(staging, f".{name}"))
            Path(staging, name).rename(target)


def copy_folder(source: Path, target: Path) -> None:
    """Links stay links, so nothing from outside the skill comes in with it."""

    def skipped(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [
            path.name
            for path in paths
            if path.name == ".git" or not (path.is_symlink() or path.is_file() or path.is_dir())
        ]

    try:
        shutil.copytree(source, target, symlinks=True, ignore=skipped)
    except shutil.Error as error:
        raise LucyError(f"Nothing was added: {error.args[0][0][2]}") from None
    for folder, _, _ in os.walk(target):  # a read-only folder could not be moved or removed
        Path(folder).chmod(0o755)


def check_deletable(skill: Skill, roots: Sequence[SkillRoot]) -> None:
    """Links are followed, since a folder of the home may really be somebody else's."""
    holders = {root.origin for root in roots if _is_under(skill.folder, root.path)}
    if skill.origin not in ("agent", "home") or not holders or holders - {"agent", "home"}:
        raise InvalidInputError(
            f"{skill.name} is in {skill.folder.resolve()}, which Lucy only reads. "
            "Delete it there yourself, or change skills.folders or skills.shared."
        )


def delete(folder: Path) -> None:
    try:
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder)
    except OSError as error:
        raise LucyError(f"Cannot delete {folder}: {error.strerror}. Delete it yourself.") from None


def _is_under(folder: Path, root: Path) -> bool:
    return Path(os.path.realpath(folder.parent), folder.name).is_relative_to(os.path.realpath(root))
