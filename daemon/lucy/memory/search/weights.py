"""How much each signal counts. A score is the weighted sum; most signals run from 0 to 1.

The weights were fitted by a listwise softmax on three LoCoMo conversations, two of REALTALK and
24 LongMemEval questions, within bounds that keep signs sensible and keywords and vectors in play.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Weights:
    # The chunk itself.
    exact: float = 30.0  # holds an id, path, code or quotation from the query
    keywords: float = 1.0  # the share of the query's terms it holds, by rarity
    vector: float = 2.5  # the cosine of the two texts
    meaning: float = 0.5  # how near its tokens come to each term, by rarity
    related: float = 4.1  # the same, where a related word counts as much as the term itself
    phrasing: float = 4.4  # the same, over all of the query's tokens alike
    feedback: float = 0.9  # likeness to the five leading chunks
    new_item: float = 2.1  # unlike all that came before it, if the query asks for a list
    # Its neighbours in the thread.
    previous: float = 3.5  # terms that the chunk before it supplies
    answer: float = 3.1  # it follows a question like the query
    follow_up: float = 1.2  # the chunk two before, often the same speaker's, is like the query
    reaction: float = 0.4  # the chunk after it is like the query
    nearby: float = 5.8  # the terms are met within two chunks of it
    passage: float = 3.0  # the terms are met in its stretch of the session
    passage_best: float = 2.1  # the best `meaning` in that stretch
    prompted: float = 0.1  # it follows any question
    new_subject: float = 0.9  # unlike the chunk before it
    opening: float = 0.6  # it opens a session, where people tell their news
    # Who and when.
    speaker: float = 1.7  # said by someone the query names
    role: float = 7.0  # said by the user; or by the assistant, if the query asks what it said
    date: float = 5.2  # said in the period the query names
    soon_after: float = 4.4  # said in the days after that period
    recent: float = 0.2  # the later of two otherwise equal statements
    # How it is put.
    question: float = -0.7  # the share of it that asks
    echo: float = -12.1  # it only asks what the query asks
    personal: float = 0.4  # in the first person
    tells_when: float = 1.7  # has words of time, above all if the query asks when
    names: float = 0.3  # has a proper name or a quotation
    name_wanted: float = 1.2  # has an uncommon name, if the query asks for a person, place or title
    amount_wanted: float = 0.9  # has a number, if the query asks for one

    def for_a_list(self) -> "Weights":
        """Its items lie in many conversations, so the talk around the best one counts for less."""
        around = ("previous", "nearby", "passage", "passage_best")
        return replace(self, **{name: 0.68 * getattr(self, name) for name in around})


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
