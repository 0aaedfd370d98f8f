"""Lucy's own types for talking to a model. They become a provider's only at the call."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Json = dict[str, Any]
SPEAK = "send_message"


def joined(*pieces: str) -> str:
    """A streamed piece may end within a surrogate pair, and a lone half cannot be stored."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json
    block_parameters: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, so possibly not JSON

    def parsed(self) -> Json | None:
        try:
            value = json.loads(self.arguments or "{}", strict=False)
            json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair cannot be stored
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True, kw_only=True)
class ReasoningState:
    """A step's reasoning and signatures, which go back to their model within the turn."""

    model: str = ""
    tokens: int = 0  # what the provider makes of it
    fields: Json = field(default_factory=dict)  # of the message, under litellm's names
    call_fields: Sequence[Json] = ()  # of its calls, in their order


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    jpeg: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Message:
    role: str  # user, assistant, tool
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    reasoning_state: ReasoningState | None = None
    pictures: tuple[Picture, ...] = ()  # only a user's message has any


def content(text: str, pictures: Sequence[Picture]) -> str | list[Json]:
    """A message's, for litellm. Models do best when pictures come before the question."""
    if not pictures:
        return text
    urls = (f"data:image/jpeg;base64,{base64.b64encode(one.jpeg).decode()}" for one in pictures)
    shown: list[Json] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [*shown, {"type": "text", "text": text}]


@dataclass(frozen=True, kw_only=True)
class Request:
    instructions: str
    memory: str = ""
    blocks: Sequence[str] = ()
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    hinted: Sequence[ToolSpec] = ()  # described in a message, and for guided mode alone
    allowed: frozenset[str] = frozenset()  # for guided mode too: if any, only these may be called
    answer_schema: Json | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    brief: bool = False  # with as little reasoning as the model allows
    track: str | None = None  # choose, read, talk or task: requests of one track begin alike
    practice: bool = False  # no person waits for it, whatever its purpose
    purpose: str = "turn"  # or task, heartbeat, summary, warm-up

    @property
    def pictures(self) -> list[Picture]:
        return [picture for message in self.messages for picture in message.pictures]

    @property
    def account(self) -> str:
        """What it is charged to, and ranked as."""
        return "practice" if self.practice else self.purpose


@dataclass(frozen=True)
class Usage:
    prompt: int = 0
    completion: int = 0
    cached: int = 0
    usd: float | None = None  # what it cost, where the reply says

    @classmethod
    def reported(cls, usage: Any, more_usd: object = None) -> "Usage":
        """From litellm's. A figure that cannot be true counts as absent."""
        prompt, completion, cached, cost, more = (
            figure if isinstance(figure, int | float) and 0 <= figure < 1e9 else None
            for figure in (
                getattr(usage, "prompt_tokens", None),
                getattr(usage, "completion_tokens", None),
                getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", None),
                getattr(usage, "cost", None),
                more_usd,
            )
        )
        usd = (cost or 0) + more if more else cost
        return cls(int(prompt or 0), int(completion or 0), int(cached or 0), usd)


@dataclass(frozen=True, kw_only=True)
class Completion:
    text: str = ""
    reasoning: str = ""
    reasoning_state: ReasoningState | None = None
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    broke_off: bool = False  # the provider failed on the way, and said so only as it finished
    refusal: str | None = None  # why the provider declined; empty if it did not say
    usage: Usage = Usage()
    openers: tuple[tuple[str, float], ...] = ()  # likely first tokens, where the server tells


class Dialect(Protocol):
    """One way of offering tools to a model. The loop sees the same types through each."""

    def encode(self, request: Request) -> Json:
        """The arguments for litellm."""

    def decode(self, request: Request, raw: Completion) -> Completion:
        """What the model meant by its output."""

    def speech(self, raw: Completion) -> str:
        """The part of an unfinished output that can safely be shown."""

    def tools_cost(self, tools: Sequence[ToolSpec]) -> int:
        """The tokens it takes to offer these tools."""

    def cost(self, message: Message) -> int:
        """The tokens that a message adds to a request."""
