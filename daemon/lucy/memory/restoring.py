"""Restoring an exported agent.

A restore is built in a database of its own and copied over the agent's in one commit, so the agent
is never half restored, and can be talked to meanwhile.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from pydantic import BaseModel

from lucy.errors import InvalidInputError, LucyError
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search.chunking import pieces_of
from lucy.memory.skills import Draft
from lucy.model.messages import Json
from lucy.store.rows import Record, SkillVersion
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.transfer import validate


class ExportLine(BaseModel):
    line: int
    table: str
    row: Json
    indexed: bool = False

    def size(self) -> int:
        return len(str(self.row.get("text") or self.row.get("data")))


def holds_lines(store: AgentStore, lines: Sequence[ExportLine]) -> bool:
    held = True
    for line in lines:
        with _at(line):
            held &= store.transfer.holds(validate(line.table, line.row))
    return held


def add_lines(draft: AgentStore, lines: Sequence[ExportLine]) -> None:
    with draft.transaction():
        for line in lines:
            with _at(line):
                row = validate(line.table, line.row)
                if isinstance(row, SkillVersion):  # its name and paths will be written to
                    row.sqlmodel_update(vars(Draft.of(row).checked()))
                draft.transfer.add(row)
            if line.indexed and isinstance(row, Record):
                draft.chunks.add([(row, pieces_of(row))])


def adopt_draft(memory: AgentMemory, draft: str) -> None:
    own = memory.store.transfer
    if not own.is_untouched():
        raise InvalidInputError("The agent was used meanwhile. Restore with --agent NEW.")
    with closing(open_draft(memory, draft)) as store:
        if not store.transfer.is_whole():
            raise InvalidInputError("The export lacks the agent's state or its blocks.")
        # A file must not choose where an agent's memory is sent.
        if (model := store.state().model) != memory.store.state().model:
            option = f" --model {model}" if model else ""
            raise InvalidInputError(
                f"The export's agent used {model or 'the default model'}. "
                f"Make an agent for it first: lucy agents create NEW{option}"
            )
        own.replace_with(store.database)


def open_draft(memory: AgentMemory, draft: str) -> AgentStore:
    if not (memory.drafts / draft).is_dir():
        raise LucyError("The restore was interrupted, and changed nothing. Run it again.")
    return AgentStore(memory.drafts / draft)


@contextmanager
def _at(line: ExportLine) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"line {line.line}: {error}") from None
