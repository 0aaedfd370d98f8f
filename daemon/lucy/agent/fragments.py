"""The owner's messages that pile up behind a turn are read together, as a person would."""

from itertools import takewhile

from lucy.agent.context.budget import TokenBudget
from lucy.agent.guided.wording import continues
from lucy.messages import TurnState
from lucy.model.tokens import count
from lucy.store.sqlite.inbox import Inbox
from lucy.store.sqlite.records import Records

MOST_FRAGMENTS = 50


def waiting_behind(turn: TurnState, inbox: Inbox, budget: TokenBudget) -> list[TurnState]:
    """A second try reads none, since one of them may be what made the first fail."""
    if not _is_owners(turn) or turn.steps or turn.attempts > 1:
        return []
    waiting = inbox.following(turn, MOST_FRAGMENTS)
    room = budget.message - count(turn.message.text) if waiting else 0

    def fits(later: TurnState) -> bool:
        nonlocal room
        room -= count(later.message.text) + 1
        # A small model is asked for one thing a turn, so a second request would be lost.
        belongs = not budget.small or continues(later.message.text)
        belongs &= not later.message.files_digest  # its files are read by a turn of its own
        return room >= 0 and belongs and not (later.record_id or later.attempts)

    return list(takewhile(fits, filter(_is_owners, waiting)))


def whole_text(turn: TurnState, records: Records) -> str:
    """With the fragments that it is reading, or that it had read before a crash."""
    said = (
        [one.text for one in records.of_event(turn.id) if one.role == "user"] if turn.steps else []
    )
    return "\n".join(said or [one.message.text for one in (turn, *turn.fragments)])


def _is_owners(turn: TurnState) -> bool:
    return (turn.message.kind, turn.message.rights) == ("message", "owner")
