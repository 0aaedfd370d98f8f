"""Text as the keyword index sees it. Removal replays this, so a change needs a migration."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff"
)
_RUN = re.compile(f"[{UNSPACED}]+")
# A letter with the vowels and marks around it, which no word divides.
_CLUSTER = re.compile(
    "[\u0e40-\u0e44\u0ec0-\u0ec4]?.(?:[\u17d2\u1039].|[\u0e30-\u0e3a\u0e45\u0e47-\u0e4e"
    "\u0eb0-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b4-\u17d3])*"
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_SPELLINGS = {
    # Letters that are written in two ways, and Hebrew's final forms.
    **str.maketrans("ىیکةךםןףץ\u0901", "ييكهכמנפצ\u0902"),
    # Marks that most people leave out: Hebrew points, Arabic stretching, the nukta, the joiner.
    **dict.fromkeys(map(ord, "\u05bf\u05c1\u05c2\u05c7\u0640\u0670\u093c\u200d")),
    # The marks of emoji, and punctuation among the unspaced letters.
    **dict.fromkeys(map(ord, "\ufe0e\ufe0f\u20e3฿๏๚๛၊။។៕៖៛"), " "),
    **{zero + digit: str(digit) for zero in (0x660, 0x6F0, 0x966, 0xE50) for digit in range(10)},
}


def fold(text: str) -> str:
    """Without case or accents."""
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare).translate(_PLAIN)
    return text.lower().replace("\0", " ")


def respell(text: str) -> str:
    """Folded, and in one spelling where a script allows several."""
    return fold(text) if text.isascii() else fold(text).translate(_SPELLINGS)


def clusters(run: str) -> list[str]:
    return _CLUSTER.findall(run)


def as_words(text: str) -> str:
    """Where spaces do not mark off words, a word begins at each cluster and is two long."""
    return _RUN.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", respell(text))


def as_phrase(text: str, *, prefix: bool = False) -> str:
    """An FTS5 query for the text's words in a row. An unspaced end may go on in what is found."""
    words = as_words(text).replace('"', " ").split()
    if words and _RUN.match(words[-1]):
        if len(words) > 1 and clusters(words[-2])[1:] == words[-1:]:
            words.pop()
        else:
            prefix = True
    return f'"{" ".join(words)}"' + " *" * prefix


def _pairs(run: str) -> list[str]:
    parts = clusters(run)
    return ["".join(parts[at : at + 2]) for at in range(len(parts))]
