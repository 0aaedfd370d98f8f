"""The owner's edits to core memory, and undoing any change. An undo can be undone too."""

from collections.abc import Callable
from difflib import SequenceMatcher

from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.store.rows import PAST, Block, Change, Entry


class OwnerEdits:
    """The head of the context is rewritten only later, to keep the provider's cache. So a change to
    a block is committed together with a notice, which the model sees in its next request."""

    def __init__(self, memory: AgentMemory, notice: Callable[[str, str], str]) -> None:
        """`notice` words it, given the block's name and its new text."""
        self._memory = memory
        self._notice = notice

    def write_block(self, block: Block, text: str, reason: str) -> Change:
        return self._commit(lambda: self._memory.core.write(block, text, Cause("owner", reason)))

    def remove_block(self, name: str) -> Change:
        return self._commit(lambda: self._memory.core.remove(name, Cause("owner", "removed")))

    def undo(self, id: int) -> Change:
        return self._commit(lambda: _undo(self._memory, id))

    def _commit(self, make: Callable[[], Change]) -> Change:
        with self._memory.store.transaction():
            change = make()
            if change.block:
                notice = self._notice(change.block, change.text or "")
                self._memory.store.window.save(Entry(role="user", text=notice))
        return change


def _undo(memory: AgentMemory, id: int) -> Change:
    change = memory.store.changes.get(id)
    if not change:
        raise InvalidInputError(f"There is no change {id}. `lucy memory history` lists them.")
    cause = Cause("owner", f"undo of change {id}")
    if change.block:
        block = memory.core.block(change.block)
        text = _reverted(block.text, memory.store.changes.text_before(change), change.text or "")
        if text is None:
            raise _overtaken(change)
        return memory.core.write(block, text, cause)

    record = memory.store.records.get(change.record_id or 0)
    if not record or record.kind.startswith(PAST) != (change.action == "retire"):
        raise _overtaken(change)
    if change.action == "retire":
        return memory.archive.restore(record.id, cause)
    if change.replaced_id:
        return memory.archive.restore(change.replaced_id, cause, replacing=record.id)
    return memory.archive.retire(record.id, cause)


def _reverted(current: str, before: str, after: str) -> str | None:
    """Take one edit out of the current text and keep the later ones. None if they overlap."""
    if current == after:
        return before
    lines, old, new = current.splitlines(), before.splitlines(), after.splitlines()
    for tag, old_at, old_end, at, end in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            continue
        added = new[at:end]
        if added:
            places = (n for n in range(len(lines)) if lines[n : n + len(added)] == added)
            place = next(places, None)
        elif all(line in lines for line in old[old_at:old_end]):
            place = None
        else:
            place = lines.index(new[at - 1]) + 1 if at and new[at - 1] in lines else 0
        if place is None:
            return None
        lines[place : place + len(added)] = old[old_at:old_end]
    return "\n".join(lines)


def _overtaken(change: Change) -> InvalidInputError:
    return InvalidInputError(
        f"Change {change.id} has been overtaken by a later one. Undo that first: see "
        f"`lucy memory history {change.block or change.record_id}`."
    )
