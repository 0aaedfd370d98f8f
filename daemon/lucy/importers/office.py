"""Word, Excel and PowerPoint files. Nothing that they link to is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from io import BytesIO
from typing import IO, Any

from lucy.importers.contents import LARGEST_DOCUMENT, LARGEST_FILE, File, UnreadableError
from lucy.importers.documents import Paragraph
from lucy.importers.html import html_paragraphs, html_text, raised
from lucy.importers.tables import Row, csv_paragraphs, table_paragraphs
from lucy.importers.zips import Allowance, unzipped

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # the second is also any encrypted file's
_WORD_STYLES = "p[style-name='Title'] => title:fresh\ncomment-reference => sup"


def word_paragraphs(file: File) -> list[Paragraph]:
    import mammoth

    with _opened(file, "Word") as stream:
        page = mammoth.convert_to_html(
            stream,
            style_map=_WORD_STYLES,
            include_embedded_style_map=False,
            external_file_access=False,
            convert_image=mammoth.images.img_element(lambda _: {}),  # only its description
        )
    # The converter starts each run of a list at 1, and no number is better than a wrong one.
    text = page.value.replace(">↑</a>", "></a>").replace("ol>", "ul>")
    found = enumerate(html_paragraphs(text), 1)
    return [replace(one, unit="paragraph", line=number) for number, one in found]


def sheet_paragraphs(file: File) -> list[Paragraph]:
    from python_calamine import CalamineWorkbook

    if file.suffix == ".xls" and not (start := file.start()).startswith((_ZIP, _OLD_OFFICE)):
        if b"<table" in start.lower() or b"<html" in start.lower():  # as many banks write them
            return list(html_paragraphs(html_text(file)))
        return list(csv_paragraphs(file.text(LARGEST_DOCUMENT)))
    found = []
    with _opened(file, "spreadsheet") as stream, CalamineWorkbook.from_filelike(stream) as book:
        for number, name in enumerate(book.sheet_names, 1):
            unit = f"sheet {number}, row"
            if rows := list(table_paragraphs(_sheet_rows(book.get_sheet_by_name(name)), unit)):
                found += [Paragraph(name, unit=unit, level=1), *rows]
    return found


def slide_paragraphs(file: File) -> list[Paragraph]:
    from pptx import Presentation

    found = []
    with _opened(file, "PowerPoint") as stream:
        for number, slide in enumerate(Presentation(stream).slides, 1):
            title = slide.shapes.title
            heading = " ".join(title.text.split()) if title is not None else ""
            body = list(_shapes(shape for shape in slide.shapes if shape != title))
            notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
            if notes is not None and notes.text.strip():
                body.append(Paragraph(f"Notes: {_frame_text(notes)}"))
            if heading or any(one.text.strip() for one in body):
                body.insert(0, Paragraph(heading or f"Slide {number}", level=1))
            found += [replace(one, page=f"slide {number}") for one in body]
    return found


@contextmanager
def _opened(file: File, kind: str) -> Iterator[IO[bytes]]:
    data = file.data()
    if data.startswith(_ZIP):
        allowance = Allowance(file.size, 2 * LARGEST_FILE)
        with unzipped(file, allowance) as members:
            allowance.take(sum(member.size for member in members.values()))
    try:
        yield BytesIO(data)
    except UnreadableError:
        raise
    except Exception as error:  # the libraries raise whatever they run into
        if "Cell limit" in str(error):
            raise UnreadableError(
                "a sheet spans over 100 million cells. Delete the stray ones at its far end."
            ) from None
        cause = "has a password or an old format" if data.startswith(_OLD_OFFICE) else "is broken"
        raise UnreadableError(f"this {kind} file {cause}. Open it, and save a new copy.") from None


def _sheet_rows(sheet: Any) -> list[Row]:
    top, left = sheet.start or (0, 0)
    rows = [Row(n, [*map(_shown, cells)]) for n, cells in enumerate(sheet.to_python(), top + 1)]
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row.cells[column - left] = rows[first - top].cells[column - left]
    return rows


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}" if abs(value) < 1e15 else f"{value:.0f}"  # Excel keeps 15 digits
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).upper() if isinstance(value, bool) else str(value)


def _shapes(shapes: Any) -> Iterator[Paragraph]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield Paragraph(_frame_text(shape.text_frame))
        elif getattr(shape, "has_table", False):
            rows = ([_frame_text(cell.text_frame) for cell in r.cells] for r in shape.table.rows)
            yield from table_paragraphs(Row(1, cells) for cells in rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _chart(chart: Any) -> Iterator[Paragraph]:
    if chart.has_title and chart.chart_title.has_text_frame:
        yield Paragraph(_frame_text(chart.chart_title.text_frame))
    try:
        plots = [(list(plot.categories), list(plot.series)) for plot in chart.plots]
    except (ValueError, NotImplementedError):  # a kind of chart that the library does not know
        return
    for categories, series in plots:
        rows = [["", *categories]]
        rows += [[s.name, *("" if v is None else _shown(v) for v in s.values)] for s in series]
        yield from table_paragraphs(Row(1, cells) for cells in rows)


def _frame_text(frame: Any) -> str:
    lines = []
    for paragraph in frame.paragraphs:
        line, rest = "", paragraph.text  # which has the line breaks and fields between the runs
        for run in (run for run in paragraph.runs if run.text):
            before, _, rest = rest.partition(run.text)
            shift = run.font._element.get("baseline", "0")  # the library has no name for it
            line += before + (run.text if shift.startswith(("0", "-")) else raised(run.text))
        lines.append((line + rest).replace("\v", "\n"))
    return "\n".join(lines)
