"""Recognising a text in any letter case and spacing, and inside JSON."""

import json
import re
import unicodedata

from lucy.store.folding import fold

_SENTENCE = re.compile(r".+?(?:[.!?。！？](?:[ \t]+|$)|$)", re.MULTILINE)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spellings(text: str) -> set[str]:
    """As typed, and as a tool call's JSON would hold it."""
    forms = {text, text.lower(), text.upper(), text.title()}
    return forms | {json.dumps(f, ensure_ascii=a)[1:-1] for f in forms for a in (True, False)}


class Needle:
    """Typed without accents, it matches with or without them, as search does."""

    def __init__(self, text: str) -> None:
        self._forms = {folded(form) for form in spellings(text.strip())}
        self._bare = text.isascii()

    def __call__(self, text: str) -> bool:
        text = folded(text)
        if self._bare and not text.isascii():
            text += f"\0{fold(text)}"
        return any(form in text for form in self._forms)

    def strike(self, text: str) -> str:
        """The text without the sentences that hold the needle."""
        if not self(text):
            return text
        lines = []
        for line in text.splitlines():
            kept = "".join(s for s in _SENTENCE.findall(line) if not self(s)).rstrip()
            if not self(line) or (kept and not self(kept)):
                lines.append(kept if self(line) else line)
        while self("\n".join(lines)):  # it runs over several lines: drop the shortest such run
            end = next(n for n in range(len(lines)) if self("\n".join(lines[: n + 1])))
            start = next(n for n in range(end, -1, -1) if self("\n".join(lines[n : end + 1])))
            del lines[start : end + 1]
        return "\n".join(lines)
