"""The process that turns a page, a PDF, JSON or plain text into clean text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborHTMLParser

from lucy.importers.child import answer_parent
from lucy.importers.contents import File, Json, UnreadableError, decode
from lucy.importers.documents import visible, without_data
from lucy.importers.html import declared_encoding, html_paragraphs

LONGEST_TEXT = 1_000_000
LONGEST_LINK = 500
MOST_MEMORY = 2**30
MOST_CPU_SECONDS = 60  # should the daemon be killed while it waits

_UNSEEN = (
    '[hidden]:not([hidden="until-found"]), [style*="display:none"], [style*="display: none"], '
    '[style*="visibility:hidden"], [style*="visibility: hidden"]'
)
_LOOKS_LIKE_HTML = re.compile(rb"\s*<(?:!doctype html|html|head|body)", re.IGNORECASE)
_NOT_TEXT = "it is not a page, text, JSON or a PDF."


def read(data: bytes, url: str, media_type: str, charset: str, links: bool) -> str:
    if data.lstrip()[:5] == b"%PDF-" or media_type == "application/pdf":
        text = _pdf(data)
    elif media_type.startswith(("image/", "audio/", "video/", "font/")):
        raise UnreadableError(_NOT_TEXT)
    elif "html" in media_type or (not media_type and _LOOKS_LIKE_HTML.match(data)):
        page = _decoded(data, charset, declared_encoding(data))
        text = "\n".join(_lines(_tidied(page, url, links)))
    else:
        text = _decoded(data, charset)
        if "json" in media_type:
            text = _unescaped(text)
    text = visible(without_data(text)).strip()
    if len(text) > LONGEST_TEXT:
        return f"{text[:LONGEST_TEXT]}\n(The rest is left out, as it is too long.)"
    return text


def _decoded(data: bytes, *labels: str | None) -> str:
    """A browser shows a page despite a stray byte."""
    with suppress(UnreadableError):
        return decode(data, *labels)
    if b"\0" in data:
        raise UnreadableError(_NOT_TEXT)
    text = data.decode(errors="replace")
    is_mostly_utf8 = 2 * text.count("\ufffd") < sum(not one.isascii() for one in text)
    return text if is_mostly_utf8 else data.decode("cp1252", errors="replace")


def _unescaped(text: str) -> str:
    """JSON whose strings can be read, and its addresses followed. Numbers stay as written."""

    def plain(string: re.Match[str]) -> str:
        with suppress(ValueError):
            return json.dumps(json.loads(string[0]), ensure_ascii=False)
        return string[0]

    return re.sub(r'"(?:[^"\\]|\\.)*+"', plain, text)


def _pdf(data: bytes) -> str:
    from lucy.importers.pdf import pdf_paragraphs

    now = datetime.now(UTC)
    file = File(name="", size=len(data), open=lambda: BytesIO(data), source="", time=now)
    return "\n\n".join(f"({one.page})\n{one.text.strip()}" for one in pdf_paragraphs(file))


def _tidied(html: str, url: str, links: bool) -> str:
    """Without what is hidden, with each link's address after it, and with menus at the end."""
    page = LexborHTMLParser(html)
    if not (body := page.body):
        return html
    for node in reversed(body.css(_UNSEEN)):
        if node.tag != "body":
            node.decompose()
    with suppress(ValueError):
        base = page.css_first("base[href]")
        url = urljoin(url, base.attributes["href"]) if base else url
    for link in body.css("a[href]") if links else ():
        if target := _target(url, link.attributes["href"] or ""):
            link.insert_child(f" <{target}>")
    if main := body.css_first("main, [role=main]"):
        first, last = main.html or "", ""
        main.decompose()
    else:
        first, last = "", ""
        for menu in reversed(body.css("nav, [role=navigation]")):
            last = f"{menu.html}{last}"
            menu.decompose()
    title = page.css_first("head > title")
    return f"{title.html if title else ''}{first}{body.inner_html}{last}"


def _target(base: str, href: str) -> str | None:
    with suppress(ValueError):
        target = quote(urljoin(base, href.strip()), safe="%/:?#@!$&'()*+,;=~")
        is_elsewhere = not href.strip().startswith("#") and len(target) <= LONGEST_LINK
        if is_elsewhere and target.lower().startswith(("http://", "https://", "mailto:")):
            return target
    return None


def _lines(html: str) -> Iterator[str]:
    header = ""
    for one in html_paragraphs(html):
        if one.header not in ("", header):
            yield one.header
        header = one.header
        yield f"\n{'#' * max(one.level - 1, 1)} {one.text}" if one.level else one.text


def _answer(data: bytes, about: Json) -> Json:
    return {"text": read(data, **about)}


if __name__ == "__main__":
    answer_parent(_answer, memory=MOST_MEMORY, cpu_seconds=MOST_CPU_SECONDS)
