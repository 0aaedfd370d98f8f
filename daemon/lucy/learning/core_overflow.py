"""Keeping room in core memory, so that the agent's next edit does not fail."""

from lucy.agent.deps import AgentDeps
from lucy.memory.cause import Cause
from lucy.model.tokens import count
from lucy.store.rows import Block

CROWDED, ROOMY = 0.95, 0.75


async def thin_out_core(deps: AgentDeps) -> None:
    """Move the agent's own longest lines to the archive: the short ones are names and dates."""
    for block in deps.memory.core.blocks().values():
        limit = deps.budget.block_limit(block)
        if block.read_only or count(block.text) < CROWDED * limit:
            continue
        lines, moved = block.text.split("\n"), []
        for line in sorted(_written_by_agent(deps, block), key=count, reverse=True):
            if count("\n".join(lines)) > ROOMY * limit:
                lines.remove(line)
                moved.append(line)
        cause = Cause("lucy", f"{block.name} was nearly full")
        with deps.store.transaction():
            for line in moved:
                deps.memory.archive.add_note(line, cause)
            if moved:
                deps.memory.core.write(block, "\n".join(lines), cause)


def _written_by_agent(deps: AgentDeps, block: Block) -> list[str]:
    """A line that the owner wrote, or put back by an undo, stays."""
    versions = deps.store.changes.of_block(block.name)
    settled = next((v for v in versions if v.author == "owner"), versions[-1])
    kept = set((settled.text or "").split("\n"))
    return [line for line in block.text.split("\n") if line.strip() and line not in kept]
