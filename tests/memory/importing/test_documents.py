import pytest

from lucy import LucyError
from lucy.importers import read
from lucy.importers.folders import list_folder
from lucy.service.methods.importing import Item

NOTES = "# Trip\n\nWe sail in May.\n\n## Food\n\nCafé at ten.\n\n```sh\n# a comment\n\nls\n```\n"


@pytest.fixture
def reading(tmp_path):
    def reading(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name)

    return reading


def placed(reading):
    return [(item.source_id, item.text) for item in (Item(**item) for item in reading.items)]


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
    assert placed(reading("notes.md", NOTES)) == [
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
    texts = [text for _, text in placed(reading("long.txt", text))]
    assert max(map(len, texts)) < 800
    assert "".join("".join(texts).split()) == "".join(text.split())


def test_html_is_read_as_a_browser_shows_it(reading):
    page = """<!doctype html><title>Trip</title><style>p {}</style><script>no()</script>
        <h1>Fo<b>od</b></h1><!-- no --><p>Fish &amp;
        chips<p>Tea<br>Cake<table><tr><td>Ana<td>3</table><pre>a\n  b</pre>"""
    [(place, text)] = placed(reading("a.html", page))
    assert text == "Trip > Food\n\nFish & chips\n\nTea\nCake\n\nAna | 3\n\na\n  b"
    assert place == "line 2"


def test_thousands_of_unclosed_tags_are_read(reading):
    assert placed(reading("a.html", "<li>item" * 3000))[-1][1].endswith("item")


def test_a_pdf_cites_its_pages_and_names_those_without_text(reading):
    found = reading("a.pdf", pdf("The ferry.", "", "The train."))
    assert placed(found) == [("page 1", "The ferry."), ("page 3", "The train.")]
    assert "page 2" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(""), ": .*scanned"),
        ("a.pdf", pdf("Secret.", trailer=LOCK), ": .*encrypted"),
        ("a.pdf", pdf("Cut.")[:60], ": .*broken"),
        ("a.pdf", "", ": .*broken"),
        ("a.png", b"\x89PNG\0\0", ": .*binary"),
        ("a.txt", "Hello".encode("utf-16"), ": .*UTF-8"),
        ("a.md", b"One\r\nTwo\r\n\xe9", ", line 3: .*not UTF-8"),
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
