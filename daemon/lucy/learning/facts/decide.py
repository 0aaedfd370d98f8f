"""What a claim does to the facts already held: ADD, UPDATE, DELETE or NOOP.

Rules on subject and attribute settle most claims. A large model judges the rest; a small one is
wrong too often to be asked. When neither is sure, both facts are kept.
"""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ValidationError

from lucy.agent.guided.grounding import absent, subject_words
from lucy.learning.asking import Asker, json_in
from lucy.learning.facts.claims import Claim
from lucy.learning.facts.events import without_dates
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search import search
from lucy.memory.vocabulary import (
    clause_with,
    is_named,
    phrase_with,
    sentence_with,
    vocabulary,
    words,
)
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


@dataclass(frozen=True)
class _Held:
    """A current fact about the claim's subject."""

    fact: Fact
    attribute: str  # in its usual form
    said: str


async def decide(asker: Asker, memory: AgentMemory, claim: Claim) -> Decision:
    held, trust_model = await _neighbours(memory, claim), not asker.budget.small
    decision = (
        _ending(claim, held) if claim.ended else _stating(claim, held, trust_model=trust_model)
    )
    if decision:
        return decision
    related = any(_overlap(one.attribute, claim.attribute) for one in held)
    if trust_model and (related or (held and claim.ended)):
        return await _by_model(asker, claim, [one.fact for one in held])
    return _keep_both(claim)


def _ending(claim: Claim, held: list[_Held]) -> Decision | None:
    """One value may have several roles, and "no longer my dentist" ends only that one."""
    alike = [one for one in held if _same(one.fact.value, claim.value)]
    ended = [one for one in alike if one.attribute == claim.attribute]
    if len(ended) > 1:
        ended = [one for one in ended if words(one.fact.value) == words(claim.value)] or ended
    if not ended:  # models name an attribute in many ways, so the speaker's own words decide
        phrase = vocabulary().without("ending", phrase_with(claim.value, claim.source.text))
        what = subject_words(phrase) - words(claim.value)
        ended = [
            one
            for one in alike
            if not absent(what, f"{one.attribute} {clause_with(one.fact.value, one.said)}")
        ]
    return Decision("DELETE", "said to be no longer so", ended[0].fact) if len(ended) == 1 else None


def _stating(claim: Claim, held: list[_Held], *, trust_model: bool) -> Decision | None:
    known, said = vocabulary(), claim.source.text
    if not trust_model and known.has("denial", phrase_with(claim.value, said)):
        return Decision("NOOP", "denied or only supposed")
    siblings = [one for one in held if one.attribute == claim.attribute]
    for one in held:
        is_same_event = claim.ends and claim.ends == one.fact.ends
        if (one in siblings or is_same_event) and words(claim.value) <= words(one.fact.value):
            return Decision("NOOP", "already known", one.fact)
    sentence = sentence_with(claim.value, said)
    if claim.ends and known.has("rescheduling", sentence):
        what = subject_words(without_dates(claim.value))
        moved = [
            one
            for one in held
            if one.fact.ends and (not absent(what, one.fact.value) if what else one in siblings)
        ]
        if len(moved) == 1:
            return Decision("UPDATE", "moved to another day", moved[0].fact)
    if len(siblings) != 1 or known.has("addition", sentence) or _is_another(claim, siblings[0]):
        return None
    if claim.attribute in ("home", "employer") and _is_detail(claim, siblings[0], sentence):
        return Decision("NOOP", "a detail of what is known")
    if known.has_one_value(claim.attribute):
        return Decision("UPDATE", "there is only one at a time", siblings[0].fact)
    if not trust_model and known.has("change", sentence):
        return Decision("UPDATE", "said to have changed", siblings[0].fact)
    return None


def _is_detail(claim: Claim, held: _Held, sentence: str) -> bool:
    """Someone who lives in Tromsø and says "I live near the harbour" has not moved."""
    known = vocabulary()
    is_vague = not is_named(claim.value) and re.search(
        rf"\b(?:an?|the|near|by) {re.escape(claim.value)}|^(?:an?|the|near|by|next|close|on|in) ",
        f"{claim.value} {sentence}",
    )
    is_news = known.has("change", sentence) or known.has("fresh_start", sentence)
    return bool(is_vague) and is_named(held.fact.value) and not is_news


def _is_another(claim: Claim, held: _Held) -> bool:
    """Whether it may be about a second uncle or friend."""
    if not vocabulary().is_relation(claim.subject):
        return False
    if claim.attribute == "name":
        return not vocabulary().has("change", claim.source.text)
    named = re.compile(rf"\b{claim.subject.rpartition(' ')[2]},? ([A-Z]\w+)")
    new, old = set(named.findall(claim.source.text)), set(named.findall(held.said))
    return bool(new and old) and new.isdisjoint(old)


async def _neighbours(memory: AgentMemory, claim: Claim) -> list[_Held]:
    """Those with this attribute, and the most alike. An event that was over is not among them."""
    facts = memory.store.facts
    query = f"{claim.subject} {claim.attribute} {claim.value}"
    hits = await search(memory.index, query, now=memory.clock(), limit=NEIGHBOURS, kinds=["fact"])
    # An earlier release kept Ana's sister as "sister", or under Ana's "sister home".
    owner, _, relation = claim.subject.rpartition("'s ")
    places = {
        (claim.subject, claim.attribute),
        (relation, claim.attribute),
        (owner or "user", f"{relation} {claim.attribute}"),
    }
    found = [fact for place in sorted(places) for fact in facts.current(*place)]
    found += filter(None, (facts.get(hit.record.id) for hit in hits))
    held = []
    for fact in {fact.id: fact for fact in found}.values():
        message = memory.store.records.get(fact.message_id)
        if message and not fact.is_over(claim.message.time):
            speaker = message.speaker or "user"
            about = vocabulary().topic(fact.subject, fact.attribute, speaker, message.text)
            if about[0] == claim.subject:
                held.append(_Held(fact, about[1], message.text))
    return held


async def _by_model(asker: Asker, claim: Claim, neighbours: list[Fact]) -> Decision:
    shown = neighbours[-2 * NEIGHBOURS :]
    said = clip(f"{claim.source.asked} {claim.message.text}".strip(), asker.budget.recalled)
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
        if claim.ended and verdict.action == "NOOP":
            return _keep_both(claim)
        return Decision("DELETE" if claim.ended else verdict.action, "judged by the model", fact)
    return _keep_both(claim)


def _keep_both(claim: Claim) -> Decision:
    return Decision("NOOP", "nothing to end") if claim.ended else Decision("ADD", "new")


def _same(one: str, other: str) -> bool:
    return words(one) <= words(other) or words(other) <= words(one)


def _overlap(one: str, other: str) -> bool:
    return not words(one).isdisjoint(words(other))
