"""What a running agent tells whoever is watching. One closed union feeds every interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Delta:
    """A piece of a reply as it streams. Provisional: `Reply` has the last word."""

    text: str
    in_reply_to: str
    type: Literal["text"] = "text"


@dataclass(frozen=True)
class Retract:
    """The pieces streamed so far are void: a fallback begins anew, or they were reasoning."""

    in_reply_to: str
    type: Literal["retract"] = "retract"


@dataclass(frozen=True)
class Draft:
    """A piece of any reply as it streams, whoever waits for it. Sent only to those who ask."""

    text: str
    turn: str  # its message's key
    step: int  # how many the turn has committed
    fresh: bool  # it replaces the pieces before it
    type: Literal["draft"] = "draft"


@dataclass(frozen=True)
class Reply:
    """A whole reply, committed, to a sender who is waiting for it."""

    text: str
    in_reply_to: str
    type: Literal["reply"] = "reply"


@dataclass(frozen=True)
class Unprompted:
    """A message nobody is waiting for: the agent's own idea, or a late reply."""

    text: str
    in_reply_to: str | None
    id: int  # to acknowledge it by
    type: Literal["message"] = "message"


@dataclass(frozen=True, kw_only=True)
class UnpromptedWithFiles(Unprompted):
    files: list[dict[str, str | int]]


@dataclass(frozen=True)
class Thought:
    """Inner monologue. Sent only to subscribers who ask for it."""

    text: str
    type: Literal["thought"] = "thought"


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: str
    result: str
    failed: bool
    type: Literal["tool_call"] = "tool_call"


@dataclass(frozen=True)
class Activity:
    """Memory work done for the model: messages recalled, evicted or summarised; facts learned;
    lessons drawn from studying a task. Or for the owner: items erased."""

    action: Literal["recalled", "evicted", "summarised", "learned", "studied", "erased"]
    count: int
    type: Literal["activity"] = "activity"


@dataclass(frozen=True)
class Step:
    """The model is about to be called, with this many tokens in each section of its context."""

    kind: str  # of the event being handled
    sections: list[dict[str, str | int]]
    budget: int
    type: Literal["step"] = "step"


@dataclass(frozen=True)
class Done:
    """A turn has ended."""

    kind: str
    acted: bool
    seconds: float
    type: Literal["done"] = "done"


@dataclass(frozen=True)
class Progress:
    """Slow work such as a download. A `total` of 0 is unknown; `finished` closes the label."""

    label: str
    done: int = 0
    total: int = 0
    finished: bool = False
    type: Literal["progress"] = "progress"


@dataclass(frozen=True)
class Changed:
    """What was read about these topics is out of date. Sent only to subscribers who ask for it."""

    topics: list[str]
    type: Literal["changed"] = "changed"


Speech = Delta | Retract | Draft | Reply | Unprompted
Event = Speech | Thought | ToolUse | Activity | Step | Done | Progress | Changed
Publish = Callable[[Event], None]
