import pytest

from lucy import LucyError
from lucy.importers.folders import list_folder
from tests.support.files import placed, texts

NOTES = "# Trip\n\nWe sail in May.\n\n## Food\n\nCafé at ten.\n\n```sh\n# a comment\n\nls\n```\n"


def pdf(*pages, trailer=""):
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        drawing = f"BT /F 12 Tf 20 700 Td ({text}) Tj ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n"


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>"


def test_markdown_passages_keep_their_headings_code_and_line(reading):
    assert placed(reading("trip.md", NOTES)) == [
        ("line 3", "Trip\n\nWe sail in May."),
        ("line 7", "Trip > Food\n\nCafé at ten.\n\n```sh\n# a comment\n\nls\n```"),
    ]


def test_front_matter_is_no_heading_and_a_bare_heading_is_kept(reading):
    found = placed(reading("a.md", "---\ntags: boat\n---\n# Call Ana\n# Call Bo\n"))
    assert [text for _, text in found] == ["---\ntags: boat\n---", "Call Ana", "Call Bo"]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_and_a_byte_order_mark_change_nothing(reading, ending):
    saved = "\ufeff" + NOTES.replace("\n", ending)
    assert reading("a.md", saved).version == reading("a.md", NOTES).version


@pytest.mark.parametrize(
    "text", ["word " * 3000, "字" * 9000, "A line.\n" * 900, "Short.\n\n" * 900]
)
def test_long_text_is_cut_to_size_and_none_is_lost(reading, text):
    found = [one.removeprefix("long\n\n") for one in texts(reading("long.txt", text))]
    assert max(map(len, found)) < 800
    assert "".join("".join(found).split()) == "".join(text.split())


def test_html_is_read_as_a_browser_shows_it(reading):
    page = """<!doctype html><title>Trip</title><style>p {}</style><script>no()</script>
        <h1>Fo<b>od</b></h1><!-- no --><p>Fish &amp;
        chips<p>Tea<br>Cake<table><tr><td>Ana<td>3</table><pre>a\n  b</pre>"""
    [(place, text)] = placed(reading("trip.html", page))
    assert text == "Trip > Food\n\nFish & chips\n\nTea\nCake\n\n| Ana | 3 |\n\na\n  b"
    assert place == "line 2"


@pytest.mark.parametrize("tags", ["<li>", "<p>", "<div>", "<font><p>", "<table><tr><th>a<th>"])
def test_thousands_of_unclosed_tags_are_read(reading, tags):
    assert " ".join(texts(reading("a.html", f"{tags}item " * 2500))).count("item") >= 2500


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("10<sup>6</sup> m<sup>-2</sup> 2<sup>n + 1</sup>", "10^6 m^-2 2^(n + 1)"),
        ('10<span style="vertical-align: super">6</span>', "10^6"),
        ("H<sub>2</sub>O, 101<sub>2</sub>", "H2O, 101_2"),
        ("1<sup>st</sup> of 9<sup><a>[4]</a></sup>", "1st of 9[4]"),
        ("<ol start=4><li><p>A<ul><li>B</ul><li><li>C</ol>D", "4. A\n\nB\n\n6. C\n\nD"),
        ("<ol reversed><li value=9>A<li>B</ol><ol type=a><li>C", "9. A\n\n8. B\n\nC"),
        ("<s>100</s>80", "~~100~~80"),
        ('<title/><script src="x"/>Shown', "Shown"),
        ('<img alt="A <p> tag" src="data:image/png;base64,AAAA">', "A <p> tag"),
    ],
)
def test_markup_that_changes_the_meaning_is_written_out(reading, markup, shown):
    assert texts(reading("a.html", markup)) == [shown]


