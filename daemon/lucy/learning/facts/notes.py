"""Asking a large model whether a new note corrects an earlier one, where no rule could tell."""

from pydantic import BaseModel

from lucy.agent.guided.grounding import absent, subject_words
from lucy.learning.asking import Asker
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.memory.notes import LONGEST_CORRECTION, notes_like
from lucy.store.rows import Record

MOST_SHOWN = 5


class _Verdict(BaseModel):
    corrects: list[int] = []


async def review_note(asker: Asker, memory: AgentMemory, note: Record) -> None:
    records, archive = memory.store.records, memory.archive
    if asker.budget.small or len(note.text) > LONGEST_CORRECTION:
        return
    earlier = [
        one
        for one in notes_like(memory.index, note.text, memory.clock())
        if one.id < note.id
        and _is_close(one, note)
        and archive.is_owners(one) == archive.is_owners(note)
    ][-MOST_SHOWN:]
    verdict = await asker.ask("notes", _Verdict, note=note, earlier=earlier) if earlier else None
    for old in earlier:
        both = (records.get(old.id), records.get(note.id))  # either may have gone meanwhile
        if verdict and old.id in verdict.corrects and all(r and r.kind == "note" for r in both):
            archive.replace(old.id, note.id, Cause("lucy", f"corrected by note {note.id}"))


def _is_close(old: Record, new: Record) -> bool:
    said = subject_words(old.text)
    is_same_turn = new.event_id is not None and old.event_id == new.event_id
    is_alike = len(old.text) <= LONGEST_CORRECTION and 2 * len(absent(said, new.text)) <= len(said)
    return is_alike and old.speaker == new.speaker and not is_same_turn
