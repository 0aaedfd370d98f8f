"""Answering "what happened in March?". The daemon picks the notes, and checks the account."""

from contextlib import suppress
from datetime import date, timedelta

from lucy.agent.context.looking_back import asked_about, recounted
from lucy.agent.context.preamble import Recollection
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.grounding import absent, adds_specifics, subject_words
from lucy.agent.guided.requests import to_read
from lucy.agent.people import USER
from lucy.memory.digests.lines import LINE
from lucy.memory.digests.periods import day_of
from lucy.memory.vocabulary import vocabulary
from lucy.messages import TurnState
from lucy.store.rows import DIGEST

Note = tuple[date, str | None, str]  # its day, who spoke if it is a quotation, and its text


async def answer(
    deps: AgentDeps, turn: TurnState, question: str
) -> tuple[str, Recollection] | None:
    """None unless it is such a question, about a time of which there is something to tell."""
    permitted = {tool.name for tool in deps.permitted(turn.message.rights)}
    may_look = deps.settings.memory.auto_recall or "conversation_search" in permitted
    if not may_look or not (period := asked_about(deps, question)):
        return None
    hits = recounted(deps, period.start, period.stop, deps.budget.message // 2)
    notes: list[Note] = []
    for hit in hits:
        day, speaker = day_of(hit.record.time), hit.record.speaker or USER
        if hit.record.kind == DIGEST:
            notes += [_note(line, day) for line in hit.excerpt.split("\n")]
        elif hit.record.event_id != turn.id:
            notes.append((day, speaker, hit.excerpt))
    if not notes:
        return None
    year = period.start.year != (period.stop - timedelta(days=1)).year
    quoted = deps.prompts("digests/notes", notes=notes, year=year)
    recalled = Recollection(quoted.split("\n"), {hit.record.id: hit.score for hit in hits})
    output = await deps.model.complete(to_read(deps, question, recalled.lines, sum_up=True))
    said = output.text.strip()
    if output.cut_off or not _is_faithful(said, notes, f"{quoted}\n{question}"):
        said = deps.prompts("replies/recounted", notes=quoted)
    return said, recalled


def _note(line: str, day: date) -> Note:
    """A line that a larger model wrote may be of any form."""
    if found := LINE.fullmatch(line):
        with suppress(ValueError):
            return date.fromisoformat(found["day"]), found["speaker"], found["text"]
    return day, None, line


def _is_faithful(said: str, notes: list[Note], source: str) -> bool:
    """It invents little, and leaves out few of the notes."""
    claimed = subject_words(said)
    if adds_specifics(said, source) or 3 * len(absent(claimed, source)) > len(claimed):
        return False
    if {*vocabulary().relations_in(source)} != {*vocabulary().relations_in(said)}:
        return False  # it would make the sister's baby the user's
    subjects = [subject_words(text) for _, _, text in notes]
    told = sum(3 * len(absent(one, said)) <= 2 * len(one) for one in subjects)
    return 4 * told >= 3 * len(notes)
