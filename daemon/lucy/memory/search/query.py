"""Reads a query: its words, its exact strings, and whom and when it asks about."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from lucy.memory.search import english
from lucy.memory.search.dates import Period, find_period
from lucy.memory.search.languages import WORD, Language, language_of, telling_parts
from lucy.store.sqlite.folding import UNSPACED, clusters, fold, respell

MAX_CHARACTERS = 2000
MAX_TERMS = 32
MAX_LITERALS = 8

_ROLES = ("user", "assistant")
_QUOTED = re.compile(r'["“`]([^"“”`]{2,160})["”`]')
_TOKEN = re.compile(rf"[^\s\"'`,;()<>\[\]{{}}?!{UNSPACED}。、]+")
_CODE = re.compile(r"\w[_/\\.:@=#]+\w|[a-z]-?\d|\d-?[a-z]|\d-\d|\d{5}|\w-\w+-\w+-\w")
_QUANTITY = re.compile(r"\d+(?:[.:]\d\d?)?-?(?:st|nd|rd|th|s|am|pm|k|km|kg|year-old)?")


@dataclass(frozen=True)
class Query:
    text: str
    language: Language
    terms: tuple[str, ...]
    literals: tuple[str, ...]
    speakers: frozenset[str]
    role: str | None  # whose words it asks for, in the agent's own conversation
    period: Period | None
    asks_when: bool
    asks_name: bool
    asks_amount: bool
    asks_many: bool  # its answer is a list or a count
    has_subject: bool
    small_talk: bool


def clean(text: str) -> str:
    """Valid Unicode of bounded length. A long paste has its question at one end or the other."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return " ".join(text.replace("\0", " ").split())


def read_query(text: str, now: datetime, speakers: Iterable[str]) -> Query:
    folded = fold(text)
    period = find_period(folded, now)
    undated = folded.replace(period.words, " ") if period else folded
    words = _words(undated)
    named = _named(speakers, set(words))
    names = {word for speaker in named for word in _words(fold(speaker))}
    language = language_of(text)
    content = [word for word in _words(undated, telling=True) if word not in english.STOP_WORDS]
    ours = frozenset() if language.english is False else english.SMALL_TALK
    subject = [word for word in content if word not in ours and word not in language.common]
    terms = [word for word in subject if word not in names] or content or _words(folded)
    if len(terms) > MAX_TERMS:
        terms = terms[: MAX_TERMS // 2] + terms[-MAX_TERMS // 2 :]
    literals = _literals(folded)
    looks_back = period is not None and period.stop <= now and "?" in text
    return Query(
        text=text,
        language=language,
        terms=tuple(terms),
        literals=literals,
        speakers=named,
        role=_role(folded),
        period=period,
        asks_when=bool(english.ASKS_WHEN.search(folded)),
        asks_name=bool(english.ASKS_NAME.search(folded)),
        asks_amount=bool(english.ASKS_AMOUNT.search(folded)),
        asks_many=bool(english.ASKS_MANY.search(folded)),
        has_subject=bool(subject or literals),
        small_talk=not (subject or literals or looks_back),
    )


def _words(folded: str, *, telling: bool = False) -> list[str]:
    """Each once. Where spaces do not mark off words, every pair of letters counts as one."""
    words: list[str] = []
    for match in WORD.finditer(respell(folded)):
        if run := match[1]:
            pairs = list(map("".join, pairwise(clusters(run))))
            words += telling_parts(run) if telling else pairs or [run]
        else:
            words.append(match[0])
    return list(dict.fromkeys(words))


def _literals(folded: str) -> tuple[str, ...]:
    tokens = (token.strip(".:") for token in _TOKEN.findall(folded))
    codes = [t for t in tokens if len(t) > 3 and _CODE.search(t)]
    codes = [code for code in codes if code.isdigit() or not _QUANTITY.fullmatch(code)]
    return tuple(dict.fromkeys(_QUOTED.findall(folded) + codes))[:MAX_LITERALS]


def _named(speakers: Iterable[str], words: set[str]) -> frozenset[str]:
    """A speaker is named by their first name."""
    names = words - english.STOP_WORDS - set(_ROLES)
    return frozenset(speaker for speaker in speakers if names & set(_words(fold(speaker))[:1]))


def _role(folded: str) -> str | None:
    if english.ASSISTANT_SAID.search(folded) or "the assistant" in folded:
        return "assistant"
    return "user" if english.FIRST_PERSON.search(folded) or "the user" in folded else None
