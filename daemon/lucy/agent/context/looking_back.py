"""Digests for a question about a stretch of time. They stand beside the ranking, and not in it."""

from datetime import datetime

from lucy.agent.deps import AgentDeps
from lucy.memory.digests.periods import looked_back_on, particulars, period_in
from lucy.memory.digests.recount import recount
from lucy.memory.search import Hit
from lucy.memory.search.dates import Period
from lucy.store.rows import DIGEST

ROOM, ROOM_SMALL = 1500, 300  # tokens
LEAST_SMALL = 0.4  # of the best line's worth; a small model retells whatever it is shown


def asked_about(deps: AgentDeps, message: str) -> Period | None:
    """A large model can set aside a digest that was not wanted, and a small one cannot."""
    return looked_back_on(message, deps.memory.clock(), leeway=0 if deps.budget.small else 1)


def recounted(deps: AgentDeps, since: datetime, until: datetime, room: int) -> list[Hit]:
    room = min(room, ROOM_SMALL if deps.budget.small else ROOM)
    window = deps.store.window
    # A small model reads its notes alone, without the conversation.
    unwanted = window.parked_record_ids() if deps.budget.small else window.record_ids()
    until, least = min(until, deps.memory.clock()), LEAST_SMALL if deps.budget.small else 0
    return recount(deps.store, since, until, room, deps.people, unwanted, least)


def digests_for(
    deps: AgentDeps, query: str, since: datetime | None, until: datetime | None
) -> list[Hit]:
    """For a search tool that is given a time, and nothing in particular to look for in it."""
    now = deps.memory.clock()
    if period := period_in(query, now):
        since, until = since or period.start, until or period.stop
    elif particulars(query):
        return []
    if not since or not 1900 < since.year < 2200 or since >= min(until or now, now):
        return []
    hits = recounted(deps, since, until or now, deps.budget.message // 3)
    return [hit for hit in hits if hit.record.kind == DIGEST]
