"""HTML files: the text that a browser would show."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.element import NavigableString, PageElement, PreformattedString

from lucy.importers.contents import LARGEST_DOCUMENT, FileContents, UnreadableError, text_of
from lucy.importers.documents import Paragraph, document

_UNSEEN = re.compile("script|style|template|noscript|svg|iframe")
_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|caption|d[dlt]|details|div|fieldset|figcaption|figure"
    "|footer|form|h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|t(able|itle|r)"
)
_LEVELS = {"title": 1} | {f"h{number}": number + 1 for number in range(1, 7)}


def read_html(path: Path) -> FileContents:
    try:
        with warnings.catch_warnings(action="ignore"):  # advice meant for programmers
            page = BeautifulSoup(text_of(path, LARGEST_DOCUMENT), "html.parser")
    except ParserRejectedMarkup:
        raise UnreadableError("this HTML is broken. Save it again from a browser.") from None
    return document(path, _paragraphs(page))


def _paragraphs(page: Tag) -> Iterator[Paragraph]:
    parts: list[str] = []
    blocks, line = [""], 1
    for node, opening in _walk(page):
        if isinstance(node, NavigableString):
            parts.append(node if blocks[-1] == "pre" else re.sub(r"\s+", " ", node))
        elif isinstance(node, Tag) and _BLOCKS.fullmatch(node.name):
            yield _paragraph("".join(parts), line, blocks[-1])
            parts = []
            if opening:
                blocks.append(node.name)
            else:
                blocks.pop()
            line = (node.sourceline or line) if opening else line
        elif isinstance(node, Tag) and opening:
            if node.name == "br":
                parts.append("\n")
            elif node.name in ("td", "th") and any(part.strip() for part in parts):
                parts.append(" | ")
            elif node.name == "img" and node.get("alt"):
                parts.append(f" {node['alt']} ")
    yield _paragraph("".join(parts), line, "")


def _paragraph(text: str, line: int, tag: str) -> Paragraph:
    if tag != "pre":
        text = "\n".join(" ".join(row.split()) for row in text.strip().split("\n"))
    return Paragraph(text, line, level=_LEVELS.get(tag, 0))


def _walk(page: Tag) -> Iterator[tuple[PageElement, bool]]:
    """Tags come as they open and as they close. Unclosed ones nest too deeply for recursion."""
    stack: list[tuple[PageElement, bool]] = [(page, True)]
    while stack:
        node, opening = stack.pop()
        if isinstance(node, Tag) and opening:
            if _UNSEEN.fullmatch(node.name):
                continue
            stack.append((node, False))
            stack.extend((child, True) for child in reversed(node.contents))
        if not isinstance(node, PreformattedString):  # comments and declarations
            yield node, opening
