"""A short answer means little without its question, so the two travel together."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from lucy.memory.search import Hit
from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.memory.vocabulary import words
from lucy.model.tokens import count
from lucy.store.rows import Record
from lucy.store.sqlite.records import Records

SHORT = 16  # tokens
LONGEST_QUESTION = 200  # characters
_LONGEST_WAIT = timedelta(days=2)
QUESTION = re.compile(r"(?:^|(?<=[.!?\n。！？؟]))(?:[^.!?\n。！？؟]|(?<=\b[DM]r)\.)*[?？؟]")
YES = re.compile(r"\W*(?:yes|yeah|yep|i do|i am|ja|oui|s[ií]|sim|да|はい|是的?|네)\b", re.I)
_NO = re.compile(r"\W*(?:no|nope)\W*$", re.I)
# An offer of help asks nothing about anyone.
_OFFER = re.compile(
    r"\b(?:(?:can|may|shall|should) i|would you like|do you (?:want|need)|anything else"
    r"|on your mind|how (?:are you|is your day|was your day|'s it going))\b",
    re.I,
)


def asked_in(text: str) -> str:
    """The last question in a message that asks for information, or nothing."""
    if not any(mark in text for mark in "?？؟"):
        return ""
    found = (one.strip() for one in reversed(QUESTION.findall(text[-2 * LONGEST_QUESTION :])))
    return next((one for one in found if not _OFFER.search(one)), "")[-LONGEST_QUESTION:]


def is_short(text: str) -> bool:
    return len(text) <= 10 * SHORT and count(text) <= SHORT


def question_of(records: Records, message: Record) -> Record | None:
    """The message just before a person's, if it is someone else's and this one may answer it."""
    if not (message.thread and _may_answer(message)):
        return None
    before = records.of_thread(message.thread, message.id, 1)
    return before[0] if before and _asks(before[0], message) else None


def with_question(records: Records, hit: Hit) -> Hit:
    if hit.question or not is_short(hit.record.text):
        return hit
    return replace(hit, question=question_of(records, hit.record))


def with_answers(records: Records, hits: Sequence[Hit]) -> list[Hit]:
    """A question that was found gives way to its short answer, which then carries it."""
    shown: dict[int, Hit] = {}
    for hit in hits:
        answer = _short_answer(records, hit.record)
        if not (answer and is_short(QUESTION.sub("", hit.record.text[:1000]))):
            shown.setdefault(hit.record.id, hit)
        if answer:
            signals = {name: share for name, share in hit.signals.items() if name != "echo"}
            score = hit.score - hit.signals.get("echo", 0)
            shown.setdefault(answer.id, Hit(answer, score, answer.text, signals, hit.record))
    return list(shown.values())


def _short_answer(records: Records, question: Record) -> Record | None:
    if not (question.kind == "message" and question.thread and asked_in(question.text)):
        return None
    answer = records.next_in_thread(question.thread, question.id)
    fits = answer and is_short(answer.text) and _may_answer(answer) and _asks(question, answer)
    return answer if fits else None


def _may_answer(message: Record) -> bool:
    if message.kind != "message" or message.role == "assistant":
        return False
    stated = QUESTION.sub("", message.text[:1000])
    has_substance = bool(words(stated) - STOP_WORDS - SMALL_TALK)
    return has_substance or bool(YES.match(stated) or _NO.match(stated))


def _asks(question: Record, answer: Record) -> bool:
    is_others = (question.role, question.speaker) != (answer.role, answer.speaker)
    return (
        is_others and answer.time - question.time <= _LONGEST_WAIT and bool(asked_in(question.text))
    )
