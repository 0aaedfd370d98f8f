"""Text as the keyword index sees it."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})


def fold(text: str) -> str:
    """Without case or accents. Removal replays this, so a change to it needs a reindex."""
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare).translate(_PLAIN)
    return text.lower().replace("\0", " ")


def as_words(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", fold(text))
