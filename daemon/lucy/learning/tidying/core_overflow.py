"""Keeping room in core memory, so that the agent's next edit does not fail."""

from lucy.agent.deps import AgentDeps
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.authorship import Authorship
from lucy.memory.cause import Cause
from lucy.model.tokens import count
from lucy.store.rows import Block

CROWDED, ROOMY = 0.95, 0.75


async def thin_out_core(deps: AgentDeps) -> None:
    """Move the agent's own longest lines to the archive: the short ones are names and dates."""
    memory = deps.memory
    for block in memory.core.blocks().values():
        limit = deps.budget.block_limit(block)
        if block.read_only or count(block.text) < CROWDED * limit:
            continue
        lines, moved = block.text.split("\n"), []
        for line in sorted(_movable(memory, block), key=count, reverse=True):
            if count("\n".join(lines)) > ROOMY * limit:
                lines.remove(line)
                moved.append(line)
        if moved:
            cause = Cause("lucy", f"{block.name} was nearly full")
            memory.archive_lines(block, moved, "\n".join(lines), cause)


def _movable(memory: AgentMemory, block: Block) -> list[str]:
    """The agent's lines, but for those that the owner last saw fit to keep."""
    history = memory.store.changes.of_blocks()
    owners = (one.text for one in history if (one.block, one.author) == (block.name, "owner"))
    kept, authors = (next(owners, "") or "").split("\n"), Authorship(history)
    return [line for line in block.text.split("\n") if line not in kept and authors.is_agents(line)]
