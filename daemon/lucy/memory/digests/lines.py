"""A digest's lines, and choosing the most telling of them without a model."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from lucy.memory.digests.periods import day_of
from lucy.memory.search.dating import with_dates
from lucy.memory.search.english import FIRST_PERSON, SMALL_TALK, STOP_WORDS, asking
from lucy.memory.search.languages import WORD
from lucy.memory.search.time_words import MONTH
from lucy.memory.vocabulary import SENTENCE_END, vocabulary
from lucy.model.tokens import count
from lucy.store.rows import Record
from lucy.store.sqlite.folding import fold

LINE = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)(?: (?P<speaker>[^:]+))?: (?P<text>.*)")
_LONGEST_QUOTE, _LONGEST_READ = 220, 1500  # characters
_MOST_WEIGHED = 300  # lines, of the best
_NEWS = 5  # the worth of a plain piece of news; a greater one raises no bar
_TRIVIAL = 0.12  # of the best line's worth
_DATE = re.compile(rf"(?i)\b(?:\d\d? )?{MONTH} \d{{4}}\b")  # as `with_dates` writes one
_BRACKETS = str.maketrans("[]", "()")  # a model takes square ones for Lucy's own notes
_NAME = re.compile(r"[\w,] (?!I\b)[A-Z]")
_DONE = re.compile(
    r"(?<!'m )(?<!bit )\b(?:\w{2,}[^e\W]ed|got|went|bought|made|met|saw|took|began|found|came)\b"
)


def quote(message: Record) -> str:
    """As a line. A long message is quoted by its most telling sentences."""
    text = " ".join(message.text.split())
    if len(text) > _LONGEST_QUOTE:
        whole, half = message.text, _LONGEST_READ // 2
        read = whole if len(whole) <= _LONGEST_READ else f"{whole[:half]}\n{whole[-half:]}"
        said = [" ".join(one.split()) for one in dict.fromkeys(SENTENCE_END.split(read))]
        best, *rest = sorted(said, key=lambda one: -_worth(one, _terms(one)))
        kept = [best, *(one for one in rest[:1] if len(one) + len(best) < _LONGEST_QUOTE)]
        text = " … ".join(one for one in said if one in kept)
        if len(text) > _LONGEST_QUOTE:
            text = f"{text[:_LONGEST_QUOTE].rsplit(' ', 1)[0]}…"
    speaker = " ".join((message.speaker or "user").replace(":", " ").split())
    text = with_dates(text, message.time.astimezone())
    return f"{day_of(message.time)} {speaker}: {text}".translate(_BRACKETS)


def said_in(line: str) -> str:
    return found["text"] if (found := LINE.fullmatch(line)) else line


def size(lines: Iterable[str]) -> int:
    return sum(count(line) + 1 for line in lines)


def most_telling(lines: Sequence[str], room: int, least: float = 0) -> list[str]:
    """Those that fit, in their order. News beats routine, and no day or subject takes it all.

    A line must have the share `least` of the best one's worth.
    """
    undated = {line: _DATE.sub("", said_in(line)) for line in lines}
    terms = {line: said for line, text in undated.items() if (said := _terms(text))}
    repeats = Counter(map(frozenset, terms.values()))
    worth = {
        line: _worth(undated[line], said) / repeats[frozenset(said)] for line, said in terms.items()
    }
    floor = min(max(worth.values(), default=0), _NEWS) * max(least, _TRIVIAL)
    worth = {line: value for line, value in worth.items() if value >= floor}
    waiting = sorted(worth, key=worth.__getitem__, reverse=True)[:_MOST_WEIGHED]
    kept, covered, days = set[str](), set[str](), Counter[str]()

    def gain(line: str) -> float:
        fresh = len(terms[line] - covered) / len(terms[line])
        return worth[line] * fresh * 0.8 ** days[line[:10]]

    while waiting and room > 12 and gain(best := max(waiting, key=gain)):
        waiting.remove(best)
        if (cost := size([best])) <= room:
            room -= cost
            kept.add(best)
            covered |= terms[best]
            days[best[:10]] += 1
    return [line for line in terms if line in kept]


def _terms(text: str) -> set[str]:
    said = (word[0] for word in WORD.finditer(fold(text)))
    common = (STOP_WORDS, SMALL_TALK)
    return {word for word in said if not any(word in some for some in common)}


def _worth(text: str, terms: set[str]) -> float:
    known, folded = vocabulary(), fold(text)
    worth = (
        0.4 * min(len(terms), 7)
        + bool(FIRST_PERSON.search(folded))
        + bool(_DONE.search(folded))
        + bool(_NAME.search(text))
        + 0.5 * any(map(str.isdigit, text))
        + 2 * known.has("milestone", folded)
    )
    return worth * (0.75 if asking(text) > 0.5 or known.opens_with("request", folded) else 1)
