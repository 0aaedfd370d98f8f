"""The conversations in another program's export: a file of JSON, a zip or a folder."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath
from tempfile import TemporaryFile

from lucy.importers import folders, formats, telegram, whatsapp
from lucy.importers.chatgpt import ChatGptConversation
from lucy.importers.claude import ClaudeConversation
from lucy.importers.contents import File, Json, UnreadableError, parse_json, within
from lucy.importers.foreign import shaped
from lucy.importers.mail import mail_items
from lucy.importers.slack import slack_items
from lucy.importers.zips import Allowance, unzipped

DEEPEST = 4  # zips, one inside another; OpenAI's privacy export has two


def conversations(found: object, source: str) -> list[Json]:
    if telegram.is_export(found):
        return telegram.export_items(found, source)
    items = []
    for number, entry in enumerate(found if isinstance(found, list) else [found], 1):
        place = f"conversation {number}"
        keys = {key.strip().lower() for key in entry} if isinstance(entry, dict) else set()
        if "mapping" in keys:
            items += shaped(ChatGptConversation, entry, place).items(source)
        elif "chat_messages" in keys:
            items += shaped(ClaudeConversation, entry, place).items(source)
        elif "ts" in keys:
            raise UnreadableError("this is one day of a Slack export. Import its zip or folder.")
        elif entry not in (None, {}):
            raise UnreadableError(
                "this is not a ChatGPT, Claude or Telegram conversation. "
                "A transcript has one object a line, with no list around them.",
                f"entry {number}",
            )
    return items


def zip_items(file: File) -> list[Json]:
    passed_over: list[str] = []
    items = _unpack(file, Allowance(file.size), passed_over, depth=1)
    if items is None:
        raise UnreadableError(
            "it holds no conversations.json, mail, or Slack, Telegram or WhatsApp export. "
            "Unpack it, and import the folder."
        )
    if passed_over:
        file.notes.append(f"read the conversations; other files passed over: {len(passed_over):,}.")
    return items


def _unpack(file: File, allowance: Allowance, passed: list[str], depth: int) -> list[Json] | None:
    """None if the zip holds no conversations."""
    if depth > DEEPEST:
        raise UnreadableError(f"its zips are nested over {DEEPEST} deep. Unpack it first.")
    with unzipped(file, allowance) as members:
        if folders.is_slack({PurePosixPath(path).name for path in members}):
            return list(slack_items(members))
        wanted, found = _wanted(members), []
        passed += members.keys() - wanted.keys()
        for path, member in wanted.items():
            with within(path):
                if member.suffix == ".zip":
                    with _seekable(member) as inner:
                        found.append(_unpack(inner, allowance, passed, depth + 1))
                else:
                    found.append(_member_items(member))
    if all(items is None for items in found):
        return None
    return [item for items in found for item in items or ()]


def _wanted(members: Mapping[str, File]) -> dict[str, File]:
    """The first kind that the zip has. The other files are what was sent or uploaded."""
    mail = "|".join(map(re.escape, formats.MAIL))
    for pattern in (
        folders.CONVERSATIONS.pattern,
        r"conversations.*\.zip",
        r"result\.json",
        folders.TELEGRAM_PAGE.pattern,
        whatsapp.EXPORT.pattern,
        rf".*({mail})|mbox",
        r".*\.zip",
        r".*\.txt",
    ):
        named = re.compile(pattern, re.IGNORECASE).fullmatch
        if found := {path: m for path, m in members.items() if named(PurePosixPath(path).name)}:
            return found
    return {}


def _member_items(member: File) -> list[Json] | None:
    if member.suffix == ".json":
        return conversations(parse_json(member.text()), member.source)
    if member.suffix == ".html":
        text = member.text()
        return telegram.page_items(text, member.source) if telegram.is_page(text) else None
    if member.suffix == ".txt":
        text = member.text()
        return whatsapp.chat_items(text, member) if whatsapp.is_chat(text, member) else None
    return mail_items(member)


@contextmanager
def _seekable(member: File) -> Iterator[File]:
    """A zip is read from its end, and seeking in a packed file unpacks it again each time."""
    with TemporaryFile() as copy:
        with member.open() as stream:
            shutil.copyfileobj(stream, copy)
        yield replace(member, open=lambda: copy)
