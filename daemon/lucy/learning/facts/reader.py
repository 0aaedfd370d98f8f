"""Reading new messages for facts, in idle time. Interrupted, it picks up at the same messages."""

from collections import Counter
from weakref import WeakKeyDictionary

from lucy.agent.deps import AgentDeps
from lucy.events import Activity
from lucy.learning.asking import Asker
from lucy.learning.facts.claims import Claim, as_shown, extraction, read_claims
from lucy.learning.facts.decide import Decision, decide
from lucy.learning.facts.notes import review_note
from lucy.learning.facts.statements import Statement, statement_in
from lucy.logs import log
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.answers import question_of
from lucy.memory.cause import Cause
from lucy.memory.vocabulary import vocabulary
from lucy.model.failures import ModelError, RefusedError, RejectedError
from lucy.model.tokens import count
from lucy.prompts import Prompts
from lucy.store.rows import Fact, Record
from lucy.store.sqlite.facts import Facts

BATCH = 20
MOST_ROUNDS = 3
Batch = dict[int, Statement | None]  # by the id of each message or note

# For each agent, in how many rounds of idle work a message's list of facts was cut off.
_cut_off: WeakKeyDictionary[Facts, Counter[int]] = WeakKeyDictionary()


async def read_for_facts(deps: AgentDeps) -> None:
    asker, memory, facts = Asker(deps.model, deps.budget), deps.memory, deps.store.facts
    most = 1 if asker.budget.small else BATCH
    while deps.settings.background.facts and (batch := _next_batch(asker, deps, most)):
        if (claims := await _claims(asker, facts, batch)) is None:
            most = len(batch) // 2
            continue
        changed = 0
        for claim in claims:
            changed += _apply(memory, asker.prompts, claim, await decide(asker, memory, claim))
        for note in filter(None, map(deps.store.records.get, batch)):
            if note.kind == "note":
                await review_note(asker, memory, note)
        facts.mark_read(list(batch))
        if changed:
            deps.publish(Activity("learned", changed))


async def _claims(asker: Asker, facts: Facts, batch: Batch) -> list[Claim] | None:
    """Returns None to ask for a smaller batch. A message that cannot be read is skipped."""
    if not (said := list(filter(None, batch.values()))):
        return []
    request = extraction(asker.budget, said)
    several, trust_model = len(said) > 1, not asker.budget.small
    try:
        output = await (asker.model.complete(request) if several else asker.complete_whole(request))
    except RejectedError as error:
        log.warning("facts.rejected", reason=error.summary)
        return None if several and isinstance(error, RefusedError) else []
    if not output.cut_off:
        return read_claims(output.text, said, trust_model=trust_model)
    if several:
        return None
    rounds = _cut_off.setdefault(facts, Counter())
    rounds[said[0].message.id] += 1
    if rounds[said[0].message.id] < MOST_ROUNDS and not asker.model.profile.slow:
        raise ModelError("The list of facts was cut off.")  # idle work comes back to it
    del rounds[said[0].message.id]
    log.warning("facts.cut_off")
    return read_claims(output.text[: output.text.rfind("}") + 1], said, trust_model=trust_model)


def _next_batch(asker: Asker, deps: AgentDeps, most: int) -> Batch:
    batch: Batch = {}
    room = asker.limit - asker.budget.fixed
    for message in deps.store.facts.unread(most):
        statement = None
        if message.kind == "message":
            statement = statement_in(asker.budget, message, _question(deps, message))
        room -= count(as_shown(asker.budget, statement, most)) + 2 if statement else 0
        if batch and room < 0:
            break
        batch[message.id] = statement
    return batch


def _question(deps: AgentDeps, message: Record) -> Record | None:
    """No fact rests on the words of an informant or another agent."""
    question = question_of(deps.store.records, message)
    if question and question.role != "assistant":
        turn = deps.store.inbox.lookup(question.event_id)
        source = turn.message.rights if turn else "owner"
        if source == "agent" or deps.rights(source).role == "informant":
            return None
    return question


def _apply(memory: AgentMemory, prompts: Prompts, claim: Claim, decision: Decision) -> bool:
    archive, message = memory.archive, claim.message
    cause = Cause("lucy", f"{decision.reason} (message {message.id})")
    if decision.action == "NOOP":
        if decision.fact and memory.store.facts.get(decision.fact.id):
            memory.store.facts.restate(decision.fact, message.id)
        return False
    old = decision.fact and memory.store.records.get(decision.fact.id)
    if old and (old.kind != "fact" or old.time > message.time):
        return False  # the owner retired it meanwhile, or this is old news from an import
    if decision.action == "DELETE" and old:
        archive.retire(old.id, cause, until=message.time)
        return True
    fact = Fact(
        subject=claim.subject,
        attribute=claim.attribute,
        value=claim.value,
        message_id=message.id,
        ends=claim.ends,
        question_id=claim.question.id if claim.question else None,
    )
    text = prompts("facts/fact", **fact.model_dump())
    archive.add_fact(fact, text, message.time, cause, decision.fact or _just_ended(memory, claim))
    return True


def _just_ended(memory: AgentMemory, claim: Claim) -> Fact | None:
    """A model gives "I left Acme and joined Beta" as two claims, but it is one change."""
    if not vocabulary().has_one_value(claim.attribute):
        return None
    ended = [
        fact
        for fact in memory.store.facts.ended()
        if (fact.subject, fact.attribute) == (claim.subject, claim.attribute)
        if fact.until == claim.message.time and not fact.replaced_by
    ]
    return ended[0] if len(ended) == 1 else None
