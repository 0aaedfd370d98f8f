"""The clauses of a line of core memory, and what each says about whom. One line may hold many."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lucy.memory.vocabulary import NAME, SENTENCE_END, vocabulary, words

_BETWEEN = re.compile(
    rf"(?:{SENTENCE_END.pattern})|[,;] +(?:(?:and|but|who) )?|[，；]| (?:and|but|who|und|[-|/–—]) "
)
_OWNERS = r"(?i:(?:my|our|his|her|their|your|the|user['’]s) )*"
_LABELLED = re.compile(rf"{_OWNERS}(?P<label>\w+(?: \w+){{0,2}}?)(?::| is) (?P<value>[^(]*[^( ])")
_SOMEONE = re.compile(rf"({NAME})(?:['’]s |: |(?<=['’]s) | (?:is|has|now|also|\w+s) )")
_POINTS_BACK = re.compile(r"(?i)(?:s?he|they|his|her|their)\b")


class Clause(NamedTuple):
    line: str
    start: int
    stop: int

    @property
    def text(self) -> str:
        return self.line[self.start : self.stop]

    @property
    def key(self) -> str:
        """The same wherever it stands in a line."""
        return self.text.casefold()


class Stated(NamedTuple):
    attribute: str
    value: str


def clauses_of(line: str) -> list[Clause]:
    start, end = len(line) - len(line.lstrip(" \t*•-")), len(line.rstrip(" .!?。"))
    found = []
    for between in _BETWEEN.finditer(line, start, max(start, end)):
        found.append(Clause(line, start, between.start()))
        start = between.end()
    return [one for one in (*found, Clause(line, start, end)) if one.start < one.stop]


def all_clauses(text: str) -> Iterator[Clause]:
    return (clause for line in text.split("\n") for clause in clauses_of(line))


def joint(first: Clause, second: Clause) -> str:
    return first.line[first.stop : second.start]


def is_same_sentence(first: Clause, second: Clause) -> bool:
    return not re.search(r"[.!?。！？]", first.line[first.stop : second.start])


def without(clause: Clause) -> str:
    """The rest of its line, which may be nothing."""
    line, others = clause.line, clauses_of(clause.line)
    before = next((one for one in reversed(others) if one.stop <= clause.start), None)
    after = next((one for one in others if one.start >= clause.stop), None)
    opens = not (before and is_same_sentence(before, clause))
    if after and (opens or is_same_sentence(clause, after)):
        rest = line[after.start :]
        is_capital = opens and clause.text[0].isupper()
        return line[: clause.start] + (rest[0].upper() + rest[1:] if is_capital else rest)
    return line[: before.stop] + line[clause.stop :] if before else ""


def without_all(text: str, keys: Collection[str]) -> str:
    kept = []
    for whole in text.split("\n") if keys else [text]:
        line = whole
        while keys and (gone := [one for one in clauses_of(line) if one.key in keys]):
            line = without(gone[0])
        if line or not whole:
            kept.append(line)
    return "\n".join(kept)


def stated_in(clause: str) -> list[Stated]:
    """What it plainly gives as so, such as "lives in Graz" or "Dentist: Dr Lund"."""
    known = vocabulary()
    if known.has("not_now", clause) or known.has("denial", clause) or known.has("ending", clause):
        return []
    found = [Stated(*one) for one in known.values_in(clause)]
    if not found and (labelled := _LABELLED.match(clause)):
        label = re.sub(r"(?i)^current ", "", labelled["label"])
        if not known.is_the_user(label) and label.lower() not in ("it", "that", "this", "there"):
            found.append(Stated(known.attribute(label), labelled["value"]))
    return found


def subject_of(clause: Clause, at: int, own_names: Collection[str] = ()) -> str:
    """Whom it speaks of at that place in its line: "user", a relation or a name."""
    known, subject, previous = vocabulary(), "user", None
    for one in clauses_of(clause.line):
        if one.start > at:
            break
        if previous and not is_same_sentence(previous, one) and not _POINTS_BACK.match(one.text):
            subject = "user"
        lead, is_last = one.line[one.start : min(one.stop, at)], at < one.stop
        relations = known.relations_in(lead if is_last else " ".join(lead.split()[:2]))
        if previous and not relations and "who" in joint(previous, one):
            relations = known.relations_in(one.line[: one.start])
        if relations:
            subject = relations[-1]
        elif re.match(r"(?i)(?:i|we|(?:the )?user)\b", lead):
            subject = "user"
        elif (named := _SOMEONE.match(lead)) and not _POINTS_BACK.match(lead):
            name = re.sub(r"['’]s$", "", named[1]).casefold()
            is_user = known.is_the_user(name) or not words(name).isdisjoint(own_names)
            subject = "user" if is_user or known.is_lasting(known.attribute(name)) else name
        previous = one
    return subject
