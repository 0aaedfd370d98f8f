"""Text and Markdown files, and how any document's paragraphs become items."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from lucy.importers.passages import Paragraph, passages, plain_paragraphs
from lucy.importers.reading import LARGEST_DOCUMENT, Reading, digest, source_of, text_of

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)


def document(path: Path, paragraphs: Iterable[Paragraph]) -> Reading:
    source, found = source_of(path), [(p.place, p.text) for p in passages(paragraphs)]
    version = digest(source, found)
    time = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    shared = {"kind": "document", "source": source, "thread": source, "time": time}
    items = [
        shared | {"fingerprint": f"{version}:{number}", "text": text, "source_id": place}
        for number, (place, text) in enumerate(found)
    ]
    return Reading(items=items, version=version)


def read_text(path: Path) -> Reading:
    return document(path, plain_paragraphs(text_of(path, LARGEST_DOCUMENT)))


def read_markdown(path: Path) -> Reading:
    return document(path, _markdown_paragraphs(text_of(path, LARGEST_DOCUMENT)))


def _markdown_paragraphs(text: str) -> Iterator[Paragraph]:
    """The parser only says where blocks start, so no line is lost or rewritten."""
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    if front := _FRONT_MATTER.match(text):  # its closing dashes would make it a heading
        text = "\n" * front[0].count("\n") + text[front.end() :]
    tokens = MarkdownIt().disable("inline").parse(text)
    starts, headings = {0, len(lines)}, {}
    for index, token in enumerate(tokens):
        if token.level == 0 and token.map:
            starts.update(token.map)
            if token.type == "heading_open":
                headings[token.map[0]] = int(token.tag[1]), tokens[index + 1].content
    for start, stop in pairwise(sorted(starts)):
        level, content = headings.get(start, (0, "\n".join(lines[start:stop])))
        yield Paragraph(content, start + 1, level=level)
