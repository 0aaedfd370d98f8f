"""Which files of a folder are imported."""

import os
import re
from collections import Counter
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lucy.importers import formats

CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
TELEGRAM_PAGE = re.compile(r"messages\d*\.html")
SLACK_USERS = {"users.json", "org_users.json"}
SLACK_CHANNELS = {"channels.json", "groups.json", "dms.json", "mpims.json"}
_TELEGRAM = re.compile(rb'"(personal_information|chats|date_unixtime|from_id)"\s*:|Telegram')
_TAKEN = (*formats.DOCUMENTS, *formats.MAIL, *formats.TRANSCRIPTS)


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)  # a Slack export's folder counts as one
    passed_over: Counter[str] = field(default_factory=Counter)
    errors: list[OSError] = field(default_factory=list)


def list_folder(folder: Path) -> Listing:
    listing = Listing()
    for parent, folders, names in os.walk(folder, onerror=listing.errors.append):
        files = set(names)
        if is_slack(files) and any(Path(parent).glob("*/????-??-??.json")):
            listing.files.append(Path(parent))
            folders.clear()
            continue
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


def is_slack(names: Set[str]) -> bool:
    return bool(names & SLACK_USERS and names & SLACK_CHANNELS)


def _why_skipped(path: Path, exported: bool) -> str | None:
    if path.name.startswith((".", "~$")):  # the second is Office's, while a file is open
        return "hidden"
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        return "linked folder" if path.is_symlink() else None
    if exported and path.name == "chat.html":  # the same conversations again
        return path.name
    if path.suffix.lower() not in _TAKEN and not _is_export(path):
        return path.suffix.lower() or "without a suffix"
    return None if os.path.isfile(path) else "not a regular file"  # noqa: PTH113


def _is_export(path: Path) -> bool:
    with suppress(OSError):
        if path.name == "result.json" and path.is_file():
            with path.open("rb") as file:
                return bool(_TELEGRAM.search(file.read(8192)))
    return path.name == "mbox" or bool(CONVERSATIONS.fullmatch(path.name))  # Apple Mail's name
