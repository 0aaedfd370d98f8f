"""Text and Markdown files, and how any document's paragraphs are gathered into passages, each
led by the headings that it stands under."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby, pairwise
from pathlib import Path

from lucy.importers.contents import LARGEST_DOCUMENT, FileContents, Json, digest, source_of, text_of

SIZE = 700  # with its headings, about what the index embeds in one piece
LONGEST_PARAGRAPH = 2000
LONGEST_HEADING = 200
_BREAKS = ("\n\n", ".\n", ". ", "。", "\n", " ")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Paragraph:
    text: str
    line: int = 1
    page: int | None = None
    level: int = 0  # above 0 for a heading

    @property
    def place(self) -> str:
        return f"page {self.page}" if self.page else f"line {self.line}"


def plain_paragraphs(text: str) -> Iterator[Paragraph]:
    numbered = enumerate(text.split("\n"), 1)
    for filled, run in groupby(numbered, key=lambda row: bool(row[1].strip())):
        if filled:
            numbers, lines = zip(*run, strict=True)
            yield Paragraph("\n".join(lines), numbers[0])


def passages(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    for headings, body in _sections(paragraphs):
        title = " > ".join(heading.text for heading in headings)
        if not body:
            yield replace(headings[-1], text=title)
        for passage in _gathered(piece for paragraph in body for piece in _cut(paragraph)):
            yield replace(passage, text=f"{title}\n\n{passage.text}") if title else passage


def titled_items(title: str, text: str, source: str, time: str | None = None) -> list[Json]:
    """For a text that is part of a larger file, such as an attachment."""
    if not text.strip():
        return []
    title, key = title[:LONGEST_HEADING], digest(title, text)
    shared = {"kind": "document", "source": source, "source_id": title, "thread": key, "time": time}
    found = passages([Paragraph(title, level=1), *plain_paragraphs(text)])
    return [shared | {"fingerprint": f"{key}:{n}", "text": p.text} for n, p in enumerate(found)]


def _sections(paragraphs: Iterable[Paragraph]) -> Iterator[tuple[list[Paragraph], list[Paragraph]]]:
    headings: list[Paragraph] = []
    body: list[Paragraph] = []
    for paragraph in paragraphs:
        if not paragraph.text.strip():
            continue
        if not paragraph.level or len(paragraph.text) > LONGEST_HEADING:
            body.append(paragraph)
            continue
        above = [heading for heading in headings if heading.level < paragraph.level]
        if body or above != headings:  # a heading with nothing under it is still worth finding
            yield headings, body
        headings, body = [*above, paragraph], []
    if headings or body:
        yield headings, body


def _cut(paragraph: Paragraph) -> Iterator[Paragraph]:
    text, line, start = paragraph.text.rstrip(), paragraph.line, 0
    longest = LONGEST_PARAGRAPH if len(text) <= LONGEST_PARAGRAPH else SIZE
    while start < len(text):
        stop = start + longest
        if stop < len(text):
            found = ((text.rfind(mark, start + longest // 2, stop), mark) for mark in _BREAKS)
            stop = next((at + len(mark) for at, mark in found if at >= 0), stop)
        if piece := text[start:stop].rstrip().lstrip("\n"):
            yield replace(paragraph, text=piece, line=line)
        line, start = line + text.count("\n", start, stop), stop


def _gathered(pieces: Iterable[Paragraph]) -> list[Paragraph]:
    gathered: list[Paragraph] = []
    for piece in pieces:
        last = gathered[-1] if gathered else None
        if last and last.page == piece.page and _fit(last.text, piece.text):
            gathered[-1] = replace(last, text=f"{last.text}\n\n{piece.text}")
        else:
            gathered.append(piece)
    return gathered


def _fit(first: str, second: str) -> bool:
    """A short line, which may be a plain text's title, stays with what follows it."""
    return len(first) + len(second) <= SIZE or len(first) < 80


def document(path: Path, paragraphs: Iterable[Paragraph]) -> FileContents:
    source, found = source_of(path), [(p.place, p.text) for p in passages(paragraphs)]
    version = digest(source, found)
    time = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    shared = {"kind": "document", "source": source, "thread": source, "time": time}
    items = [
        shared | {"fingerprint": f"{version}:{number}", "text": text, "source_id": place}
        for number, (place, text) in enumerate(found)
    ]
    return FileContents(items=items, version=version)


def read_text(path: Path) -> FileContents:
    return document(path, plain_paragraphs(text_of(path, LARGEST_DOCUMENT)))


def read_markdown(path: Path) -> FileContents:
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
