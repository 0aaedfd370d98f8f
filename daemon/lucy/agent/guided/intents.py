"""What a message probably asks for, told in milliseconds and without the language model.

Asked to pick among a dozen tools, a small model is slow, and wrong one time in three. So a
classifier that is fitted to config/intents/ makes a shortlist.
"""

import re
from collections.abc import Sequence
from itertools import compress

from lucy.agent.classifier import ENDS, Examples, scores_of
from lucy.agent.guided.choices import OPEN, TALK, TELLING
from lucy.home import shipped
from lucy.model.embeddings import Embedder

CLOSE = 0.2  # an intent that scores within this of the best is on the shortlist too
SURE = 0.35  # a lead that leaves no doubt
_TALK, _OPEN = ({choice.name for choice in some} for some in (TALK, OPEN))
_TWO_SENTENCES = re.compile(r"\w{3}\. \w").search


async def likely_intents(embedder: Embedder, message: str, *, guest: bool = False) -> list[str]:
    """The likeliest first. Empty if it cannot tell, and the model must choose among them all."""
    (scores,) = await scores_of(embedder, _of_guests if guest else _of_owners, [message])
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)

    def is_close(intent: str) -> bool:
        # A small model takes any action on offer. A missed one comes back as a promise.
        is_risky = ranked[0] in _TALK and intent not in _OPEN
        return scores[intent] >= scores[ranked[0]] - (CLOSE / 2 if is_risky else CLOSE)

    return list(filter(is_close, ranked))


async def only_asking(embedder: Embedder, messages: Sequence[str]) -> set[str]:
    """Those that ask for something and tell nothing, with or without a question mark."""
    short = [text for text in messages if len(text.split()) <= ENDS and not _TWO_SENTENCES(text)]

    def asks(scores: dict[str, float]) -> bool:
        telling = max(scores.get(choice.name, 0) for choice in TELLING)
        return max(scores.values(), default=0) - telling >= SURE

    return set(compress(short, map(asks, await scores_of(embedder, _of_owners, short))))


def _of_owners() -> Examples:
    return _examples("*.txt")


def _of_guests() -> Examples:
    """The owner's lines, and those in guests/ too."""
    return _examples("**/*.txt")


def _examples(pattern: str) -> Examples:
    files = sorted(shipped("config", "intents").glob(pattern))
    return [(file.stem, line) for file in files for line in file.read_text("utf-8").splitlines()]
