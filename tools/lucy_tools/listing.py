"""Search results, a page at a time, sized to the model's window."""

from lucy import Memory, ToolContext, ToolError

PER_PAGE = 5
LAST_PAGE = 30
_LINE_OVERHEAD = 24


def enough_for(page: int) -> int:
    """How many results to ask for: one more than the page needs shows whether another follows."""
    if page > LAST_PAGE:
        raise ToolError(f"only {LAST_PAGE} pages can be read. Narrow the search.")
    return max(page, 1) * PER_PAGE + 1


def heading(memory: Memory) -> str:
    origin = memory.speaker or memory.source or memory.kind
    return f"#{memory.id} {memory.time.astimezone():%Y-%m-%d} {origin}"


def listing(agent: ToolContext, found: list[Memory], page: int) -> str:
    page = max(page, 1)  # MemGPT counted from 0, and models remember that
    shown = found[(page - 1) * PER_PAGE : page * PER_PAGE]
    if not shown:
        return "Nothing found."
    room = max(12, agent.page_tokens // len(shown) - _LINE_OVERHEAD)
    lines = []
    for memory in shown:
        first, *rest = agent.pages(memory.text, room) or [""]
        lines.append(f"{heading(memory)}: {first}{'…' if rest else ''} {memory.remarks}".rstrip())
    if len(found) > page * PER_PAGE:
        lines.append(f"More on page {page + 1}.")
    return "\n".join(lines)
