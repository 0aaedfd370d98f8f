"""The three kinds of request in a guided turn. Each has its own track, and so its own cache."""

from collections.abc import Sequence
from dataclasses import replace

from lucy.agent.desk import Desk
from lucy.agent.guided import wording
from lucy.agent.guided.choices import CHOICES, CONFIRMED
from lucy.agent.offer import Offer
from lucy.model.messages import Message, Request
from lucy.model.tokens import clip

LONGEST_ANSWER = 120


def to_choose(desk: Desk, context: Request, offer: Offer) -> Request:
    """Core memory is shown only where other tools may need something from it."""
    other_tools = len(offer.tools) > len(CHOICES) or offer.hinted
    memory = f"{offer.index}\n{context.memory}".strip() if other_tools else ""
    return replace(
        context, instructions=desk.prompts("guided/choose"), memory=memory, track="choose"
    )


def to_read(desk: Desk, question: str = "", lines: Sequence[str] = ()) -> Request:
    known = "\n".join(b.text for b in desk.store.blocks.all() if b.name != "persona" and b.text)
    terse = wording.names_a_speaker(question, desk.mind.index.chunks.speakers())
    many = wording.asks_for_a_list(question) and not wording.counts(question)
    if many and not (terse or wording.is_about_time(question)):  # a third of the reading is dates
        lines = [f"- {line.partition(': ')[2]}" for line in lines]
    text = desk.prompts(
        "guided/question", lines=lines, question=wording.direct(question), terse=terse, many=many
    )
    return Request(
        instructions=desk.prompts("guided/look_up" if terse else "guided/read"),
        memory=desk.prompts("guided/known", known=clip(known, desk.layout.core)),
        messages=[Message("user", text)],
        max_tokens=min(LONGEST_ANSWER, desk.model.profile.reply_tokens),
        track="read",
    )


def to_talk(desk: Desk, context: Request, *, follows_on: bool = False) -> Request:
    """Turns that the daemon answered are left out, or the model would imitate its confirmations."""
    turns: list[list[Message]] = []
    for message in context.messages:
        if message.role == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    not_told = desk.prompts("replies/not_told")

    def is_own(turn: list[Message]) -> bool:
        acted = any(call.name in CONFIRMED for message in turn for call in message.calls)
        return not acted and turn[-1].text != not_told

    kept = [
        turn
        for at, turn in enumerate(turns, 2)
        if is_own(turn) or (follows_on and at == len(turns))
    ]
    return replace(
        context,
        instructions=desk.layout.instructions,
        messages=[message for turn in kept for message in turn],
        tools=(),
        hinted=(),
        track="talk",
    )


def openings(desk: Desk) -> list[Request]:
    """How each will begin, for a slow model to read ahead of time."""
    offer = desk.offer()
    context = desk.context(offer).request
    return [
        replace(to_choose(desk, context, offer), messages=()),
        replace(to_read(desk), messages=()),
        to_talk(desk, context),
    ]
