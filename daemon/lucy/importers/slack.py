"""A Slack export: lists of people and channels, and for each channel a file a day."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Annotated, TypeVar

from pydantic import Field

from lucy.importers.contents import File, Json, UnreadableError, parse_json, within
from lucy.importers.folders import SLACK_CHANNELS, SLACK_USERS
from lucy.importers.foreign import Shape, message_items, person, shaped

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_NOTICE = re.compile(r"\w+_(join|leave|(un)?archive|add|remove|changed|deleted)|tombstone")


class Profile(Shape):
    real_name: str = ""
    display_name: str = ""
    name: str = ""

    def called(self) -> str:
        return self.real_name or self.display_name or self.name


class Listed(Profile):
    """A person or a channel."""

    id: str = ""
    profile: Profile = Profile()


class Attached(Shape):
    name: str = ""
    title: str = ""
    text: str = ""
    fallback: str = ""


class Message(Shape):
    ts: Annotated[str, Field(pattern=r"^\d{1,10}(\.\d+)?$")] = ""
    thread_ts: str = ""
    subtype: str = ""
    text: str = ""
    user: str = ""
    username: str = ""
    user_profile: Profile = Profile()
    bot_profile: Profile = Profile()
    files: tuple[Attached, ...] = ()
    attachments: tuple[Attached, ...] = ()

    def speaker(self, names: Mapping[str, str]) -> str:
        own = self.user_profile.called() or self.username or self.bot_profile.called()
        return person(names.get(self.user) or own or self.user)

    def spoken(self, names: Mapping[str, str]) -> str:
        def shown(found: re.Match[str]) -> str:
            sign, target, label = found.groups()
            if sign:
                name = names.get(target) or label or target
                return f"#{name}" if sign == "#" else f"@{name.removeprefix('@')}"
            return f"{label} ({target})" if label and label not in target else label or target

        lines = [self.text, *(one.text or one.fallback or one.title for one in self.attachments)]
        lines += [f"Attached: {name}" for one in self.files if (name := one.name or one.title)]
        text = _MARKUP.sub(shown, "\n".join(filter(None, lines)))
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


S = TypeVar("S", Listed, Message)


def slack_items(members: Mapping[str, File]) -> Iterator[Json]:
    names, channels = dict[str, str](), dict[str, str]()
    for path, file in members.items():
        if (name := PurePosixPath(path).name) in SLACK_USERS | SLACK_CHANNELS:
            for one in _entries(Listed, file):
                names[one.id] = one.profile.real_name or one.called() or one.profile.called()
                if name in SLACK_CHANNELS:
                    channels[one.name] = one.id
    for path, file in members.items():
        if not _DAY.fullmatch(PurePosixPath(path).name):
            continue
        channel = PurePosixPath(path).parent.name
        with suppress(UnicodeError):  # Slack's zips do not say that their names are UTF-8
            channel = channel.encode("cp437").decode()
        for message in _entries(Message, file):
            if message.ts and not _NOTICE.fullmatch(message.subtype):
                yield from message_items(
                    message.spoken(names),
                    speaker=message.speaker(names),
                    time=datetime.fromtimestamp(float(message.ts), UTC),
                    thread=":".join(filter(None, ["slack", channel, message.thread_ts])),
                    scope=f"slack:{channels.get(channel) or channel}",  # it may be renamed
                    key=message.ts,
                    id=message.ts,
                    source=file.source,
                )


def _entries(shape: type[S], file: File) -> list[S]:
    with within(file.name):
        if not isinstance(found := parse_json(file.text()), list):
            raise UnreadableError("this is not a list, as the files of a Slack export are.")
        return [shaped(shape, one, f"entry {n}") for n, one in enumerate(found, 1) if one]
