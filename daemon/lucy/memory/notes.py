"""Telling when a new note repeats or corrects an earlier one. In any doubt, both are kept."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from lucy.memory.index import Index
from lucy.memory.search.english import STOP_WORDS
from lucy.memory.search.pool import Gatherer
from lucy.memory.search.query import clean, read_query
from lucy.memory.search.time_words import MONTH, MONTHS, WEEKDAY
from lucy.memory.vocabulary import vocabulary
from lucy.store.rows import Record
from lucy.store.sqlite.chunks import Scope
from lucy.store.sqlite.folding import fold

NEIGHBOURS = 12
LONGEST_VALUE = 4  # words
LONGEST_CORRECTION = 400  # characters
_TOKEN = re.compile(r"\w+(?:[-.:/@']\w+)*|[:=]")
_FILLER = STOP_WORDS - set(MONTHS) - {"not", "no"} | {":", "="}
_COPULAS = {"is", "are", "="}
_PLACING = {"on", "in", "at", "use", "uses", "using"}
_LINKS = {"to", "for", "with", "by", ":", *_PLACING}
_DENIED = re.compile(r"(?:[,;(]|\band\b| -) ?not\b(.*)|\b(?:instead of|rather than)\b(.*)")
_FROM_TO = re.compile(r"\bfrom\b(.*?)(?=\bto\b)")
_GOES_ON = re.compile(r"[,;.] |\n| (?:and|but|is|are) ")
_SOMEONE_ELSE = re.compile(
    r"(?:\w+[,:] )?(?:(?P<he>he|his)|(?P<she>she|her)|(?P<they>they|their))\b"
)
_QUALIFIER = re.compile(r" (?:for|of|with|at|on|in) (?:the |my |our )?(\w+)")
_VERSION = re.compile(r"us(?:es?|ing) \S+(?: v?\d[\d.]*){2}")  # uses Node 20, and then 22
_KINDS = (re.compile(rf"\b(?:{MONTH}|{WEEKDAY}s?)\b"), re.compile(r"\d"))


def notes_like(index: Index, text: str, now: datetime) -> list[Record]:
    """The current notes that share the most words with the text, oldest first."""
    query = read_query(clean(text), now, ())
    pool = Gatherer(index, query, None).gather(Scope(frozenset(["note"])), NEIGHBOURS)
    ids = sorted({chunk.record_id for chunk in pool.chunks if chunk.kind == "note"})
    return [record for _, record in sorted(index.chunks.records(ids).items())]


def plain(text: str) -> str:
    """The same for two notes that say the same. Letter case matters in a password."""
    said = text.strip().rstrip(".").split()
    return " ".join([word.lower() if word.istitle() else word for word in said[:1]] + said[1:])


def corrected_by(text: str, notes: Sequence[Record]) -> list[Record]:
    """The one note that the text corrects, with any copies of it."""
    if len(text) > LONGEST_CORRECTION or vocabulary().has("addition", text):
        return []
    found = [note for note in notes if _corrects(fold(text), fold(note.text))]
    return found if len({plain(note.text) for note in found}) == 1 else []


def _corrects(new: str, old: str) -> bool:
    """Whether both give a value for one thing, and the old note says nothing else."""
    known = vocabulary()
    if len(old) > LONGEST_CORRECTION or _whose(old) != _whose(new):
        return False
    was = _content(known.without("correction", _DENIED.sub("", old)))
    if known.has("ending", new):
        return bool(was) and _stems(_content(known.without("ending", new))) == _stems(was)
    is_announced = known.has("correction", new)
    denial = _DENIED.search(new) or (_FROM_TO.search(new) if is_announced else None)
    stated = known.without("correction", new.replace(denial[0], " ") if denial else new)
    now = _content(stated)
    topic = [
        one for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(was, now, strict=False))
    ]
    before, after = was[len(topic) :], now[len(topic) :]
    while before and after and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    if not (topic and before and after) or max(len(before), len(after)) > LONGEST_VALUE:
        return False
    if denial:
        return set(before) <= set(_content(denial[0]))
    if _is_qualified(old, before) or _is_qualified(stated, after):
        return False
    link, new_link = _link(old, topic[-1], before[0]), _link(stated, topic[-1], after[0])
    if not link and _VERSION.fullmatch(" ".join([*topic[-2:], *before, *after])):
        link = new_link = {"uses"}
    if not link or _GOES_ON.search(old[old.rfind(before[0]) :].strip()):
        return False
    is_same_kind = _kind(before) == _kind(after) and all(map(_kind, (before[:1], after[:1])))
    has_one_value = known.has("one_value", " ".join(topic[-2:]))
    if not is_announced:
        is_alike = (is_same_kind and link <= _COPULAS) or topic[-1] in ("live", "lives")
        return has_one_value and link == new_link and is_alike
    # "We now use Redis" may only add to "We use Postgres".
    is_outright = known.has("correction", re.sub(r"\bnow\b", "", new))
    return (
        is_same_kind
        or has_one_value
        or (is_outright and link == new_link and bool(link & _PLACING))
    )


def _whose(text: str) -> str | None:
    """Who a note is about, if it opens with a pronoun for someone other than the user."""
    found = _SOMEONE_ELSE.match(text)
    return found.lastgroup if found else None


def _is_qualified(text: str, value: list[str]) -> bool:
    """Whether what differs goes on to name another thing, as in "5432 for Postgres"."""
    start, end = text.find(value[0]), text.rfind(value[-1]) + len(value[-1])
    return any(not _kind([word]) for word in _QUALIFIER.findall(text[start:end]))


def _content(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token not in _FILLER]


def _stems(tokens: list[str]) -> list[str]:
    return [token.removesuffix("s") for token in tokens]


def _link(text: str, topic: str, value: str) -> set[str]:
    """The words that join a topic to its value, such as "is on"."""
    between = text.partition(topic)[2].partition(value)[0]
    return {*_TOKEN.findall(between), topic} & (_LINKS | _COPULAS)


def _kind(value: list[str]) -> int:
    """1 for a date, 2 for anything else with a digit, and otherwise 0."""
    return next((n for n, kind in enumerate(_KINDS, 1) if kind.search(" ".join(value))), 0)
