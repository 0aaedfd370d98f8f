"""Text with its styles kept beside it, so that no character of the text can become markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

_TAGS = {"quote": "blockquote", "bold": "b", "italic": "i", "struck": "s", "code": "code"}
STYLES = ("quote", "bold", "italic", "struck", "code", "pre", "link")  # outermost first
_URL = r"https?://[^\s<>\"]*[^\s<>\".,;:!?)\]'*_]"
# What a service would take for a mention is shown as code, in which it looks for none.
_SPECIAL = re.compile(rf"(?P<link>{_URL})|(?P<code>(?<![A-Za-z0-9_])@\w(?:[\w.:=-]*\w)?)")
_BREAKS = ("\n\n", "\n", ". ", " ")


@dataclass(frozen=True)
class Run:
    """A stretch of text in one set of styles. A link's text is its address, so none is hidden."""

    text: str
    styles: frozenset[str] = frozenset()
    language: str = ""  # of a "pre"


@dataclass(frozen=True)
class Span:
    style: str
    start: int  # in UTF-16 units
    length: int
    language: str = ""


def size(text: str) -> int:
    """In UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def runs_of(text: str, styles: frozenset[str] = frozenset()) -> Iterator[Run]:
    at = 0
    for found in _SPECIAL.finditer(text):
        yield Run(text[at : found.start()], styles)
        yield Run(found[0], styles & {"quote"} | {str(found.lastgroup)})
        at = found.end()
    yield Run(text[at:], styles)


@dataclass(frozen=True)
class Formatted:
    runs: tuple[Run, ...] = ()

    @classmethod
    def literal(cls, text: str) -> "Formatted":
        return cls(tuple(run for run in runs_of(text) if run.text))

    def __add__(self, other: "Formatted") -> "Formatted":
        return Formatted(self.runs + other.runs)

    @property
    def plain(self) -> str:
        return "".join(run.text for run in self.runs)

    def spans(self) -> list[Span]:
        spans = []
        for style in STYLES:
            at = 0
            marked = ((run.language if style in run.styles else None, run) for run in self.runs)
            for language, runs in groupby(marked, lambda one: one[0]):
                length = sum(size(run.text) for _, run in runs)
                if language is not None:
                    spans.append(Span(style, at, length, language))
                at += length
        return sorted(spans, key=lambda span: (span.start, -span.length))

    def html(self, *, links: bool = True) -> str:
        """Without `links`, an address is code, of which clients fetch no preview."""
        parts = []
        for is_quoted, runs in groupby(self.runs, lambda run: "quote" in run.styles):
            inner = "".join(_html(run, links) for run in runs)
            parts.append(f"<blockquote>{inner}</blockquote>" if is_quoted else inner)
        return "".join(parts)

    def split(self, limit: int, most_spans: int | None = None) -> list["Formatted"]:
        """Into pieces of at most `limit`, at the best break in the second half. None is blank."""
        text, pieces, start = self.plain, [], 0
        while start < len(text):
            end = min(start + limit, len(text))
            while (excess := size(text[start:end]) - limit) > 0:
                end -= (excess + 1) // 2
            while most_spans and len(self._slice(start, end).spans()) > most_spans:
                end = start + (end - start) * 3 // 4
            if end < len(text):
                cuts = ((text.rfind(mark, (start + end) // 2, end), mark) for mark in _BREAKS)
                end = next((at + len(mark) for at, mark in cuts if at > start), end)
            piece = text[start:end]
            if piece.strip():
                first = start + len(piece) - len(piece.lstrip("\n"))
                pieces.append(self._slice(first, start + len(piece.rstrip())))
            start = end
        return pieces

    def _slice(self, start: int, end: int) -> "Formatted":
        runs, at = [], 0
        for run in self.runs:
            if at >= end:
                break
            if text := run.text[max(start - at, 0) : end - at]:
                styles = run.styles
                if text != run.text and "link" in styles:  # half an address leads elsewhere
                    styles = styles - {"link"} | {"code"}
                runs.append(replace(run, text=text, styles=styles))
            at += len(run.text)
        return Formatted(tuple(runs))


def _html(run: Run, links: bool) -> str:
    text = escape(run.text)
    if "pre" in run.styles:
        language = f' class="language-{escape(run.language)}"' if run.language else ""
        return f"<pre><code{language}>{text}</code></pre>"
    if "link" in run.styles:
        return f'<a href="{text}">{text}</a>' if links else f"<code>{text}</code>"
    text = text.replace("\n", "<br>")
    for style in (one for one in reversed(STYLES[1:]) if one in run.styles):
        text = f"<{_TAGS[style]}>{text}</{_TAGS[style]}>"
    return text
