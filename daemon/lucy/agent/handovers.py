"""A guest's agent handing a conversation over to its owner, who answers into it.

The agent goes on answering meanwhile. The service tells the owner.
"""

from typing import Any

from lucy.agent.context.budget import TokenBudget
from lucy.agent.outbox import Outbox
from lucy.agent.people import OWNER, one_line
from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import CHAT_THREAD, AgentMemory
from lucy.messages import TurnState
from lucy.store.rows import Entry, Handover

# Beyond so many that wait in one agent, a new one is only listed: senders choose their own names.
MOST_ANNOUNCED = 20


class Handovers:
    def __init__(self, memory: AgentMemory, budget: TokenBudget, outbox: Outbox) -> None:
        self._memory = memory
        self._store = memory.store
        self._rows = memory.store.handovers
        self._budget = budget
        self._outbox = outbox

    def is_waiting(self, turn: TurnState) -> bool:
        """Whether the turn's conversation was handed over, and the owner has yet to answer."""
        handover = self._rows.open_in(turn.message.conversation)
        return bool(handover and handover.state == "waiting")

    def raise_in(self, turn: TurnState, reason: str) -> None:
        """Within the caller's commit. The owner is told once, and again only after an answer."""
        if self.is_waiting(turn):
            return
        conversation, now = turn.message.conversation, self._memory.clock()
        new = Handover(conversation=conversation, event_id=turn.id, time=now)
        handover = self._rows.open_in(conversation) or new
        handover.told = sum(one.state == "waiting" for one in self._rows.open()) >= MOST_ANNOUNCED
        handover.reason_id = self._memory.keep("notice", reason, event_id=turn.id).id
        handover.event_id, handover.time, handover.state = turn.id, now, "waiting"
        self._rows.save(handover)

    def reason(self, handover: Handover) -> str:
        record = self._store.records.get(handover.reason_id or 0)
        return record.text if record else ""

    def last_words(self, handover: Handover) -> str:
        said = self._store.records.of_event(handover.event_id)
        return "\n".join(record.text for record in said if record.role == "user")

    def sender(self, handover: Handover) -> str | None:
        return self._store.inbox.get(handover.event_id).message.sender

    def answer(self, handover: Handover, text: str) -> None:
        """The guest gets the owner's very words, and the model sees them in its next request."""
        budget, turn = self._budget, self._store.inbox.get(self._rows.way_back(handover))
        if not self._outbox.can_reach(turn):
            raise InvalidInputError(
                "That guest cannot be reached: their queue has no `reply_to`, and their messages "
                "brought none. Nothing was sent."
            )
        about: dict[str, Any] = {"speaker": OWNER, "thread": CHAT_THREAD, "event_id": turn.id}
        with self._store.transaction():
            record = self._memory.keep("message", text, searchable=True, **about)
            self._outbox.follow_up(turn, record)
            shown = budget.excerpt(text, budget.message, record.id)
            notice = budget.prompts(
                "notices/owner_wrote", text=shown, to=one_line(turn.message.sender or "")
            )
            self._store.window.save(Entry(role="user", text=notice, record_id=record.id))
            handover.state, handover.told = "answered", True
            self._rows.save(handover)

    def close(self, handover: Handover) -> None:
        handover.state = "closed"
        self._rows.save(handover)
        self._rows.update_marker()
