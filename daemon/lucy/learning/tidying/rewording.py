"""Changing one value in a line, and leaving all else that the line holds."""

import re

from lucy.memory.clauses import Clause, clauses_of, is_same_sentence, joint, without
from lucy.memory.vocabulary import NAME, vocabulary

_ARTICLE = re.compile(r"^(?:an?|the|in|at) (?=\w)")
_DESCRIBED = re.compile(r"\b([Aa])n? (?:(?!(?:in|at|for|of|with|near|called|named) )[\w-]+ ){0,2}$")
_SINCE = re.compile(r",? (?:since|for) (?:\w+ )?(?:\d{4}|\w+ years?)\b| \([^()]*\)")
_REGION = re.compile(rf"(?:, {NAME})+(?=[.,;]|$| \(| and | with | since )")
_DISTRICT = re.compile(rf"(?<= in ){NAME}, $")
_ONLY_WORKS = re.compile(r"(?i)\b(?:work(?:s|ed|ing)?|employed|is|job)$")
_PREPOSITION = re.compile(r"(?<=\w) (?:at|for|with) $")


def place_of(value: str, line: str) -> list[Clause]:
    """Where the line gives the value, or else the name or number in it."""
    for form in dict.fromkeys([_ARTICLE.sub("", value), gist(value)]):
        if found := list(re.finditer(rf"(?i)(?<![\w'’]){re.escape(form)}(?![\w'’])", line)):
            return [Clause(line, *one.span()) for one in found if form]
    return []


def gist(value: str) -> str:
    """Of "42 years old" it is the number, and of "a flat in Graz" the name."""
    if age := re.fullmatch(r"(\d+)[ -]years?(?:[ -]old)?", value):
        return age[1]
    named = re.fullmatch(rf"[a-z ]+ (?:in|to|at|for) ({NAME})", value)
    return named[1] if named else _ARTICLE.sub("", value)


def with_value(place: Clause, clause: Clause, attribute: str, value: str) -> str:
    """What only described the old value goes with it: its country, its adjectives, its years."""
    line, value = place.line, gist(value)
    start, stop = place.start, place.stop
    first_word = clause.start + len(clause.text.split()[0])
    for name in re.compile(NAME).finditer(line, min(first_word, start)):
        if name.start() <= start and stop <= name.end() and "-" not in name[0]:
            start, stop = name.span()  # "Acme" stands for "Acme Foods"
    lead, rest = line[:start], line[stop:]
    if attribute == "home":
        lead = _DISTRICT.sub("", lead)
    if attribute == "home" and (place != clause or lead != line[:start]):
        rest = rest[region.end() :] if (region := _REGION.match(rest)) else rest
    if attribute in ("home", "employer", "job", "car") and (since := _SINCE.match(rest)):
        rest = rest[since.end() :]
    if described := _DESCRIBED.search(lead, clause.start):
        article = "n" * bool(re.match(r"(?i)[aeio]|u(?!ni|s[eu]|x)|\b(?:8|11|18)", value))
        lead = f"{lead[: described.start()]}{described[1]}{article} "
    if start == clause.start and line[start].isupper():
        value = value[0].upper() + value[1:]
    return lead + value + rest


def without_value(place: Clause, clause: Clause, attribute: str, *, is_users: bool) -> str | None:
    """None if the rest of the line could not stand without it."""
    line = place.line
    after = next((one for one in clauses_of(line) if one.start >= clause.stop), None)
    if after and is_same_sentence(clause, after) and place != clause:
        if not is_users:
            return None
        if _is_an_item(after) and joint(clause, after).strip() != ";":  # "Plays squash and chess"
            if place.stop != clause.stop:
                return None
            described = _DESCRIBED.search(line[: place.start], clause.start)
            start = described.start() if described else place.start
            if not vocabulary().has_one_value(attribute):
                return line[:start] + line[after.start :]
    phrase = _PREPOSITION.search(line[: place.start], clause.start)
    if phrase and attribute == "employer" and not _ONLY_WORKS.search(line[: phrase.start()]):
        return line[: phrase.start()] + line[clause.stop :]  # "Works as a nurse at Acme"
    return without(clause)


def _is_an_item(clause: Clause) -> bool:
    first, *rest = clause.text.split()
    return not rest or first in ("a", "an", "the") or (len(rest) == 1 and not first.endswith("s"))
