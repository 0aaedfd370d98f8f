"""Which files of a folder are imported."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
TEXT = (".txt", ".text", ".rst", ".org")
MARKDOWN = (".md", ".markdown")
HTML = (".html", ".htm", ".xhtml")
TRANSCRIPTS = (".jsonl", ".ndjson")
_TAKEN = (*TEXT, *MARKDOWN, *HTML, *TRANSCRIPTS, ".pdf")


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    errors: list[OSError] = field(default_factory=list)


def list_folder(folder: Path) -> Listing:
    listing = Listing()
    for parent, folders, names in os.walk(folder, onerror=listing.errors.append):
        files = set(names)
        exported = any(map(CONVERSATIONS.fullmatch, files))
        entries, folders[:] = sorted(folders + names), []
        for name in entries:
            path = Path(parent, name)
            if reason := _why_skipped(path, exported):
                listing.passed_over[reason] += 1
            elif name not in files:
                folders.append(name)
            else:
                listing.files.append(path)
    return listing


def _why_skipped(path: Path, exported: bool) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        return "linked folder" if path.is_symlink() else None
    if exported and path.name == "chat.html":  # the same conversations again
        return path.name
    if path.suffix.lower() not in _TAKEN and not CONVERSATIONS.fullmatch(path.name):
        return path.suffix.lower() or "without a suffix"
    return None if os.path.isfile(path) else "not a regular file"  # noqa: PTH113
