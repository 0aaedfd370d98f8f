"""Gives each time word one spelling, so that the phrases need to know no other."""

import re
from collections.abc import Callable

from lucy.agent.schedules.when.zones import with_zone_names
from lucy.memory.search.time_words import MONTH, NUMBER, TENS, WEEKDAY, WEEKDAYS, number

UNIT = r"(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|wk|fortnight|month|mth|year|yr)"
TH = "(?:st|nd|rd|th)"
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {word: n for n, word in enumerate(_ORDINAL_WORDS.split(), 1)} | {"thirtieth": 30}
_FULL_DAY = {day[:3]: day for day in WEEKDAYS}
_NEXT_DAY = r",? and |, ?| ?[&/-] ?| to | "
_CLOCK = r"(?:\d\d?(?:[:.]\d\d)?(?: ?[ap]m)?|noon|midnight)"
_TO = "(?: to | and | until | till? | through | ?- ?)"


def ordinal(n: int) -> str:
    return f"{n}{'th' if 10 < n < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


# Applied in order.
_SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"\bo'? ?clock\b", "o'clock"),
    (r"\b(?:tmrw?|tmw|tomoz|tomo|2mor+ow?|tomm?[oa]rr?ow?)\b", "tomorrow"),
    (r"\b(?:to|2)nite\b", "tonight"),
    (r"\bnite(?=s?\b)", "night"),
    (r"\barvo\b", "afternoon"),
    (r"\b(?:wednsday|wendesday|wens?day|wedensday)", "wednesday"),
    (r"\b(?:teusday|tuseday|tusday)", "tuesday"),
    (r"\b(?:thrusday|thurday|thursady)", "thursday"),
    (r"\b(?:saterday|satuday|staurday)", "saturday"),
    (r"\bfebuary\b", "february"),
    (r"\b(?:evry|evey)\b", "every"),
    (r"\bxmas\b", "christmas"),
    (rf"\b(?:till?(?! \d| {NUMBER})|untill|up (?:un)?til|up to)\b|'til\b", "until"),
    (r"\b(?:my|local) time\b", ""),
    (r"\b(?:(?:starting|beginning)(?: from)? (?:right )?now|from now on)\b", ""),
    (r"\buntil (?:further notice|i (?:say|tell you to) stop|i cancel(?: it)?)\b", ""),
    (r"(?<=[a-z]{3})'(?=s\b)(?<=day')(?=s(?: at| and|,|$))", ""),
    (r"(?<=\d)([ap])\b(?!\.m)", r"\1m"),
    (r"\b(at \d\d?)h(\d\d)\b", r"\1:\2"),
    (r"\b(at [012]\d):?([0-5]\d) ?(?:h|hrs|hours)\b", r"\1:\2"),
    (r"\bmid-?day\b", "noon"),
    (r"\bmid-?(?=morning|afternoon)", "mid "),
    (r"\beach\b", "every"),
    (r"\beveryday\b|\bevery single day\b", "every day"),
    (r"\bonce (?:an?|per|every)\b", "every"),
    (r"\bonce (?=daily|weekly|monthly|yearly)", ""),
    (r"\btwice\b", "2 times"),
    (r"\bthrice\b", "3 times"),
    (r"\b(bi|semi)-(?=weekly|monthly|annual)", r"\1"),
    (r"\b(?:semiannually|half[ -]yearly)\b", "every 6 months"),
    (r"\bhalf[ -]hourly\b", "every 30 minutes"),
    (r"\b(?:on )?(?<!every )alternate (\w+?)s\b", r"every other \1"),
    (r"\b(?:week ?|work ?|working |business )day(s?)\b", r"weekday\1"),
    (r"\blunchtime\b", "lunch time"),
    (r"\b(?:dinner|supper|tea) ?time\b", "dinner time"),
    (r"\bsupper\b", "dinner"),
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
    (rf"\b(sat|sun|wed)(?=(?:{_NEXT_DAY})(?:sun\b|{WEEKDAY}))", lambda m: _FULL_DAY[m[1]]),
    *[(rf"(?<=day)({_NEXT_DAY})(sat|sun|wed)\b", lambda m: m[1] + _FULL_DAY[m[2]])] * 2,
    (rf"\bevery (?:other|alternate) (?={UNIT}\b|{WEEKDAY}|weekend)", "every 2 "),
    (r"\bevery other (morning|afternoon|evening|night)\b", r"every 2 days \1"),
    (rf"\bevery (?:second|2nd) (?={UNIT}\b)", "every 2 "),
    (rf"\b(an?|one|every) second\b(?! of| and| {WEEKDAY})", r"\1 sec"),
    (
        rf"\b(?:({TENS})[ -])?(?<!\d )({'|'.join(_ORDINALS)})\b(?! thing)",
        lambda m: ordinal(_ORDINALS[m[2]] + number(m[1] or "0")),
    ),
    (rf"\b{NUMBER}", lambda m: str(number(m[0]))),
    (rf"\bevery (\d+){TH} (?=(?:day|week|month|year)\b(?! of))", r"every \1 "),
    (rf"\bevery (\d+) ({WEEKDAY}|weekend)s\b", r"every \1 weeks on \2s"),
    (r"\b(\d\d?) (?:oh|o|0) (\d)\b", r"\1 0\2"),
    (rf"\b(?:a )?couple (?:of )?(?={UNIT})", "2 "),
    (rf"\ba few (?={UNIT})", "3 "),
    (r"\b(?:a )?half[ -](?:an[ -])?hour\b", "30 minutes"),
    (r"\bhalf a (minute|day|year)\b", r"0.5 \1"),
    (r"\b3 quarters of an hour\b", "45 minutes"),
    (r"\b(?:a )?quarter (?:of an )?hour\b", "15 minutes"),
    (rf"\ban? (?={UNIT}\b)", "1 "),
    (rf"\b(\d+)(?: and a half ({UNIT})| ({UNIT}s?) and a half\b)", r"\1.5 \2\3"),
    (r"\b(\d+ hours?) and a quarter\b", r"\1 15 minutes"),
    (r"(?:(?<=\d)|(?<=[ap]m)|(?<=noon))[ -]?ish\b", " ish"),
    (r"\b(?:at )?(?:this|(?:the )?same) time tomorrow\b", "in 1 day"),
    (r"\b(?:at )?(?:this|(?:the )?same) time next (week|month|year)\b", r"in 1 \1"),
    (rf"\b(?:(?:for|on) )?(?:the )?next (\d+) ({WEEKDAY}|weekday)s\b", r"every \2, \1 times"),
    (r"\b(?:for|over) the (?:next|coming|following) (?=\d)", "for "),
    (rf"\b(?:for|over) the (?:next|coming|following) (?={UNIT}\b)", "for 1 "),
    (r"\bfor (\d+) (?:more )?(?:day|night|morning|evening)s\b", r"for \1 days"),
    (r"\bfor the rest of (?:the|this) week\b", "until this sunday"),
    (r"\bfor the rest of (?:the day|today)\b", "until midnight"),
    (r"\bfor the rest of\b", "until end of"),
    (rf"\b(?:during|throughout) (?={MONTH}\b)", "in "),
    (rf"\b(?:through|thru) (?={MONTH}\b(?! \d\d?(?!\d)))", "until end of "),
    (r"\b(end|last day) of (?:the|this) year\b", "31 december"),
    (r"\bthe (day|week) (?=before (?!yesterday)|after (?!tomorrow|next))", r"1 \1 "),
    (r"\bchristmas eve\b", "24 december"),
    (r"\bchristmas day\b", "25 december"),
    (r"(^|\b(?:on|until|before|after|every|through|at) )christmas\b", r"\g<1>25 december"),
    (r"\bboxing day\b", "26 december"),
    (r"(^|\b(?:on|until|before|after|every) )halloween\b", r"\g<1>31 october"),
    (r"\bvalentine'?s day\b", "14 february"),
    (r"\bnew year'?s eve\b", "31 december"),
    (r"\bnew year'?s day\b|(?<=until )(?:the )?new year(?:'?s)?\b", "1 january"),
    (r"@ ?(?=\d)", " at "),
    (
        rf"\b(from|between) (?:the )?(\d\d?{TH}?){_TO}((?:the )?\d\d?{TH}? (?:of )?({MONTH}))",
        r"from \2 \4 until \3",
    ),
    (
        rf"\b(?:from )?({MONTH}) (\d\d?{TH}?)(?: to | ?- ?)(\d\d?{TH}?)(?![\w:.]| [ap]m)",
        r"from \1 \2 until \1 \3",
    ),
    (rf"\b(?:from|between) ({_CLOCK}){_TO}({_CLOCK})(?![\w/-])", r"from \1 until \2"),
    (rf"(?<![\w:/-])({_CLOCK}) ?- ?(\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d:\d\d)", r"from \1 until \2"),
    (r"(?<![\w:])(\d\d?(?::\d\d| ?[ap]m|:\d\d ?[ap]m)) to (?=\d)", r"from \1 until "),
    (rf"\bbetween ((?:\w+ ){{0,2}}{MONTH}(?: \w+)?) and ", r"from \1 until "),
    (r"\b(?:from )+", "from "),
    (r"  +", " "),
]


def normalise(text: str) -> str:
    text = with_zone_names(" ".join(text.lower().replace("’", "'").replace("–", "-").split()))
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text.strip()
