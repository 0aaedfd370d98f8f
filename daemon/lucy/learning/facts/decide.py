"""What a claim does to the facts already held: ADD, UPDATE, DELETE or NOOP.

Rules on subject and attribute settle most claims. A large model judges the rest; a small one is
wrong too often to be asked. When neither is sure, both facts are kept.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ValidationError

from lucy.learning.asking import Asker, json_in
from lucy.learning.facts.claims import (
    ADDITION,
    CHANGE,
    DENIAL,
    ONE_AT_A_TIME,
    Claim,
    clause_with,
    words,
)
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search import search
from lucy.model.failures import RejectedError
from lucy.model.messages import Message, Request
from lucy.model.tokens import clip
from lucy.store.rows import Fact

NEIGHBOURS = 5


@dataclass(frozen=True)
class Decision:
    action: Literal["ADD", "UPDATE", "DELETE", "NOOP"]
    reason: str
    fact: Fact | None = None


class _Verdict(BaseModel):
    action: Literal["ADD", "UPDATE", "DELETE", "NOOP"]
    id: int | None = None


async def decide(asker: Asker, memory: AgentMemory, claim: Claim) -> Decision:
    neighbours = await _neighbours(memory, claim)
    if decision := by_rule(claim, neighbours, trust_model=not asker.budget.small):
        return decision
    related = [fact for fact in neighbours if _overlap(fact.attribute, claim.attribute)]
    if (related or (claim.ended and neighbours)) and not asker.budget.small:
        return await _by_model(asker, claim, neighbours)
    return _keep_both(claim)


def by_rule(claim: Claim, neighbours: list[Fact], *, trust_model: bool) -> Decision | None:
    said = claim.message.text
    siblings = [fact for fact in neighbours if fact.attribute == claim.attribute]
    if claim.ended:
        ended = [fact for fact in neighbours if _same(fact.value, claim.value)]
        return Decision("DELETE", "said to be no longer so", ended[0]) if len(ended) == 1 else None
    if any(words(claim.value) <= words(fact.value) for fact in siblings):
        return Decision("NOOP", "already known")
    if not trust_model and DENIAL.search(clause_with(claim.value, said)):
        return Decision("NOOP", "denied or only supposed")
    if len(siblings) == 1 and not ADDITION.search(said):
        if ONE_AT_A_TIME.fullmatch(claim.attribute):
            return Decision("UPDATE", "there is only one at a time", siblings[0])
        if not trust_model and CHANGE.search(said):
            return Decision("UPDATE", "said to have changed", siblings[0])
    return None


async def _neighbours(memory: AgentMemory, claim: Claim) -> list[Fact]:
    """Current facts about the same subject: those with this attribute, and the most alike."""
    facts = memory.store.facts
    query = f"{claim.subject} {claim.attribute} {claim.value}"
    hits = await search(memory.index, query, now=memory.clock(), limit=NEIGHBOURS, kinds=["fact"])
    found = facts.current(claim.subject, claim.attribute) + [facts.get(h.record.id) for h in hits]
    return list({f.id: f for f in found if f and f.subject == claim.subject}.values())


async def _by_model(asker: Asker, claim: Claim, neighbours: list[Fact]) -> Decision:
    shown = neighbours[-2 * NEIGHBOURS :]
    said = clip(claim.message.text, asker.budget.recalled)
    text = asker.prompts("facts/conflict", claim=claim, said=said, facts=shown)
    request = Request(
        instructions=asker.prompts("facts/decide"),
        messages=[Message("user", clip(text, asker.budget.room))],
        purpose="facts",
    )
    try:
        output = await asker.complete_whole(request)
        answer = None if output.cut_off else json_in(output.text)
        verdict = _Verdict.model_validate(answer[0] if isinstance(answer, list) and answer else {})
    except (RejectedError, ValidationError):
        return _keep_both(claim)
    fact = next((fact for fact in shown if fact.id == verdict.id), None)
    if fact and verdict.action != "ADD":
        return Decision(verdict.action, "judged by the model", fact)
    return _keep_both(claim)


def _keep_both(claim: Claim) -> Decision:
    return Decision("NOOP", "nothing to end") if claim.ended else Decision("ADD", "new")


def _same(one: str, other: str) -> bool:
    return words(one) <= words(other) or words(other) <= words(one)


def _overlap(one: str, other: str) -> bool:
    return not words(one).isdisjoint(words(other))
