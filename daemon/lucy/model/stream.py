"""One streamed litellm call, gathered into a Completion."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import anyio

from lucy.model.failures import WebPageError
from lucy.model.library import keep_tags, refusals_in
from lucy.model.messages import Completion, Json, ToolCall, Usage
from lucy.model.signatures import Signatures

# Each report costs as much as the whole output so far. Waiting until that has grown by a fixed
# share keeps the sum of them in proportion to its length.
_GROWTH = 1 + 1 / 48


async def stream_completion(
    litellm: Any, arguments: Json, timeout: float, on_growth: Callable[[Completion], None]
) -> Completion:
    """`timeout` bounds each silence; a stream that never ends gets ten times as long."""
    output, due = _Output(), 0
    with anyio.fail_after(timeout * 10), anyio.fail_after(timeout) as silence:
        stream = await litellm.acompletion(
            **arguments,
            stream=True,
            stream_options={"include_usage": True},
            timeout=timeout,
            max_retries=0,
        )
        try:
            # Or it would price the call again, and copy it all for callbacks, of which it has none.
            with suppress(AttributeError):
                stream.logging_obj.refuse_stream_success()
            headers = stream._hidden_params.get("additional_headers") or {}
            if "html" in headers.get("llm_provider-content-type", ""):
                raise WebPageError
            output.refusal = refusals_in(stream)
            keep_tags(stream)
            async for chunk in stream:
                silence.deadline = anyio.current_time() + timeout
                output.add(chunk)
                if output.size >= due:
                    due = int(output.size * _GROWTH) + 1
                    on_growth(output.completion(finished=False))
        finally:
            # Closing the connection is what stops the server generating.
            with anyio.move_on_after(1, shield=True):
                await stream.aclose()
    whole = output.completion(finished=True)
    on_growth(whole)
    return whole


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class _Output:
    """The pieces of an answer. Adding one takes the same time however many came before."""

    def __init__(self) -> None:
        self.size = 0  # characters of text and arguments, which are what can be shown
        self.refusal: list[str] = []
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._signatures = Signatures()
        self._calls: dict[int, _Call] = {}
        self._finish: str | None = None
        self._usage = Usage()

    def add(self, chunk: Any) -> None:
        if usage := getattr(chunk, "usage", None):
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0
            self._usage = Usage(usage.prompt_tokens, usage.completion_tokens, cached)
        if not chunk.choices:
            return
        delta = chunk.choices[0].delta
        self._finish = self._finish or chunk.choices[0].finish_reason
        if delta.content:
            self._text.append(delta.content)
            self.size += len(delta.content)
        if reasoning := getattr(delta, "reasoning_content", None):
            self._reasoning.append(reasoning)
        self._signatures.add(delta)
        for part in delta.tool_calls or ():
            self._add_to_call(part)

    def completion(self, *, finished: bool) -> Completion:
        def joined(*pieces: str) -> str:
            """A chunk may end within a surrogate pair, and a lone half cannot be stored."""
            text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return text if finished else text.removesuffix("\ufffd")

        calls = (self._calls[at] for at in sorted(self._calls, key=lambda at: (at >= 0, abs(at))))
        is_refused = self.refusal or self._finish == "content_filter"
        return Completion(
            text=joined(*self._text),
            reasoning=joined(*self._reasoning) if finished else "",
            reasoning_state=self._signatures.state() if finished else None,
            calls=tuple(
                ToolCall(joined(call.id), joined(call.name), joined(*call.arguments))
                for call in calls
            ),
            cut_off=self._finish == "length",
            refusal=joined(*self.refusal) if is_refused else None,
            usage=self._usage,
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
