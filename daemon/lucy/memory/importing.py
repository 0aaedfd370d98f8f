"""Storing what is imported, without what the owner has had forgotten. Each call is one commit.

`targets` are the things that were forgotten while the import ran. With `asked`, what was forgotten
before it began comes back.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import importing
from lucy.memory.forgetting.target import Target
from lucy.memory.forgetting.tombstones import Admitted, admit
from lucy.store.rows import Block, Record

Misfit = Callable[[Block, str, Iterable[Block]], str | None]  # why a text is too long for a block


class ImportWriter:
    def __init__(self, memory: AgentMemory, targets: Sequence[Target], *, asked: bool) -> None:
        self._memory = memory
        self._admit = partial(admit, memory, targets=targets, asked=asked)

    def add_records(
        self, records: Sequence[Record], own: slice, *, facts: bool
    ) -> tuple[Admitted, int]:
        """Also returns how many were new. Those outside `own` are only neighbours."""
        with self._memory.store.transaction():
            admitted = self._admit(records, own)
            new = self._memory.keep_new(admitted.records)
            if facts:
                said = (r for r in new if r.kind == "message" and r.role != "assistant")
                self._memory.store.facts.queue([record.id for record in said])
        return admitted, len(new)

    def replace(self, passages: Sequence[Record]) -> None:
        """A whole document, in the place of any other version from its source."""
        records, source = self._memory.store.records, passages[0].source or ""
        version = (passages[0].fingerprint or "").partition(":")[0]
        with self._memory.store.transaction():
            self.add_records(passages, slice(len(passages)), facts=False)
            outdated = records.outdated_passages(source, version)
            records.move_recalls(records.recalled_successors(source, outdated))
            self._memory.drop(outdated)

    def add_block(
        self, name: str, text: str, read_only: bool, source: str | None, misfit: Misfit
    ) -> tuple[Admitted, str]:
        """Also returns "added", "known", "taken" or "unfit"."""
        whole = Record(kind="block", text=text, source=source, time=self._memory.clock())
        with self._memory.store.transaction():
            admitted = self._admit([whole], slice(1))
            text = "".join(record.text for record in admitted.records)
            return admitted, self._fill(name, text, read_only, source, misfit)

    def _fill(
        self, name: str, text: str, read_only: bool, source: str | None, misfit: Misfit
    ) -> str:
        """Fills the block, unless somebody has already written to it."""
        core, history = self._memory.core, self._memory.store.changes.of_block(name.lower())
        if any(change.text == text or not text for change in history):
            return "known"
        if any((change.author, change.reason) != ("lucy", "created") for change in history):
            return "taken"
        try:
            block = core.block(name)
        except InvalidInputError:
            return "unfit"
        if misfit(block, text, core.blocks().values()):
            return "unfit"
        block.read_only, block.shown = read_only, text
        core.write(block, text, importing(source))
        return "added"
