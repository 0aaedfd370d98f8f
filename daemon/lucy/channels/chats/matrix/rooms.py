"""Who can read a room: now, and when each of its messages was sent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lucy.channels.chats.matrix.api import part, string
from lucy.model.messages import Json

MEMBER, VISIBILITY = "m.room.member", "m.room.history_visibility"


@dataclass
class Room:
    members: dict[str, str] = field(default_factory=dict)  # their names; the invited count too
    is_encrypted: bool = False
    is_world_readable: bool = False

    def follow(self, events: Iterable[Json]) -> "Room":
        for event in events:
            self._set(event, part(event, "content"))
        return self

    def is_private(self, *people: str) -> bool:
        return self.members.keys() == set(people) and not self.is_world_readable

    def were_private(self, events: Sequence[Json], me: str) -> list[bool]:
        """For each of its latest events, whether only its sender and Lucy were there then."""
        then, answers = Room(dict(self.members), is_world_readable=self.is_world_readable), []
        for event in reversed(events):
            answers.append(then.is_private(me, event["sender"]))
            then._set(event, part(event, "unsigned", "prev_content"))
        return answers[::-1]

    def _set(self, event: Json, content: Json) -> None:
        kind, key = event.get("type"), event.get("state_key")
        if kind == MEMBER and isinstance(key, str):
            if content.get("membership") in ("join", "invite"):
                self.members[key] = string(content, "displayname")
            else:
                self.members.pop(key, None)
        elif (kind, key) == (VISIBILITY, ""):
            self.is_world_readable = content.get("history_visibility") == "world_readable"
        elif (kind, key) == ("m.room.encryption", ""):
            self.is_encrypted = True


def change(event: Json, user: str) -> tuple[str, str] | None:
    """The user's membership before and after this event, if it is about that."""
    if (event.get("type"), event.get("state_key")) != (MEMBER, user):
        return None
    before = string(part(event, "unsigned", "prev_content"), "membership")
    return before, string(part(event, "content"), "membership")


def is_joining(event: Json, user: str) -> bool:
    moved = change(event, user)
    return bool(moved and moved[0] != "join" and moved[1] == "join")


def is_arrival(event: Json, user: str) -> bool:
    """Their invitation, or else their joining. A client sends a first message between the two."""
    moved = change(event, user)
    return bool(moved and moved[0] not in ("join", "invite") and moved[1] in ("join", "invite"))
