"""What an erasure takes from the edits of core blocks that the owner has not yet saved."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lucy.memory.clauses import without_all
from lucy.memory.forgetting.cuts import Sentences
from lucy.memory.forgetting.matcher import TextMatcher
from lucy.memory.forgetting.words import sentences
from lucy.store.rows import UnsavedEdit


@dataclass(frozen=True)
class EditCut:
    """It outlasts its plan, for an edit that was on its way from the page meanwhile."""

    matcher: TextMatcher | None
    sentences: Sentences
    clauses: Collection[str]

    def redact(self, text: str) -> str:
        left = without_all(self.sentences.redact(text), self.clauses)
        return self.matcher.redact(left) if self.matcher else left

    def applied(self, edit: UnsavedEdit) -> UnsavedEdit:
        text, base = self.redact(edit.text), self.redact(edit.base)
        return UnsavedEdit(block=edit.block, text=text, base=base)


def unless_kept(erased: Iterable[str], blocks: Iterable[str]) -> Sentences:
    """A sentence that stays in a block stays in the edits of it too."""
    kept = Sentences(one for text in blocks for one in sentences(text))
    return Sentences(one for one in erased if kept.redact(one))
