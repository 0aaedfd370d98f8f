"""How much each signal counts. A score is the weighted sum; most signals run from 0 to 1.

The weights were fitted by a listwise softmax on three LoCoMo conversations and a model-written
assistant chat, within bounds that keep each sign sensible and keywords and vectors in play.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    # The chunk itself.
    exact: float = 30.0  # holds an id, path, code or quotation from the query
    keywords: float = 1.0  # the share of the query's terms it holds, by rarity
    vector: float = 2.5  # the cosine of the two texts
    meaning: float = 1.5  # how near its tokens come to each term, by rarity
    phrasing: float = 4.4  # the same, over all of the query's tokens alike
    feedback: float = 1.5  # likeness to the five leading chunks
    # Its neighbours in the thread.
    previous: float = 4.0  # terms that the chunk before it supplies
    answer: float = 1.8  # it follows a question like the query
    follow_up: float = 2.0  # the chunk two before, often the same speaker's, is like the query
    reaction: float = 0.7  # the chunk after it is like the query
    nearby: float = 6.1  # the terms are met within two chunks of it
    passage: float = 2.0  # the terms are met in its stretch of the session
    passage_best: float = 1.8  # the best `meaning` in that stretch
    prompted: float = 0.3  # it follows any question
    opening: float = 0.5  # it opens a session, where people tell their news
    # Who and when.
    speaker: float = 1.7  # said by someone the query names
    role: float = 7.0  # said by the user; or by the assistant, if the query asks what it said
    date: float = 4.9  # said in the period the query names
    soon_after: float = 2.5  # said in the days after that period
    recent: float = 0.2  # the later of two otherwise equal statements
    # How it is put.
    question: float = -1.6  # the share of it that asks
    echo: float = -12.1  # it only asks what the query asks
    personal: float = 0.5  # in the first person
    tells_when: float = 1.9  # has words of time, above all if the query asks when
    names: float = 0.8  # has a proper name or a quotation


# For hosted embedders, which give no vectors for tokens, and for when there is no embedder.
WITHOUT_TOKENS = Weights(
    vector=4.7,
    phrasing=0.0,
    feedback=3.0,
    answer=2.1,
    follow_up=2.7,
    reaction=1.7,
    nearby=4.0,
    passage=1.9,
    passage_best=0.9,
    prompted=0.2,
    speaker=1.8,
    date=4.8,
    soon_after=2.7,
    personal=0.7,
    tells_when=2.2,
    names=0.9,
    echo=-12.3,
)

# For a query in a language that the embedder cannot read.
BY_KEYWORD = Weights(keywords=10.0, vector=0.0, phrasing=0.0, feedback=0.0)
# A multilingual embedder tells like texts apart less well. Chosen on half of XQuAD's questions.
KEYWORDS_BEYOND_ENGLISH = 6.0
