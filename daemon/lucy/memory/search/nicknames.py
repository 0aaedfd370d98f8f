"""A chat may label someone "Mum", or with a number, while a query calls her what her friends do."""

import re
from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches

from lucy.memory.search.names import names_in
from lucy.store.sqlite.chunks import Chunk, Chunks
from lucy.store.sqlite.folding import fold

MOST_NAMES = 3
SAMPLE = 24  # the latest uses of a name
LEAST_CALLS = 2
ALIKE = 0.82  # one letter in six may differ
_GREETING = (
    "hi|hello|hey|hiya|bye|thanks|thank you|good (?:morning|night)"
    "|hola|gracias|olá|oi|hallo|danke|salut|bonjour|merci|ciao|grazie|привет|спасибо"
)


def with_speakers(text: str, chunks: Chunks, speakers: Collection[str]) -> str:
    """The text, with the speaker's label for each name that a speaker is addressed by."""
    if len(set(speakers) - {"user", "assistant"}) < 2:
        return text
    labels = {word for speaker in speakers for word in fold(speaker).split()}
    for name in [name for name in names_in(text) if fold(name) not in labels][:MOST_NAMES]:
        uses = chunks.get(chunks.keywords.latest(name, SAMPLE))
        if speaker := _addressed_as(name, uses, chunks) if uses else _misspelt(name, speakers):
            text = speaker.join(re.split(rf"\b{re.escape(name)}\b", text))
    return text


def _misspelt(name: str, speakers: Collection[str]) -> str | None:
    by_first_name = {fold(speaker).partition(" ")[0]: speaker for speaker in speakers}
    close = get_close_matches(fold(name), by_first_name, n=1, cutoff=ALIKE)
    return by_first_name[close[0]] if close else None


def _addressed_as(name: str, uses: list[Chunk], chunks: Chunks) -> str | None:
    calls = [chunk for chunk in uses if _calls(name, chunk.text)]
    if len(calls) < LEAST_CALLS:
        return None
    around = chunks.get(chunks.around((call.id for call in calls), 2))
    listeners = Counter(speaker for call in calls for speaker in _listeners(call, around))
    for speaker, times in listeners.most_common(1):
        own_uses = sum(chunk.speaker == speaker for chunk in uses)
        if times > len(calls) / 2 and own_uses <= len(uses) / 5:
            return speaker
    return None


def _calls(name: str, text: str) -> bool:
    """As in "Hi Kate!" and "How was it, Kate?", but not in "my dog, Max."."""
    name = re.escape(name)
    return bool(re.search(rf"(?i:\b(?:{_GREETING})),? {name}\b(?!['’])|\byou\b.*, {name}\?", text))


def _listeners(call: Chunk, around: list[Chunk]) -> set[str]:
    near = (c for c in around if c.session == call.session and abs(c.position - call.position) <= 2)
    return {c.speaker for c in near if c.speaker and c.speaker not in (call.speaker, c.role)}
