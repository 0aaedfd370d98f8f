"""The context and the inbox after forgetting. Calls keep their results, so requests stay valid."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from lucy.memory.forgetting.cuts import Cuts, Redact, redact_arguments
from lucy.memory.forgetting.repeats import terms
from lucy.memory.forgetting.target import Target
from lucy.model.tokens import both_ends, count
from lucy.store.rows import Entry, InboxRow
from lucy.store.sqlite.erasure import Erasure
from lucy.store.sqlite.inbox import REUSED
from lucy.store.sqlite.tombstones import delivery_key, history_key

_HEADINGS = re.compile(r"(?:\[.*\]\n)+")
_NOTHING = "…"  # in place of a result: with none, its call would look as if it had never run


def plan_entries(
    entries: Sequence[Entry],
    cuts: Cuts,
    turns: Collection[int],
    redact: Redact,
    named: Collection[int],
) -> dict[int, Entry | None]:
    """Those that change, and what is left of each. `named` are the turns whose sender goes."""
    changed: dict[int, Entry | None] = {}
    calling = {row.event_id for row in cuts.rows.values() if row.kind == "call"}
    for entry in entries:
        left = Entry(**entry.model_dump())
        if entry.record_id and (row := cuts.rows.get(entry.record_id)):
            left.text = _reworded(entry.text, row.text, cuts.left[row.id])
            left.record_id = row.id if left.text else None
        elif entry.event_id is None and redact(entry.text) != entry.text:
            left.text = ""  # it told of an edit to a block, which the head will now show
        if (
            entry.event_id in named
            and entry.role == "user"
            and (headings := _HEADINGS.match(left.text))
        ):
            left.text = redact(headings[0]) + left.text[headings.end() :]
        if entry.event_id in calling:
            left.calls = [
                call | {"arguments": redact_arguments(call["arguments"], redact)}
                for call in entry.calls
            ]
        if entry.event_id in turns and not (entry.role == "user" and left.record_id):
            changed[entry.id] = None
        elif (left.text, left.calls) != (entry.text, entry.calls):
            left.text = left.text or (_NOTHING if entry.role == "tool" else "")
            changed[entry.id] = left if left.text or left.calls else None
    return changed


def _reworded(shown: str, before: str, after: str) -> str:
    if after and before not in shown:  # it was an excerpt
        return both_ends(after, count(shown))
    return after and shown.removesuffix(before) + after


@dataclass
class EventPlan:
    events: list[InboxRow]  # those that change, as they will be
    named: set[int]  # those whose sender or subject holds the text
    unanswered: int = 0  # how many of them will now get no answer
    tombstones: set[str] = field(default_factory=set)


def plan_events(erasure: Erasure, target: Target, cuts: Cuts, turns: Collection[int]) -> EventPlan:
    matcher = target.matcher
    ids = {*turns, *(row.event_id for row in cuts.rows.values() if row.event_id)}
    named: set[int] = set()
    if matcher:
        ids.update(
            erasure.events_holding(matcher, "text"), erasure.events_holding(matcher, "error")
        )
        for column in ("key", "route"):
            ids.update(erasure.events_holding(target.is_named_in, column))
        for column in ("sender", "subject"):
            named.update(erasure.events_holding(target.is_named_in, column))
    # A call must never run with some of its arguments missing.
    halted = {*turns, *(row.event_id for row in cuts.rows.values() if row.kind == "call")}
    plan = EventPlan(erasure.events(ids | named), named)
    for event in plan.events:
        left = matcher.redact(event.text) if matcher else event.text
        is_spent = left != event.text and (event.kind == "refused" or not terms(left))
        if event.id in halted or is_spent or cuts.left.get(event.record_id or 0) == "":
            plan.unanswered += event.state != "done"
            event.state = "done"
        if (opening := cuts.rows.get(event.record_id or 0)) or left != event.text:
            said = event.files_digest or (opening.text if opening else event.text)
            if event.source in ("queue", "webhook"):
                plan.tombstones.add(delivery_key(event.key.partition(REUSED)[0], said))
            elif event.receipt:
                plan.tombstones.add(history_key(event.receipt))
            event.receipt = None
            if event.state == "done":
                event.files_digest = None
        if event.state == "done" or (matcher and matcher(event.error or "")):
            event.error = None
        event.text, event.last_calls = "" if event.state == "done" else left, None
    return plan
