"""PDF files: their text layer, page by page."""

import re
from contextlib import closing

import pypdfium2

from lucy.importers.contents import LARGEST_FILE, File, UnreadableError, check_size
from lucy.importers.documents import Paragraph

_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_MARKS = re.compile("[\0\r\x02\ufffe]")  # the last two stand where a word was hyphenated


def pdf_paragraphs(file: File) -> list[Paragraph]:
    check_size(file.size, LARGEST_FILE)
    try:
        with file.open() as stream, closing(pypdfium2.PdfDocument(stream)) as pdf:
            pages = [Paragraph(_text(page), page=f"page {n}") for n, page in enumerate(pdf, 1)]
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise UnreadableError("this PDF is encrypted. Save a copy with no password.") from None
        raise UnreadableError("this is a broken PDF, or not a PDF at all.") from None
    blank = [page.page for page in pages if not page.text.strip()]
    if len(blank) == len(pages):
        raise UnreadableError("this PDF has no text; it may be scanned. Run OCR on it first.")
    if blank:
        file.notes.append(
            f"no text on {len(blank)} of {len(pages)} pages, the first being {blank[0]}. "
            "If they are scanned, run OCR and import it again."
        )
    return pages


def _text(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as layer:
        return _MARKS.sub("", layer.get_text_range())
