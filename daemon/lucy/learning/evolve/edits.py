"""Edits to a skill's texts. A model proposes them; whether they apply is decided here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import unified_diff

from pydantic import BaseModel, ConfigDict

from lucy.memory.skills.examples import EXAMPLES
from lucy.memory.skills.files import MAIN, clean

Texts = Mapping[str, str]  # by path; of SKILL.md, only the body


class Edit(BaseModel):
    model_config = ConfigDict(frozen=True)

    file: str = MAIN
    old: str = ""  # without it, `new` goes at the end
    new: str


class Patch(BaseModel):
    edits: list[Edit]


class Withheld(Edit):
    reason: str


@dataclass(frozen=True)
class Applied:
    texts: Texts
    edits: list[Edit]
    withheld: list[Withheld]


def apply(texts: Texts, edits: Sequence[Edit]) -> Applied:
    """Each edit is located in the original texts. Edits that overlap are all withheld."""
    texts = {**texts, EXAMPLES: texts.get(EXAMPLES, "")}  # the one file that an edit may begin
    spans: dict[Edit, range] = {}
    reasons: dict[Edit, str] = {}
    for edit in dict.fromkeys(map(_tidy, edits)):
        if reason := _fault(texts, edit):
            reasons[edit] = reason
        else:
            start = texts[edit.file].index(edit.old) if edit.old else len(texts[edit.file])
            spans[edit] = range(start, start + len(edit.old))
    for edit, span in spans.items():
        others = (at for one, at in spans.items() if one != edit and one.file == edit.file)
        if any(at.start < span.stop and span.start < at.stop for at in others):
            reasons[edit] = "it overlaps another edit"
    sound = [edit for edit in spans if edit not in reasons]
    changed = dict(texts)
    for edit in sorted(sound, key=lambda edit: spans[edit].start)[::-1]:
        text, span = changed[edit.file], spans[edit]
        new = edit.new if span else _appended(texts[edit.file], edit.new)
        changed[edit.file] = text[: span.start] + new + text[span.stop :]
    if not changed[EXAMPLES]:
        del changed[EXAMPLES]
    withheld = [Withheld(**edit.model_dump(), reason=why) for edit, why in reasons.items()]
    return Applied(changed, sound, withheld)


def diff(before: Texts, after: Texts) -> str:
    return "\n".join(
        line
        for path, text in after.items()
        for line in unified_diff(
            before.get(path, "").splitlines(),
            text.splitlines(),
            f"a/{path}",
            f"b/{path}",
            lineterm="",
        )
    )


def _appended(text: str, new: str) -> str:
    if not text:
        return f"{new}\n"
    return f"\n{new}\n" if text.endswith("\n") else f"\n\n{new}"


def _tidy(edit: Edit) -> Edit:
    file = edit.file.strip().removeprefix("./")
    old = clean(edit.old) if edit.old.strip() else ""
    new = clean(edit.new) if old else clean(edit.new).strip()
    return Edit(file=MAIN if file.lower() in ("", MAIN.lower()) else file, old=old, new=new)


def _fault(texts: Texts, edit: Edit) -> str:
    if edit.file not in texts:
        return "the skill has no such text file"
    text = texts[edit.file]
    if edit.old == edit.new or (not edit.old and f"\n{edit.new}\n" in f"\n{text}\n"):
        return "it changes nothing"
    if edit.old and (count := text.count(edit.old)) != 1:
        return "its old text occurs more than once" if count else "its old text is not there"
    return ""
