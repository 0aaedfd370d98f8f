"""Search results, a page at a time, sized to the model's window."""

from lucy import Memory, ToolContext

MOST = 100  # results that can be paged through
FEWEST_A_PAGE, MOST_A_PAGE = 5, 25
_TOKENS_EACH = 400
_LINE_OVERHEAD = 24


def heading(memory: Memory) -> str:
    origin = memory.speaker or memory.source or memory.kind
    return f"#{memory.id} {memory.time.astimezone():%Y-%m-%d} {origin}"


def listing(
    agent: ToolContext, found: list[Memory], page: int, most: int = MOST, *, by_words: bool = False
) -> str:
    """`found` holds one more than `most` if there are more than can be listed. A search by words
    misses what was put another way, so it must not pass for a full count."""
    if not found:
        return "Nothing found. Other words may find something."
    size = min(max(agent.page_tokens // _TOKENS_EACH, FEWEST_A_PAGE), MOST_A_PAGE)
    page = max(page, 1)  # MemGPT counted from 0, and models remember that
    total = f"over {most}" if len(found) > most else str(len(found))
    start, pages = (page - 1) * size, -(-min(len(found), most) // size)
    if not (shown := found[:most][start : start + size]):
        return f"Found {total}, and the last page is {pages}."
    room = max(12, agent.page_tokens // len(shown) - _LINE_OVERHEAD)
    lines = [_line(agent, memory, room) for memory in shown]
    end = "No more match, but other words may find more." if by_words else "That is all."
    end = "Narrow the search to see the rest." if len(found) > most else end
    end = f"More on page {page + 1} of {pages}." if page < pages else end
    return "\n".join(
        [*lines, f"Found {total}; these are {start + 1} to {start + len(shown)}. {end}"]
    )


def _line(agent: ToolContext, memory: Memory, room: int) -> str:
    first, *rest = agent.pages(memory.text, max(12, room - len(memory.remarks) // 3)) or [""]
    return f"{heading(memory)}: {first}{'…' if rest else ''} {memory.remarks}".rstrip()
