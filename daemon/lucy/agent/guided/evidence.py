"""Gathering the memories that may answer a question. A small model is not trusted to search."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from lucy.agent.guided.grounding import absent, codes, people, subject_words
from lucy.agent.guided.intents import only_asking
from lucy.agent.guided.wording import asks_for_a_list
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search import Hit, Weights
from lucy.memory.search.query import Query, clean, read_query
from lucy.memory.superseded import in_own_words, still_true, with_updates
from lucy.store.sqlite.folding import fold

MOST, MOST_FOR_A_LIST = 4, 13
NARROW, WIDE = 2.5, 5.0  # of score, below the best hit
LEAD = 6.5  # the least score of a memory whose names are worth following
MOST_NAMES = 2
LONGEST_CHAIN = 12
# Between two people a subject runs on for many messages. What someone tells their assistant mostly
# stands alone, and a small model is misled by the messages around it.
_ON_ITS_OWN = Weights(
    vector=7,
    meaning=3,
    related=0,
    previous=1.5,
    feedback=0.5,
    new_item=0,
    answer=1.8,
    follow_up=0,
    reaction=0,
    nearby=0,
    passage=0,
    passage_best=0,
    prompted=0.3,
    new_subject=0,
    opening=0,
    date=4.9,
    soon_after=2.5,
    question=-1.6,
    personal=0.5,
    tells_when=0.5,
    names=0.5,
    name_wanted=0,
    amount_wanted=0,
    role=2,
)
# The things on a list have little in common but their subject, and that they have names.
_FOR_A_LIST = replace(_ON_ITS_OWN, previous=0, personal=0, tells_when=0, recent=0, names=1.5)
_OWNED = re.compile(
    r"\b(?:my|our) (?:(?:best|old|oldest|eldest|youngest|big|little|new|next.door) )?[\w-]+", re.I
)
OF_THE_PAST = re.compile(r"\b(?:before|used? to|previous\w*|old|former\w*|first|last)\b")


class Evidence:
    def __init__(
        self, memory: AgentMemory, kinds: Collection[str], exclude: Collection[int]
    ) -> None:
        self._memory = memory
        self._kinds = kinds
        self._exclude = exclude

    async def gather(self, question: str) -> list[Hit]:
        """The best memories, and then those that say more about whoever these name."""
        query = self._read(question)
        hits = await self._search(query)
        if query.speakers:
            found = _best(hits, WIDE)[: MOST * (2 if asks_for_a_list(question) else 1)]
        elif asks_for_a_list(question) and hits:
            found = await self._list(query, hits[0])
        else:
            found = _best(hits, NARROW)[:MOST]
            found += await self._through_names(query, found)
        return sorted(_distinct(found), key=lambda hit: (hit.record.time, hit.record.id))

    async def _list(self, query: Query, best: Hit) -> list[Hit]:
        """What is like the question, and then what is like its best answer."""
        hits = await self._search(query, _FOR_A_LIST)
        example = self._read(best.excerpt)
        alike = await self._search(self._read(" ".join(example.terms)), _FOR_A_LIST)
        return _distinct([*_best(hits, WIDE)[: 2 * MOST], *alike])[:MOST_FOR_A_LIST]

    async def _through_names(self, query: Query, hits: list[Hit]) -> list[Hit]:
        """For "Where does my sister live?": who "my sister" is, and where that name lives."""
        owned = _OWNED.search(fold(query.text))
        about_them = await self._search(self._read(owned[0])) if owned else []
        leads = [hit for hit in about_them[:1] or hits[:2] if hit.score >= LEAD]
        named = {name: hit for hit in leads for name in people(hit.excerpt)}
        found = []
        for name in [name for name in named if fold(name) not in fold(query.text)][:MOST_NAMES]:
            rest = _OWNED.sub(name, query.text, count=1) if owned else f"{name}: {query.text}"
            others = await self._search(self._read(rest))
            others = [hit for hit in others if hit.record.id != named[name].record.id]
            if more := next((hit for hit in others if fold(name) in fold(hit.excerpt)), None):
                found += [named[name], more]
        return found

    async def links(self, question: str) -> list[Hit]:
        """The sentence that leads from the question's code to another, then the next, and so on."""
        chain: list[Hit] = []
        wanted = codes(question)
        while len(wanted) == 1 and len(chain) < LONGEST_CHAIN:
            found = (
                replace(hit, excerpt=sentence.strip())
                for hit in await self._search(self._read(wanted[0]))
                for sentence in re.split(r"\n|(?<=[.;]) ", hit.excerpt)
                if len(pair := codes(sentence)) == 2 and fold(pair[0]) == fold(wanted[0])
            )
            link = max(found, key=lambda hit: hit.record.time, default=None)
            if not link or any(link.excerpt == earlier.excerpt for earlier in chain):
                break
            chain.append(link)
            wanted = codes(link.excerpt)[1:]
        return chain

    async def _search(self, query: Query, weights: Weights = _ON_ITS_OWN) -> list[Hit]:
        """Questions tell nothing, and the agent's own replies are not what it was told."""
        if not self._kinds:
            return []
        memory = self._memory
        hits = await memory.search(
            query.text,
            limit=2 * MOST_FOR_A_LIST,
            kinds=self._kinds,
            exclude=self._exclude,
            weights=None if query.speakers else weights,
        )
        hits = with_updates(memory, in_own_words(memory, hits))
        hits = [
            hit
            for hit in (hits if OF_THE_PAST.search(fold(query.text)) else still_true(hits))
            if "echo" not in hit.signals
            and hit.record.id not in self._exclude
            and (hit.record.role != "assistant" or query.role == "assistant")
        ][:MOST_FOR_A_LIST]
        typed = [hit.record.text for hit in hits if hit.record.role == "user" and not hit.question]
        questions = await only_asking(memory.index.embedder, typed)
        return _distinct(hit for hit in hits if hit.record.text not in questions)

    def _read(self, text: str) -> Query:
        return read_query(clean(text), self._memory.clock(), self._memory.index.chunks.speakers())


def _best(hits: list[Hit], margin: float) -> list[Hit]:
    floor = max((hit.score for hit in hits), default=0) - margin
    return [hit for hit in hits if hit.score >= floor]


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    """A note that only repeats the message it was made from would be read twice."""
    kept: dict[int, Hit] = {}
    for hit in hits:
        day, words = hit.record.time.date(), subject_words(hit.excerpt)
        same_day = (one.excerpt for one in kept.values() if one.record.time.date() == day)
        if hit.question or all(absent(words, other) for other in same_day):
            kept.setdefault(hit.record.id, hit)
    return list(kept.values())
