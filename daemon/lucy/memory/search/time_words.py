"""The English words for dates and counts, shared by all that reads times."""

from dateutil.relativedelta import relativedelta

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_UNDER_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_UNDER_TWENTY.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}

MONTH = rf"(?:{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)})"
TENS = rf"(?:{_TENS.replace(' ', '|')})"
NUMBER = rf"(?:{TENS}[ -](?:{'|'.join(_UNDER_TWENTY.split()[1:10])})|{'|'.join(_NUMBERS)})\b"


def number(words: str) -> int:
    """Reads digits, "a", "an" or a match of NUMBER."""
    if words.isdigit():
        return int(words)
    return sum(_NUMBERS.get(word, 1) for word in words.replace("-", " ").split())


def month_number(name: str) -> int:
    return int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1


def step(unit: str, count: int) -> relativedelta:
    steps = {"day": (0, 1), "week": (0, 7), "fortnight": (0, 14), "month": (1, 0), "year": (12, 0)}
    months, days = steps[unit]
    return relativedelta(months=months * count, days=days * count)
