import pytest

from lucy import LucyError
from tests.support.files import placed, texts

ROWS = [("Name", "Phone"), *((f"Person {n}", f"555-{n:04}") for n in range(200))]
MARKDOWN = [f"| {name} | {phone} |" for name, phone in ROWS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\n".join(map(",".join, ROWS))),
        ("a.csv", "Our list\n;\n" + "\r\n".join(map(";".join, ROWS))),
        ("a.csv", "Owner,Ana\n" + "\n".join(f"{a},{b},x" for a, b in ROWS)),
        ("a.csv", "sep=:\n" + "\n".join(map(":".join, ROWS))),
        ("a.tsv", "\n".join(map("\t".join, ROWS)).encode("utf-16")),
        ("a.html", "<table>" + "".join(f"<tr><td>{a}<td>{b}" for a, b in ROWS)),
        ("a.md", "\n".join([MARKDOWN[0], "|-|-|", *MARKDOWN[1:]])),
    ],
    ids=["commas", "title", "remark", "named separator", "tabs", "html", "markdown"],
)
def test_every_passage_of_a_table_has_its_header(reading, name, content):
    found = texts(reading(name, content))
    assert len(found) > 5
    assert all(text.count("| Name | Phone |") == 1 for text in found)
    assert [
        row.removesuffix(" x |") for text in found for row in text.split("\n") if "555" in row
    ] == MARKDOWN[1:]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('a,b\n"x,\ny", "p|q"\n,2', ["| a | b |", "| x, y | p\\|q |", "|  | 2 |"]),
        (
            "Who,2023,,2024\n,In,Out,In\nAna,1,2,3",
            ["| Who | 2023 In | 2023 Out | 2024 In |", "| Ana | 1 | 2 | 3 |"],
        ),
        ("a,,c\nx,y,z\np,q,r", ["| a |  | c |", "| x | y | z |", "| p | q | r |"]),
        ("a;b\n1,5;2,5", ["| a | b |", "| 1,5 | 2,5 |"]),
        ('a\tb\n"5\t6', ["| a | b |", '| "5 | 6 |']),
        ("one\ntwo; three", ["| one |", "| two; three |"]),
        (
            "a,b,c,d,e,f,g,h,i\n1,,,,,,,,9",
            ["| a | b | c | d | e | f | g | h | i |", "| a: 1 | i: 9 |"],
        ),
    ],
)
def test_csv_cells_stay_in_their_columns(reading, content, rows):
    assert texts(reading("a.csv", content)) == ["\n\n".join(rows)]


def test_a_quote_that_would_swallow_the_rows_below_is_refused(reading):
    with pytest.raises(LucyError, match=r"line 2: a quote"):
        reading("a.csv", 'a,b\n1,"2\n3,4\n')


def test_html_cells_stay_in_their_columns(reading):
    page = """<table><caption>Fares</caption>
        <tr><th rowspan=2><th colspan=2>Price
        <tr><th>May<th>June
        <tr><td><td>1<td>2
        <tr><td rowspan=2><p>Ferry<p>boat<td colspan=2>3
        <tr><td><td>4</table>"""
    rows = ["|  | Price May | Price June |", "|  | 1 | 2 |", "| Ferry boat | 3 |  |"]
    expected = "\n\n".join(["Fares", *rows, "| Ferry boat |  | 4 |"])
    assert placed(reading("fares.html", page)) == [("line 1", expected)]


def test_a_table_that_lays_out_a_page_is_read_as_text(reading):
    page = "<table><tr><td>Menu<td><h1>Fares</h1><table><tr><td>Ferry<td>3</table></table>"
    assert texts(reading("a.html", page)) == ["Menu", "Fares\n\n| Ferry | 3 |"]
