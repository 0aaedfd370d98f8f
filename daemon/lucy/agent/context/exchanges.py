"""The window's entries, grouped so that a call never parts from its results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from lucy.model.messages import Message, ReasoningState, ToolCall
from lucy.store.rows import Entry

_plain_message = lru_cache(maxsize=2048)(Message)  # every step shows the same few hundred


@dataclass
class Exchange:
    first: Entry
    results: dict[str, Entry] = field(default_factory=dict)

    @property
    def entries(self) -> list[Entry]:
        return [self.first, *self.results.values()]

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(**call) for call in self.first.calls)

    def messages(self, missing: str) -> list[Message]:
        """Every call gets a result: `missing` stands in for one that never came."""
        if not self.first.calls:
            return [_plain_message(self.first.role, self.first.text)]
        calls = self.calls
        texts = {id: entry.text for id, entry in self.results.items()}
        results = [Message("tool", texts.get(call.id, missing), call_id=call.id) for call in calls]
        kept = self.first.reasoning_state
        state = ReasoningState(**kept) if kept else None
        return [Message(self.first.role, self.first.text, calls, reasoning_state=state), *results]


def exchanges(entries: Sequence[Entry]) -> list[Exchange]:
    grouped: list[Exchange] = []
    callers: dict[str | None, Exchange] = {}
    for entry in entries:
        if entry.role != "tool":
            grouped.append(Exchange(entry))
            for call in entry.calls:
                callers[call["id"]] = grouped[-1]
        elif entry.call_id and entry.call_id in callers:
            callers[entry.call_id].results[entry.call_id] = entry
    return grouped
