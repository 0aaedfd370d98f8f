"""The owner's days, weeks and months, and which of them a question looks back on."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from lucy.clock import local_zone
from lucy.memory.search.dates import Period, find_period
from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.memory.search.time_words import MONTHS, SEASONS, step
from lucy.store.sqlite.folding import fold

SPANS = ("day", "week", "month")
_LONGEST_QUESTION = 200  # characters
# Words that ask about a time as a whole, and not about one thing in it.
_OF_THE_WHOLE = re.compile(
    r"happen\w*|occur\w*|go|goes|gone|went|get|done|kept|keep\w*|busy|like|work(?:ed|ing)|came"
    r"|talk\w*|chat\w*|discuss\w*|speak\w*|spoke|cover\w*|conversations?|ask\w*|topics?"
    r"|summar\w*|sum|recap\w*|rundown|overview|review|digests?|highlights?|gist|round\w*|brief\w*"
    r"|look\w*|back|catch|fill|walk|give|show|describe|refresh|memory|mind|wot|u|pls|lucy"
    r"|life|news|events?|stuff|everything|main|big\w*|major|important|interesting|notable|key"
    r"|special|new|quick\w*|short|exactly|roughly|really|actually|else|around|whole"
    r"|day|week|month|year|time"
)
_ASKS = re.compile(r"\b(?:what\w*|wot|how|anything|much|tell|describe)\b")
_WANTS_A_RECAP = re.compile(
    r"\b(?:summar\w+|sum up|recap\w*|rundown|overview|review|digests?|highlights?"
    r"|look(?:ing)? back|(?:walk|catch|fill) me)\b"
)
_OF_THE_PAST = re.compile(
    r"\b(?:did|was|were|been|happen(?:ed)?|went|kept|have (?:i|we)|last|past|ago|yesterday)\b"
)
_OF_SOMETHING_ELSE = re.compile(
    r"\b(?:will|should|shall|every|each|your|when|where|who|why|remind me (?:to|on|in|at)"
    r"|how (?:much|many|long|often)|(?:what|which) (?:day|week|month|year|time)|going to"
    r"|(?:the|s) news)\b"
)
_UNCUED = re.compile(rf"\b(?:(?P<season>{'|'.join(SEASONS)})|{'|'.join(MONTHS)}|20\d\d)\b(?! i\b)")


class Stretch(NamedTuple):
    """A day, a week from Monday, or a month."""

    span: str
    first: date

    @property
    def stop(self) -> date:
        return self.first + step(self.span, 1)

    def holds(self, day: date) -> bool:
        return self.first <= day < self.stop


def stretches_of(day: date) -> list[Stretch]:
    firsts = (day, day - timedelta(days=day.weekday()), day.replace(day=1))
    return list(map(Stretch, SPANS, firsts))


def day_of(moment: datetime) -> date:
    return moment.astimezone().date()


def start_of(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


def looked_back_on(text: str, now: datetime, *, leeway: int = 0) -> Period | None:
    """The time that a message asks to have recounted, as "what happened in March?" does.

    `leeway` is how many words it may have that seem to ask about something in particular.
    """
    if len(text) > _LONGEST_QUESTION:
        return None
    text = fold(text)
    is_recap = _WANTS_A_RECAP.search(text)
    if not (is_recap or _ASKS.search(text)) or _OF_SOMETHING_ELSE.search(text):
        return None
    if not (period := period_in(text, now, leeway=leeway)):
        return None
    is_over = period.stop <= now and re.search(r"\d{4}|\btell\b", text)
    return period if is_recap or is_over or _OF_THE_PAST.search(text) else None


def period_in(text: str, now: datetime, *, leeway: int = 0) -> Period | None:
    """The time that a query names, if it has begun and the query is about nothing else."""
    text, now = fold(text[:_LONGEST_QUESTION]), now.astimezone(local_zone())
    period = find_period(text, now)
    if not period and (bare := _UNCUED.search(text)):  # "how was my summer?"
        found = find_period(f"{'this' if bare['season'] else 'in'} {bare[0]}", now)
        period = found._replace(words=bare[0]) if found else None
    if not period or period.start > now:
        return None
    return period if len(particulars(text.replace(period.words, " "))) <= leeway else None


def particulars(text: str) -> set[str]:
    said = set(re.findall(r"\w+", fold(text))) - STOP_WORDS - SMALL_TALK
    return {word for word in said if not _OF_THE_WHOLE.fullmatch(word)}
