"""Making room: the oldest messages leave the context and are folded into the running summary.

Whatever leaves stays in recall. Eviction needs no model, so a failed summary blocks nothing: its
entries wait, and are folded in later.
"""

import tomllib
from collections.abc import Sequence

import structlog

from lucy.agent.background import complete_whole
from lucy.agent.context.assemble import Context
from lucy.agent.context.exchanges import Exchange, exchanges
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.intents import only_asking
from lucy.agent.people import USER
from lucy.events import Activity
from lucy.memory.search.english import asking
from lucy.model.failures import ModelError, RefusedError
from lucy.model.messages import Completion, Message, Request
from lucy.model.tokens import both_ends, clip, count
from lucy.store.rows import Entry

log = structlog.get_logger()

WARN_AT = 0.7
COMPACT_WHEN_IDLE_AT = 0.8
_BACKLOG_AT_ONCE = 2000
_MOST_SKIPPED = 4


def oldest_half(context: Context, running: int | None = None) -> list[Entry]:
    """At least half of the movable tokens, and the rest of any finished turn that is touched."""
    owed = max(context.overflow, sum(cost for _, cost in context.movable) / 2)
    leaving: list[Entry] = []
    for exchange, cost in context.movable:
        first = exchange.first
        if owed <= 0 and (first.role == "user" or first.event_id == running):
            break
        leaving += exchange.entries
        owed -= cost
    return leaving


def evict(deps: AgentDeps, entries: Sequence[Entry]) -> None:
    with deps.store.transaction():
        deps.store.window.evict([entry.id for entry in entries])
        deps.store.set_state(warned=False)
        deps.memory.core.refresh_head()  # the results that showed an edit may be among them
    log.info("context.evicted", entries=len(entries))
    deps.publish(Activity("evicted", len(entries)))


async def summarise(deps: AgentDeps, leaving: Sequence[Entry] = ()) -> bool:
    """Fold in what was evicted, then `leaving`, a piece at a time. False if the model failed.

    Each piece leaves only as its summary arrives, so an interruption spoils no cached prefix.
    """
    backlog = deps.store.window.entries(evicted=True, limit=_BACKLOG_AT_ONCE)
    waiting = exchanges([*backlog, *leaving])
    if deps.budget.small:
        waiting = await _telling(deps, waiting)
    paired = {entry.id for exchange in waiting for entry in exchange.entries}
    # Results without a call, and whatever else has nothing to add.
    orphans = [entry.id for entry in (*backlog, *leaving) if entry.id not in paired]
    most, skipped = len(waiting), 0
    while waiting:
        request, taken = _next_piece(deps, waiting[:most])
        try:
            summary = _summary_in(
                deps, await complete_whole(deps.model, deps.budget, request, deps.budget.summary)
            )
        except RefusedError:
            most = taken // 2 or len(waiting)
            if taken > 1:  # look for the exchange that the provider objects to
                continue
            if (skipped := skipped + 1) > _MOST_SKIPPED:  # it may be the old summary, then
                return False
            log.warning("summary.skipped", reason="The provider refused an exchange.")
            deps.store.window.park_entries([entry.id for entry in waiting.pop(0).entries])
            continue
        except ModelError as error:
            log.warning("summary.failed", reason=error.summary)
            return False
        folded = [entry.id for exchange in waiting[:taken] for entry in exchange.entries]
        with deps.store.transaction():
            deps.store.set_state(summary=clip(summary, deps.budget.summary), warned=False)
            deps.store.window.remove(folded)
            deps.memory.core.refresh_head()
        log.info("context.summarised", entries=len(folded))
        deps.publish(Activity("summarised", len(folded)))
        del waiting[:taken]
    deps.store.window.remove(orphans)
    return True


async def _telling(deps: AgentDeps, waiting: list[Exchange]) -> list[Exchange]:
    """Only what the user told. A small model reads slowly, and would list every question."""
    records = {one.first.id: deps.store.records.get(one.first.record_id or 0) for one in waiting}
    others = {id for id, record in records.items() if record and record.speaker not in (None, USER)}
    said = {
        one.first.id: one.first.text
        for one in waiting
        if one.first.role == "user" and one.first.id not in others
    }
    questions = await only_asking(deps.memory.index.embedder, list(said.values()))
    told = {id for id, text in said.items() if text not in questions and asking(text) < 1}
    return [one for one in waiting if one.first.id in told]


def _summary_in(deps: AgentDeps, output: Completion) -> str:
    if output.cut_off and deps.model.profile.slow:
        # Each try takes it minutes, and would end the same way. The messages stay in recall.
        log.warning("summary.skipped", reason="The summary was cut off twice.")
        return deps.store.state().summary
    if output.cut_off:
        raise ModelError("The summary was cut off twice.")
    if not output.text.strip():
        raise ModelError("The model returned nothing.")
    return output.text.strip()


def _next_piece(deps: AgentDeps, waiting: Sequence[Exchange]) -> tuple[Request, int]:
    whole = room = deps.request_limit - deps.model.main.cost(_request(deps, [])) - 8
    template = "guided/summary_line" if deps.budget.small else "summary_line"
    lines: list[str] = []
    for exchange in waiting:
        line = both_ends(deps.prompts(template, entries=exchange.entries), whole // 2)
        room -= count(line) + 2
        if lines and room < 0:
            break
        lines.append(line)
    return _request(deps, lines), len(lines)


def _request(deps: AgentDeps, lines: Sequence[str]) -> Request:
    budget, prompts = deps.budget, deps.prompts
    size = min(budget.summary, deps.model.profile.reply_tokens)
    given = {
        "summary": clip(deps.store.state().summary, budget.summary),
        "transcript": "\n".join(filter(None, lines)),
    }
    if not budget.small:
        messages = [Message("user", prompts("summary_input", **given))]
        instructions = prompts("summary", words=size // 2)
        return Request(instructions=instructions, messages=messages, purpose="summary")
    lesson = tomllib.loads(prompts("guided/summary"))
    messages = [
        Message("user", lesson["said"]),
        Message("assistant", lesson["summary"]),
        Message("user", prompts("guided/summary_input", **given)),
    ]
    return Request(
        instructions=lesson["instructions"], messages=messages, max_tokens=size, purpose="summary"
    )
