"""What is shown beside an event: the time, the sizes of memory, and what was recalled for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import structlog

from lucy.agent.deps import AgentDeps
from lucy.events import Activity
from lucy.memory.search import Hit, recall
from lucy.memory.search.dating import with_dates
from lucy.memory.superseded import in_own_words, with_updates
from lucy.model.tokens import clip, count

log = structlog.get_logger()

MOST_RECALLED = 8
# A small model is misled by a crowd of notes, and reads each one slowly.
MOST_RECALLED_SMALL = 2


@dataclass
class Recollection:
    lines: list[str] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)  # by record


def situation(deps: AgentDeps) -> str:
    blocks = [
        (block.name, count(block.text), deps.budget.block_limit(block))
        for block in deps.store.blocks.all()
    ]
    now = deps.memory.clock().astimezone()
    guided = deps.budget.small
    return deps.prompts("briefing", now=now, blocks=blocks, guided=guided, **deps.memory.sizes())


async def recollection(deps: AgentDeps, text: str, event_id: int) -> Recollection:
    """Lines for the best hits from outside the context, within their own budget."""
    if not deps.settings.memory.auto_recall:
        return Recollection()
    budget = deps.budget
    visible = deps.store.window.record_ids()
    limit = MOST_RECALLED_SMALL if budget.small else MOST_RECALLED
    index, now = deps.memory.index, deps.memory.clock()
    try:
        hits = await recall(index, text, now=now, limit=limit, exclude=visible)
    except Exception:  # an answer without recall is better than a parked message
        log.error("recall.failed", exc_info=True)
        return Recollection()
    fresh = [
        hit
        for hit in with_updates(deps.memory, in_own_words(deps.memory, hits))
        if hit.record.id not in visible
        and not (hit.record.kind == "call" and hit.record.event_id == event_id)
        and not (budget.small and (hit.outdated or hit.record.role == "assistant"))
    ]
    return lines_for(deps, fresh[:limit], budget.recalled)


def lines_for(deps: AgentDeps, hits: Sequence[Hit], room: int) -> Recollection:
    found, longest = Recollection(), room // 2
    for hit in hits:
        record, time = hit.record, hit.record.time.astimezone()
        excerpt = clip(hit.excerpt, longest)
        text = excerpt if excerpt == record.text else f"{excerpt}…"
        if deps.budget.small and record.kind == "message":  # it cannot count back from a date
            text = with_dates(text, time)
        values = record.model_dump() | {"text": text, "time": time, "outdated": hit.outdated}
        line = deps.prompts("recalled", guided=deps.budget.small, **values)
        if count(line) < room:
            room -= count(line) + 1
            found.lines.append(line)
            found.scores[record.id] = hit.score
    if found.lines:
        deps.publish(Activity("recalled", len(found.lines)))
    return found
