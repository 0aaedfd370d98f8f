"""Reading new messages for facts, in idle time. Interrupted, it picks up at the same messages."""

import re
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from lucy.agent.context.budget import TokenBudget
from lucy.agent.deps import AgentDeps
from lucy.events import Activity
from lucy.learning.asking import Asker
from lucy.learning.facts.claims import Claim, extraction, read_claims
from lucy.learning.facts.decide import Decision, decide
from lucy.logs import log
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.memory.search.english import FIRST_PERSON
from lucy.model.failures import ModelError, RefusedError, RejectedError
from lucy.model.tokens import both_ends, count
from lucy.prompts import Prompts
from lucy.store.rows import Fact, Record
from lucy.store.sqlite.facts import Facts

BATCH = 20
MOST_ROUNDS = 3
# Tokens. A longer message holds a paste, with what someone says at one end or the other.
LONGEST_READ, LONGEST_READ_SMALL = 2000, 400
_QUESTION = re.compile(r"(?:^|(?<=[.!\n。]))[^.!?\n。]*[?？]")


# For each agent, in how many rounds of idle work a message's list of facts was cut off.
_cut_off: WeakKeyDictionary[Facts, Counter[int]] = WeakKeyDictionary()


async def read_for_facts(deps: AgentDeps) -> None:
    asker, memory, facts = Asker(deps.model, deps.budget), deps.memory, deps.store.facts
    most = 1 if asker.budget.small else BATCH
    while deps.settings.background.facts and (batch := _next_batch(asker, facts.unread(most))):
        if (claims := await _claims(asker, facts, batch)) is None:
            most = len(batch) // 2
            continue
        changed = 0
        for claim in claims:
            changed += _apply(memory, asker.prompts, claim, await decide(asker, memory, claim))
        facts.mark_read([message.id for message in batch])
        if changed:
            deps.publish(Activity("learned", changed))


async def _claims(asker: Asker, facts: Facts, batch: list[Record]) -> list[Claim] | None:
    """Returns None to ask for a smaller batch. A message that cannot be read is skipped."""
    worth = {m.id: text for m in batch if (text := _statements(asker.budget, m))}
    if not (messages := [message for message in batch if message.id in worth]):
        return []
    request = extraction(asker.budget, [(m.speaker or "user", worth[m.id]) for m in messages])
    several = len(messages) > 1
    try:
        output = await (asker.model.complete(request) if several else asker.complete_whole(request))
    except RejectedError as error:
        log.warning("facts.rejected", reason=error.summary)
        return None if several and isinstance(error, RefusedError) else []
    if not output.cut_off:
        return read_claims(output.text, messages)
    if several:
        return None
    rounds = _cut_off.setdefault(facts, Counter())
    rounds[messages[0].id] += 1
    if rounds[messages[0].id] < MOST_ROUNDS and not asker.model.profile.slow:
        raise ModelError("The list of facts was cut off.")  # idle work comes back to it
    del rounds[messages[0].id]
    log.warning("facts.cut_off")
    return read_claims(output.text[: output.text.rfind("}") + 1], messages)


def _next_batch(asker: Asker, unread: Sequence[Record]) -> list[Record]:
    batch: list[Record] = []
    room = asker.limit - asker.budget.fixed
    for message in unread:
        room -= count(_statements(asker.budget, message)) + 10
        if batch and room < 0:
            break
        batch.append(message)
    return batch


def _statements(budget: TokenBudget, message: Record) -> str:
    """The part worth a model call. A small model would make false facts of questions and chat."""
    most = LONGEST_READ_SMALL if budget.small else LONGEST_READ
    text = both_ends(message.text, min(most, budget.room))
    stated = _QUESTION.sub("", text).strip()
    if budget.small:
        return stated if FIRST_PERSON.search(stated.lower()) else ""
    return text if count(stated) > 2 else ""


def _apply(memory: AgentMemory, prompts: Prompts, claim: Claim, decision: Decision) -> bool:
    archive, message = memory.archive, claim.message
    cause = Cause("lucy", f"{decision.reason} (message {message.id})")
    if decision.action == "NOOP":
        return False
    old = decision.fact and memory.store.records.get(decision.fact.id)
    if old and (old.kind != "fact" or old.time > message.time):
        return False  # the owner retired it meanwhile, or this is old news from an import
    if decision.action == "DELETE" and old:
        archive.retire(old.id, cause, until=message.time)
        return True
    fact = Fact(
        subject=claim.subject, attribute=claim.attribute, value=claim.value, message_id=message.id
    )
    text = prompts("facts/fact", **fact.model_dump())
    archive.add_fact(fact, text, message.time, cause, decision.fact)
    return True
