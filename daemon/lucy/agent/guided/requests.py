"""The three kinds of request in a guided turn. Each has its own track, and so its own cache."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lucy.agent.context.tool_listing import ToolListing
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import wording
from lucy.agent.guided.choices import CONFIRMED
from lucy.model.messages import Message, Request
from lucy.model.tokens import clip

LONGEST_ANSWER = 120


def to_choose(deps: AgentDeps, context: Request, listing: ToolListing) -> Request:
    """Core memory is shown only where other tools may need something from it."""
    other_tools = len(listing.tools) > len(deps.budget.tools) or listing.hinted
    memory = f"{listing.index}\n{context.memory}".strip() if other_tools else ""
    return replace(
        context, instructions=deps.prompts("guided/choose"), memory=memory, track="choose"
    )


def to_read(
    deps: AgentDeps, question: str = "", lines: Sequence[str] = (), *, sum_up: bool = False
) -> Request:
    """A guest may ask what only the persona says, such as the name of the business."""
    blocks = [
        b for b in deps.memory.core.blocks().values() if deps.is_guests or b.name != "persona"
    ]
    known = "\n".join(block.text for block in blocks if block.text)
    terse = wording.names_a_speaker(question, deps.memory.index.chunks.speakers())
    many = wording.asks_for_a_list(question) and not (wording.counts(question) or sum_up)
    if many and not (terse or wording.is_about_time(question)):  # a third of the reading is dates
        lines = [f"- {line.partition(': ')[2]}" for line in lines]
    text = deps.prompts(
        "guided/question",
        lines=lines,
        question=wording.direct(question),
        terse=terse,
        many=many,
        sum_up=sum_up,
    )
    return Request(
        instructions=deps.prompts("guided/look_up" if terse else "guided/read"),
        memory=deps.prompts("guided/known", known=clip(known, deps.budget.core)),
        messages=[Message("user", text)],
        max_tokens=min(LONGEST_ANSWER, deps.model.profile.reply_tokens),
        track="read",
    )


def to_talk(deps: AgentDeps, context: Request, *, follows_on: bool = False) -> Request:
    """Turns that the daemon answered are left out, or the model would imitate its confirmations
    and its alarms."""
    turns: list[list[Message]] = []
    for message in context.messages:
        if message.role == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    not_told = deps.prompts("replies/not_told")
    understood = tuple(
        deps.prompts("replies/rule", correction={"kind": kind, "words": "", "ends": []}).strip("”")
        for kind in ("rule", "undo")
    )
    alarm = deps.prompts(
        "schedule", text="\0", due=deps.memory.clock(), late=False, id=0, repeats=False
    )
    alarm = re.split("[,:(\0]", alarm)[0].strip()  # how each reminder that fell due begins

    def is_own(turn: list[Message]) -> bool:
        acted = any(call.name in CONFIRMED for message in turn for call in message.calls)
        rang = turn is not turns[-1] and alarm in turn[0].text
        ruled = turn[-1].role == "assistant" and turn[-1].text.startswith(understood)
        return not (acted or rang or ruled) and turn[-1].text != not_told

    kept = [
        turn
        for at, turn in enumerate(turns, 2)
        if is_own(turn) or (follows_on and at == len(turns))
    ]
    return replace(
        context,
        instructions=deps.budget.instructions,
        messages=[message for turn in kept for message in turn],
        tools=(),
        hinted=(),
        track="talk",
    )


def openings(deps: AgentDeps) -> list[Request]:
    """How each will begin, for a slow model to read ahead of time."""
    listing = deps.listing()
    context = deps.context(listing).request
    return [
        replace(to_choose(deps, context, listing), messages=()),
        replace(to_read(deps), messages=()),
        to_talk(deps, context),
    ]
