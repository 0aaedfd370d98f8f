"""What is known about attributes, subjects and wording, so that a model need not be asked."""

import re
import tomllib
from functools import cache
from typing import Literal

from lucy.home import shipped
from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.store.sqlite.folding import UNSPACED, fold

Wording = Literal[
    "change",
    "fresh_start",
    "milestone",
    "not_now",
    "addition",
    "ending",
    "denial",
    "event",
    "beginning",
    "recurring",
    "correction",
    "one_value",
    "rescheduling",
    "tomorrow",
    "request",
    "foreign",
]

_CAPITALISED = r"(?-i:[A-ZÀ-ÖØ-ÞĆČİŁŚŠŻŽΑ-ΩА-Я])\w+(?:['’&-]\w+)*"
NAME = rf"{_CAPITALISED}(?: (?:(?:of|upon|de|am|&) )?{_CAPITALISED})*"
_LETTER = rf"[^\W{UNSPACED}]"
_ARTICLE = re.compile(r"\b(?:[Aa]n|[Tt]he|a|A(?! (?i:pos|neg|rh)))\s+(?=\w)")  # not "A negative"
_WORD = re.compile(r"\w+(?:[+#]+(?!\w)|-(?![\w-]))?")
_STOP = r"(?<!\b[DM]r)(?<!\bMrs)(?<!\bMs)(?<!\bSt)(?<!\bProf)(?<!\b[A-Z])\.\s+|[!?]\s+|[\n。！？]"
SENTENCE_END = re.compile(_STOP)
_CLAUSE_END = rf"{_STOP}|[,;:]\s+|[，、；]| - | (?:but|and|so|und|aber|et|y|pero|и|но) "
CLAUSE_END = re.compile(_CLAUSE_END)
_PHRASE_END = re.compile(rf"{_CLAUSE_END}| for |(?<!used)(?<!allergic) to ")


def words(text: str) -> set[str]:
    return set(_WORD.findall(fold(_ARTICLE.sub("", text))))


def is_named(value: str) -> bool:
    """Such as "Tromsø" or "12 Elm Street", and not "near the harbour"."""
    return any(letter.isupper() or letter.isdigit() for letter in value)


def sentence_with(value: str, text: str) -> str:
    return _part_with(value, SENTENCE_END.split(text))


def clause_with(value: str, text: str) -> str:
    return _part_with(value, CLAUSE_END.split(text))


def phrase_with(value: str, text: str) -> str:
    """In "I quit Acme to join Initech", the quitting is not about Initech."""
    return _part_with(value, _PHRASE_END.split(text))


def _part_with(value: str, parts: list[str]) -> str:
    wanted, whole = words(value), fold(value)
    return max(parts, key=lambda part: (len(words(part) & wanted), whole in fold(part)))


