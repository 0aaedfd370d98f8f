"""Answering a question from dated memories alone, or finding that they hold no answer."""

import re
from collections.abc import Sequence

from lucy.agent.context.preamble import Recollection, lines_for
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.evidence import OF_THE_PAST, Evidence
from lucy.agent.guided.grounding import (
    absent,
    adds_specifics,
    codes,
    subject_words,
    without_added_names,
)
from lucy.agent.guided.requests import to_read
from lucy.agent.guided.statements import statement_for
from lucy.agent.guided.wording import asked_to_be_on_offer, asks_for_a_list, counts, is_about_time
from lucy.memory.clauses import stated_in
from lucy.memory.overruled import not_overruled, owners_clauses
from lucy.memory.search import Hit
from lucy.memory.search.time_words import MONTH
from lucy.memory.vocabulary import vocabulary
from lucy.messages import TurnState
from lucy.model.tokens import clip
from lucy.store.rows import ARCHIVE_KINDS, Record
from lucy.store.sqlite.folding import fold

# Answers vary in their first word and "Not mentioned" does not, so it seldom comes out on top.
DOUBT = 0.2
LONGEST_WRITTEN = 60  # tokens
_NO_RECORD = 0
_SEARCH_TOOLS = {
    "conversation_search": ("message", "result"),
    "archival_memory_search": ARCHIVE_KINDS,
}
_GIVES_UP = re.compile(
    r"\bunknown\b|(?:n't|\bnot|\bnever) (?:\w+ ){0,2}"
    r"(?:told|mention|specif|provid|stated|known?|given|available|enough|sure|say)"
    r"|\bno (?:\w+ )?(?:information|mention|record|answer)"
)
_TELLS_AGE = re.compile(r"\b(?:old|aged?|born)\b|\b(?:[A-Z]\w+ is|s?he's|[Ii]'m|turn\w*) \d")


async def answer(
    deps: AgentDeps, turn: TurnState, question: str
) -> tuple[str | None, Recollection]:
    """None if memory holds no answer; and what was recalled."""
    permitted = {tool.name for tool in deps.permitted(turn.message.rights)}
    kinds = [
        kind
        for tool, searched in _SEARCH_TOOLS.items()
        if deps.settings.memory.auto_recall or tool in permitted
        for kind in searched
    ]
    evidence = Evidence(deps.memory, kinds, [turn.record_id or 0])
    if links := await evidence.links(question):  # a small model loses its way among long codes
        quoted = [link.excerpt for link in links]
        text = deps.prompts("replies/links", links=quoted, end=codes(quoted[-1])[-1])
        return text, Recollection(scores={link.record.id: link.score for link in links})
    spare = deps.request_limit - deps.model.main.cost(to_read(deps, question))
    hits = _with_owners_word(deps, question, await evidence.gather(question))
    recalled = lines_for(deps, hits, min(spare, deps.budget.message))
    recalled.scores.pop(_NO_RECORD, None)
    stated = statement_for(question, hits)
    read = await _read(deps, question, recalled.lines, is_stated=bool(stated))
    return read or (stated and deps.prompts("replies/quoted", said=stated)), recalled


def _with_owners_word(deps: AgentDeps, question: str, hits: list[Hit]) -> list[Hit]:
    """What they have since written on the matter in core memory is a dated note too."""
    written = owners_clauses(deps.memory) if hits else []
    if not (asks_for_a_list(question) or OF_THE_PAST.search(fold(question))):
        hits = not_overruled(deps.memory, hits, written)
    asked, notes = subject_words(question), {}
    for clause, time in written:
        is_named = any(vocabulary().mentions(one, question) for one, _ in stated_in(clause.text))
        is_alike = asked and 2 * len(absent(asked, clause.text)) <= len(asked)
        if (is_named or is_alike) and any(hit.record.time <= time for hit in hits):
            text = clip(clause.line, LONGEST_WRITTEN)
            notes[text] = Hit(Record(id=_NO_RECORD, kind="note", text=text, time=time), 0, text, {})
    return sorted([*hits, *[*notes.values()][:2]], key=lambda hit: hit.record.time)


async def _read(
    deps: AgentDeps, question: str, lines: Sequence[str], *, is_stated: bool
) -> str | None:
    """The answer, unless the model gave up or said something that its sources do not."""
    asked = to_read(deps, question, lines)
    output = await deps.model.complete(asked)
    sources = "\n".join([asked.memory, *lines])
    said = without_added_names(output.text.strip(), f"{sources}\n{question}")
    doubt = 0 if is_stated else dict(output.openers).get("Not", 0)
    if not said or doubt >= DOUBT * (2 if asks_for_a_list(question) else 1) or gives_up(said):
        return None
    if "how old" in fold(question) and not _TELLS_AGE.search(sources):
        return None  # it takes any number of years for an age
    unheard_of = absent(subject_words(asked_to_be_on_offer(question)), sources)
    if deps.is_guests and absent(unheard_of, said) != unheard_of:
        return None  # it would tell a customer that anything is for sale
    worked_out = re.sub(r"\b\d{1,2}\b", "", said) if counts(question) else said
    if adds_specifics(worked_out, f"{sources}\n{question}"):
        return None
    claimed = absent(subject_words(worked_out), question)
    if not claimed and said != output.text.strip():  # the added name was the whole answer
        return None
    claimed = claimed or subject_words(question)  # a bare yes or no rests on the question's words
    if len(absent(claimed, sources)) > len(claimed) / 2:
        return None
    return _tidied(said, question)


def gives_up(said: str) -> bool:
    return bool(_GIVES_UP.search(fold(said)))


def _tidied(said: str, question: str) -> str:
    """The model may copy a note's date where that is not the answer, or slip into its voice."""
    rest = re.sub(rf"(?i)^On \d+ (?:{MONTH}) \d{{4}}, (?=\w)", "", said)
    if rest != said and (not is_about_time(question) or re.search(rf"\b(?:{MONTH})\b", fold(rest))):
        said = rest[0].upper() + rest[1:]
    return re.sub(r"^My\b", "Your", said)
