"""Searching memory, and reading a hit among its neighbours."""

from typing import Annotated

from anyio.to_thread import run_sync
from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import CHAT_THREAD
from lucy.memory.search.query import clean, read_query
from lucy.memory.search.reasons import matched_words, words_reason
from lucy.memory.superseded import remarks, with_updates
from lucy.model.messages import Json
from lucy.service.methods.table import Id, Prose, agent_method
from lucy.store.rows import INHERITED, PAST, Record

Count = Annotated[int, Field(ge=0, le=1000)]
_LONGEST_NEIGHBOUR = 20_000  # characters


@agent_method("search")
async def search(
    agent: Agent,
    query: Prose,
    limit: Annotated[int, Field(ge=1, le=200)] = 10,
    explain: bool = False,
    or_nothing: bool = False,
    only_matches: bool = False,
) -> Json:
    memory = agent.memory
    options: Json = {"or_nothing": or_nothing, "only_matches": only_matches, "explain": explain}
    hits = with_updates(memory, await memory.search(query, limit=limit, **options))[:limit]
    fields = {"id", "source_id", "kind", "text", "speaker", "time", "source"}
    described = [
        hit.record.model_dump(include=fields)
        | {"score": hit.score, "outdated": hit.outdated}
        | {"remarks": remarks(agent.deps.prompts, hit)}
        for hit in hits
    ]
    if explain:
        asked = read_query(clean(query), memory.clock(), memory.store.chunks.speakers())
        marked = await run_sync(matched_words, asked, [hit.record.text for hit in hits])
        for shown, hit, marks in zip(described, hits, marked, strict=True):
            reasons = [*words_reason(marks), *hit.reasons] or ["It is only loosely related."]
            shown |= {"signals": hit.signals, "reasons": reasons, "marks": marks}
            shown |= {"role": hit.record.role, "excerpt": hit.excerpt}
            shown["changes"] = [
                {"was": one.old.value, "now": one.new and one.new.value}
                for one in hit.revisions
                if one.old.until
            ]
    return {"hits": described}


@agent_method("memory.around")
async def around(agent: Agent, id: Id, earlier: Count = 5, later: Count = 5) -> Json:
    """An item in its conversation or its document, oldest first."""
    if not (record := agent.memory.record(id)):
        raise InvalidInputError(f"There is no #{id}. It may have been forgotten.")
    thread = CHAT_THREAD if record.kind in ("call", "result") else record.thread
    before, after = list[Record](), list[Record]()
    if thread and id < INHERITED and record.kind.removeprefix(PAST) == "document":
        ids = await run_sync(agent.store.browsing.passages_with, record)
        at, get = ids.index(id), agent.store.records.get
        before = [*filter(None, map(get, ids[:at][::-1][: earlier + 1]))]
        after = [*filter(None, map(get, ids[at + 1 :][: later + 1]))]
    elif thread and id < INHERITED:
        before = agent.store.records.of_thread(thread, id, earlier + 1)
        after = agent.store.records.later_in_thread(thread, id, later + 1)
    fields = {"id", "kind", "role", "speaker", "text", "time", "source", "source_id"}
    items = [
        one.model_dump(include=fields)
        | ({} if one is record else {"text": one.text[:_LONGEST_NEIGHBOUR]})
        for one in (*reversed(before[:earlier]), record, *after[:later])
    ]
    return {"items": items, "earlier": len(before) > earlier, "later": len(after) > later}
