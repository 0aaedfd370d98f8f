"""Reading a message of the owner's as a correction, before it is answered.

A guess from its words lets nearly every message pass at no cost. A capable model decides about the
rest, and for a small model their meaning does. Either way, a rule is in the owner's own words.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import timedelta

from anyio.to_thread import run_sync

from lucy.agent.deps import AgentDeps
from lucy.agent.rules import wording
from lucy.agent.rules.guess import KINDS, ONCE, OTHER, RULE, UNDO, fitted, guess, likeness_to_rules
from lucy.agent.rules.style.wishes import wishes_in
from lucy.logs import log
from lucy.memory.lessons import LONGEST_RULE
from lucy.messages import TurnState
from lucy.model.failures import ContextOverflowError, RejectedError, ServerError, SilenceError
from lucy.model.messages import Message, Request, ToolCall
from lucy.model.tokens import clip, count, within
from lucy.store.rows import IN_USE, Lesson

WORTH_ASKING, LIKELY = 0.12, 0.5  # chances
ASIDE = 0.9  # the chance of being other talk, from which a sentence is no part of the correction
RECENT = timedelta(hours=6)  # an older answer is not the one that is meant
LOOK_BACK = 12  # messages


@dataclass(frozen=True, kw_only=True)
class Correction:
    kind: str
    said: str  # all of the owner's own words
    words: str  # those that correct
    asks_more: bool  # the message also holds something else to answer
    complains: bool  # that the last answer was at fault
    is_retried: bool = False  # an earlier try at this turn kept the rule
    ends: list[Lesson] = field(default_factory=list)  # the rules that it replaces or withdraws


async def heed(deps: AgentDeps, turn: TurnState, message: str) -> Correction | None:
    """Stores the feedback, and returns any change to the rules. Doing it twice does no harm."""
    if not _is_owner_talking(deps, turn, message) or not (said := wording.own_words(message)):
        return None
    if not fitted.cache_info().currsize:
        await run_sync(fitted)
    correction, chance = read(said)
    is_worth_asking = chance >= WORTH_ASKING
    rules = (
        deps.store.lessons.all(["rule"], IN_USE)
        if is_worth_asking or wording.may_lift(said)
        else []
    )
    if not (is_worth_asking or any(wording.lifted_by(said, rule.text) for rule in rules)):
        return None
    before = _last_answered(deps, turn)
    judged = None if deps.budget.small else await _ask(deps, correction, before, rules)
    correction = judged or await _decide(deps, correction, before, rules)
    is_vague = count(correction.words) > LONGEST_RULE or not wording.stands_alone(correction.words)
    if correction.kind == RULE and is_vague:
        correction = replace(correction, kind=ONCE)
    if correction.kind == OTHER:
        return None
    await deps.store.database.writable()
    with deps.store.transaction():
        if before and correction.complains and correction.kind != UNDO:
            deps.episodes.note_complaint(before, said, deps.memory.lessons)
        if correction.kind == RULE:
            title = ", ".join(sorted(wording.cues(correction.words, "matters")))
            deps.memory.lessons.keep_rule(title, correction.words, turn.id, correction.ends)
        for rule in correction.ends if correction.kind == UNDO else ():
            deps.memory.lessons.withdraw_rule(rule, as_if_unsaid=_is_from(rule, before))
    is_change = correction.kind == RULE or (correction.kind == UNDO and correction.ends)
    is_retried = any(_is_from(rule, turn) for rule in rules)
    return replace(correction, is_retried=is_retried) if is_change else None


def read(said: str, likeness: float | None = None) -> tuple[Correction, float]:
    """What the words suggest, and the chance that they are any kind of correction.

    A `likeness` to known rules counts as much as the words do.
    """
    weights, parts = fitted(), wording.sentences(said)
    kept = [one for one in parts if guess(one, weights)[OTHER] < ASIDE] or parts
    words = " ".join(kept)
    chances = guess(words, weights)
    if likeness is not None:
        chances[RULE] = (chances[RULE] + likeness) / 2
    if wording.is_plainly_a_rule(words) and chances[UNDO] < LIKELY:
        chances = dict.fromkeys(KINDS, 0.0) | {RULE: 1.0}
    kind = RULE if chances[RULE] >= LIKELY else max(KINDS, key=chances.__getitem__)
    if kind == RULE and {"rule", "withdraws"} <= wording.cues(words, "signs"):
        kind, chances[UNDO] = UNDO, chances[RULE]
    elif kind == RULE and wording.cannot_be_a_rule(words, names_a_form=bool(wishes_in([words]))):
        kind = OTHER
    correction = Correction(
        kind=kind if chances[kind] >= LIKELY else OTHER,
        said=said,
        words=wording.as_rule(words),
        asks_more=any(wording.asks_for_something(one) for one in parts if one not in kept),
        complains="complaint" in wording.cues(said, "signs"),
    )
    return correction, 1 - chances[OTHER]


async def _decide(
    deps: AgentDeps, guessed: Correction, before: TurnState | None, rules: list[Lesson]
) -> Correction:
    """With no model to ask."""
    lifted = [rule for rule in rules if wording.lifted_by(guessed.said, rule.text)]
    if len(lifted) == 1:
        return replace(guessed, kind=UNDO, ends=lifted)
    likeness = await likeness_to_rules(deps.memory.index.embedder, guessed.words)
    correction, _ = read(guessed.said, likeness)
    if correction.kind == ONCE and before and _has_asked(deps, before):
        return replace(correction, kind=OTHER)  # "no, the blue one" may only be the answer
    return replace(correction, ends=_ended_by(correction, before, rules))


def _is_owner_talking(deps: AgentDeps, turn: TurnState, text: str) -> bool:
    message = turn.message
    if (message.kind, message.rights) != ("message", "owner") or turn.steps or deps.is_guests:
        return False
    is_practice = deps.experience.lessons is not deps.store.lessons  # it borrows the real agent's
    files = deps.store.files.of_event(turn.id) if message.files_digest else []
    is_named = any(file.name in text for file in files)  # with no words, the names stand in
    return deps.settings.background.learning and not (is_practice or is_named)


def _last_answered(deps: AgentDeps, turn: TurnState) -> TurnState | None:
    """It may be a task's report or a reminder."""
    for record in deps.store.records.newest(["message"], turn.record_id, LOOK_BACK):
        if record.role == "assistant" and turn.message.time - record.time < RECENT:
            earlier = deps.store.inbox.lookup(record.event_id)
            if earlier and earlier.message.rights == "owner" and earlier.state == "done":
                return earlier
    return None


