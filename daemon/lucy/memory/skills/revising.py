"""Revising a person's skill, always in a copy. The original is never written to."""

import codecs
import itertools
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lucy.errors import InvalidInputError
from lucy.memory.skills import files, front_matter
from lucy.memory.skills.discovery import main_name
from lucy.memory.skills.skill import Skill, printable

SET_ASIDE = ".before"


def texts_of(folder: Path) -> dict[str, str]:
    """The body of SKILL.md, then its other text files. Links and binary files are left out."""
    main = main_name(folder)
    texts = {files.MAIN: front_matter.split(files.read_text(folder, main))[1]}
    for path, entry in files.entries(folder):
        if path.lower() != main.lower() and path == printable(path) and not entry.is_symlink():
            with suppress(InvalidInputError):
                texts[path] = files.read_text(folder, path)
    return texts


def rewrite(copy: Path, texts: Mapping[str, str]) -> None:
    """Each file keeps its front matter, mode, byte-order mark and CRLF."""
    for path, text in texts.items():
        file = copy / (main_name(copy) if path == files.MAIN else path)
        if file.is_symlink() and path != files.MAIN:
            file.unlink()
        if not file.exists():
            file.touch()
        data, mode = file.read_bytes(), file.stat().st_mode
        if path == files.MAIN:
            text = front_matter.with_body(files.decode(data, path), text)
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        file.unlink()  # it may be read-only, or a link
        file.write_bytes(mark + text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode())
        file.chmod(mode)


def check_room(skill: Skill, root: Path) -> None:
    if os.path.lexists(place := root / skill.name) and place != skill.folder:
        raise InvalidInputError(f"{place} is where the revised skill would go. Move it first.")


def put_in_front(copy: Path, skill: Skill, root: Path) -> Path:
    """Move the copy to the agent's folder, where it hides the original. Returns where that is."""
    check_room(skill, root)
    place, original = root / skill.name, skill.folder
    root.mkdir(exist_ok=True)
    if original == place:
        numbered = (root / SET_ASIDE / str(number) / skill.name for number in itertools.count(1))
        original = next(path for path in numbered if not os.path.lexists(path))
        original.parent.mkdir(parents=True, exist_ok=True)
        if place.is_symlink():  # moved, a relative one would break
            original.symlink_to(place.resolve())
            place.unlink()
        else:
            place.rename(original)
    copy.rename(place)
    return original
