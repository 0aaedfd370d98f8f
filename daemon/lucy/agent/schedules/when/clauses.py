"""Sorts phrases into the main clause and those that bound it. No word is passed over."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from lucy.agent.schedules.when.doubts import AmbiguousTimeError, UnclearTimeError, either
from lucy.agent.schedules.when.phrases import PARTS, Slots, phrases, repeats, slots_of

START = r"(?:starting|beginning|commencing)(?: from)?|from|as of"
END = r"until|till?|through|thru|ending|stopping"
EXCEPT = r"except(?: for)?|excluding|but not|apart from|other than|skipping"
_MARKERS = {"start": START, "end": f"{END}|to", "except": f"{EXCEPT}|but|not"}
FILLERS = re.compile(
    r"\b(?:at|on|in|by|for|the|of|and|around|round|about|roughly|approx(?:imately)?|exactly|sharp"
    r"|ish|or so|some ?time|say|like|please|pls|only|just|during|inclusive|on the dot)\b"
    r"|[,.!?;~\"'()&-]"
)
_OF_THE_WHOLE = {"every", "count", "zone", "past"}
_BROAD_PARTS = ("morning", "afternoon", "evening", "night")


@dataclass
class Clause:
    slots: Slots = field(default_factory=dict)
    clocks: list[Slots] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # of the day

    def __bool__(self) -> bool:
        return bool(self.slots or self.clocks or self.parts)

    def add(self, found: Slots, *, is_another: bool = False) -> None:
        if "hour" in found:
            self.clocks.append(found)
            return
        if found.get("every", "")[:-1] in PARTS:  # "evenings" is how often only if nothing else is
            found = found | {"every": "every"}
        for name, words in found.items():
            if name == "part":
                self._add_part(words, is_another)
            elif name == "every" and "every" in (words, self.slots.get(name)):
                self.slots[name] = self.slots.get(name, words) if words == "every" else words
            elif name == "weekdays" and self.slots.get(name, "").rstrip("s") == words.rstrip("s"):
                continue
            elif name != "bare" and self.slots.setdefault(name, words) != words:
                both = f"{self.slots[name]!r} and {words!r}"
                raise UnclearTimeError(f"It has both {both}. Give each a schedule of its own.")

    def _add_part(self, part: str, is_another: bool) -> None:
        """In "tonight after dinner", the second only narrows the first."""
        last = self.parts[-1] if self.parts else None
        if not last or ((is_another or len(self.clocks) > len(self.parts)) and part != last):
            self.parts.append(part)
        elif abs(PARTS[last][0] - PARTS[part][0]) > 4:
            raise either(last, part)
        elif last in _BROAD_PARTS:
            self.parts[-1] = part


Clauses = defaultdict[
    str, Clause
]  # main, start, end, lasting, except; a day's hours in opens, closes


def clauses_of(text: str) -> Clauses:
    clauses: Clauses = defaultdict(Clause)
    role, before = "main", None
    unread: list[str] = []
    for phrase in phrases(text):
        gap, found = text[before.end() if before else 0 : phrase.start()], slots_of(phrase)
        if before and gap.strip(", ") in ("or", "or at", "or on", "or in"):
            raise either(before[0].title(), phrase[0].title())
        is_bare_hour = found.keys() == {"hour", "bare"}
        if before and is_bare_hour and "and" in gap and "date" in before.groupdict():
            raise UnclearTimeError("Give each date a schedule of its own.")  # "10 May and 20"
        if text == phrase[0] and "hour" in found:
            if text.isdigit() and len(text) < 3:
                raise AmbiguousTimeError(f'Do you mean "at {text}" or "in {text} minutes"?')
            found["alone"] = ""
        marked, rest = _marker(gap, has_start=bool(clauses["start"] or clauses["opens"]))
        marked = _narrowed(marked, gap, found, clauses)
        unread += FILLERS.sub(" ", rest).split()
        if re.search(r"\bfor $", gap) and found.keys() & {"span", "offset"}:
            marked, found = "lasting", {"span": found.get("span") or found["offset"]}
        if marked and clauses[marked] and marked not in ("main", "except"):
            raise UnclearTimeError(f"It has more than one {marked}.")
        if found.keys() & _OF_THE_WHOLE:
            role = "main"
        else:
            role = marked or (role if _goes_on(role, clauses[role], found, gap) else "main")
        if role == "main" and "weekdays" in found and repeats(found):
            found["habit"] = ""
        if role == "except" and "weekdays" in found:
            found["weekdays"] += f" {clauses[role].slots.pop('weekdays', '')}"
        clauses[role].add(found, is_another=bool(re.search("and|&|,", gap)))
        before = phrase
        if marked == "lasting" and phrase[0].endswith(" from"):
            role = "start"
    unread += FILLERS.sub(" ", text[before.end() if before else 0 :]).split()
    if unread:
        raise UnclearTimeError(f"{' '.join(unread)[:40]!r} is not understood.")
    if not before:
        raise UnclearTimeError("It names no time.")
    if clauses["opens"] and not clauses["closes"]:
        if clauses["start"]:
            raise UnclearTimeError("It has more than one start.")
        clauses["start"] = clauses.pop("opens")
    return clauses


def _narrowed(marked: str | None, gap: str, found: Slots, clauses: Clauses) -> str | None:
    """ "From 9 to 5" and "from Monday to Friday" are no start and end of the whole."""
    opens = clauses["opens"]
    if marked == "start" and "hour" in found and re.search(r"(?<!ing )from $", gap):
        return "opens"
    if marked == "end" and "hour" in found and opens and not (opens.slots or clauses["closes"]):
        return "closes"
    return "main" if marked == "start" and repeats(found) else marked


def _marker(gap: str, *, has_start: bool) -> tuple[str | None, str]:
    """The clause that the words between two phrases open, and the rest of those words."""
    for role in ("except", "end", "start"):
        found = re.search(rf"\b(?:{_MARKERS[role]})\b", gap)
        if found and (found[0] != "to" or has_start):
            return role, gap.replace(found[0], " ", 1)
    return None, gap


def _goes_on(role: str, clause: Clause, found: Slots, gap: str) -> bool:
    """Whether a phrase belongs to the bound before it."""
    if role == "closes":
        return found.keys() == {"part"}
    if role == "except":
        return bool(re.search("and|&", gap))
    if role == "lasting" or (clause and (repeats(found) or re.search(r"\bon\b", gap))):
        return False
    is_late_weekday = "weekdays" in found and "date" in clause.slots
    return not (is_late_weekday or found.keys() & clause.slots.keys())
