"""Rewrites relative times, such as "yesterday", as dates that stay true when read later."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from lucy.memory.search.time_words import (
    MONTH,
    MONTHS,
    NUMBER,
    SEASONS,
    WEEKDAY,
    WEEKDAYS,
    month_number,
    number,
    step,
)

_NEARBY = 80  # The characters read on each side of a phrase, which keeps the work linear.
_UNIT = r"(?P<unit>day|week|fortnight|month|year)s?"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{NUMBER})"
_HEDGE = r"about|around|roughly|almost|nearly|over|under|just over|like|(?:more|less) than|at least"
_SOME = (
    rf"(?:a )?(?:few|couple(?: of)?|half an?)|several|many|some|\d{{1,3}}(?:\.\d+)?|an?|{NUMBER}"
)
_AMOUNT = (
    rf"(?P<amount>(?:(?:{_HEDGE}) )?(?:{_SOME})(?:(?: or | to |-)(?:{_SOME})| and a half)?"
    r" (?:day|week|weekend|fortnight|month|year|decade)s?(?: and a half| or (?:so|two))?)"
)
_WEEKDAY = rf"{WEEKDAY}|mon|tues?|thu(?:rs?)?|fri"
_PART = r"(?P<part>morning|afternoon|evening|night)"
_WHICH = r"(?P<which>last|this past|this coming|this|next)"
_DAYS_AWAY = {"day before yesterday": -2, "yesterday": -1, "tomorrow": 1, "day after tomorrow": 2}

_TAKES_A_NOUN = re.compile(
    r"\b(?:since|until|till|by|from|for|of|before|after|than|about|during|through|throughout|on|in"
    r"|between|(?:up|forward|moved|postponed|compared|it|\w+day) to|as) $"
)
# "On" and "in" here belong to the verb: "I moved in yesterday".
_PHRASAL = re.compile(
    r"\b(?:(?:mov|check|c[ao]m|hand|sign|settl|dropp?|got|went)\w*|it|them) [io]n $"
)
_DETERMINER = re.compile(r"\b(?:the|my|your|his|our|their|its|an?|every|each|no|very|\w+'s) $")
_PAST = re.compile(
    r"\b(?:was|were|had|did|went|got|saw|met|came|took|made|ran|bought|gave|left|told|said|ate|won"
    r"|lost|found|began|spoke|flew|drove|sent|paid|wrote|fell|broke|sold|\w{2,}[^e\W]ed)\b"
)
_FUTURE = re.compile(
    r"\b(?:will|won't|shall|gonna|\w+'ll|(?:am|is|are|\w+'(?:m|re)|s?he's) (?:\w+ing|off|due))\b"
)
_NEITHER = re.compile(
    r"\b(?:would|could|should|if|every|usually|always|often|used to|\w+'d|that \w+|supposed"
    r"|(?:plann|schedul|book|postpon|mov|invit|ask|promis|agre|decid|want|arrang)ed)\b"
)
_PRESENT = re.compile(r"\b(?:am|is|are|have|has|\w+'(?:m|re|s|ve)|to \w+ \w+)\b")
_NOT_A_PLAN = re.compile(r"\b(?:can|first|best|worst|most|times|once|twice|not)\b|n't")
_DATED_ALREADY = re.compile(
    rf",? (?:the )?(?:\d\d?(?:st|nd|rd|th|/| {MONTH})|{MONTH} \d"
    r"|(?:last |next |this )?week|and \w+day)"
)
_CLAUSE_END = r"[.!?;\n]|\b(?:and|but|so|because)\b"

# A reader gives the date's preposition and the date, or None to leave the words alone.
Dated = tuple[str, str] | None
Reader = Callable[[dict[str, str], date], Dated]


def with_dates(text: str, said: datetime) -> str:
    """Days begin in the time zone of `said`."""
    return _PHRASE.sub(lambda match: _rewrite(match, said.date()), text)


def is_past_tense(clause: str) -> bool:
    return _tense(clause.lower().replace("’", "'")) == "last"


def _rewrite(match: re.Match[str], said: date) -> str:
    text, (start, end) = match.string, match.span()
    before = text[max(0, start - _NEARBY) : start].lower().replace("’", "'")
    after = text[end : end + _NEARBY].lower().replace("’", "'")
    words = match["words"].lower()
    if _DETERMINER.search(before) and not re.search(r"\b(?:it|that|he|she)'s $", before):
        return match[0]
    if match["words"][0].isupper() and re.search(r"\w $", before) and not words.startswith("on"):
        return match[0]  # A name, as in "USA Today".
    clause = re.split(_CLAUSE_END, before)[-1] + " " + re.split(_CLAUSE_END, after)[0]
    try:
        dated = _read(words, said, {"tense": _tense(clause), "after": after, "before": before})
    except (ValueError, OverflowError):
        dated = None
    if dated is None:
        return match[0]
    preposition, new = dated
    subject = not re.search(r"\w $", before) and re.match(
        r" (?:is|was|will|has|had|marks)\b", after
    )
    noun = _TAKES_A_NOUN.search(before) and not _PHRASAL.search(before)
    if preposition and not (match["owns"] or subject or noun):
        new = f"{preposition} {new}"
    if match[0][0].isupper():
        new = new[0].upper() + new[1:]
    return new + (match["owns"] or "")


def _read(words: str, said: date, context: dict[str, str]) -> Dated:
    for pattern, read in _FORMS:
        if found := pattern.fullmatch(words):
            return read(context | found.groupdict(""), said)
    return None


def _tense(clause: str) -> str:
    """Empty where the clause does not make it clear."""
    past, future = _PAST.search(clause), _FUTURE.search(clause)
    if _NEITHER.search(clause) or bool(past) == bool(future):
        return ""
    return "next" if future else "" if _PRESENT.search(clause) else "last"


def _full(day: date) -> str:
    return f"{day.day} {_month(day)}"


def _month(day: date) -> str:
    return f"{MONTHS[day.month - 1].title()} {day.year}"


def _direction(parts: dict[str, str]) -> int:
    """-1 for the past, 1 for the future, 0 for the present or the unclear."""
    which = (parts.get("which") or "this").split()[-1]
    return {"last": -1, "past": -1, "next": 1, "coming": 1}.get(which, 0)


def _near_day(parts: dict[str, str], said: date) -> Dated:
    name = parts.get("day", "")
    day = said + timedelta(days=_DAYS_AWAY.get(name, 0) - (parts.get("which") == "last"))
    part = parts.get("part")
    return "on", f"the {part} of {_full(day)}" if part else _full(day)


def _counted(unit: str, count: int, said: date) -> Dated:
    day = said + step(unit, count)
    if unit == "day":
        return "on", _full(day)
    return "in", _month(day) if unit == "month" else str(day.year)


def _period(parts: dict[str, str], said: date) -> Dated:
    unit, direction = parts["unit"], _direction(parts)
    if parts["which"] == "this past" and unit in ("month", "year"):
        return "in", f"the {unit} before {_full(said)}"
    if unit in ("month", "year"):
        return _counted(unit, direction, said)
    if unit == "weekend" and not direction and said.weekday() < 5:
        direction = -1 if parts["tense"] == "last" else 1
    return "", f"the {unit} {('of', 'after', 'before')[direction]} {_full(said)}"


def _distance(parts: dict[str, str], said: date) -> Dated:
    """An exact count of days, months or years becomes a date. The rest keep their words."""
    amount, ago = parts["amount"], "ago" in parts
    if re.search(
        r"(?:\d[,.]?|hundred|thousand|(?:years?|months?|weeks?|hundred),?(?: and)?) ?$",
        parts["before"],
    ):
        return ("", f"{amount} before {_full(said)}") if ago else None
    if "within" in parts and parts["tense"] != "next" and not _is_planned(parts):
        return None  # "I read it in two days" is how long it took.
    exact = re.fullmatch(f"{_COUNT} {_UNIT}", amount)
    if exact and exact["unit"] not in ("week", "fortnight"):
        return _counted(exact["unit"], number(exact["count"]) * (-1 if ago else 1), said)
    return "", f"{amount} {'before' if ago else 'after'} {_full(said)}"


def _is_planned(parts: dict[str, str]) -> bool:
    clause = re.split(_CLAUSE_END, parts["before"])[-1]
    if _PAST.search(clause) or _NOT_A_PLAN.search(clause):
        return False
    return bool(re.search(r"\b(?:is|are|have|me|(?:start|leave|move|begin|end|open)s?)\b", clause))


def _weekday(parts: dict[str, str], said: date) -> Dated:
    if _DATED_ALREADY.match(parts["after"]):
        return None
    direction = _direction(parts) or _direction({"which": parts["tense"]})
    weekday = [name[:3] for name in WEEKDAYS].index(parts["weekday"][:3])
    ahead = (weekday - said.weekday()) % 7
    if not direction and parts["which"] == "this" and said.weekday() + ahead < 7:
        direction = 1
    if not direction or (not ahead and not _direction(parts)):
        return None
    name, part = WEEKDAYS[weekday].title(), parts["part"]
    day = f"{name} {_full(said + timedelta(days=ahead - 7 if direction < 0 else ahead or 7))}"
    if parts["which"] == "next" and 0 < ahead < 7 - said.weekday():
        day += f" or the {name} after"  # People mean either.
    return "on", f"the {part} of {day}" if part else day


def _named_month(parts: dict[str, str], said: date) -> Dated:
    direction, month = _direction(parts), month_number(parts["month"])
    if re.match(r",? \d", parts["after"]) or (parts["month"] in ("may", "march") and not direction):
        return None
    passed = (month - said.month) * direction <= 0
    return "in", _month(date(said.year + direction * passed, month, 1))


def _season(parts: dict[str, str], said: date) -> Dated:
    """The months of a season depend on the hemisphere, so it is placed beside the date."""
    where = ("nearest", "after", "before")[_direction(parts)]
    return "in", f"the {parts['season']} {where} {_month(said)}"


def _stretch(parts: dict[str, str], said: date) -> Dated:
    side = "after" if parts["side"] == "coming" else "before"
    return "", f"the {parts['length']} {side} {_full(said)}"


_NOT_OF = r"(?! of\b| before\b| after\b)"
_READERS: list[tuple[str, Reader]] = [
    (rf"(?:the (?=day))?(?P<day>{'|'.join(_DAYS_AWAY)})(?: {_PART})?", _near_day),
    (r"(?:(?:earlier|later) )?(?:today|to(?P<part>night))", _near_day),
    (rf"(?:(?:earlier|later) )?this {_PART}", _near_day),
    (rf"(?P<which>last) (?P<part>night|evening){_NOT_OF}", _near_day),
    (r"(?:earlier|later) (?P<which>this) (?P<unit>week|month|year)", _period),
    (rf"{_WHICH} (?P<unit>weekend|week|month|year){_NOT_OF}", _period),
    (rf"(?:(?:on )?{_WHICH}|on) (?P<weekday>{_WEEKDAY})(?: {_PART})?{_NOT_OF}", _weekday),
    (rf"{_WHICH} (?P<month>{'|'.join(MONTHS)})", _named_month),
    (rf"{_WHICH} (?P<season>{'|'.join(SEASONS)}){_NOT_OF}", _season),
    (rf"{_AMOUNT} (?P<ago>ago)(?: today)?", _distance),
    (rf"(?:in )?{_AMOUNT}(?: from (?:now|today))", _distance),
    (rf"in {_AMOUNT}['’]?s? time", _distance),
    (rf"(?P<within>in) {_AMOUNT}{_NOT_OF}", _distance),
    (r"(?P<amount>(?:days|weeks|months|years|ages|a while)) (?P<ago>ago)", _distance),
    (r"the other day", lambda _, said: ("", f"a few days before {_full(said)}")),
    (rf"the (?P<side>past|coming) (?P<length>(?:(?:{_SOME}) )?{_UNIT}){_NOT_OF}", _stretch),
]
_FORMS = [(re.compile(pattern), read) for pattern, read in _READERS]
_ANY = re.sub(r"\(\?P<\w+>", "(?:", "|".join(pattern for pattern, _ in _READERS))
_PHRASE = re.compile(rf"(?<![\w/#@.=-])(?P<words>{_ANY})(?P<owns>['’]s)?(?![\w/(-]|\.\w)", re.I)
