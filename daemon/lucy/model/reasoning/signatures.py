"""Signed and encrypted reasoning, gathered from a stream in the form in which it must go back."""

from typing import Any

from lucy.model.messages import Json, ReasoningState, joined

# litellm's names for the lists of Anthropic, OpenRouter and OpenAI's Responses.
_LISTS = ("thinking_blocks", "reasoning_details", "reasoning_items")
# Where Gemini's signature rides on a call: through litellm, and at Google's OpenAI address.
_ON_CALLS = ("provider_specific_fields", "extra_content")
# The kinds of block that arrive in pieces, and the key of their text.
_STREAMED = {"thinking": "thinking", "reasoning.text": "text", "reasoning.summary": "summary"}


class Signatures:
    def __init__(self) -> None:
        self._lists: dict[str, list[tuple[Json, list[str]]]] = {}
        self._calls: list[Json] = []

    def add(self, delta: Any) -> None:
        for name in _LISTS:
            for piece in getattr(delta, name, None) or ():
                _add_piece(self._lists.setdefault(name, []), dict(piece))
        for part in delta.tool_calls or ():
            if part.function.name or not self._calls:
                self._calls.append({})
            self._calls[-1] |= {n: v for n in _ON_CALLS if (v := getattr(part, n, None))}

    def state(self) -> ReasoningState | None:
        lists = {
            name: [_whole(block, pieces) for block, pieces in blocks if _can_go_back(block)]
            for name, blocks in self._lists.items()
        }
        fields = {name: blocks for name, blocks in lists.items() if blocks}
        found = fields or any(self._calls)
        return ReasoningState(fields=fields, call_fields=self._calls) if found else None


def _add_piece(blocks: list[tuple[Json, list[str]]], piece: Json) -> None:
    key = _STREAMED.get(piece.get("type", ""))
    last = blocks[-1][0] if blocks else {}
    same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
    if not (blocks and key and same) or last.get("signature"):
        blocks.append(({}, []))
    block, texts = blocks[-1]
    if key:
        texts.append(piece.pop(key, None) or "")
    block |= {name: value for name, value in piece.items() if value is not None}


def _whole(block: Json, pieces: list[str]) -> Json:
    if not (key := _STREAMED.get(block.get("type", ""))):
        return block
    return block | {key: joined(*pieces)}


def _can_go_back(block: Json) -> bool:
    """A Responses item with only an id points at a stored copy, and none is stored."""
    return block.get("type") != "reasoning" or bool(block.get("encrypted_content"))
