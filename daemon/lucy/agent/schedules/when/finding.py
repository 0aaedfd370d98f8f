"""Picks the time words out of a whole sentence."""

import re
from datetime import datetime

from lucy.agent.schedules.when.clauses import END, EXCEPT, FILLERS, START
from lucy.agent.schedules.when.doubts import AmbiguousTimeError, UnclearTimeError
from lucy.agent.schedules.when.hours import length_of
from lucy.agent.schedules.when.phrases import phrases, repeats, slots_of
from lucy.agent.schedules.when.reading import read_timing
from lucy.agent.schedules.when.spelling import normalise
from lucy.clock import speakers_zone

_NEARBY = 40
_READ = "§"  # stands for words that were read as a time
_LONGEST_MESSAGE = 4000
_BOUND = re.compile(rf"\b(?:{START}|{END}|{EXCEPT}|but) ")
_LEAD = re.compile(
    r"(?:\b(?:at|on|in|by|for|around|about|round|roughly|say"
    rf"|{START}|{END}|{EXCEPT}|but)(?: the)? )*$"
)
_OFFSETS = (" before", " after", " from")
_JOINT = re.compile(r",? ?\(?|\)?,? |,? (?:and|&|or) ")
_NOT_A_TIME_AFTER = re.compile(r"(?:\b(?:my|your|his|her|our|their|an?|the|good|last) |[$£€#])$")
_CLAUSE_GOES_ON = re.compile(
    r"$|[,.!?;:)]| (?:to|that|about|and|so|please|if|for|i|on|in|at|this|next|every|or|of|ish|sharp"
    r"|until|starting|from|except|daily"
    r"|tomorrow|today|tonight|thanks|remind|can|could|would|will|\w+days?)\b"
)
_COUNTS_THINGS = re.compile(
    r" ?%| (?:\w{2,}[^s\W]s|percent|people|(?:\w+ )?(?:street|st|road|rd|avenue|ave|lane))\b"
)
# Beside these, a time belongs to some event, and the reminder may be wanted on another day.
_OF_AN_EVENT = re.compile(
    r"(?:\b(?:is|are|was|were|due|\w+'s|starts|begins|leaves|opens|closes|lands|arrives) "
    r"(?:at |on |by )?|\bfor )$"
)
_NEGATED = re.compile(r"\b(?:before|after|not|between|since) (?:on |at )?$")
# These change a time in ways that no phrase reads: the first right after it, the second anywhere.
_QUALIFIES = re.compile(
    rf",? (?:(?:{END}|{EXCEPT}|starting|beginning|unless|during|between|while)"
    r"(?<!until(?= i ))(?: [\w']+)(?: (?!to\b)[\w']+){0,2}"
    r"|(?:before|after|from) (?:\d|noon|midnight)\S*|in \d{4}\b"
    r"|(?!(?:is|it's|its|about|that|to|for|the|on|in|at|a)\b)(?:[a-z]+ ){1,2}time\b)"
)
# Whatever stands between "remind me" and "to" is meant as the time.
_REQUEST = re.compile(
    r"\b(?:remind|ping|nudge) (?:me|us) (?!(?:to|about|that|of) )"
    r"((?:(?! ,|\b(?:i|it|we|if|so|when)\b)[^.?!]){1,80}?)"
    r"(?: again)?(?: not)? (?:to|about|that|of the|of my)\b"
)
_UNKNOWN_DAY = r"\b(?:on|every|next|most|some)(?: (?!to\b|about\b|that\b)[a-z']+){1,3}"
_CHANGES = re.compile(
    r"\b(?:day|night|evening|morning|week|hour|min(?:ute)?)s? (?:before|earlier|ahead)\b(?: \w+)?"
    r"|\bat (?:dawn|dusk|sun(?:rise|set|down))\b"
    r"|\byesterday at\b|\bon (?:payday|easter|thanksgiving|\S+ (?:birthday|anniversary))"
    rf"|(?<=\bme {_READ} ){_UNKNOWN_DAY}[.?!]?$"
    rf"|\bevery(?! time)(?: [a-z']+){{1,2}}(?=,? {_READ})"
)


