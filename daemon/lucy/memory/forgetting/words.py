"""The words and sentences of a text, whatever its letter case, accents, markup or escapes."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from lucy.store.sqlite.folding import UNSPACED, fold

Span = tuple[int, int]

LETTER = "0-9a-z\x80-\U0010ffff"  # in a folded text, where all that parts words is ASCII
WORD = re.compile(f"[{LETTER}]+")
TITLES = ("mr", "mrs", "ms", "dr", "prof", "vs", "e.g", "i.e")  # their full stop ends nothing
IS_UNSPACED = re.compile(f"[{UNSPACED}]").match

# JSON inside JSON, and an address inside an address, are escaped twice.
_ESCAPES = re.compile(
    r"(?P<escaped>(?:\\{1,2}u[0-9a-fA-F]{4})+|\\[nrt])"
    r"|(?P<quoted>(?:%(?:25)?[0-9a-fA-F]{2})+)"
    r"|(?P<entity>&#?\w{1,30};)"
    r"|(?P<decomposed>.[\u3099\u309a]|[\u1100-\u11ff]+)"
)
_MARKUP = re.compile(
    _ESCAPES.pattern
    + r"|[*`~]+|\]\([^()\s]{1,2000}\)|</?(?:[abius]|em|strong|span|code|mark)\b[^<>]{0,500}>"
    r"|-(?<=[^\W\d]-)(?: ?\n+| )(?=[a-z])"  # a word that was broken at the end of a line
    r"|(?P<tag></?[a-zA-Z][^<>]{0,500}>)"
)
_NOTHING = re.compile(r"\A(?!)")
_SENTENCE_END = re.compile(r"[.!?]+[\"'’”)\]*_]*(?:[ \t]+|$)|[。！？]+|$", re.MULTILINE)
_TITLE = re.compile(rf"\b(?:{'|'.join(map(re.escape, TITLES))})\Z", re.IGNORECASE)
_FULL_LINE = 50  # characters; a document's shorter line was not ended by the margin


class _Folding(dict[int, str]):
    """For `str.translate`. Symbols, and characters of unspaced scripts, become words."""

    def __init__(self, *, accents: bool) -> None:
        self._accents = accents

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if char.isascii():
            folded = char.lower()
        elif unicodedata.category(char) == "Cf" or "\ufe00" <= char <= "\ufe0f":
            folded = ""
        elif char in "‘’ʼ´′":
            folded = "'"
        elif unicodedata.category(char)[0] == "S" or IS_UNSPACED(char):
            folded = f" {char} "
        else:
            parts = unicodedata.normalize("NFKD", char).casefold() if self._accents else fold(char)
            folded = "".join(
                part if part.isascii() or unicodedata.category(part)[0] in "LMN" else " "
                for part in parts
            )
        self[code] = folded
        return folded


_FOLDINGS = {accents: _Folding(accents=accents) for accents in (False, True)}


def folded(text: str, *, accents: bool = False) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDINGS[accents])


def unmarked(text: str) -> str:
    """As a person would read it: escapes are decoded, and Markdown and HTML are left out."""
    return _MARKUP.sub(_unmark, text)


def readings(text: str) -> dict[str, re.Pattern[str]]:
    """The text as it is, unmarked, and only decoded, which keeps what links and tags hold.

    Each comes with the pattern of what was replaced in it.
    """
    if (plain := unmarked(text)) == text:
        return {text: _NOTHING}
    return {plain: _MARKUP, _ESCAPES.sub(_unmark, text): _ESCAPES, text: _NOTHING}


def words(text: str) -> list[str]:
    return WORD.findall(folded(unmarked(text)))


def origins(text: str, replaced: re.Pattern[str], *, accents: bool) -> list[int]:
    """For each character of a folded reading, the index in `text` that it came from."""
    places: list[int] = []
    table, start = _FOLDINGS[accents], 0
    for markup in [*replaced.finditer(text), None]:
        stop = markup.start() if markup else len(text)
        places += (at for at in range(start, stop) for _ in table[ord(text[at])])
        if markup:
            places += [stop] * len(folded(_unmark(markup), accents=accents))
            start = markup.end()
    return places


def _unmark(markup: re.Match[str]) -> str:
    match markup.lastgroup:
        case "escaped":
            halves = markup[0].replace("\\\\", "\\").encode().decode("unicode_escape")
            return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case "quoted":
            return unquote(unquote(markup[0]))
        case "entity":
            return html.unescape(markup[0])
        case "decomposed":
            return unicodedata.normalize("NFC", markup[0])
        case "tag":
            return " "
    return ""


def sentence_spans(text: str, *, wrapped: bool = False) -> Iterator[Span]:
    """A line ends a sentence too, unless the text is `wrapped` and plainly runs on."""
    start = 0
    for end in _SENTENCE_END.finditer(text):
        at = end.start()
        if end[0].startswith(". ") and _TITLE.search(text, max(at - 5, 0), at):
            continue
        runs_on = wrapped and not end[0] and text[at + 1 : at + 2].islower()
        if runs_on and start < at and at - text.rfind("\n", 0, at) > _FULL_LINE:
            continue
        if text[start : end.end()].strip():
            yield start, end.end()
        start = end.end() + text.startswith("\n", end.end())


def sentences(text: str, *, wrapped: bool = False) -> list[str]:
    return [text[start:stop].strip() for start, stop in sentence_spans(text, wrapped=wrapped)]


def cut(text: str, spans: Iterable[Span], *, wrapped: bool = False) -> str:
    """The text without the sentences that the spans touch. A line left empty goes too."""
    waiting, parts, start = sorted(spans, reverse=True), [], 0
    for first, last in sentence_spans(text, wrapped=wrapped) if waiting else ():
        while waiting and waiting[-1][1] <= first:
            waiting.pop()
        if waiting and waiting[-1][0] < last:
            parts.append(text[start:first])
            start = last
        elif wrapped and parts and first <= (margin := text.find("\n", start)) < last:
            # Its line is no longer full, so the break would now seem to end the sentence.
            text = f"{text[:margin]} {text[margin + 1 :]}"
    if not parts:
        return text
    left: list[str] = []
    for part in [*parts, text[start:]]:
        if left and part.startswith("\n"):
            left[-1] = left[-1].rstrip(" \t")
        if not left or left[-1].endswith("\n"):
            part = part.removeprefix("\n")
        if part:
            left.append(part)
    return "".join(left).rstrip().lstrip("\n")


def lost(before: str, after: str, *, wrapped: bool = False) -> list[str]:
    """The sentences of `before` that `after` lacks."""
    kept = {one.replace("\n", " ") for one in sentences(after, wrapped=wrapped)}
    return [one for one in sentences(before, wrapped=wrapped) if one.replace("\n", " ") not in kept]
