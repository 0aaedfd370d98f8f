from datetime import date
from io import BytesIO

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from xlsxwriter import Workbook

from lucy import LucyError
from tests.support.files import placed, texts, zipped


def word(body):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": document})


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def book(**more):
    package = """<package xmlns="http://www.idpf.org/2007/opf">
        <metadata><title xmlns="http://purl.org/dc/elements/1.1/">Tides</title></metadata>
        <manifest><item id="a" href="a.xhtml"/><item id="b" href="../b%20c.xhtml"/></manifest>
        <spine><itemref idref="b"/><itemref idref="a"/></spine></package>"""
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="x/book.opf"/></container>',
        "x/book.opf": package,
        "x/a.xhtml": "<title/><h1>Ebb</h1><p>Out.</p>",
        "b c.xhtml": "<title>Unknown</title><h1>Flood</h1><p>In.</p>",
    }
    return zipped(files | more)


def test_word_keeps_headings_tables_and_exponents_but_not_deleted_text(reading):
    heading = f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr>{run("Doses")}</w:p>'
    power = run("10") + run("6", '<w:vertAlign w:val="superscript"/>')
    rows = (
        "".join(f"<w:tc><w:p>{run(cell)}</w:p></w:tc>" for cell in row)
        for row in (("Who", "Dose"), ("", "5"))
    )
    table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    body = f"{heading}<w:p>{power}<w:del>{run('No.')}</w:del></w:p><w:tbl>{table}</w:tbl>"
    assert placed(reading("Cat.docx", word(body))) == [
        ("paragraph 2", "Cat > Doses\n\n10^6\n\n| Who | Dose |\n\n|  | 5 |")
    ]


def test_a_spreadsheet_keeps_its_sheets_dates_numbers_and_merged_cells(reading):
    with Workbook(data := BytesIO(), {"default_date_format": "dd/mm/yy"}) as workbook:
        workbook.add_worksheet("Empty")
        sheet = workbook.add_worksheet("Rent")
        sheet.write_row("B3", ["Who", "Due", "Sum", "Code"])
        sheet.merge_range("B4:B5", "Ana")
        sheet.write_row("C4", [date(2024, 2, 1), 0.1 + 0.2, "007"])
        sheet.write_formula("D5", "=D4*10", value=3)
        sheet.write("E5", 351912345678)
    rows = ["| Who | Due | Sum | Code |", "| Ana | 2024-02-01 | 0.3 | 007 |"]
    expected = "\n\n".join(["Flat > Rent", *rows, "| Ana |  | 3 | 351912345678 |"])
    assert placed(reading("Flat.xlsx", data.getvalue())) == [("sheet 2, row 4", expected)]


@pytest.mark.parametrize("content", ["<table><tr><td>a<td>b</table>", "a\tb"])
def test_a_table_that_only_poses_as_excel_is_read(reading, content):
    assert texts(reading("a.xls", content)) == ["| a | b |"]


def test_slides_keep_their_titles_groups_tables_charts_and_notes(reading):
    deck = Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (5, 6))
    first.shapes.title.text = "Growth"
    frame = first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text_frame
    frame.text = "Cells:\v10"
    (power := frame.paragraphs[0].add_run()).text = "6"
    power.font._element.set("baseline", "30000")
    first.notes_slide.notes_text_frame.text = "Smile."
    second.shapes.add_table(1, 2, 0, 0, 9, 9).table.cell(0, 1).text = "Cost"
    chart = CategoryChartData()
    chart.categories = ["May"]
    chart.add_series("Sales", [4])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 50, 9, 9, chart)
    deck.save(data := BytesIO())
    assert placed(reading("a.pptx", data.getvalue())) == [
        ("slide 1", "Growth\n\nCells:\n10^6\n\nNotes: Smile."),
        ("slide 2", "Slide 2\n\n| Cost |\n\n|  | May |\n\n| Sales | 4 |"),
    ]


def test_a_book_is_read_in_order_under_its_title(reading):
    assert placed(reading("tides.epub", book())) == [
        ("section 1", "Tides > Flood\n\nIn."),
        ("section 2", "Tides > Ebb\n\nOut."),
    ]


LOCK = {"META-INF/encryption.xml": '<e><CipherReference URI="x/a.xhtml"/></e>'}


@pytest.mark.parametrize("suffix", ["docx", "xlsx", "pptx", "epub"])
def test_a_broken_or_swollen_file_is_refused(reading, suffix):
    for content in ("", zipped({"a": "b"}), book()[:200]):
        with pytest.raises(LucyError, match="broken"):
            reading(f"a.{suffix}", content)
    with pytest.raises(LucyError, match="too much for a zip of its size"):
        reading(f"a.{suffix}", book(**{"x/a.xhtml": " " * 20_000_000}))


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused_with_the_cause(reading):
    with Workbook(data := BytesIO()) as workbook:
        (sheet := workbook.add_worksheet()).write("A1", "Here")
        sheet.write("XFD20000", "There")
    with pytest.raises(LucyError, match="100 million cells"):
        reading("a.xlsx", data.getvalue())


def test_a_locked_file_is_refused_with_the_cause(reading):
    with pytest.raises(LucyError, match="DRM"):
        reading("a.epub", book(**LOCK))
    with pytest.raises(LucyError, match="password"):
        reading("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600))
