"""Cuts English into time phrases. Each fills named slots, such as `weekdays` or `hour`."""

import re
from collections.abc import Iterator

from lucy.agent.schedules.when.spelling import TH, UNIT
from lucy.agent.schedules.when.zones import ZONE
from lucy.memory.search.time_words import MONTH, WEEKDAY

Slots = dict[str, str]

# The usual hour of each part of the day, and the hour at which it is over.
PARTS = {
    "early morning": (7, 9),
    "first thing": (8, 10),
    "breakfast": (8, 10),
    "morning": (9, 12),
    "after breakfast": (9, 12),
    "mid morning": (10.5, 12),
    "late morning": (11, 12),
    "before lunch": (11.5, 13),
    "lunch": (12.5, 14),
    "after lunch": (14, 17),
    "early afternoon": (13, 15),
    "afternoon": (15, 18),
    "mid afternoon": (15, 17),
    "late afternoon": (17, 19),
    "end of day": (17, 24),
    "early evening": (17.5, 20),
    "after work": (18, 24),
    "evening": (18, 24),
    "dinner": (18.5, 22),
    "after dinner": (20, 24),
    "night": (20, 24),
    "late evening": (21, 24),
    "bedtime": (22, 24),
}
_ABOUT = r"(?:(?:about|around|roughly|approximately|exactly|like|say|just|another) )?"
LENGTH = rf"(\d+(?:\.\d+)?) ?({UNIT}s?|ms|[smhdw])(?![a-z])"
_SPAN = rf"{LENGTH}(?:,? ?(?:and )?{LENGTH}){{0,5}}"
_AND = r"(?:,? and |, ?| ?[&/] ?| )"
_DAYS = rf"(?:{WEEKDAY}|weekday|weekend)"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_HALF = r"(?: ?(?P<half>[ap]m))"
_OF_MONTH = r"(?:of (?:the )?month|(?:of |in )?(?=(?:every|next|this) (?:\d+ )?(?:month|quarter)))"
_NTH = rf"(?:[1-5]{TH}|last)"
_NTH_DAY = rf"(?P<nth>{_NTH}(?:{_AND}{_NTH}){{0,4}}) (?P<weekdays>{WEEKDAY}|weekday)s?"
_DATES = rf"\d\d?{TH}(?:(?:,? and |, ?| ?& ?)(?:the )?(?:\d\d?{TH}|last)){{0,30}}(?: day)?"
_OFTEN = r"(?P<often>\d+|a few|several) ?(?:times|x)"
_EDGE = "end|start|beginning|last day|last"
_PHRASES = [
    rf"(?:in|after|within) {_ABOUT}(?P<span>{_SPAN})(?:'?s?'? time| from now)?",
    rf"(?P<span>{_SPAN}) (?:from now|later)",
    rf"(?:in )?(?P<offset>{_SPAN}) (?P<way>from|after|before)(?= )",
    rf"(?P<offset>{_SPAN})(?: on)?(?= (?:next |this )?(?:{WEEKDAY}|to[dm]\w+))",
    rf"(?P<span>{_SPAN})(?P<bare>)",
    rf"every (?P<every>{_SPAN}|{UNIT}|quarter)",
    rf"{_OFTEN} (?:1 |per |every )(?P<every>hour|day|week|month|year)",
    rf"{_OFTEN} (?P<every>daily|weekly|monthly|yearly)",
    r"(?P<count>\d+) ?(?:more )?(?:x|times|occurrences|reminders|doses)(?: in (?:all|total))?",
    r"(?P<every>biweekly|bimonthly|biannually)",
    r"(?P<every>hourly|daily|weekly|fortnightly|monthly|quarterly|yearly|annually)",
    r"(?P<every>(?P<part>night)ly)",
    r"(?P<every>every)(?= (?:morning|afternoon|evening|night|lunch))",
    r"(?:in the )?(?P<every>(?P<part>morning|afternoon|evening)s)",
    rf"(?P<every>every(?: 2)?) (?P<weekdays>{_DAYS}s?(?:{_AND}(?:every )?{_DAYS}s?){{0,6}})",
    rf"(?P<weekdays>{_DAYS}s(?:{_AND}{_DAYS}s?){{0,6}})",
    rf"(?:(?P<every>every) )?(?P<weekdays>{WEEKDAY}s?(?: to | through | thru | ?- ?){WEEKDAY}s?)",
    rf"(?:(?P<which>this|next) )?(?P<weekdays>{WEEKDAY}(?:{_AND}{WEEKDAY}){{1,6}})",
    rf"(?:(?P<which>this|next|this coming|coming) )?(?P<weekdays>{WEEKDAY})",
    rf"(?P<weekdays>{WEEKDAY}) (?P<which>week|after next)",
    r"(?P<weekdays>weekday|weekend)(?= at |$| (?:morning|afternoon|evening|night)s)",
    r"(?:over )?(?:the|(?P<which>this|next|this coming)) (?P<weekdays>weekend)",
    rf"(?:(?P<every>every) |the )?{_NTH_DAY} {_OF_MONTH}",
    rf"(?:(?P<every>every) |the )?{_NTH_DAY} (?:of|in) (?P<month>{MONTH}){_YEAR}",
    rf"(?P<every>every) {_NTH_DAY}(?P<loose>)",
    rf"(?<=on )(?:the )?{_NTH_DAY}(?P<bare>)",
    r"(?P<day>today|tomorrow|(?:the )?day after tomorrow)",
    r"(?:later )?(?P<day>to(?P<part>night)|today)",
    rf"(?:later )?(?P<day>this) (?P<part>{'|'.join(PARTS)})(?: time)?",
    r"(?:of )?(?P<period>(?:this|next) (?:week|month|year))",
    r"(?:the )?(?P<period>week after next)",
    r"(?:the )?(?P<weekdays>end) of (?:the week|(?=(?:this|next) week))",
    rf"(?:(?P<every>every) )?(?:the )?(?P<date>{_DATES}|{_EDGE}) {_OF_MONTH}",
    rf"(?:the )?(?P<date>{_EDGE}) of (?P<month>{MONTH}){_YEAR}",
    rf"(?:the )?(?P<date>{_DATES}|(?<=on the )last day|(?<=month at the )(?:{_EDGE}))(?P<bare>)",
    rf"(?P<every>every) (?P<date>{_DATES})(?=$|,| at | to )",
    rf"(?:(?P<every>every) )?(?P<month>{MONTH}){_YEAR}(?P<bare>)",
    rf"(?:(?P<every>every) )?(?:the )?(?P<date>\d\d?){TH}? ?(?:of )?(?P<month>{MONTH}){_YEAR}",
    rf"(?:(?P<every>every) )?(?P<month>{MONTH})\.? (?:the )?(?P<date>\d\d?){TH}?"
    rf"(?![:.]\d| ?[ap]m){_YEAR}",
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<date>\d\d?)",
    r"(?P<numeric>\d\d?/\d\d?(?:/\d{4}|/\d\d)?|\d\d?[.-]\d\d?[.-]\d{4})",
    rf"(?P<hour>\d\d?)(?:[:. ]?(?P<minute>\d\d))?(?: o'clock)?{_HALF}",
    r"(?P<hour>\d\d?)(?P<colon>:)(?P<minute>\d\d)(?::00)?",
    r"(?P<hour>\d\d?) o'clock",
    r"(?P<hour>\d\d?)(?:[. -]?(?P<minute>\d\d))?(?P<bare>)",
    r"(?:12 (?:o'clock )?)?(?P<hour>noon|midnight)",
    r"(?<!from )(?:a )?(?P<by>half|quarter|\d\d?)(?: min(?:ute)?s?)?"
    r"[ -](?P<side>past|after|to|till?|before) "
    rf"(?P<hour>\d\d?|noon|midnight)(?! (?:of )?{MONTH}\b)(?: o'clock)?{_HALF}?",
    r"at :(?P<past>\d\d)",
    r"(?P<past>half|quarter|\d\d?)(?: min(?:ute)?s?)? past(?: the hour)?",
    r"on the hour(?P<past>)",
    rf"(?:in )?(?P<zone>{ZONE})(?: time)?",
    rf"(?P<by>half) (?P<hour>\d\d?){_HALF}?",
    rf"(?:in the |the (?=end))?(?P<part>{'|'.join(PARTS)})(?: time)?",
    r"(?P<part>first thing)(?: in the morning)?",
]
_FORMS = [re.compile(rf"(?:{phrase})(?:(?<= )|(?!\w|[:./]\d))") for phrase in _PHRASES]


def phrases(text: str) -> Iterator[re.Match[str]]:
    """The longest phrase at each place in normalised text, from left to right."""
    end = 0
    for word in re.finditer(r"(?<!\d[:./])\b\w", text):
        if word.start() >= end:
            matches = [match for form in _FORMS if (match := form.match(text, word.start()))]
            if matches:
                longest = max(matches, key=lambda match: match.end())
                end = longest.end()
                yield longest


def slots_of(phrase: re.Match[str]) -> Slots:
    return {name: words for name, words in phrase.groupdict().items() if words is not None}


def repeats(slots: Slots) -> bool:
    """ "Mondays", "Monday to Friday" and "the last Friday of the month" need no "every"."""
    days = slots.get("weekdays", "")
    is_habit = re.search("(?:day|end)s|-| t(?:o|hr)", days) or days.count("day") > 2
    is_placed = slots.keys() & {"which", "period", "month"}
    return (
        "every" in slots
        or bool(is_habit and "which" not in slots)
        or ("nth" in slots and not is_placed)
    )
