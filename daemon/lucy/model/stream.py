"""One streamed litellm call, gathered into a Completion."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import anyio

from lucy.model.litellm_compat import has_ended, has_usage, listen_to_raw_chunks, start_stream
from lucy.model.messages import Completion, Json, ToolCall, Usage, joined
from lucy.model.reasoning.signatures import Signatures

# Each report costs as much as the whole output so far. Waiting until that has grown by a fixed
# share keeps the sum of them in proportion to its length.
_GROWTH = 1 + 1 / 48
# Finish reasons, from DeepSeek, OpenRouter, GLM and Gemini, that litellm reports as a normal stop.
_FAILED = re.compile(
    r"error|insufficient_system_resource|malformed|(unexpected|too_many)_tool_call", re.IGNORECASE
)


async def stream_completion(
    arguments: Json, timeout: float, on_growth: Callable[[Completion], None]
) -> Completion:
    """`timeout` bounds each silence; a stream that never ends gets ten times as long."""
    output, due = _Output(), 0
    with anyio.fail_after(timeout * 10), anyio.fail_after(timeout) as silence:
        stream = await start_stream(arguments, timeout)
        try:
            await listen_to_raw_chunks(stream, output.note)
            async for chunk in stream:
                silence.deadline = anyio.current_time() + timeout
                output.add(chunk)
                if output.size >= due:
                    due = int(output.size * _GROWTH) + 1
                    on_growth(output.completion(finished=False))
                if has_ended(stream):
                    break
            if not has_usage(stream):
                output.usage = Usage()
        finally:
            # Closing the connection is what stops the server generating.
            with anyio.move_on_after(1, shield=True):
                await stream.aclose()
    whole = output.completion(finished=True)
    on_growth(whole)
    return whole


class PartialReply:
    """A reply as it is shown while the model is still writing it.

    `on_speech` gets each new piece. An empty piece says that those before it are void.
    """

    def __init__(self, on_speech: Callable[[str], None]) -> None:
        self.shown = ""
        self._on_speech = on_speech

    def show(self, speech: str) -> None:
        """Takes all that can be shown so far, which may be less than it was a moment ago."""
        if self.shown.startswith(speech):
            return
        if not speech.startswith(self.shown):
            self.retract()
        piece, self.shown = speech[len(self.shown) :], speech
        self._on_speech(piece)

    def retract(self) -> None:
        if self.shown:
            self.shown = ""
            self._on_speech("")


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class _Output:
    """The pieces of an answer. Adding one takes the same time however many came before."""

    def __init__(self) -> None:
        self.size = 0  # characters of text and arguments, which are what can be shown
        self.usage = Usage()
        self._refusal: list[str] = []
        self._failed = False
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._signatures = Signatures()
        self._calls: dict[int, _Call] = {}
        self._finish: str | None = None
        self._upstream_usd: object = None
        self._openers: tuple[tuple[str, float], ...] = ()

    def note(self, raw: Json) -> None:
        """Takes from the provider's own chunk what `add` will not find in litellm's."""
        if raw.get("type") == "response.refusal.delta":
            self._refusal.append(raw["delta"])
        if isinstance(usage := raw.get("usage"), dict) and usage.get("is_byok"):
            # With a key of one's own, OpenRouter's `cost` is only its fee.
            self._upstream_usd = (usage.get("cost_details") or {}).get("upstream_inference_cost")
        for choice in raw.get("choices") or raw.get("candidates") or ():
            if refusal := (choice.get("delta") or {}).get("refusal"):
                self._refusal.append(refusal)
            if not self._openers and (tokens := (choice.get("logprobs") or {}).get("content")):
                likely = tokens[0].get("top_logprobs") or ()
                self._openers = tuple((one["token"], math.exp(one["logprob"])) for one in likely)
            if finish := choice.get("finish_reason") or choice.get("finishReason"):
                self._failed |= bool(_FAILED.search(finish))

    def add(self, chunk: Any) -> None:
        if usage := getattr(chunk, "usage", None):
            self.usage = Usage.reported(usage, self._upstream_usd)
        if not chunk.choices:
            return
        delta = chunk.choices[0].delta
        self._finish = self._finish or chunk.choices[0].finish_reason
        if delta.content and not self._refusal:
            self._text.append(delta.content)
            self.size += len(delta.content)
        if reasoning := getattr(delta, "reasoning_content", None):
            self._reasoning.append(reasoning)
        self._signatures.add(delta)
        for part in delta.tool_calls or ():
            self._add_to_call(part)

    def completion(self, *, finished: bool) -> Completion:
        def whole(pieces: list[str]) -> str:
            return joined(*pieces) if finished else joined(*pieces).removesuffix("\ufffd")

        calls = (self._calls[at] for at in sorted(self._calls, key=lambda at: (at >= 0, abs(at))))
        is_refused = self._refusal or self._finish == "content_filter"
        return Completion(
            text=whole(self._text),
            reasoning=joined(*self._reasoning) if finished else "",
            reasoning_state=self._signatures.state() if finished else None,
            calls=tuple(
                ToolCall(joined(call.id), joined(call.name), whole(call.arguments))
                for call in calls
            ),
            cut_off=self._finish == "length",
            broke_off=self._failed,
            refusal=joined(*self._refusal) if is_refused else None,
            usage=self.usage,
            openers=self._openers,
        )

    def _add_to_call(self, part: Any) -> None:
        calls = self._calls
        call = calls.setdefault(part.index, _Call())
        if part.id and call.id and part.id != call.id:  # some servers number every call 0
            calls[-len(calls)] = call
            call = calls[part.index] = _Call()
        call.id = call.id or part.id or ""
        call.name = call.name or part.function.name or ""
        call.arguments.append(part.function.arguments or "")
        self.size += len(call.arguments[-1])
