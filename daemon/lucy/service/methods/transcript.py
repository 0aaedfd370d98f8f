"""The conversation as its owner sees it: what was said and done, and what is still unanswered."""

from typing import Annotated

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.messages import TurnState
from lucy.model.messages import Json
from lucy.service.methods.table import Id, agent_method
from lucy.store.rows import CallRow, FileRow, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.transcript import Line

LONGEST_SHOWN = 20_000  # characters; memory.get gives the whole
LONGEST_RESULT = 2000
MOST_UNFINISHED = 200


@agent_method("conversation")
async def conversation(
    agent: Agent,
    before: Id | None = None,
    after: Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None = None,
    around: Id | None = None,
    limit: Annotated[int, Field(ge=1, le=200)] = 50,
) -> Json:
    """Nothing here waits, so its parts are all of one moment."""
    store = agent.store
    if before and after is not None:
        raise InvalidInputError("Give before or after, and not both.")
    imported = _imported(store, around) if around else None
    transcript = store.transcript.of_import(imported) if imported else store.transcript
    if after is not None:
        lines = transcript.lines_after(after, limit)
    elif around and not before:
        lines = transcript.lines_before(around, limit // 2)
        lines += transcript.lines_after(around - 1, limit - len(lines))
    else:
        lines = transcript.lines_before(before, limit)
    first = lines[0].record.id if lines else before or (None if after is None else after + 1)
    last = lines[-1].record.id if lines else None
    turn_ends = {line.event.id: line.record.id for line in lines if line.event}.values()
    return {
        "items": [_item(store, line, line.record.id in turn_ends) for line in lines],
        "earlier": bool(first and transcript.lines_before(first, 1)),
        "later": bool(last and transcript.lines_after(last, 1)),
        "imported": imported and {"source": imported.source},
        "unfinished": [_unfinished(agent, one) for one in store.inbox.unfinished(MOST_UNFINISHED)],
        "stall": agent.stall and {"reason": agent.stall.reason, "until": agent.stall.until},
        "asking": [row.id for row in _asking(store)],
        "unread": [{"id": id, "item": item} for id, item in store.outbox.unread()],
    }


def _imported(store: AgentStore, id: int) -> Record | None:
    """That message, if it belongs to an imported conversation and not to the agent's own."""
    record = store.records.get(id)
    if not record or not (record.event_id or record.kind in ("message", "notice")):
        raise InvalidInputError(f"There is no message #{id}. It may have been forgotten.")
    return record if record.kind == "message" and not record.event_id else None


def _asking(store: AgentStore) -> list[CallRow]:
    return [row for one in store.approvals.pending() for row in store.calls.asking(one.id)[:1]]


def _item(store: AgentStore, line: Line, ends_turn: bool) -> Json:
    record, event = line.record, line.event
    own_key = record.source_id if event and record.role == "user" else None
    item = record.model_dump(include={"id", "kind", "role", "speaker", "time"}) | {
        "text": record.text[:LONGEST_SHOWN],
        "cut": len(record.text) > LONGEST_SHOWN,
        "turn": own_key or (event.key if event else ""),
        "source": event.source if event else "import" if record.kind == "message" else "lucy",
        "recalled": line.recalled,
        "channel": event and event.queue,
        "task": event and event.task_id,
        "stopped": bool(event and event.stopped and ends_turn),
    }
    if record.kind == "call":
        item["call"] = _call(store, row) if (row := store.calls.get(record.id)) else None
    elif record.kind == "notice":
        asked = store.outbox.approval_in(record.id)
        item["asks_about"] = next((row.id for row in store.calls.asking(asked or 0)), None)
    elif record.role == "assistant":
        item["files"] = [file.listed for file in store.files.sent_with(record.id)]
    else:
        has_files = event and event.record_id == record.id
        item["files"] = _files(store.files.of_event(event.id)) if event and has_files else []
    return item


def _call(store: AgentStore, row: CallRow) -> Json:
    state, approval = row.state, store.approvals.get(row.approval_id)
    if state == "waiting" and not approval:  # its task has ended, or it was forgotten
        state = "skipped"
    elif state in ("running", "allowed"):
        turn = store.inbox.lookup(row.event_id)
        if not (turn and turn.state == "pending"):
            state = "stopped" if state == "running" else "skipped"
    result = store.records.get(row.result_id)
    asked = approval.model_dump(include={"id", "arguments", "expires"}) if approval else {}
    return {
        "state": state,
        "result": result and result.text[:LONGEST_RESULT],
        "result_cut": bool(result and len(result.text) > LONGEST_RESULT),
        "result_id": row.result_id,
        "was_asked": bool(row.approval_id),
        "approval": asked | {"doubt": row.doubt} if state == "waiting" else None,
    }


def _files(rows: list[FileRow]) -> list[Json]:
    shown = {"id", "name", "media_type", "size", "width", "height"}
    return [row.model_dump(include=shown) for row in rows if row.state != "forgotten"]


def _unfinished(agent: Agent, turn: TurnState) -> Json:
    message, running = turn.message, agent.running
    state = "running" if running and running.id == turn.id else "waiting"
    is_unstored = message.kind == "message" and not turn.record_id
    return {
        "id": turn.id,
        "turn": message.key,
        "kind": message.turn_kind,
        "state": "failed" if turn.state == "parked" else state,
        "error": turn.error,
        "steps": turn.steps,
        "item": turn.record_id,
        "time": message.time,
        "source": message.rights,
        "speaker": message.sender,
        "text": message.text[:LONGEST_SHOWN] if is_unstored else None,
        "files": _files(agent.store.files.of_event(turn.id)) if is_unstored else [],
    }


@agent_method("conversation.recalled")
async def recalled(agent: Agent, id: Id) -> Json:
    store = agent.store
    if not ((reply := store.records.get(id)) and reply.event_id):
        raise InvalidInputError(f"#{id} is not part of a turn.")
    hits = [
        record.model_dump(include={"id", "kind", "speaker", "time", "source"})
        | {"text": record.text[:LONGEST_SHOWN], "score": score}
        for found, score in store.transcript.recalled(reply.event_id).items()
        if (record := agent.memory.record(found))
    ]
    episode = store.episodes.of_event(reply.event_id)
    lessons = filter(None, map(store.lessons.get, episode.shown if episode else ()))
    shown = [lesson.model_dump(include={"id", "kind", "text"}) for lesson in lessons]
    return {"hits": hits, "lessons": shown}
