"""CSV files, and how any table's rows become paragraphs that keep their columns' names."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import compress, islice, zip_longest
from typing import NamedTuple

from lucy.importers.contents import LARGEST_DOCUMENT, UnreadableError
from lucy.importers.documents import LONGEST_HEADING, LONGEST_PARAGRAPH, Paragraph

MOST_COLUMNS = 8  # in a wider table a reader loses count, so each cell is led by its column's name
LONGEST_NAME = 300
_SEPARATORS = "\t;,|"  # on a tie the first wins, as the others also occur inside cells
_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[;,\t]*(?=\n)', re.IGNORECASE)
_VALUE = re.compile(r"(?!(19|20)\d\d(\W\d\d)?$)[^\w]*\d[\d\W]*")  # a year may name a column


class Row(NamedTuple):
    line: int
    cells: list[str]


def table_paragraphs(rows: Iterable[Row], unit: str = "line") -> Iterator[Paragraph]:
    if not (table := _tidied(rows)):
        return
    start = _header_at(table)
    for line, cells in table[:start]:
        yield Paragraph(" | ".join(filter(None, cells)), line, unit)
    (first, names), *body = table = _with_one_header(table[start:])
    header = _joined(names)
    is_wide = len(names) > MOST_COLUMNS or len(header) > LONGEST_HEADING
    has_values = any(_VALUE.fullmatch(name) or len(name) > LONGEST_NAME for name in names)
    if not body or (is_wide and has_values):
        yield from (Paragraph(_joined(cells), line, unit) for line, cells in table)
        return
    if is_wide:
        yield Paragraph(header, first, unit)
    for line, cells in body:
        if is_wide or len(text := _joined(cells)) > LONGEST_PARAGRAPH:
            pairs = zip_longest(names, cells, fillvalue="")
            named = [f"{name}: {cell}" if name else cell for name, cell in pairs if cell]
            yield Paragraph(_joined(named), line, unit)
        else:
            yield Paragraph(text, line, unit, header=header)


def _tidied(rows: Iterable[Row]) -> list[Row]:
    """Without empty rows and columns, and with each cell on one line."""
    table = [Row(line, [" ".join(cell.split()) for cell in cells]) for line, cells in rows]
    table = [row for row in table if any(row.cells)]
    filled = {column for row in table for column, cell in enumerate(row.cells) if cell}
    kept = [column in filled for column in range(max(filled, default=0) + 1)]
    return [Row(line, list(compress(cells, kept))) for line, cells in table]


def _header_at(table: list[Row]) -> int:
    """A title, or remarks such as "Account, 1234", may stand above the header."""
    filled = [[column for column, cell in enumerate(row.cells) if cell] for row in table[:50]]
    usual = sorted(columns[-1] for columns in filled)[len(filled) * 3 // 4]
    for at, columns in enumerate(filled):
        is_remark = columns[-1] < min(2, usual)
        if not is_remark and 2 * len(columns) >= max(map(len, filled)):
            return at
    return 0


def _with_one_header(table: list[Row]) -> list[Row]:
    """The names of groups of columns may have a row of their own, with gaps between them."""
    if len(table) < 3:
        return table
    groups, names, first = (row.cells for row in table[:3])
    pairs = list(zip_longest(groups, names, fillvalue=""))
    gaps = sum(not group for group, _ in pairs[1:])
    if not gaps or not all(map(any, pairs)) or any(map(_VALUE.fullmatch, names)):
        return table
    if 2 * gaps < len(pairs) and not any(map(_VALUE.fullmatch, first)):
        return table
    merged, last = [], ""
    for group, name in pairs:
        last = group or last
        merged.append(name if name == last else f"{last} {name}".strip())
    return [Row(table[0].line, merged), *table[2:]]


def _joined(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def csv_paragraphs(text: str) -> Iterator[Paragraph]:
    csv.field_size_limit(LARGEST_DOCUMENT)
    if named := _NAMED_SEPARATOR.match(text):
        text, separator = text[named.end() :], named[1]
    else:
        separator = max(_SEPARATORS, key=lambda one: _fit(text, one))
    try:
        return table_paragraphs(list(_rows(text, separator)))
    except UnreadableError:
        if separator != "\t":
            raise
    lines = enumerate(text.split("\n"), 1)  # with tabs, most programs quote nothing
    return table_paragraphs(Row(number, line.split("\t")) for number, line in lines)


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows it splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(UnreadableError):
        widths.update(len(row.cells) for row in islice(_rows(text[:200_000], separator), 100))
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    if agreeing < min(2, widths.total() - widths[0]) or not agreeing:
        return 0, separator == ","
    return agreeing, -_SEPARATORS.index(separator)


def _rows(text: str, separator: str) -> Iterator[Row]:
    # A quote that is never closed would swallow the extra line at the end.
    lines = StringIO(f"{text}\n\0")
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if cells == ["\0"]:
            return
        if cells and cells[-1].endswith("\0"):
            raise UnreadableError("a quote opens here and is never closed.", f"line {line}")
        yield Row(line, cells)
        line = reader.line_num + 1
