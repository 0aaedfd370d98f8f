"""Markdown files. The parser only says where blocks start, so no line is lost or rewritten."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from lucy.importers.documents import SIZE, Paragraph
from lucy.importers.tables import Row, table_paragraphs

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^title: *[\"']?(\w.*?)[\"']? ?$", re.IGNORECASE | re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")


def markdown_paragraphs(text: str) -> Iterator[Paragraph]:
    lines, title = text.split("\n"), None
    if front := _FRONT_MATTER.match(text):  # its closing dashes would make it a heading
        text = "\n" * front[0].count("\n") + text[front.end() :]
        if found := _TITLE.search(front[0]):
            yield Paragraph(title := found[1], level=1)
    tokens = MarkdownIt().enable("table").disable("inline").parse(text)
    starts, headings, tables = {0, len(lines)}, {}, set()
    for index, token in enumerate(tokens):
        if token.level == 0 and token.map:
            starts.update(token.map)
            if token.type == "heading_open":
                heading = tokens[index + 1].content
                headings[token.map[0]] = 1 if heading == title else int(token.tag[1]) + 1, heading
            elif token.type == "table_open":
                tables.add(token.map[0])
    for start, stop in pairwise(sorted(starts)):
        level, content = headings.get(start, (0, "\n".join(lines[start:stop])))
        if start in tables and len(content) > SIZE:  # each of its passages needs the header
            numbers = [start, *range(start + 2, stop)]
            yield from table_paragraphs(Row(n + 1, _cells(lines[n])) for n in numbers)
        else:
            yield Paragraph(content, start + 1, level=level)


def _cells(line: str) -> list[str]:
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [cell.replace("\\|", "|") for cell in cells]
