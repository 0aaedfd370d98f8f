"""A model's Markdown, in the few styles that every chat has. HTML in it stays text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from lucy.channels.chats.formatted import Formatted, Run, runs_of

_PARSER = MarkdownIt("js-default")  # with tables and strikethrough, and without HTML
_STYLES = {"strong": "bold", "heading": "bold", "em": "italic", "s": "struck", "th": "bold"}
_STYLES |= {"blockquote": "quote"}
_BETWEEN = {"root": "\n\n", "blockquote": "\n\n", "list_item": "\n", "tr": " | "}
_BETWEEN |= dict.fromkeys(("table", "thead", "tbody", "bullet_list", "ordered_list"), "\n")
_LEAVES = {"softbreak": "\n", "hardbreak": "\n", "hr": "———"}
_DEEPEST = 30


def render(text: str) -> Formatted:
    """Text that would not come through whole, or would leave nothing to see, is left as it is."""
    tokens = _PARSER.parse(text, found := dict[str, object]())
    inline = (child for token in tokens for child in token.children or ())
    if found.get("references") or any(one.level > _DEEPEST for one in (*tokens, *inline)):
        return Formatted.literal(text)
    formatted = Formatted(tuple(_joined(_runs(Node(tokens), frozenset(), 0))))
    return formatted if formatted.plain.strip() else Formatted.literal(text)


def _runs(node: Node, styles: frozenset[str], depth: int) -> Iterator[Run]:
    kind = node.type
    if kind in _STYLES:
        styles |= {_STYLES[kind]}
    if kind == "text" or kind in _LEAVES:
        yield Run(_LEAVES.get(kind) or node.content, styles)
    elif kind == "code_inline":
        yield Run(node.content, styles & {"quote"} | {"code"})
    elif kind in ("fence", "code_block"):
        language = re.match(r"[\w+#-]{0,30}", node.info.strip(), re.ASCII)
        yield Run(node.content.rstrip("\n"), frozenset({"pre"}), language[0] if language else "")
    elif kind in ("link", "image"):
        address = str(node.attrs.get("href") or node.attrs.get("src") or "")
        label = [run for child in node.children for run in _runs(child, styles, depth)]
        yield from label
        if address and node.markup != "autolink" and "".join(r.text for r in label) != address:
            yield Run(f" ({address})" if label else address, styles)
    else:
        if kind == "list_item":
            yield Run("   " * depth + (f"{node.info}. " if node.info else "• "), styles)
        for number, child in enumerate(node.children):
            yield Run(_BETWEEN.get(kind, "") if number else "", styles)
            yield from _runs(child, styles, depth + (kind == "list_item"))


def _joined(runs: Iterable[Run]) -> Iterator[Run]:
    """Addresses and mentions are looked for last, so that no escape can hide one."""
    alike = groupby((run for run in runs if run.text), lambda run: (run.styles, run.language))
    for (styles, language), same in alike:
        text = "".join(run.text for run in same)
        if styles & {"code", "pre"}:
            yield Run(text, styles, language)
        else:
            yield from (run for run in runs_of(text, styles) if run.text)
