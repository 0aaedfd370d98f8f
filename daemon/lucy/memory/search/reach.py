"""How far automatic recall reaches, by what the message asks for."""

from dataclasses import dataclass

from lucy.memory.search import english
from lucy.memory.search.query import Query
from lucy.store.sqlite.folding import fold


@dataclass(frozen=True)
class Reach:
    depth: int  # chunks that each way of searching puts forward
    margin: float  # of score, below the best hit
    most: int  # hits, however short they are
    share: float  # of the budget for a question's memories


# For a message that asks nothing, and for a small model, which is misled by a crowd of notes.
BRIEF = Reach(depth=20, margin=4.0, most=8, share=0.0)
QUESTION = Reach(depth=20, margin=5.5, most=16, share=0.5)
BROAD = Reach(depth=56, margin=8.0, most=60, share=1.0)


def reach_for(query: Query) -> Reach:
    """A list, a count, a comparison, a stretch of time or advice needs many memories. Outside
    English the wording is not read, so the scores alone say how many."""
    text = fold(query.text)
    advice = english.ASKS_ADVICE.search(text)
    if not (advice or english.asking(text) or english.REQUESTS.search(text)):
        return BRIEF
    several = query.asks_many or query.period or english.ASKS_TO_COMPARE.search(text)
    return BROAD if advice or several or query.language.english is False else QUESTION