class Vocabulary:
    def __init__(self) -> None:
        known = tomllib.loads(shipped("config", "facts.toml").read_text(encoding="utf-8"))
        self._attributes = _by_alias(known["attributes"])
        self._relations = _by_alias(known["relations"])
        self._single = re.compile("|".join(known["single"]))
        self._selves = known["selves"]
        self._wording = {kind: _any_of(patterns) for kind, patterns in known["wording"].items()}
        self._my = self._wording["possessive"].pattern
        relation = _any_of(list(self._relations)).pattern
        self._relation = re.compile(relation)
        self._labels = known["labels"]
        self._cues = {name: _any_of(patterns) for name, patterns in known["cues"].items()}
        self._names = {name: _any_of([name, *rest]) for name, rest in known["attributes"].items()}
        self._stating = {
            name: re.compile(pattern.replace("NAME", NAME), re.I)
            for name, pattern in known["stating"].items()
        }
        self._of_relation = re.compile(rf"{self._my} ?(?:\w+ )??({relation})(?! in law|-in-law)")

    def has(self, kind: Wording, text: str) -> bool:
        return bool(self._wording[kind].search(fold(text)))

    def opens_with(self, kind: Wording, text: str) -> bool:
        return bool(self._wording[kind].match(fold(text)))

    def is_foreign(self, text: str) -> bool:
        letters = [letter for letter in text if letter.isalpha()]
        if 3 * sum(letter > "\u036f" for letter in letters) > len(letters):
            return True
        said = re.findall(r"[^\W\d]+", text)
        common = STOP_WORDS | SMALL_TALK
        english = sum(len(word) > 2 and word.lower() in common for word in said)
        if self.has("foreign", text):
            return 4 * english <= len(said)
        return not english and any(word.islower() and not word.isascii() for word in said)

    def without(self, kind: Wording, text: str) -> str:
        return self._wording[kind].sub(" ", fold(text))

    def attribute(self, written: str) -> str:
        name = " ".join(re.findall(r"\w+", re.sub(r"['’]s\b|_", " ", written.casefold())))[:80]
        name = name.replace("favorite", "favourite").replace("color", "colour")
        return self._attributes.get(fold(name), name)

    def has_one_value(self, attribute: str) -> bool:
        return bool(self._single.fullmatch(attribute))

    def is_lasting(self, attribute: str) -> bool:
        return attribute in self._attributes or self.has_one_value(attribute)

    def has_many_values(self, attribute: str) -> bool:
        return self.is_lasting(attribute) and not self.has_one_value(attribute)

    def mentions(self, attribute: str, text: str, *, as_label: bool = False) -> bool:
        """As "where do I live?" does a home. "City: Hull" has it `as_label`, "Hull City" not."""
        text = fold(text).replace("favorite", "favourite").replace("color", "colour")
        if attribute in self._cues and self._cues[attribute].search(text):
            return True
        if as_label:
            text = "".join(re.findall(r"^(.*?)(?::| is\b| are\b| =)", text))
        if attribute in self._names:
            return bool(self._names[attribute].search(text))
        return attribute[:3] in text and words(attribute) <= words(text)

    def values_in(self, clause: str) -> list[tuple[str, str]]:
        """Each with its attribute."""
        found = ((name, pattern.search(clause)) for name, pattern in self._stating.items())
        return [(name, one[1]) for name, one in found if one]

    def is_the_user(self, word: str) -> bool:
        return word.casefold() in (*self._selves, *self._labels)

    def relations_in(self, text: str) -> list[str]:
        return [self._relations[one] for one in self._relation.findall(fold(text))]

    def is_relation(self, subject: str) -> bool:
        return subject.rpartition(" ")[2] in self._relations

    def topic(
        self, subject: str | None, attribute: str, speaker: str, said: str
    ) -> tuple[str, str]:
        """The subject and attribute in their usual form, which this leaves as it is.

        The user's sister is "sister", and Ana's is "ana's sister".
        """
        speaker, attribute = speaker.casefold(), self.attribute(attribute)
        name = " ".join((subject or "").replace("’", "'").casefold().split())[:80]
        if not name or name in self._selves or name == speaker:
            first, _, rest = attribute.partition(" ")
            if first in self._relations and self.is_lasting(rest := self.attribute(rest)):
                return self.owned(first, speaker), rest
            return speaker, attribute
        bare = re.sub(rf"^(?:my|our|(?:the )?(?:user|speaker|{re.escape(speaker)})'s) ", "", name)
        is_owned = bare != name or (
            "'s " not in name
            and (
                not self._relations.keys().isdisjoint(name.split())
                or re.search(rf"{self._my} {re.escape(fold(name))}\b", fold(said))
            )
        )
        return self.owned(bare, speaker) if is_owned else name, attribute

    def owned(self, relation: str, speaker: str) -> str:
        relation = self._relations.get(fold(relation), relation)
        return relation if speaker == "user" else f"{speaker.casefold()}'s {relation}"

    def relation_opening(self, clause: str) -> str | None:
        """Whom a clause such as "my sister lives in Porto" is about."""
        found = self._of_relation.match(fold(clause).strip())
        return found[1] if found else None


def _by_alias(names: dict[str, list[str]]) -> dict[str, str]:
    return {fold(alias): name for name, aliases in names.items() for alias in (name, *aliases)}


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    """As whole words, where spaces mark them off."""
    unspaced = [one for one in patterns if re.match(f"[{UNSPACED}]", one)]
    spaced = fold("|".join(one for one in patterns if one not in unspaced))
    either = "|".join([f"(?<!{_LETTER})(?:{spaced})(?!{_LETTER})", *map(fold, unspaced)])
    return re.compile(f"(?:{either})")


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary()
