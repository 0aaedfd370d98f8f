"""How a document's paragraphs are gathered into passages, each led by the document's name and
the headings that it stands under."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from lucy.importers.contents import File, FileContents, Json, digest

SIZE = 700  # with its headings, about what the index embeds in one piece
LONGEST_PARAGRAPH = 2000
LONGEST_HEADING = 200
_BREAKS = ("\n\n", ".\n", ". ", "。", "\n", " ")
_DATA_URL = re.compile(
    r"data:[\w/+.;=-]{,100};base64,[\w+/=%-]*(?:\n *[\w+/=]{40,})*(?:\n *[\w+/=]+(?=[)\"'>]))?"
    r"|data:image/[^\s)\">]{100,}",
    re.ASCII,
)
# Control codes, and characters that show nothing to a person but can spell words to a model.
_INVISIBLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e01ef]"
)
_WORD = re.compile(r"[^\W_]+")
_ID = re.compile(r"[0-9a-f]{16,}")  # as Notion adds to each file's name


@dataclass(frozen=True)
class Paragraph:
    text: str
    line: int = 1
    unit: str = "line"  # what `line` counts
    page: str = ""  # such as "page 3" or "slide 2"; no passage runs over two
    level: int = 0  # above 0 for a heading
    header: str = ""  # of a table's row; it is repeated in each passage

    @property
    def place(self) -> str:
        return self.page or f"{self.unit} {self.line}"


def plain_paragraphs(text: str) -> Iterator[Paragraph]:
    numbered = enumerate(text.split("\n"), 1)
    for filled, run in groupby(numbered, key=lambda row: bool(row[1].strip())):
        if filled:
            numbers, lines = zip(*run, strict=True)
            yield Paragraph("\n".join(lines), numbers[0])


def without_data(text: str) -> str:
    """An image or a font that is written into the text is noise to a reader and to search."""
    return _DATA_URL.sub("data:…", text)


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def passages(paragraphs: Iterable[Paragraph], name: str = "") -> Iterator[Paragraph]:
    """The name leads a section's passages, unless each of them has its words already."""
    named = {word for word in _words(_ID.sub("", name)) if len(word.encode()) > 1}
    readable = (replace(one, text=without_data(one.text)) for one in paragraphs)
    for headings, body in _sections(readable):
        titles = [heading.text for heading in headings]
        found = _gathered(piece for paragraph in body for piece in _cut(paragraph))
        found = found or [replace(headings[-1], text="")]
        if any(named - _words(" ".join([*titles, passage.text])) for passage in found):
            titles.insert(0, name)
        for passage in found:
            yield replace(
                passage, text="\n\n".join(filter(None, [" > ".join(titles), passage.text]))
            )


def document(file: File, paragraphs: Iterable[Paragraph]) -> FileContents:
    source, found = file.source, [(p.place, p.text) for p in passages(paragraphs, file.stem)]
    version = digest(source, found)
    shared = {"kind": "document", "source": source, "thread": source, "time": file.time.isoformat()}
    items = [
        shared | {"fingerprint": f"{version}:{number}", "text": text, "source_id": place}
        for number, (place, text) in enumerate(found)
    ]
    return FileContents(items=items, version=version)


def titled_items(
    title: str, content: str | list[Paragraph], source: str, time: str | None = None
) -> list[Json]:
    """For a text or a document that is part of a larger file, such as an attachment."""
    if isinstance(content, str):
        text, body = content, list(plain_paragraphs(content))
    else:
        text = "\n".join(one.text for one in content)
        body = [replace(one, level=one.level and one.level + 1) for one in content]
    if not text.strip():
        return []
    title, key = title[:LONGEST_HEADING], digest(title, text)
    shared = {"kind": "document", "source": source, "source_id": title, "thread": key, "time": time}
    found = passages([Paragraph(title, level=1), *body])
    return [shared | {"fingerprint": f"{key}:{n}", "text": p.text} for n, p in enumerate(found)]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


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
        headed = f"{piece.header}\n\n{piece.text}" if piece.header else piece.text
        text = piece.text if last and last.header == piece.header else headed
        if last and last.page == piece.page and _fit(last.text, text):
            gathered[-1] = replace(last, text=f"{last.text}\n\n{text}", header=piece.header)
        else:
            gathered.append(replace(piece, text=headed))
    return gathered


def _fit(first: str, second: str) -> bool:
    """A short line, which may be a plain text's title, stays with what follows it."""
    return len(first) + len(second) <= SIZE or len(first) < 80
