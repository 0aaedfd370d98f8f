"""What the model is shown of a message's files, and what their sender is told."""

from collections.abc import Sequence

from lucy.agent.context.budget import TokenBudget
from lucy.memory.received import without_repeats
from lucy.model.tokens import clip, count, within
from lucy.prompts import Prompts
from lucy.store.rows import Entry, FileRow
from lucy.store.sqlite.agent import AgentStore

GLIMPSE = 60  # tokens of a document, for a small model, which reads it when it is asked
_FRAME = 100  # tokens of the notes around a document


def show_files(
    store: AgentStore, budget: TokenBudget, files: Sequence[FileRow], asking: int
) -> None:
    """Within the caller's commit. Each file gets an entry, after that of the record `asking`."""
    share = GLIMPSE if budget.small else max(GLIMPSE, budget.message // max(1, len(files)) - _FRAME)
    for file in files:
        if budget.small and file.state == "heard":
            continue  # it would answer the note, and not the words
        passages = store.files.passages(file, share) if file.state == "read" else []
        texts = list(without_repeats(passages))
        start = within(share, texts) or [clip(text, share) for text in texts[:1]]
        text = budget.prompts(
            "files/shown", file=file, text="\n\n".join(start), is_whole=start == texts
        )
        store.window.save(Entry(event_id=file.event_id, file_id=file.id, role="user", text=text))
        store.transcript.note_recalled(asking, {one.id: 0 for one in passages[: len(start)]})
    if any(file.state in ("read", "shown") for file in files):
        store.set_state(read_web=True)  # a file can talk a model into things just as a page can


def problems_with(prompts: Prompts, files: Sequence[FileRow], *, to_owner: bool) -> str:
    """Only the owner is told the remedy, which is a problem's second sentence."""
    return "\n".join(
        prompts("files/problem", file=file, problem=file.problem if to_owner else first + ".")
        for file in files
        if file.problem and (first := file.problem.partition(". ")[0].rstrip("."))
    )


def in_brief(entry: Entry, prompts: Prompts) -> Entry:
    """For a summary, which need only say what the file was."""
    if not entry.file_id or count(entry.text) <= 3 * _FRAME:
        return entry
    return Entry(role=entry.role, text=prompts("files/brief", text=clip(entry.text, 3 * _FRAME)))
