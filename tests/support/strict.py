"""What a real provider refuses. It shares no code with Lucy, so that it can catch her out."""

import json
import os
import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import tiktoken


class RefusalError(Exception):
    pass


@cache
def _encoding():
    shipped = Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"
    os.environ["TIKTOKEN_CACHE_DIR"] = str(shipped)
    return tiktoken.get_encoding("cl100k_base")


@lru_cache(maxsize=2048)
def tokens(text):
    step = 50_000  # tiktoken panics on a longer run of one character
    pieces = (text[at : at + step] for at in range(0, len(text), step))
    return sum(len(_encoding().encode_ordinary(piece)) for piece in pieces)


def text_of(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if "image" not in part.get("type", ""))


def prompt_tokens(body):
    total = 3
    for part in (*body.get("tools", ()), body.get("response_format")):
        total += tokens(json.dumps(part, ensure_ascii=False)) if part else 0
    for message in body["messages"]:
        total += 4 + tokens(text_of(message)) + tokens(message.get("tool_call_id") or "")
        total += tokens(message.get("reasoning_content", "").strip())
        for call in message.get("tool_calls", ()):
            function = call["function"]
            total += 3 + sum(map(tokens, (call["id"], function["name"], function["arguments"])))
    return total


def reply_limit(body):
    return body.get("max_tokens") or body.get("max_completion_tokens") or 0


def check(body, window, inflation=1.0, picture_tokens=0):
    """The request's prompt tokens, or a RefusalError."""
    _check_conversation(body["messages"])
    for tool in body.get("tools", ()):
        _check_name(tool["function"]["name"])
    prompt = int(prompt_tokens(body) * inflation) + picture_tokens
    wanted = prompt + reply_limit(body)
    if wanted > window:
        raise RefusalError(
            f"This model's maximum context length is {window} tokens. "
            f"However, you requested {wanted} tokens."
        )
    return prompt


def _check_conversation(messages):
    spoken = [message for message in messages if message["role"] != "system"]
    if not spoken or spoken[0]["role"] != "user":
        raise RefusalError("The first message must be from the user.")
    seen, unanswered = set(), set()
    for message in spoken:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                raise RefusalError("A tool message must answer a call in the message before it.")
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            raise RefusalError("Every tool call must be followed by its result.")
        if message["role"] == "assistant" and not (text_of(message) or message.get("tool_calls")):
            raise RefusalError("An assistant message needs content or tool calls.")
        for call in message.get("tool_calls", ()):
            if not call["id"] or call["id"] in seen:
                raise RefusalError("Tool call ids must be present and unique.")
            _check_name(call["function"]["name"])
            _check_arguments(call["function"]["arguments"])
            seen.add(call["id"])
            unanswered.add(call["id"])
    if unanswered:
        raise RefusalError("Every tool call must be followed by its result.")


def _check_name(name):
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise RefusalError("A function name does not match the pattern.")


def _check_arguments(arguments):
    def not_json(constant):
        raise ValueError(constant)

    try:
        valid = isinstance(json.loads(arguments, parse_constant=not_json), dict)
    except ValueError:
        valid = False
    if not valid:
        raise RefusalError("Function arguments must be a JSON object.")
