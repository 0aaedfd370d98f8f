"""What the daemon knows about attributes and wording, so that it need not ask a model."""

import re
import tomllib
from functools import cache

from lucy.home import shipped


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - {"a", "an", "the"}


class Vocabulary:
    def __init__(self) -> None:
        known = tomllib.loads(shipped("config", "facts.toml").read_text(encoding="utf-8"))
        self._names = {
            alias: name for name, aliases in known["attributes"].items() for alias in aliases
        }
        self._single = re.compile("|".join(known["single"]))
        self._selves = known["selves"]
        self._change, self._addition, self._ending, self._denial = (
            re.compile(rf"\b(?:{'|'.join(known['wording'][kind])})\b", re.IGNORECASE)
            for kind in ("change", "addition", "ending", "denial")
        )

    def attribute(self, written: str) -> str:
        name = " ".join(re.findall(r"\w+", re.sub(r"['’]s\b|_", " ", written.casefold())))[:80]
        name = name.replace("favorite", "favourite").replace("color", "colour")
        return str(self._names.get(name, name))

    def subject(self, written: str | None, speaker: str) -> str:
        name = " ".join((written or "").casefold().split())[:80]
        return speaker.casefold() if not name or name in self._selves else name

    def has_one_value(self, attribute: str) -> bool:
        return bool(self._single.fullmatch(attribute))

    def tells_of_change(self, text: str) -> bool:
        return bool(self._change.search(text))

    def tells_of_addition(self, text: str) -> bool:
        return bool(self._addition.search(text))

    def has_ended(self, value: str, text: str) -> bool:
        return bool(self._ending.search(_clause_with(value, text)))

    def is_denied(self, value: str, text: str) -> bool:
        return bool(self._denial.search(_clause_with(value, text)))


def _clause_with(value: str, text: str) -> str:
    clauses = re.split(
        r"[.,;:!?\n]\s| - | (?:but|and|so|for) |(?<!used) to ", text.replace("’", "'")
    )
    return max(clauses, key=lambda clause: len(words(clause) & words(value)))


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary()
