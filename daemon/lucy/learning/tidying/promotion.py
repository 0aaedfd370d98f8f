"""Copying what is asked for often into core memory. The conversation itself is the count, so a turn
writes nothing for it."""

from collections import Counter, defaultdict
from datetime import timedelta

from anyio.to_thread import run_sync

from lucy.agent.deps import AgentDeps
from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.people import USER
from lucy.learning.tidying.core_overflow import ROOMY
from lucy.memory.cause import cited_by, promoting
from lucy.memory.clauses import all_clauses, stated_in, subject_of
from lucy.memory.search.english import asking
from lucy.memory.vocabulary import vocabulary, words
from lucy.model.tokens import count
from lucy.store.rows import Fact, Record

OFTEN = 3  # questions
LATEST = 20  # questions; it must have been asked for in one of these
WITHIN, MOST_MESSAGES = timedelta(days=30), 400
LONGEST_LINE = 40  # tokens
LONGEST_QUESTION = 200  # characters


async def promote(deps: AgentDeps) -> None:
    if not deps.settings.background.tidy:
        return
    core, budget = deps.memory.core, deps.budget
    for id in await run_sync(_often_asked_for, deps):
        await deps.store.database.writable()
        blocks, record = core.blocks(), deps.store.records.get(id)
        if not record or record.kind not in ("fact", "note") or blocks["human"].read_only:
            continue
        human, line = blocks["human"], as_line(record)
        text, known = f"{human.text}\n{line}".strip(), "\n".join(b.text for b in blocks.values())
        fits = count(text) <= ROOMY * budget.block_limit(human)
        fits &= count(f"{known}\n{line}") <= ROOMY * budget.core
        if fits and count(line) <= LONGEST_LINE and not _is_in(known, record, deps):
            core.write(human, text, promoting(id))


def as_line(record: Record) -> str:
    text = " ".join(record.text.split())
    return text[:1].upper() + text[1:] if record.kind.endswith("fact") else text


def is_peoples(deps: AgentDeps, record: Record) -> bool:
    """An earlier release took an informant's words for the user's, but kept their source."""
    turn = deps.store.inbox.lookup(record.event_id)
    return not turn or turn.message.rights in deps.people


def _often_asked_for(deps: AgentDeps) -> list[int]:
    """Most asked first. What was in core memory once and has left it is not put back."""
    store, now = deps.store, deps.memory.clock()
    questions = [
        one
        for one in store.records.by_time(["message"], None, None, MOST_MESSAGES)
        if one.event_id and (one.role, one.speaker) == ("user", USER) and now - one.time < WITHIN
        if len(one.text) <= LONGEST_QUESTION and asking(one.text) > 0.5 and is_peoples(deps, one)
    ]
    if len(questions) < OFTEN:
        return []
    facts: defaultdict[str, list[Fact]] = defaultdict(list)
    for fact in store.facts.all_current():
        facts[fact.attribute] += [] if fact.ends else [fact]
    latest = {id for one in questions[:LATEST] for id in _wanted_by(deps, one, facts)}
    if not (fresh := latest.difference(map(cited_by, store.changes.of_blocks("lucy")))):
        return []
    few = {name: some for name, some in facts.items() if any(one.id in fresh for one in some)}
    asked = Counter(id for one in questions for id in _wanted_by(deps, one, few) & fresh)
    return [id for id, times in asked.most_common() if times >= OFTEN and _is_the_users(deps, id)]


def _wanted_by(deps: AgentDeps, question: Record, facts: dict[str, list[Fact]]) -> set[int]:
    """The facts that it names, and the best memory recalled for it if that is plainly the one."""
    store, known, text = deps.store, vocabulary(), question.text
    said, whose = subject_words(text), known.relations_in(text)
    turn = store.records.of_event(question.event_id or 0)
    reply = words(" ".join(one.text for one in turn if one.role == "assistant"))
    is_own = not words(text).isdisjoint(("i", "my", "we", "our"))
    wanted = {
        fact.id
        for attribute, some in facts.items()
        if known.mentions(attribute, text) and len(said - words(attribute)) <= 2
        for fact in some
        if fact.subject in (whose or [USER]) or attribute in whose or fact.subject in said
        if fact.subject != USER or is_own or words(fact.value) <= reply
        if not words(fact.value) <= words(text)
    }
    best = store.records.get(next(iter(store.transcript.recalled(question.event_id or 0)), None))
    if best and best.kind == "note" and 2 * len(absent(said, best.text)) <= len(said):
        wanted.add(best.id)
    elif best:
        stated = [store.facts.get(best.id), *store.facts.from_messages([best.id])]
        for fact in filter(None, stated):
            if not (fact.until or fact.ends) and words(fact.value) <= reply - words(text):
                wanted.add(fact.id)
    return wanted


def _is_the_users(deps: AgentDeps, id: int) -> bool:
    store = deps.store
    fact = store.facts.get(id)
    source = store.records.get(fact.message_id if fact else id)
    spilled = not fact and any(one.author == "lucy" for one in store.changes.of_records([id]))
    is_users = source and source.speaker in (None, USER) and is_peoples(deps, source)
    return bool(is_users) and not spilled


def _is_in(core: str, record: Record, deps: AgentDeps) -> bool:
    """Or whether core memory says otherwise, which is then the owner's word or a later one."""
    fact = deps.store.facts.get(record.id)
    said = subject_words(fact.value if fact else record.text)
    if any(not absent(said, line) for line in core.split("\n")):
        return True
    if not fact or vocabulary().has_many_values(fact.attribute):
        return False
    return any(
        attribute == fact.attribute
        and subject_of(clause, clause.stop - 1) in (fact.subject, attribute)
        for clause in all_clauses(core)
        for attribute, _ in stated_in(clause.text)
    )
