"""Giving each day, week and month a digest once it is over. It quotes, and so costs no call."""

from datetime import date, datetime, timedelta

from anyio.to_thread import run_sync

from lucy.agent.deps import AgentDeps
from lucy.memory.cause import Cause
from lucy.memory.digests.lines import most_telling, quote, size
from lucy.memory.digests.periods import SPANS, Stretch, day_of, start_of, stretches_of
from lucy.store.rows import DIGEST, Digest, Record
from lucy.store.sqlite.agent import AgentStore

SIZES = {"day": 200, "week": 300, "month": 450}  # tokens
MOST_MESSAGES = 1000  # that are read of one day
RECENT = timedelta(days=40)  # no model is paid to write of anything older
TRIES = 3
PAGE = 5000  # records


async def keep_digests(deps: AgentDeps) -> datetime | None:
    """Returns when the next one is due."""
    if not deps.settings.background.tidy:
        return None
    today = day_of(deps.memory.clock())
    unfinished = await _count_in_new_messages(deps.store, today)
    owed = [Stretch(one.span, one.first) for one in deps.store.digests.owed()] + unfinished
    for stretch in sorted(owed, key=lambda one: (one.stop, SPANS.index(one.span))):
        if stretch.stop > today:
            # There may be thousands of guests. Theirs can wait until they next speak.
            return None if deps.is_guests else start_of(stretch.stop)
        digest, text = await run_sync(_quoted, deps, stretch)
        await deps.store.database.writable()
        with deps.store.transaction():
            if text:
                store_digest(deps, digest, text, f"quoted from the {stretch.span}")
            deps.store.digests.settle(*stretch)
    return None


def store_digest(deps: AgentDeps, digest: Digest, text: str, reason: str) -> None:
    """It replaces the period's earlier digest, unless the owner has had a say in that."""
    store = deps.store
    versions = store.digests.versions(digest.span, digest.first)
    if any(change.author == "owner" for change in store.changes.of_records(versions)):
        return
    old = next((r for r in map(store.records.get, versions) if r and r.kind == DIGEST), None)
    if not old or old.text != text:
        cause = Cause("lucy", reason)
        deps.memory.archive.add_digest(digest, text, start_of(digest.first), cause, old)


def days_in(store: AgentStore, stretch: Stretch) -> list[tuple[Digest, Record]]:
    found = store.digests.beginning(stretch.first, stretch.stop)
    return [(digest, record) for digest, record in found if digest.span == "day"]


def blank(stretch: Stretch, days: list[tuple[Digest, Record]]) -> Digest:
    """Its days may have been digested in another time zone, and forgetting must cover them."""
    ends = [start_of(stretch.first), start_of(stretch.stop)]
    ends += [moment for digest, _ in days for moment in (digest.since, digest.until)]
    return Digest(span=stretch.span, first=stretch.first, since=min(ends), until=max(ends))


def messages_of(deps: AgentDeps, digest: Digest, *, replies: bool = False) -> list[Record]:
    parked = deps.store.window.parked_record_ids()  # they may spoil a request
    said = deps.store.digests.said(
        digest.since, digest.until, deps.people, MOST_MESSAGES, replies=replies
    )
    return [message for message in said if message.id not in parked]


async def _count_in_new_messages(store: AgentStore, today: date) -> list[Stretch]:
    """Today's messages alone are not worth a commit, so their stretches are only returned."""
    last = store.state().digested
    while page := await run_sync(store.digests.records_after, last, PAGE):
        last = page[-1][0]
        days = {day_of(time) for _, time, kind in page if kind == "message"}
        stretches = [one for day in filter(_is_real, days) for one in stretches_of(day)]
        if len(page) < PAGE and all(day >= today for day in days):
            return stretches
        await store.database.writable()
        with store.transaction():
            store.digests.owe(set(stretches))
            store.set_state(digested=last)
    return []


def _is_real(day: date) -> bool:
    """An import may give a placeholder for a date."""
    return 1900 <= day.year < 2200


def _quoted(deps: AgentDeps, stretch: Stretch) -> tuple[Digest, str]:
    """A day is quoted from its messages, and a week or a month from its days."""
    days = [] if stretch.span == "day" else days_in(deps.store, stretch)
    digest, room = blank(stretch, days), SIZES[stretch.span]
    is_recent = deps.memory.clock() - digest.until < RECENT
    messages = messages_of(deps, digest) if stretch.span == "day" or is_recent else []
    if stretch.span == "day":
        lines, whole = list(map(quote, messages)), [one.text[: 8 * room] for one in messages]
    else:
        lines = whole = [line for _, record in days for line in record.text.split("\n")]
    if is_recent and any(message.event_id for message in messages) and size(whole) > room:
        digest.tries = TRIES
    return digest, "\n".join(most_telling(lines, room))
