"""Why a hit was found, for a person. The scores are fitted, so a large share proves nothing: each
reason here is checked against the hit itself."""

from collections.abc import Sequence

from lucy.memory.search.languages import WORD, forms
from lucy.memory.search.pool import Pool
from lucy.memory.search.query import Query
from lucy.memory.search.relevance import ALIKE, NEAR, likeness
from lucy.memory.search.signals import Signals
from lucy.store.sqlite.folding import fold, respell
from lucy.store.sqlite.keywords import Shortlist

_LENT = 0.15  # of a signal, from the neighbours, that is worth telling of
_LONGEST_READ = 100_000  # characters
_MOST_QUOTED = 4
_AROUND = ("nearby", "passage", "passage_best")


def reasons_for(row: int, signals: Signals, query: Query, pool: Pool) -> tuple[str, ...]:
    """All but its words, which `words_reason` tells of."""
    chunk, own = pool.chunks[row], {name: values[row] for name, values in signals.items()}
    alike = likeness(signals)[row] if pool.embedded[row] else 0
    others = "messages" if chunk.kind == "message" else "passages"
    has_neighbours = _has_neighbours(row, pool)
    who = "Lucy" if chunk.role == "assistant" else "You"
    found = {
        "Its meaning is close to your search.": alike >= ALIKE,
        "Its meaning is somewhat like your search.": NEAR <= alike < ALIKE,
        "It answers a question like yours.": has_neighbours and own["answer"] >= _LENT,
        f"The {others} around it are on the subject.": has_neighbours
        and own["nearby"] - max(own["meaning"], own["related"]) >= _LENT,
        f"{chunk.speaker} said it, and you named them.": own["speaker"] > 0,
        f"{who} said it.": chunk.kind == "message" and query.role and chunk.role == query.role,
        "It is from the time that you named.": own["date"] > 0,
        "It is from soon after the time that you named.": own["soon_after"] >= 0.35,
    }
    return tuple(reason for reason, holds in found.items() if holds)


def attributed(
    shares: dict[str, float], row: int, signals: Signals, pool: Pool
) -> dict[str, float]:
    """The same score. A signal of the neighbours counts the chunk among them, and that part is its
    own meaning. What has no speaker or no neighbour gets those signals' share as a baseline."""
    shares, chunk = dict(shares), pool.chunks[row]

    def move(name: str, to: str, part: float = 1) -> None:
        if share := shares.pop(name, 0):
            shares[to] = shares.get(to, 0) + part * share
            if part < 1 - 1e-6:
                shares[name] = (1 - part) * share

    for name in _AROUND:
        whole = signals[name][row] if _has_neighbours(row, pool) else 0
        move(name, "meaning", signals["meaning"][row] / whole if whole else 1)
    if chunk.kind != "message":
        move("role", "baseline")
    if chunk.position == 0:
        move("previous", "meaning")
        move("new_subject", "baseline")
    return shares


def matched_words(query: Query, texts: Sequence[str]) -> list[list[str]]:
    """For each text, the query's words and exact strings, spelt as that text has them."""
    spelt = [[*dict.fromkeys(m[0] for m in WORD.finditer(t[:_LONGEST_READ]))] for t in texts]
    distinct = [*{word for words in spelt for word in words}]
    same_stem = {distinct[at] for at in Shortlist(distinct).scores(query.terms)}
    foreign = [t for t in query.terms if query.language.english is False or not t.isascii()]
    stems = tuple(
        stem for term in foreign for likely, some in forms(term) if likely > 0.8 for stem in some
    )
    found = []
    for text, words in zip(texts, spelt, strict=True):
        marks = [_as_spelt(literal, text[:_LONGEST_READ]) for literal in query.literals]
        for word in words:
            if (match := WORD.match(word)) and match[1]:  # an unspaced run holds many words
                marks += (term for term in query.terms if term in word)
            elif word in same_stem or respell(word).startswith(stems):
                marks.append(word)
        found.append([*dict.fromkeys(filter(None, marks))])
    return found


def words_reason(marks: Sequence[str]) -> list[str]:
    distinct = {fold(mark): mark for mark in reversed(marks)}
    whole = [mark for key, mark in distinct.items() if sum(key in one for one in distinct) == 1]
    *some, last = [f"“{mark}”" for mark in whole[::-1][:_MOST_QUOTED]] or [""]
    return [f"It has {', '.join(some)}{' and ' * bool(some)}{last}."] if last else []


def _has_neighbours(row: int, pool: Pool) -> bool:
    beside = pool.chunks[max(row - 1, 0) : row + 2]
    return sum(one.session == pool.chunks[row].session for one in beside) > 1


def _as_spelt(literal: str, text: str) -> str:
    at = text.lower().find(literal)
    return text[at : at + len(literal)] if at >= 0 else ""
