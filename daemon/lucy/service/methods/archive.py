"""Browsing the archive, correcting an item, and bringing one back."""

from datetime import datetime, time, timedelta
from typing import Annotated, Literal

from anyio.to_thread import run_sync
from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.learning.facts.events import when_in
from lucy.memory.cause import Cause
from lucy.memory.search.dating import with_dates
from lucy.model.messages import Json
from lucy.service.methods.curation import changed, described, require_record
from lucy.service.methods.importing import in_commits
from lucy.service.methods.table import Id, Prose, agent_method
from lucy.store.rows import ARCHIVE_KINDS, DIGEST, PAST, Change, Fact, Record
from lucy.store.sqlite.browsing import Selection

Limit = Annotated[int, Field(ge=1, le=1000)]
Filter = Annotated[str, Field(max_length=200)]
Name = Annotated[str, Field(max_length=10_000)]
Place = Annotated[str, Field(pattern=r"^[\d :.-]{0,40}#\d{1,18}$")]  # a time, if need be, and an id

_LONGEST_VALUE = 1000
_QUOTED = 300  # characters of a fact's message
_EVERY = 10**9


@agent_method("memory.groups")
async def groups(
    agent: Agent,
    kind: Literal["fact", "document"],
    retired: bool = False,
    matching: Filter = "",
    after: Name | None = None,
    limit: Limit = 20,
    each: Annotated[int, Field(ge=0, le=20)] = 0,
) -> Json:
    browsing, wanted = agent.store.browsing, Selection(kind, retired, matching)

    def read() -> Json:
        names = browsing.groups(wanted, after, limit + 1)
        listed = [
            {"name": name, "count": browsing.count(wanted, name)}
            | {"items": _items(agent, browsing.in_group(wanted, name, None, each))}
            for name in names[:limit]
        ]
        return {"groups": listed, "next": names[limit - 1] if len(names) > limit else None}

    return await run_sync(read)


@agent_method("memory.browse")
async def browse(
    agent: Agent,
    kind: Literal["fact", "note", "document", "digest"],
    group: Name | None = None,
    retired: bool = False,
    matching: Filter = "",
    after: Place | None = None,
    limit: Limit = 20,
) -> Json:
    if group is not None and kind not in ("fact", "document"):
        raise InvalidInputError(f"A {kind} belongs to no group. Leave that out.")
    browsing, wanted = agent.store.browsing, Selection(kind, retired, matching)
    moment, _, id = (after or "#0").rpartition("#")

    def read() -> Json:
        if group is None:
            found = browsing.latest(wanted, (moment, int(id)) if after else None, limit + 1)
        else:
            found = [("", one) for one in browsing.in_group(wanted, group, int(id), limit + 1)]
        following = "{}#{}".format(*found[limit - 1]) if len(found) > limit else None
        return {"items": _items(agent, [one for _, one in found[:limit]]), "next": following}

    return await run_sync(read)


@agent_method("memory.correct", wake=True)
async def correct(agent: Agent, id: Id, text: Prose) -> Json:
    """For a fact, the text is its value. The old version stays in the history."""
    store, archive, cause = agent.store, agent.memory.archive, Cause("owner", "corrected")
    record, text = _archived(agent, id), text.replace("\r\n", "\n").strip()
    if record.kind.startswith(PAST):
        raise InvalidInputError(f"#{id} is no longer current. Bring it back, and then correct it.")
    if fact := store.facts.get(id):
        change = _correct_fact(agent, fact, text, cause)
    elif digest := store.digests.get(id):
        change = archive.rewrite_digest(digest, record, text, cause)
    else:
        change = archive.rewrite(record, text, cause)
    return changed(agent, change)


@agent_method("memory.restore", wake=True)
async def restore(agent: Agent, id: Id) -> Json:
    """It takes the place of any later version."""
    if not _archived(agent, id).kind.startswith(PAST):
        raise InvalidInputError(f"#{id} is current already.")
    archive = agent.memory.archive
    return changed(agent, archive.restore(id, Cause("owner", "restored"), archive.current_of(id)))


@agent_method("memory.retire_document", wake=True)
async def retire_document(agent: Agent, source: Name, retired: bool = True) -> Json:
    """Every passage of it. With `retired` false they come back, unless they were corrected."""
    store, archive, moved = agent.store, agent.memory.archive, 0
    wanted = Selection("document", retired=not retired)
    ids = await run_sync(store.browsing.in_group, wanted, source, None, _EVERY)
    async for run in in_commits(ids, lambda _: 0):
        await store.database.writable()
        with store.transaction():
            for record in filter(None, map(store.records.get, run)):
                if retired and record.kind == "document":
                    moved += bool(archive.retire(record.id, Cause("owner", "removed")))
                elif not retired and archive.was_retired(record):
                    moved += bool(archive.restore(record.id, Cause("owner", "restored")))
    return {"passages": moved}


def _archived(agent: Agent, id: int) -> Record:
    record = require_record(agent.store, id)
    if record.kind.removeprefix(PAST) not in (*ARCHIVE_KINDS, DIGEST):
        raise InvalidInputError(f"#{id} is not in the archive. It can only be forgotten.")
    return record


def _correct_fact(agent: Agent, old: Fact, value: str, cause: Cause) -> Change:
    if len(value) > _LONGEST_VALUE:
        raise InvalidInputError(f"A fact has at most {_LONGEST_VALUE:,} characters. Add a note.")
    now, value, ends = agent.memory.clock(), " ".join(value.split()), old.ends
    if ends and (when := when_in(value, now.astimezone())):
        value = with_dates(value, now.astimezone())
        ends = datetime.combine(when.last + timedelta(days=1), time()).astimezone()
    fact = Fact(subject=old.subject, attribute=old.attribute, value=value, ends=ends, message_id=0)
    text = agent.deps.prompts("facts/fact", **fact.model_dump())
    return agent.memory.archive.add_fact(fact, text, now, cause, old)


def _items(agent: Agent, ids: list[int]) -> list[Json]:
    records, items = agent.store.records, []
    for record in filter(None, map(records.get, ids)):
        item: Json = described(agent, record)
        items.append(item)
        item["source_id"] = record.source_id
        if said := item.get("message_id") != record.id and records.get(item.get("message_id")):
            at = max(said.text.lower().find(item["value"].lower()) - _QUOTED // 2, 0)
            rest = said.text[at + _QUOTED :]
            quote = f"{'…' * bool(at)}{said.text[at : at + _QUOTED]}{'…' * bool(rest)}"
            item["message"] = {"speaker": said.speaker, "text": quote}
    return items
