"""Reading new messages for facts, in idle time. Interrupted, it picks up at the same messages."""

import re

import structlog

from lucy.agent.desk import Desk
from lucy.events import Activity
from lucy.learning.facts.claims import Claim, extraction, read_claims
from lucy.learning.facts.decide import Decision, decide
from lucy.learning.facts.vocabulary import vocabulary
from lucy.memory.cause import Cause
from lucy.memory.search.english import FIRST_PERSON
from lucy.model.failures import RejectedError
from lucy.model.tokens import clip, count
from lucy.store.tables import Fact, Record

log = structlog.get_logger()

BATCH = 20
LONGEST_READ = 400  # tokens; past that a message is a paste, not someone talking
_QUESTION = re.compile(r"(?:^|(?<=[.!\n。]))[^.!?\n。]*[?？]")


async def read_for_facts(desk: Desk) -> None:
    while desk.settings.background.facts and (batch := _next_batch(desk)):
        worth = {m.id: text for m in batch if (text := _statements(desk, m))}
        messages = [message for message in batch if message.id in worth]
        claims = []
        if messages:
            said = [(message.speaker or "user", worth[message.id]) for message in messages]
            try:
                answer = (await desk.model.complete(extraction(desk, said))).text
                claims = read_claims(answer, messages, vocabulary())
            except RejectedError as error:  # these messages must not block all later ones
                log.warning("facts.rejected", reason=error.summary)
        changed = 0
        for claim in claims:
            changed += _apply(desk, claim, await decide(desk, claim))
        desk.store.facts.mark_read([message.id for message in batch])
        if changed:
            desk.publish(Activity("learned", changed))


def _next_batch(desk: Desk) -> list[Record]:
    batch: list[Record] = []
    room = desk.budget - desk.layout.fixed
    for message in desk.store.facts.unread(1 if desk.layout.guided else BATCH):
        room -= count(_statements(desk, message)) + 10
        if batch and room < 0:
            break
        batch.append(message)
    return batch


def _statements(desk: Desk, message: Record) -> str:
    """What is worth a model call. A small model turns questions and chatter into false facts."""
    text = clip(message.text, LONGEST_READ)
    stated = _QUESTION.sub("", text).strip()
    if desk.layout.guided:
        return stated if FIRST_PERSON.search(stated.lower()) else ""
    return text if count(stated) > 2 else ""


def _apply(desk: Desk, claim: Claim, decision: Decision) -> bool:
    archive, message = desk.mind.archive, claim.message
    cause = Cause("lucy", f"{decision.reason} (message {message.id})")
    if decision.action == "NOOP":
        return False
    old = decision.fact and desk.store.records.get(decision.fact.id)
    if old and (old.kind != "fact" or old.time > message.time):
        return False  # the owner retired it meanwhile, or this is old news from an import
    if decision.action == "DELETE" and old:
        archive.retire(old.id, cause, until=message.time)
        return True
    fact = Fact(
        subject=claim.subject, attribute=claim.attribute, value=claim.value, message_id=message.id
    )
    text = desk.prompts("facts/fact", **fact.model_dump())
    archive.add_fact(fact, text, message.time, cause, decision.fact)
    return True
