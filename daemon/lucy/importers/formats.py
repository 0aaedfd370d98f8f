"""Which reader a document needs, by its suffix. A parser is imported only when a file needs it."""

from collections.abc import Iterable

from lucy.importers.contents import LARGEST_DOCUMENT, File
from lucy.importers.documents import Paragraph, plain_paragraphs
from lucy.importers.tables import csv_paragraphs

TEXT = (".txt", ".text", ".rst", ".org")
MARKDOWN = (".md", ".markdown")
HTML = (".html", ".htm", ".xhtml")
CSV = (".csv", ".tsv")
WORD = (".docx", ".docm")
SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SLIDES = (".pptx", ".pptm")
DOCUMENTS = (*TEXT, *MARKDOWN, *HTML, *CSV, *WORD, *SHEETS, *SLIDES, ".pdf", ".epub")
MAILBOXES = (".mbox", ".mbx")
MAIL = (".eml", *MAILBOXES)
TRANSCRIPTS = (".jsonl", ".ndjson")
SAVE_AS = (
    dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), ".docx")
    | dict.fromkeys((".ppt", ".odp"), ".pptx")
    | dict.fromkeys((".mht", ".mhtml"), ".html")
    | {".numbers": ".xlsx", ".msg": ".eml", ".pst": ".mbox"}
)


def paragraphs(file: File) -> Iterable[Paragraph]:
    suffix = file.suffix
    if suffix in MARKDOWN:
        from lucy.importers.markdown import markdown_paragraphs

        return markdown_paragraphs(file.text(LARGEST_DOCUMENT))
    if suffix in HTML:
        from lucy.importers.html import html_paragraphs, html_text

        return html_paragraphs(html_text(file))
    if suffix in (*WORD, *SHEETS, *SLIDES):
        from lucy.importers.office import sheet_paragraphs, slide_paragraphs, word_paragraphs

        if suffix in WORD:
            return word_paragraphs(file)
        return sheet_paragraphs(file) if suffix in SHEETS else slide_paragraphs(file)
    if suffix == ".pdf":
        from lucy.importers.pdf import pdf_paragraphs

        return pdf_paragraphs(file)
    if suffix == ".epub":
        from lucy.importers.epub import epub_paragraphs

        return epub_paragraphs(file)
    text = file.text(LARGEST_DOCUMENT)
    return csv_paragraphs(text) if suffix in CSV else plain_paragraphs(text)