def find_when(message: str, now: datetime) -> str | None:
    """Words that `read_when` reads, or None if the message has no clear time."""
    try:
        return sure_when(message, now)
    except UnclearTimeError:
        return None


def sure_when(message: str, now: datetime) -> str | None:
    """Like `find_when`, but raises where the message does give a time, and that is unclear."""
    runs, unread = time_words(message)
    if not runs and not unread:
        return None
    words = " ".join([*runs, *unread])
    try:
        due = read_timing(words, now.astimezone(speakers_zone())).due
    except UnclearTimeError as error:
        if len(runs) == 1 or unread or isinstance(error, AmbiguousTimeError):
            raise
        return None
    if unread:
        raise UnclearTimeError(f"{' '.join(unread)[:40]!r} is not understood.")
    return None if due <= now and len(runs) > 1 else words  # Such runs do not belong together.


def time_words(message: str) -> tuple[list[str], list[str]]:
    """Each stretch of neighbouring phrases, or none if they compete; and what qualifies them."""
    text = normalise(message) if len(message) <= _LONGEST_MESSAGE else ""
    found = list(phrases(text))
    shortest = min((_period(slots_of(one)) for one in found if repeats(slots_of(one))), default=0)
    runs: list[str] = []
    spans: list[tuple[int, int]] = []
    of_an_event = competes = False
    for phrase in found:
        before = text[max(0, phrase.start() - _NEARBY) : phrase.start()]
        lead = led[0] if (led := _LEAD.search(before)) else ""
        start = phrase.start() - len(lead)
        joint = text[spans[-1][1] : start] if spans else "."
        is_range = joint == " to " and _BOUND.search(runs[-1])
        joined = bool(is_range or _JOINT.fullmatch(joint))
        lead = "" if lead == "but " and not (joined and shortest) else lead
        completes = joined and runs[-1].endswith(_OFFSETS)
        if not completes and not _is_a_time(phrase, before, lead, joined, shortest):
            continue
        is_stray = _BOUND.search(lead) and not (shortest or joined or lead.startswith("start"))
        if is_stray or (_NEGATED.search(before) and not completes and "but not" not in lead):
            competes = True
            continue
        lasts = shortest or phrase[0].endswith("days")
        words = re.sub("^about " if lasts else "^(?:for|about) ", "", lead) + phrase[0].strip()
        if "hour" in phrase.groupdict() and not (completes or _BOUND.match(words)):
            words = words if words.startswith("at ") else f"at {phrase[0]}"
        if joined:
            runs[-1] = " ".join(filter(None, [runs[-1], joint.strip(" ,()"), words]))
            start = spans.pop()[0]
        else:
            runs.append(words)
            of_an_event |= bool(_OF_AN_EVENT.search(before)) and not _sets_alarm(before, shortest)
        spans.append((start, phrase.end()))
    unread = _unread(text, spans)
    timed = [run for run in runs if any("hour" in one.groupdict() for one in phrases(run))]
    if not unread and (competes or len(timed) > 1 or (of_an_event and len(runs) > 1)):
        return [], []
    runs = list(dict.fromkeys(runs))
    if runs and re.search(r"\b(?:wake me|get me up)\b", text):
        runs[-1] += _in_the_morning(" ".join(runs))
    return runs, unread


def _unread(text: str, spans: list[tuple[int, int]]) -> list[str]:
    unread = []
    for start, end in reversed(spans):
        if text[:end].endswith(_OFFSETS):
            unread += text[end:].split()[:2]
        elif more := _QUALIFIES.match(text, end):
            unread.append(more[0].strip(", "))
        text = f"{text[:start]}{_READ}{text[end:]}"
    unread += [change[0] for change in _CHANGES.finditer(text)]
    if not unread and (asked := _REQUEST.search(text)) and re.search(rf"{_READ}|\d", asked[1]):
        left = asked[1].replace(_READ, " ")
        unread += left.split() if re.search(r"\w", FILLERS.sub("", left)) else []
    return unread


def _period(slots: dict[str, str]) -> float:
    """Roughly, in seconds."""
    every = slots.get("every", "")
    is_short = re.search(r"\d ?[smh]\b|sec|min|h(?:ou)?r", every)
    return length_of(every).roughly if is_short else length_of("day").roughly


