"""Cuts English into time phrases. Each fills named slots, such as `weekdays` or `hour`."""

import re
from collections.abc import Callable, Iterator

from lucy.memory.search.time_words import MONTH, NUMBER, TENS, WEEKDAY, WEEKDAYS, number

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
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {word: n for n, word in enumerate(_ORDINAL_WORDS.split(), 1)} | {"thirtieth": 30}
_FULL_DAY = {day[:3]: day for day in WEEKDAYS}
_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|wk|fortnight|month|year|yr)"
_ABOUT = r"(?:(?:about|around|roughly|approximately|exactly|like|say|just|another) )?"
LENGTH = rf"(\d+(?:\.\d+)?) ?({_UNIT}s?|ms|[smhdw])(?![a-z])"
_SPAN = rf"{LENGTH}(?:,? ?(?:and )?{LENGTH}){{0,5}}"
_AND = r"(?:,? and |, ?| ?[&/] ?| )"
_DAYS = rf"(?:{WEEKDAY}|weekday|weekend)"
_TH = "(?:st|nd|rd|th)"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_HALF = r"(?: ?(?P<half>[ap]m))"
_OF_MONTH = r"of (?:the month|(?=(?:every|next|this) ))"


def ordinal(n: int) -> str:
    return f"{n}{'th' if 10 < n < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


