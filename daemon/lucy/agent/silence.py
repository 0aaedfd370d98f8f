"""Saying nothing when nobody is waiting, and there is nothing new to say."""

import re

from lucy.agent.guided.grounding import absent, adds_specifics, subject_words
from lucy.memory.search.catalogue import Catalogue
from lucy.store.sqlite.folding import fold

SILENT = "NO_REPLY"  # models find an empty answer hard to give
ALIKE = 0.7  # the cosine between two wordings of one nudge
_FRAME = {
    "forget",
    "remember",
    "remind",
    "reminder",
    "time",
    "friendly",
    "quick",
    "checking",
    "yet",
}
# These change from beat to beat, and are no news.
_TIMES = re.compile(
    r"\b\d\d?[:.]\d\d\b(?: ?[ap]m)?|\b\d+ ?(?:[ap]m|min\w*|h(?:ou)?rs?|days?)\b", re.IGNORECASE
)


def is_silence(text: str) -> bool:
    """The word may follow a remark such as "Nothing has changed."."""
    return bool(re.search(rf"^\W*{SILENT}\b|\b{SILENT}\W*$", text, re.IGNORECASE))


async def said_already(
    text: str, earlier: list[str], catalogue: Catalogue, *, has_looked: bool
) -> str | None:
    """The earlier message that this one repeats.

    After a look at the outside world, one new word may be the news, as in "the backup failed".
    """
    plain = text if has_looked else _TIMES.sub("", text)
    gists = tuple(map(_gist, earlier))
    cosines = [] if has_looked else await catalogue.cosines(_gist(text), gists)
    for number, said in enumerate(earlier):
        words = subject_words(plain)
        is_same = text == said or (words and not absent(words, said))
        is_alike = cosines and cosines[number] >= ALIKE and not adds_specifics(plain, said)
        if is_same or is_alike:
            return said
    return None


def _gist(text: str) -> str:
    """Without the words that all nudges share."""
    words = subject_words(_TIMES.sub("", text)) - _FRAME
    return " ".join(word for word in re.findall(r"\w+", fold(text)) if word in words) or text