def _has_asked(deps: AgentDeps, turn: TurnState) -> bool:
    return deps.episodes.answer_of(turn).endswith(("?", "？"))


def _is_from(rule: Lesson, turn: TurnState | None) -> bool:
    return bool(turn and rule.details.get("event") == turn.id)


def _ended_by(new: Correction, before: TurnState | None, rules: list[Lesson]) -> list[Lesson]:
    if new.kind != UNDO:
        return [rule for rule in rules if wording.replaces(new.words, rule.text)]
    named = [rule for rule in rules if wording.is_on_the_same_matter(new.words, rule.text)]
    is_specific = wording.cues(new.words, "matters")
    return named if named or is_specific else [one for one in rules if _is_from(one, before)]


async def _ask(
    deps: AgentDeps, guessed: Correction, before: TurnState | None, rules: list[Lesson]
) -> Correction | None:
    """None if the answer is of no use. The model can only choose, and writes no part of a rule."""
    likeliest = sorted(rules, key=lambda one: wording.replaces(guessed.words, one.text))[::-1]
    lines = within(deps.budget.room // 3, (f"{rule.id}. {rule.text}" for rule in likeliest))
    share = min(150, deps.budget.room // 8)
    question = deps.prompts(
        "rules/question",
        rules=lines,
        asked=clip(before.message.text, share) if before else "",
        answered=clip(deps.episodes.answer_of(before), share) if before else "",
        said=guessed.said,
    )
    request = Request(
        instructions=deps.prompts("rules/judge"), messages=[Message("user", question)], brief=True
    )
    try:
        output = await deps.model.complete(request)
    except (RejectedError, ContextOverflowError, ServerError, SilenceError) as error:
        # It may fail on this question alone, and the message must still be answered.
        log.warning("correction.rejected", reason=error.summary)
        return None
    found = re.search(r"\{.*\}", output.text, re.DOTALL)
    given = (found and ToolCall("", "", found[0]).parsed()) or {}
    if given.get("kind") not in KINDS:
        return None
    ids = [str(id) for id in given["ends"]] if isinstance(given.get("ends"), list) else []
    return replace(
        guessed,
        kind=given["kind"],
        complains=given.get("complains") is True,
        ends=[rule for rule in rules if str(rule.id) in ids or rule.text == guessed.words],
    )
