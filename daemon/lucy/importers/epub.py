"""EPUB books: a zip of pages, with a list of them in reading order."""

import posixpath
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

from lucy.importers.contents import LARGEST_DOCUMENT, LARGEST_FILE, File, UnreadableError, within
from lucy.importers.documents import Paragraph
from lucy.importers.html import html_paragraphs, html_text
from lucy.importers.zips import Allowance, unzipped


def epub_paragraphs(file: File) -> list[Paragraph]:
    with unzipped(file, Allowance(file.size, LARGEST_FILE)) as members:
        try:
            title, paths = _spine(members)
            pages = [members[path] for path in paths]
            if _encrypted(members).intersection(paths):
                raise UnreadableError("this book is locked with DRM, so its text cannot be read.")
        except (LookupError, ValueError, ElementTree.ParseError):
            raise UnreadableError("this is a broken EPUB, or not an EPUB at all.") from None
        found = [Paragraph(title, page="section 1", level=1)]
        for number, page in enumerate(pages, 1):
            with within(page.name):
                # A page's own title is not shown, and is often "Unknown" or its file's name.
                shown = (one for one in html_paragraphs(html_text(page)) if one.level != 1)
                found += [replace(one, page=f"section {number}") for one in shown]
    return found


def _spine(members: dict[str, File]) -> tuple[str, list[str]]:
    path = _xml(members["META-INF/container.xml"]).findall(".//{*}rootfile")[0].attrib["full-path"]
    package, folder = _xml(members[path]), posixpath.dirname(path)
    items = {item.get("id"): item.attrib for item in package.iterfind("{*}manifest/{*}item")}
    spine = (items[one.get("idref")] for one in package.iterfind("{*}spine/{*}itemref"))
    links = (unquote(item["href"]) for item in spine if "html" in item.get("media-type", "html"))
    paths = dict.fromkeys(posixpath.normpath(posixpath.join(folder, link)) for link in links)
    return " ".join(package.findtext(".//{*}title", "").split()), list(paths)


def _encrypted(members: dict[str, File]) -> set[str]:
    if not (listing := members.get("META-INF/encryption.xml")):
        return set()
    return {unquote(one.get("URI", "")) for one in _xml(listing).iterfind(".//{*}CipherReference")}


def _xml(file: File) -> ElementTree.Element:
    return ElementTree.fromstring(file.data(LARGEST_DOCUMENT).lstrip())
