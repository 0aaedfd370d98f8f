"""Putting a reply's times and dates into the form that the owner reads."""

import re
from functools import reduce

from lucy.memory.search.time_words import MONTHS, month_number

_HALF = r" ?([AaPp])(?:[Mm]\b|\.[Mm]\b(?:\.(?! [A-Z]|\s*$))?)"  # its dot may end the sentence too
_HOUR = r"(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))?"
_WITH_HALF = re.compile(
    rf"(?<![\w:.,])(?:(?:(?<=etween )|(?![\d:.]+ and )){_HOUR}"
    rf"( ?[-\u2013] ?| (?:to|or|and|until) ))?{_HOUR}{_HALF}"
)
_UNMARKED = r"(?<![\w:.])([01]\d|2[0-3]):([0-5]\d)(?![\w:])"
# In free text, 10:30 may already be on the 12-hour clock, and 13:34 may be a verse or a duration.
_SURELY_24 = re.compile(
    r"(?i)(?:\b(?:at|from|to|until|till|around|about|between|and|by|before|after) |[-\u2013])"
    r"(?:0\d|1[3-9]|2[0-3]):\d\d\b(?! (?:hours|min)| ?[ap]\.?m\b)"
)
_MONTH = rf"(?P<month>{'|'.join(month.title() for month in MONTHS)})"
_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>\d{4}))?\b(?![-\u2013:]|[,.]\d)"
_DATES = (
    re.compile(rf"\b{_MONTH} {_DAY}{_YEAR}"),
    re.compile(rf"(?:\bthe )?(?<![\w\u2013-]){_DAY} (?:of )?{_MONTH}{_YEAR}"),
    re.compile(
        r"(?<![\w/-])(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3]\d)(?![\w-]|\.\w)"
    ),
)


def on_clock(text: str, hours: str) -> str:
    if hours == "24":
        return _WITH_HALF.sub(_on_24_hours, text)
    return _SURELY_24.sub(lambda found: on_12_hours(found[0]), text)


def on_12_hours(text: str) -> str:
    """Of a text whose times are all on the 24-hour clock."""

    def replaced(found: re.Match[str]) -> str:
        hour = int(found[1])
        return f"{hour % 12 or 12}:{found[2]} {'am' if hour < 12 else 'pm'}"

    return re.sub(_UNMARKED, replaced, text)


def _on_24_hours(found: re.Match[str]) -> str:
    first, first_minutes, link, last, last_minutes, half = found.groups()
    end = int(last) % 12 + (12 if half in "Pp" else 0)
    text = f"{end:02}:{last_minutes or '00'}"
    if not first:
        return text
    start = (end - (end - int(first)) % 12) % 24  # the latest such hour that is not after the end
    return f"{start:02}:{first_minutes or '00'}{link}{text}"


def with_dates_as(text: str, order: str, mark: str) -> str:
    """With a `mark`, such as "/", in digits. One that is already so stays, as 3/4 may be either."""

    def replaced(found: re.Match[str]) -> str:
        day, month, year = int(found["day"]), month_number(found["month"].lower()), found["year"]
        if order == "iso":
            return f"{year}-{month:02}-{day:02}" if year else found[0]
        if mark and year:
            first, second = (day, month) if order == "day" else (month, day)
            return f"{first:02}{mark}{second:02}{mark}{year}"
        name = MONTHS[month - 1].title()
        if order == "day":
            return f"{day} {name} {year or ''}".strip()
        return f"{name} {day}, {year}" if year else f"{name} {day}"

    return reduce(lambda text, pattern: pattern.sub(replaced, text), _DATES, text)
