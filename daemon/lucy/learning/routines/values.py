"""Picking a value out of a result that is like an earlier one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lucy.agent.values import as_text, holds, is_plain
from lucy.learning.code.inside import values_in
from lucy.model.messages import Json

WHOLE = r"(?s)^\s*(.*\S)"
_TOKEN = r"[\w@.:/+#-]*\w"
_WORDS_BEFORE = re.compile(r"(?:[^\W\d]+\W+)?([^\W\d]+\W+)$")


def renewed(arguments: Json, task: str, then: Sequence[str], now: Sequence[str]) -> Json:
    """For a replay, in which the earlier calls may have given other ids than they did then."""
    new: dict[str, str] = {}
    for pair in zip(then, now, strict=False):
        old, fresh = (re.findall(_TOKEN, result) for result in pair)
        if len(old) == len(fresh):
            new |= {one: other for one, other in zip(old, fresh, strict=True) if one != other}

    def renew(value: object) -> object:
        if isinstance(value, list):
            return [*map(renew, value)]
        if isinstance(value, str | int) and as_text(value) in new and not holds(task, value):
            with suppress(ValueError):  # it is no longer a number
                return type(value)(new[as_text(value)])
        return value

    return {name: renew(value) for name, value in arguments.items()}


def pattern_for(results: Sequence[str], values: Sequence[object]) -> str | None:
    """One that matches each result once, with that result's value as its group."""
    if not all(map(is_plain, values)):
        return None
    pairs = list(zip(results, map(as_text, values), strict=True))
    return next(
        (
            pattern
            for pattern in _patterns(*pairs[0])
            if all(values_in(result, pattern) == {value} for result, value in pairs)
        ),
        None,
    )


def _patterns(result: str, value: str) -> Iterator[str]:
    """Those that lean least on the wording around the value come first."""
    if not value:
        return
    yield WHOLE
    is_token = re.fullmatch(_TOKEN, value)
    if is_token and (prefix := re.match(r"[^\W\d]{2,}[-_]?(?=\d)|[^\W\d]+[-_](?=\w*\d)", value)):
        yield rf"\b({prefix[0]}(?=[\w-]*\d){_TOKEN})"
    for found in re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", result):
        before, after = result[: found.start()], result[found.end() : found.end() + 1]
        group = f"({_TOKEN})" if is_token else f"(.+?){_literal(after)}" if after else "(.+)"
        # In a list, how the line above ends says nothing of this one.
        if words := _WORDS_BEFORE.search(before[-80:].rpartition("\n")[2]):
            yield from (rf"\b{_literal(start)}{group}" for start in (words[1], words[0]))
        if mark := re.search(r"[^\w\s]\s*$", before):
            yield f"{_literal(mark[0])}{group}"
        if not before.strip():  # of any line, since a longer result may be a list
            digit = r"(?=\S*\d)" if is_token and re.search(r"\d", value) else ""
            yield rf"(?m)^[ \t]*{digit}{group}"


def _literal(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")
