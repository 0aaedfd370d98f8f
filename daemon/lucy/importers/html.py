"""HTML: the text that a browser would show, from the tree that a browser would build."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile, zip_longest

from selectolax.lexbor import LexborHTMLParser, LexborNode

from lucy.importers.contents import LARGEST_DOCUMENT, File, decode
from lucy.importers.documents import LONGEST_HEADING, Paragraph
from lucy.importers.tables import Row, table_paragraphs

WIDEST_SPAN = 100
_UNSEEN = re.compile("script|style|template|noscript|svg|iframe|r[pt]|annotation")
_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption"
    "|figure|footer|form|h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary"
    "|t(?:able|itle|[dhr])"
)
_LEVELS = {"title": 1} | {f"h{number}": number + 1 for number in range(1, 7)}
_DECLARED = re.compile(
    rb"<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s*=\s*[\"']?([\w:.-]+)", re.IGNORECASE
)
# In XHTML `<title/>` is empty. In HTML it would hold the rest of the page.
_SELF_CLOSED = re.compile(r"<(title|script|style|iframe|textarea|su[bp]|h[1-6])\b([^<>]*)/>")
_BLOCK_OR_BREAK = re.compile(rf"<(?:{_BLOCKS.pattern})(?=[\s/>])|\n", re.IGNORECASE)
_LINE = "data-lucy-line"
_STRAY_LINE = re.compile(rf" {_LINE}=\d+ ")
_SHIFTED = re.compile(r"vertical-align: *(sup|sub)")
_NO_EXPONENT = re.compile(r"st|nd|rd|th|er|re|ème|TM|[ºª]|\[.*|\W*")

Event = tuple[LexborNode, bool]  # a node, and whether it opens or closes


def html_text(file: File) -> str:
    data = file.data(LARGEST_DOCUMENT)
    return decode(data, declared_encoding(data), file.encoding)


def declared_encoding(data: bytes) -> str | None:
    declared = found[1].decode() if (found := _DECLARED.search(data, 0, 65536)) else ""
    # What could be read as ASCII is not UTF-16, whatever it says.
    return None if declared.lower().startswith("utf") else declared


def html_paragraphs(text: str) -> Iterator[Paragraph]:
    page = LexborHTMLParser(_numbered(_SELF_CLOSED.sub(r"<\1\2></\1>", text)))
    if page.root:
        yield from (one for one in _paragraphs(page.root) if one.text.strip())


def html_body(text: str) -> str:
    return _joined(one for one in html_paragraphs(text) if one.level != 1)


def text_in(node: LexborNode) -> str:
    return _joined(one for one in _paragraphs(node) if one.text.strip())


def raised(text: str) -> str:
    """A superscript, written so that ten to the sixth does not read as 106."""
    if _NO_EXPONENT.fullmatch(bare := text.strip()):
        return text
    return text.replace(bare, f"^{bare}" if re.fullmatch(r"[-+−]?\w+", bare) else f"^({bare})")


def _joined(paragraphs: Iterable[Paragraph]) -> str:
    lines, header = [], ""
    for one in paragraphs:
        lines += [one.header, one.text] if one.header not in ("", header) else [one.text]
        header = one.header
    return "\n".join(lines)


def _numbered(text: str) -> str:
    """The parser keeps no positions, so each block is given its line as an attribute."""
    line = 1

    def numbered(found: re.Match[str]) -> str:
        nonlocal line
        line += found[0] == "\n"
        return "\n" if found[0] == "\n" else f"{found[0]} {_LINE}={line} "

    return _BLOCK_OR_BREAK.sub(numbered, text)


def _paragraphs(root: LexborNode) -> Iterator[Paragraph]:
    parts: list[str] = []
    marked: list[int] = []  # where in `parts` each open superscript or the like starts
    blocks, line = [""], 1
    labels: dict[int, str] = {}  # of the items of numbered lists
    label = ""  # it waits for its item's first words
    for node, opening in _walk(root, _holds_data):
        tag = node.tag or ""
        if node.is_text_node:
            text = node.text_content or ""
            parts.append(text if blocks[-1] == "pre" else re.sub(r"\s+", " ", text))
        elif _BLOCKS.fullmatch(tag):
            if (text := "".join(parts)).strip():
                text, label = label + text, ""
            yield _paragraph(text, line, blocks[-1])
            if opening and tag == "ol":
                labels.update(_labels(node))
            elif tag == "li":
                label = labels.pop(node.mem_id, "")
            parts, marked = [], [0] * len(marked)
            if opening:
                blocks.append(tag)
                line = _number(node, _LINE, line)
            else:
                blocks.pop()
            if opening and _holds_data(node):
                yield from _table(node)
        elif mark := _mark(node):
            if opening:
                marked.append(len(parts))
            else:
                start = marked.pop()
                before = parts[start - 1] if start else ""
                parts[start:] = [_marked(mark, "".join(parts[start:]), before)]
        elif opening and tag == "br":
            parts.append("\n")
        elif opening and tag == "img" and (alt := node.attributes.get("alt")):
            parts.append(f" {alt} ")
    yield _paragraph("".join(parts), line, "")


def _labels(numbered: LexborNode) -> Iterator[tuple[int, str]]:
    """A text refers to its items by number, as in "see clause 4"."""
    items = [one for one in numbered.iter() if one.tag == "li"]
    step = -1 if "reversed" in numbered.attributes else 1
    number = _number(numbered, "start", len(items) if step < 0 else 1)
    for item in items if numbered.attributes.get("type") in (None, "1") else ():
        number = _number(item, "value", number)
        yield item.mem_id, f"{number}. "
        number += step


def _mark(node: LexborNode) -> str | None:
    if node.tag in ("sup", "sub", "s", "del", "strike"):
        return node.tag
    shifted = node.tag == "span" and _SHIFTED.search(node.attributes.get("style") or "")
    return shifted[1] if shifted else None


def _marked(mark: str, text: str, before: str) -> str:
    if mark == "sup":
        return raised(text)
    if mark == "sub":  # H2O is searched for as that, but two numbers must not merge
        return f"_{text}" if before[-1:].isdigit() else text
    return text.replace(bare, f"~~{bare}~~") if (bare := text.strip()) else text


def _paragraph(text: str, line: int, tag: str) -> Paragraph:
    text = _STRAY_LINE.sub("", text).replace("\xad", "")
    if tag != "pre":
        text = "\n".join(" ".join(row.split()) for row in text.strip().split("\n"))
    return Paragraph(text, line, level=_LEVELS.get(tag, 0))


def _walk(root: LexborNode, is_leaf: Callable[[LexborNode], bool]) -> Iterator[Event]:
    """Unclosed tags nest too deeply for recursion."""
    stack = [(root, True)]
    while stack:
        node, opening = stack.pop()
        if node.is_element_node and opening:
            if _UNSEEN.fullmatch(node.tag or ""):
                continue
            stack.append((node, False))
            if not is_leaf(node):
                stack.extend((one, True) for one in reversed([*node.iter(include_text=True)]))
        if node.is_element_node or node.is_text_node:
            yield node, opening


def _holds_data(node: LexborNode) -> bool:
    """Other tables only lay out a page."""
    if node.tag != "table":
        return False
    rows = _rows(node)
    if not any(len(_cells(row)) > 1 for row in rows):
        return False
    if any(cell.tag == "th" for cell in _cells(rows[0])):
        return _depth(node) < 20  # each table inside another is read by a call of its own
    inner = (one for row in rows for one, _ in _walk(row, lambda _: False))
    return not any(one.tag in ("table", "h1", "h2", "h3") for one in inner)


def _depth(node: LexborNode) -> int:
    depth, above = 0, node.parent
    while above and depth < 20:
        depth, above = depth + (above.tag == "table"), above.parent
    return depth


def _rows(table: LexborNode) -> list[LexborNode]:
    return [row for group in table.iter() for row in group.iter() if row.tag == "tr"]


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def _table(table: LexborNode) -> Iterator[Paragraph]:
    for caption in table.iter():
        if caption.tag == "caption":
            yield from _paragraphs(caption)
    nodes = _rows(table)
    rows = list(_grid(nodes))
    heads = len([*takewhile(lambda row: {cell.tag for cell in _cells(row)} == {"th"}, nodes)])
    if 1 < heads < len(rows):  # a header of several rows becomes one
        columns = zip_longest(*(row.cells for row in rows[:heads]), fillvalue="")
        rows[:heads] = [Row(rows[0].line, [" ".join(dict.fromkeys(one)) for one in columns])]
    yield from table_paragraphs(rows)


def _grid(rows: list[LexborNode]) -> Iterator[Row]:
    """A cell that spans several rows stands in each, and so does a heading over several columns."""
    spanning: dict[int, tuple[int, str]] = {}  # by column: the row at which it ends, and its text
    for number, row in enumerate(rows):
        spanning = {column: span for column, span in spanning.items() if span[0] > number}
        cells, column = {column: text for column, (_, text) in spanning.items()}, 0
        for cell in _cells(row):
            text, end = text_in(cell), number + (_number(cell, "rowspan", 1) or len(rows))
            for across in range(min(_number(cell, "colspan", 1), WIDEST_SPAN) or 1):
                while column in cells:
                    column += 1
                short = text if len(text) <= LONGEST_HEADING else ""
                cells[column] = (short if cell.tag == "th" else "") if across else text
                spanning[column] = end, short and cells[column]
        width = max(cells, default=-1) + 1
        yield Row(_number(row, _LINE, 1), [cells.get(column, "") for column in range(width)])


def _number(node: LexborNode, attribute: str, default: int) -> int:
    found = re.match(r"\s*(\d{1,9})", node.attributes.get(attribute) or "")
    return int(found[1]) if found else default