def test_images_inside_markdown_are_left_out(reading):
    data = "data:image/png;base64," + "iVBORw0KGgo+/A" * 900
    wrapped = "\n".join(data[start : start + 76] for start in range(0, len(data), 76))
    note = f"![Map]({data}) Left. <img src='{wrapped}'> Right.\n\n[image1]: <{data}==>\nEnd"
    shown = "![Map](data:…) Left. <img src='data:…'> Right.\n\n[image1]: <data:…>\n\nEnd"
    assert texts(reading("map.md", note)) == [shown]


@pytest.mark.parametrize(
    ("name", "note", "expected"),
    [
        ("Ana Reis.txt", "Phone: 1", ["Ana Reis\n\nPhone: 1"]),
        ("Ana.md", "# Home\n1\n# Work\n2", ["Ana > Home\n\n1", "Ana > Work\n\n2"]),
        (f"ana_reis {'0f' * 16}.md", "# Ana Reis\n1", ["Ana Reis\n\n1"]),
        ("a.md", "---\ntitle: 'Ana'\n---\n# Home\n1", ["Ana > Home\n\n1"]),
    ],
)
def test_a_note_is_led_by_its_title_once(reading, name, note, expected):
    assert texts(reading(name, note))[-len(expected) :] == expected


@pytest.mark.parametrize(
    ("name", "start", "encoding", "option", "text"),
    [
        ("a.txt", "", "utf-16", None, "Café 字"),
        ("a.txt", "\ufeff", "utf-16-be", None, "Café 字"),
        ("a.txt", "", "utf-32", None, "Café 字"),
        ("a.txt", "", "utf-16-le", "utf-16le", "Cafe"),
        ("a.txt", "", "cp1251", "Windows-1251", "Привет"),
        ("a.txt", "", "utf-8", "cp1251", "Привет"),  # a folder may hold both kinds
        ("a.txt", "", "iso2022_jp", "iso-2022-jp", "日本"),
        ("a.html", '<meta charset="ISO-8859-1">', "cp1252", None, "“Café” €"),
        ("a.html", "<META content='text/html; charset=Shift_JIS'>", "cp932", "cp1251", "日本①"),
        ("a.html", '<meta charset="windows-1252">', "utf-8", None, "Café"),
        ("a.xhtml", '<?xml version="1.0" encoding="koi8-r"?>', "koi8-r", None, "Привет"),
    ],
)
def test_other_encodings_are_read(reading, name, start, encoding, option, text):
    assert texts(reading(name, (start + text).encode(encoding), encoding=option)) == [text]


def test_a_pdf_cites_its_pages_and_names_those_without_text(reading):
    found = reading("the.pdf", pdf("The ferry.", "", "The train."))
    assert placed(found) == [("page 1", "The ferry."), ("page 3", "The train.")]
    assert "page 2" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(""), ": .*scanned"),
        ("a.pdf", pdf("Secret.", trailer=LOCK), ": .*encrypted"),
        ("a.pdf", pdf("Cut.")[:60], ": .*broken"),
        ("a.pdf", "", ": .*broken"),
        ("a.png", b"\x89PNG\0\0", ", line 1: .*binary"),
        ("a.txt", "Hello".encode("utf-16-le"), ", line 1: .*--encoding utf-16-le"),
        ("a.txt", "Hello".encode("utf-16")[:-1], ": .*cut short"),
        ("a.md", b"One\r\nTwo\r\n\xe9", ", line 3: .*not UTF-8.*--encoding"),
        ("a.rtf", "{\\rtf1 Hello}", ": .*Save it as"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(reading, name, content, cause):
    with pytest.raises(LucyError, match=name + cause):
        reading(name, content)


def test_a_folder_counts_what_it_passes_over(tmp_path):
    for name in ("a.MD", "sub/b.txt", ".git/c.txt", "d.png", "x/conversations.json", "x/chat.html"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    listing = list_folder(tmp_path)
    assert [path.name for path in listing.files] == ["a.MD", "b.txt", "conversations.json"]
    assert listing.passed_over == {"hidden": 1, ".png": 1, "chat.html": 1, "linked folder": 1}
