"""What to show of a stretch of time: its digests, and the best messages of days that have none."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta

from lucy.memory.digests.lines import most_telling, quote, said_in, size
from lucy.memory.digests.periods import SPANS, Stretch, day_of, start_of
from lucy.memory.search import Hit
from lucy.store.rows import DIGEST, Digest, Record
from lucy.store.sqlite.agent import AgentStore

_MOST_MESSAGES = 200
_MOST_GAPS = 12
_FEW = 4  # digests; with more, a coarser span serves better


def recount(
    store: AgentStore,
    since: datetime,
    until: datetime,
    room: int,
    sources: Collection[str],
    exclude: Collection[int],
    least: float = 0,
) -> list[Hit]:
    """Oldest first, in `room` tokens. `sources` are those whose messages are people's own."""
    first, stop = day_of(since), day_of(until - timedelta(microseconds=1)) + timedelta(days=1)
    inside = [one for one in store.digests.beginning(first, stop) if _days(one[0]).stop <= stop]
    for coarsest in range(len(SPANS)):
        chosen = _cover(inside, SPANS[coarsest::-1])
        if len(chosen) <= _FEW and sum(len(record.text) for _, record in chosen) < 4 * room:
            break
    origin = {line: record for _, record in chosen for line in record.text.split("\n")}
    for start, end in [*_gaps([digest for digest, _ in chosen], first, stop)][-_MOST_GAPS:]:
        said = store.digests.said(start_of(start), start_of(end), sources, _MOST_MESSAGES)
        origin |= {quote(one): one for one in said if one.id not in exclude}
    lines = sorted(origin, key=lambda line: origin[line].time)
    if least or size(lines) > room or any(record.kind != DIGEST for record in origin.values()):
        lines = most_telling(lines, room, least)
    shown: dict[int, list[str]] = {}
    for line in lines:
        shown.setdefault(origin[line].id, []).append(line)
    return [
        Hit(record, 0, "\n".join(own) if record.kind == DIGEST else said_in(own[0]), {})
        for own in shown.values()
        for record in [origin[own[0]]]
    ]


def _cover(
    digests: list[tuple[Digest, Record]], spans: tuple[str, ...]
) -> list[tuple[Digest, Record]]:
    """No day twice. Each span fills in what the spans before it leave."""
    chosen, taken = [], set[int]()
    for span in spans:
        for digest, record in digests:
            days = range(digest.first.toordinal(), _days(digest).stop.toordinal())
            if digest.span == span and taken.isdisjoint(days):
                chosen.append((digest, record))
                taken.update(days)
    return sorted(chosen, key=lambda one: one[0].first)


def _gaps(digests: list[Digest], first: date, stop: date) -> Iterator[tuple[date, date]]:
    for digest in digests:
        if first < digest.first:
            yield first, digest.first
        first = _days(digest).stop
    if first < stop:
        yield first, stop


def _days(digest: Digest) -> Stretch:
    return Stretch(digest.span, digest.first)
