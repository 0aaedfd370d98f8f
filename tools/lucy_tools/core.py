"""Editing core memory. Each result shows the block's new text, since the head may lag."""

from lucy import BlockName, ToolContext, ToolError, tool


@tool(repeatable=True)
async def core_memory_append(agent: ToolContext, name: BlockName, content: str) -> str:
    """Add a line to a core memory block."""
    text = agent.read_block(name)
    if not content.strip():
        raise ToolError("content is empty.")
    if content.strip() in text.splitlines():
        return _write(agent, name, text)
    return _write(agent, name, f"{text}\n{content.strip()}")


@tool(repeatable=True)
async def core_memory_replace(
    agent: ToolContext, name: BlockName, old_content: str, new_content: str
) -> str:
    """Replace exact text in a block. Empty new_content deletes it."""
    text = agent.read_block(name)
    found = text.count(old_content) if old_content or not text else 0
    if found != 1:
        raise ToolError(f"old_content must occur once, not {found} times. {name} reads:\n{text}")
    return _write(agent, name, text.replace(old_content, new_content))


@tool(repeatable=True)
async def archive_lines(agent: ToolContext, name: BlockName, start: int, end: int) -> str:
    """Archive a block's lines (from 1, inclusive)."""
    lines = agent.read_block(name).splitlines()
    if not 1 <= start <= end <= len(lines):
        raise ToolError(f"{name} has {len(lines)} lines; give 1 <= start <= end <= {len(lines)}.")
    agent.archive("\n".join(lines[start - 1 : end]))
    return _write(agent, name, "\n".join(lines[: start - 1] + lines[end:]))


def _write(agent: ToolContext, name: BlockName, text: str) -> str:
    agent.write_block(name, text.strip())
    return f"Saved. {name} now reads:\n{text.strip()}"