def _in_the_morning(words: str) -> str:
    """A bare hour on a later day is when to get up. Today it may be the end of a nap."""
    named = {name for phrase in phrases(words) for name in slots_of(phrase)}
    later = "tomorrow" in words or named & {"weekdays", "every", "date"}
    bare = "hour" in named and not named & {"half", "part"}
    return " in the morning" if later and bare else ""


def _sets_alarm(before: str, repeating: float = 0) -> bool:
    is_length = repeating and before.endswith("for ")
    return bool(is_length or re.search(r"\b(?:alarm|timer|reminder|it) (?:for|to) $", before))


def _is_a_time(phrase: re.Match[str], before: str, lead: str, joined: bool, period: float) -> bool:
    """`period` is that of any repeat in the sentence."""
    slots, after = slots_of(phrase), phrase.string[phrase.end() : phrase.end() + _NEARBY]
    goes_on = bool(_CLAUSE_GOES_ON.match(after))
    is_asked_for = bool(re.search(r"\b(?:remind|ping|nudge|wake) (?:me|us) $", before))
    bounds = bool(period and _BOUND.search(lead))
    if (_NOT_A_TIME_AFTER.search(before) and not bounds) or after.startswith(("'s", " ago")):
        return False
    if slots.keys() & {"zone", "past"}:
        return joined or (phrase[0].startswith("in ") and "/" in phrase[0])
    if "count" in slots:
        return bool(period) and (joined or before.endswith((", ", "for ")))
    if period and lead.endswith("for ") and (span := slots.get("span") or slots.get("offset")):
        return length_of(span).roughly > period  # or else it is how long the thing takes
    if lead == "for " and slots.get("span", "").endswith("days") and (joined or " me f" in before):
        return True
    if goes_on and (bounds or (is_asked_for and not phrase[0].isdigit())):
        return True
    if "offset" in slots and slots.get("way") != "before":
        return bool(lead or is_asked_for or next(phrases(after), None))
    if "month" in slots and "bare" in slots:
        return "every" in slots or ((lead.endswith("in ") or joined) and goes_on)
    if "nth" in slots and "bare" in slots:
        return True
    if "bare" in slots and "span" in slots:
        return _sets_alarm(before) or after.startswith(" timer")
    if "bare" in slots and "date" in slots:
        return (joined or lead.endswith(("on ", "by ")) or _sets_alarm(before)) and goes_on
    if "bare" in slots or slots.get("by", "").isdigit():
        if re.search(r"\b(?:look\w*|aim\w*|oven|heating|thermostat) at $", before):
            return False
        if re.match(r"\d{3}", phrase[0]) and not goes_on:
            return False
        is_last = not after.strip(".!?") and not before.endswith(", ")
        is_whole = is_last or ("." in phrase[0] and goes_on) or after.startswith((" to ", ","))
        if joined and not lead and is_whole:
            return True
        if "at " in lead or (joined and before.endswith((" and ", " or "))):
            return goes_on or not _COUNTS_THINGS.match(after)
        if lead.endswith(("by ", "around ", "round ")) or _sets_alarm(before):
            return goes_on
        return bool(re.match(" (?:tonight|in the (?:mor|aft|eve)| ?ish)", after))
    if "by" in slots and not lead:
        return goes_on
    if "numeric" in slots:
        return joined or slots["numeric"].count("/") == 2 or bool(lead) or after.startswith(" at ")
    if slots.keys() == {"part"} and slots["part"] == phrase[0]:
        cued = phrase[0].startswith(("first", "after ", "before ")) or lead.endswith(("at ", "by "))
        return (joined and lead in ("", "around ", "about ")) or cued
    if phrase[0].endswith("ly") and "every" in slots:
        return goes_on or joined or before.endswith(("me ", "us ")) or after[:2].strip().isdigit()
    if slots.get("month") == "may" and not re.search(r"\d(?:st|nd|rd|th)", phrase[0]):
        return goes_on or bool(lead)
    return not (lead == "about " and "hour" not in slots and "span" not in slots)
