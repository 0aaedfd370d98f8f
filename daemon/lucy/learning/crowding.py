"""Keeping room in core memory, so that the agent's next edit does not fail."""

from lucy.agent.desk import Desk
from lucy.memory.cause import Cause
from lucy.model.tokens import count
from lucy.store.tables import Block

CROWDED, ROOMY = 0.95, 0.75


async def thin_out_core(desk: Desk) -> None:
    """Move the agent's own longest lines to the archive: the short ones are names and dates."""
    for block in desk.mind.core.blocks().values():
        limit = desk.layout.block_limit(block)
        if block.read_only or count(block.text) < CROWDED * limit:
            continue
        lines, moved = block.text.split("\n"), []
        for line in sorted(_written_by_agent(desk, block), key=count, reverse=True):
            if count("\n".join(lines)) > ROOMY * limit:
                lines.remove(line)
                moved.append(line)
        cause = Cause("lucy", f"{block.name} was nearly full")
        with desk.store.transaction():
            for line in moved:
                desk.mind.archive.add_note(line, cause)
            if moved:
                desk.mind.core.write(block, "\n".join(lines), cause)


def _written_by_agent(desk: Desk, block: Block) -> list[str]:
    """A line that the owner wrote, or put back by an undo, stays."""
    versions = desk.store.changes.of_block(block.name)
    settled = next((v for v in versions if v.author == "owner"), versions[-1])
    kept = set((settled.text or "").split("\n"))
    return [line for line in block.text.split("\n") if line.strip() and line not in kept]