# Applied in order, so that the phrases need to know only one spelling of each thing.
_SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"\bo'? ?clock\b", "o'clock"),
    (r"\b(?:tmrw?|tmw|tomoz|tomm?orr?ow)\b", "tomorrow"),
    (r"\btonite\b", "tonight"),
    (r"\bmid-?day\b", "noon"),
    (r"\bmid-?(?=morning|afternoon)", "mid "),
    (r"\beach\b", "every"),
    (r"\beveryday\b|\bevery single day\b", "every day"),
    (r"\bonce (?:an?|per|every)\b", "every"),
    (r"\b(?:week ?|work ?|working |business )day(s?)\b", r"weekday\1"),
    (r"\b(?:lunch ?time)\b", "lunch"),
    (r"\b(?:(?:dinner|supper|tea) ?time|supper)\b", "dinner"),
    (r"\b(?:before bed(?:time)?|bed time|last thing at night)\b", "at bedtime"),
    (r"\b(?:end of the day|close of business|eod)\b", "end of day"),
    (r"\b(early|late) (?:in the )?((?:this|tomorrow) )?(?=morning|afternoon|evening)", r"\2\1 "),
    (r"\b(mon|tues?|weds|thu|thurs?|fri)\b\.?", lambda m: _FULL_DAY[m[1][:3]]),
    (
        r"\b(?:(?:(?<=on )|(?<=next )|(?<=this )|(?<=every )|(?<=day and )|(?<=day, )|(?<=day-)|^)"
        r"(?P<a>sat|sun|wed)|(?P<b>sat|sun|wed)(?= (?:at )?\d| morning| afternoon| evening| night))"
        r"\b\.?",
        lambda m: _FULL_DAY[m["a"] or m["b"]],
    ),
    (rf"\bevery (?:other|alternate|second|2nd) (?={_UNIT}\b|{WEEKDAY}\b(?! of))", "every 2 "),
    (r"\b(an?|one|every) second\b(?! of)", r"\1 sec"),
    (
        rf"\b(?:({TENS})[ -])?(?<!\d )({'|'.join(_ORDINALS)})\b(?! thing)",
        lambda m: ordinal(_ORDINALS[m[2]] + number(m[1] or "0")),
    ),
    (rf"\b{NUMBER}", lambda m: str(number(m[0]))),
    (r"\b(\d\d?) (?:oh|o|0) (\d)\b", r"\1 0\2"),
    (rf"\b(?:a )?couple (?:of )?(?={_UNIT})", "2 "),
    (rf"\ba few (?={_UNIT})", "3 "),
    (r"\b(?:a )?half[ -](?:an[ -])?hour\b", "30 minutes"),
    (r"\bhalf a (minute|day|year)\b", r"0.5 \1"),
    (r"\b3 quarters of an hour\b", "45 minutes"),
    (r"\b(?:a )?quarter (?:of an )?hour\b", "15 minutes"),
    (rf"\ban? (?={_UNIT}\b)", "1 "),
    (rf"\b(\d+)(?: and a half ({_UNIT})| ({_UNIT}s?) and a half\b)", r"\1.5 \2\3"),
    (r"\b(\d+ hours?) and a quarter\b", r"\1 15 minutes"),
    (r"(?:(?<=\d)|(?<=[ap]m)|(?<=noon))[ -]?ish\b", " ish"),
    (r"\b(?:at )?(?:this|(?:the )?same) time tomorrow\b", "in 1 day"),
    (r"\b(?:at )?(?:this|(?:the )?same) time next (week|month|year)\b", r"in 1 \1"),
    (r"\bchristmas eve\b", "24 december"),
    (r"\bchristmas day\b|(?<=on )christmas\b", "25 december"),
    (r"\bnew year'?s eve\b", "31 december"),
    (r"\bnew year'?s day\b", "1 january"),
    (r"@ ?(?=\d)", "at "),
]
_PHRASES = [
    rf"(?:in|after|within) {_ABOUT}(?P<span>{_SPAN})(?:'?s?'? time| from now)?",
    rf"(?P<span>{_SPAN}) (?:from now|later)",
    rf"(?:in )?(?P<span>{_SPAN})(?: from| after| on)?(?= (?:next |this )?(?:{WEEKDAY}|to[dm]\w+))",
    rf"(?P<span>{_SPAN})(?P<bare>)",
    rf"every (?P<every>{_SPAN}|{_UNIT}|quarter)",
    r"(?P<every>hourly|daily|weekly|fortnightly|monthly|quarterly|yearly|annually)",
    r"(?P<every>(?P<part>night)ly)",
    r"(?P<every>every)(?= (?:morning|afternoon|evening|night|lunch))",
    r"(?:in the )?(?P<every>(?P<part>morning|afternoon|evening)s)",
    rf"(?P<every>every(?: 2)?) (?P<weekdays>{_DAYS}s?(?:{_AND}(?:every )?{_DAYS}s?){{0,6}})",
    rf"(?P<weekdays>{_DAYS}s(?:{_AND}{_DAYS}s?){{0,6}})",
    rf"(?:(?P<every>every) )?(?P<weekdays>{WEEKDAY}s?(?: to | through | thru | ?- ?){WEEKDAY}s?)",
    rf"(?P<weekdays>{WEEKDAY}(?:{_AND}{WEEKDAY}){{1,6}})",
    rf"(?:(?P<which>this|next|this coming|coming) )?(?P<weekdays>{WEEKDAY})",
    rf"(?P<weekdays>{WEEKDAY}) (?P<which>week|after next)",
    r"(?P<weekdays>weekday|weekend)(?= at )",
    r"(?:over )?(?:the|(?P<which>this|next|this coming)) (?P<weekdays>weekend)",
    rf"(?:(?P<every>every) |the )?(?P<nth>[1-4]{_TH}|last) (?P<weekdays>{WEEKDAY}) {_OF_MONTH}",
    r"(?P<day>today|tomorrow|(?:the )?day after tomorrow)",
    r"(?:later )?(?P<day>to(?P<part>night)|today)",
    rf"(?:later )?(?P<day>this) (?P<part>{'|'.join(PARTS)})",
    r"(?:of )?(?P<period>(?:this|next) (?:week|month|year))",
    r"(?:the )?(?P<period>week after next)",
    r"(?:the )?(?P<weekdays>end) of (?:the week|(?=(?:this|next) week))",
    rf"(?:the )?(?P<date>end|start|beginning|last day) {_OF_MONTH}",
    rf"(?:(?P<every>every) )?(?:the )?(?P<date>\d\d?){_TH}(?: day)? {_OF_MONTH}",
    rf"(?:the )?(?P<date>\d\d?){_TH}(?P<bare>)",
    rf"(?:(?P<every>every) )?(?:the )?(?P<date>\d\d?){_TH}? ?(?:of )?(?P<month>{MONTH}){_YEAR}",
    rf"(?:(?P<every>every) )?(?P<month>{MONTH})\.? (?:the )?(?P<date>\d\d?){_TH}?"
    rf"(?![:.]\d| ?[ap]m){_YEAR}",
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<date>\d\d?)",
    r"(?P<numeric>\d\d?/\d\d?(?:/\d{4}|/\d\d)?|\d\d?[.-]\d\d?[.-]\d{4})",
    rf"(?P<hour>\d\d?)(?:[:. ]?(?P<minute>\d\d))?(?: o'clock)?{_HALF}",
    r"(?P<hour>\d\d?)(?P<colon>:)(?P<minute>\d\d)(?::00)?",
    r"(?P<hour>\d\d?) o'clock",
    r"(?P<hour>\d\d?)(?:[. -]?(?P<minute>\d\d))?(?P<bare>)",
    r"(?:12 (?:o'clock )?)?(?P<hour>noon|midnight)",
    r"(?:a )?(?P<by>half|quarter|\d\d?)(?: min(?:ute)?s?)?[ -](?P<side>past|after|to|till?|before) "
    rf"(?P<hour>\d\d?|noon|midnight)(?: o'clock)?{_HALF}?",
    rf"(?P<by>half) (?P<hour>\d\d?){_HALF}?",
    rf"(?:in the |the (?=end))?(?P<part>{'|'.join(PARTS)})",
    r"(?P<part>first thing)(?: in the morning)?",
]
_FORMS = [re.compile(rf"(?:{phrase})(?:(?<= )|(?!\w|[:./]\d))") for phrase in _PHRASES]


def normalise(text: str) -> str:
    text = " ".join(text.lower().replace("’", "'").replace("–", "-").split())
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text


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
