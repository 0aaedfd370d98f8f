"""Picks the time words out of a whole sentence."""

import re
from datetime import datetime

from lucy.agent.schedules.when.phrases import normalise, phrases, slots_of
from lucy.agent.schedules.when.reading import read_timing
from lucy.errors import InvalidInputError
from lucy.memory.search.time_words import MONTH

_NEARBY = 40
_LONGEST_MESSAGE = 4000
_LEAD = re.compile(r"(?:\b(?:at|on|by|for|around|about|round|roughly|say|starting|from) )*$")
_NOT_A_TIME_AFTER = re.compile(r"(?:\b(?:my|your|his|her|our|their|an?|the|good|last) |[$£€#])$")
_CLAUSE_GOES_ON = re.compile(
    r"$|[,.!?;:)]| (?:to|that|about|and|so|please|if|for|i|on|in|at|this|next|every|or|of|ish|sharp"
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
# These change a time in ways that no phrase reads.
_CHANGED_BY = re.compile(r"\b(?:before|after|until|till|except|not|between|since) (?:on |at )?$")
_CHANGES = re.compile(
    r"\b(?:(?:day|night|evening|morning|week|hour|min(?:ute)?)s? (?:before|earlier|ahead)"
    r"|utc|gmt|bst|ces?t|[ecmp][sd]t|eastern|pacific|twice|yesterday at)\b"
    rf"|\bin {MONTH}\b|\bon (?:payday|easter|\S+ (?:birthday|anniversary))"
    r"|\d(?: ?[ap]m)? (?:or|and|-) \d|\d-\d\d? ?[ap]m|\bevery\b.* for (?:the next )?\d"
)


def find_when(message: str, now: datetime) -> str | None:
    """Words that `read_when` reads, or None if the message has no time or competing ones."""
    text = normalise(message) if len(message) <= _LONGEST_MESSAGE else ""
    runs: list[str] = []  # Each is a stretch of neighbouring phrases.
    end, of_an_event = -1, False
    for phrase in phrases(text):
        before = text[max(0, phrase.start() - _NEARBY) : phrase.start()]
        lead = found[0] if (found := _LEAD.search(before)) else ""
        joined = end >= 0 and text[end : phrase.start() - len(lead)] in ("", " ", ", ")
        if not _is_a_time(phrase, before, lead, joined):
            continue
        if _CHANGED_BY.search(before):
            return None
        words = re.sub("^(?:for|about) ", "", lead) + phrase[0].strip()
        if "hour" in phrase.groupdict() and not words.startswith("at "):
            words = f"at {phrase[0]}"
        if joined:
            runs[-1] += f" {words}"
        else:
            runs.append(words)
            of_an_event |= bool(_OF_AN_EVENT.search(before)) and not _sets_alarm(before)
        end = phrase.end()
    if not runs or (of_an_event and len(runs) > 1) or _CHANGES.search(text):
        return None
    if sum("hour" in found.groupdict() for run in runs for found in phrases(run)) > 1:
        return None
    words = " ".join(dict.fromkeys(runs))
    if re.search(r"\b(?:wake me|get me up)\b", text):
        words = _in_the_morning(words)
    try:
        due = read_timing(words, now).due
    except InvalidInputError:
        return None
    return None if due <= now and len(runs) > 1 else words  # Such runs do not belong together.


def _in_the_morning(words: str) -> str:
    """A bare hour on a later day is when to get up. Today it may be the end of a nap."""
    named = {name for phrase in phrases(words) for name in slots_of(phrase)}
    later = "tomorrow" in words or named & {"weekdays", "every", "date"}
    bare = "hour" in named and not named & {"half", "part"}
    return f"{words} in the morning" if later and bare else words


def _sets_alarm(before: str) -> bool:
    return bool(re.search(r"\b(?:alarm|timer|reminder|it) (?:for|to) $", before))


def _is_a_time(phrase: re.Match[str], before: str, lead: str, joined: bool) -> bool:
    slots, after = slots_of(phrase), phrase.string[phrase.end() : phrase.end() + _NEARBY]
    goes_on = bool(_CLAUSE_GOES_ON.match(after))
    if _NOT_A_TIME_AFTER.search(before) or after.startswith(("'s", " ago")):
        return False
    if "bare" in slots and "span" in slots:
        return _sets_alarm(before) or after.startswith(" timer")
    if "bare" in slots and "date" in slots:
        return (joined or lead.endswith(("on ", "by ")) or _sets_alarm(before)) and goes_on
    if "bare" in slots or slots.get("by", "").isdigit():
        if re.search(r"\b(?:look\w*|aim\w*|oven|heating|thermostat) at $", before):
            return False
        if re.match(r"\d{3}", phrase[0]) and not goes_on:
            return False
        if "at " in lead:
            return goes_on or not _COUNTS_THINGS.match(after)
        if lead.endswith(("by ", "around ", "round ")) or _sets_alarm(before):
            return goes_on
        return bool(re.match(" (?:tonight|in the (?:mor|aft|eve)| ?ish)", after))
    if "by" in slots and not lead:
        return goes_on
    if "numeric" in slots:
        return joined or bool(lead)
    if slots.keys() == {"part"} and slots["part"] == phrase[0]:
        cued = phrase[0].startswith(("first", "after ", "before ")) or lead.endswith(("at ", "by "))
        return (joined and not lead) or cued
    if phrase[0].endswith("ly") and "every" in slots:
        return goes_on or before.endswith(("me ", "us "))
    if slots.get("month") == "may" and not re.search(r"\d(?:st|nd|rd|th)", phrase[0]):
        return goes_on or bool(lead)
    return not (lead == "about " and "hour" not in slots and "span" not in slots)
