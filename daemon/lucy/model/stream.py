"""One streamed litellm call, gathered into a Completion."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anyio

from lucy.model.failures import WebPageError
from lucy.model.messages import Completion, Json, ToolCall, Usage


async def stream_completion(
    litellm: Any, arguments: Json, timeout: float, on_growth: Callable[[Completion], None]
) -> Completion:
    """`timeout` bounds each silence; a stream that never ends gets ten times as long."""
    so_far = Completion()
    calls: dict[int, ToolCall] = {}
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
            async for chunk in stream:
                silence.deadline = anyio.current_time() + timeout
                so_far = _grown(so_far, calls, chunk)
                on_growth(_mended(so_far, finished=False))
        finally:
            # Closing the connection is what stops the server generating.
            with anyio.move_on_after(1, shield=True):
                await stream.aclose()
    return _mended(so_far, finished=True)


def _mended(raw: Completion, *, finished: bool) -> Completion:
    """A chunk may end between the halves of a surrogate pair, and a lone half cannot be stored."""

    def mend(text: str) -> str:
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return whole if finished else whole.removesuffix("\ufffd")

    calls = tuple(ToolCall(mend(c.id), mend(c.name), mend(c.arguments)) for c in raw.calls)
    return replace(raw, text=mend(raw.text), reasoning=mend(raw.reasoning), calls=calls)


def _grown(so_far: Completion, calls: dict[int, ToolCall], chunk: Any) -> Completion:
    if usage := getattr(chunk, "usage", None):
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0
        so_far = replace(so_far, usage=Usage(usage.prompt_tokens, usage.completion_tokens, cached))
    if not chunk.choices:
        return so_far
    choice = chunk.choices[0]
    for part in choice.delta.tool_calls or ():
        call = calls.get(part.index, ToolCall("", "", ""))
        if part.id and call.id and part.id != call.id:  # some servers number every call 0
            calls[-len(calls)] = call
            call = ToolCall("", "", "")
        calls[part.index] = ToolCall(
            call.id or part.id or "",
            call.name or part.function.name or "",
            call.arguments + (part.function.arguments or ""),
        )
    return replace(
        so_far,
        text=so_far.text + (choice.delta.content or ""),
        reasoning=so_far.reasoning + (getattr(choice.delta, "reasoning_content", None) or ""),
        calls=tuple(calls[at] for at in sorted(calls, key=lambda at: (at >= 0, abs(at)))),
        cut_off=so_far.cut_off or choice.finish_reason == "length",
    )
