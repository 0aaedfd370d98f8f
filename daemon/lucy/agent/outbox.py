"""Putting an agent's words in the outbox, from which the service delivers them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from lucy.events import Publish, Reply
from lucy.memory.agent_memory import AgentMemory
from lucy.messages import Incoming, TurnState
from lucy.settings.quiet import QuietHours
from lucy.store.rows import OutboxRow, Record

# A nudge is not repeated until the user has spoken and the first has passed, or the second has.
NUDGE_REST = timedelta(hours=12), timedelta(days=7)
ON_TIME = timedelta(minutes=15)


@dataclass
class Outbox:
    memory: AgentMemory
    word: Callable[..., str]  # fills in a notice's template
    publish: Publish
    unprompted_to: str | None  # the channel for what belongs to no conversation; None is the owner
    channels: Collection[str]  # those that serve this agent
    quiet: QuietHours

    def reply(
        self, turn: TurnState, record: Record, *, interim: bool = False, approval: int | None = None
    ) -> Reply:
        """Within the caller's commit. It goes back to the conversation that the turn is in."""
        message = turn.message
        asked = message.kind not in ("schedule", "heartbeat") and not message.task_id
        if asked:
            has_way_back = self.can_reach(turn)
        else:  # its queue may be gone by now, or this may be a copy of the agent that it serves
            has_way_back = bool(message.reply_to) and message.channel in self.channels
        row = OutboxRow(
            event_id=turn.id,
            record_id=record.id,
            in_reply_to=message.key if asked else None,
            queue=message.channel if has_way_back else self.unprompted_to,
            interim=interim,
            approval_id=approval,
        )
        is_answer = asked and message.rights == "owner"
        is_owners = not row.queue or (has_way_back and message.rights == "owner")
        row.held = is_owners and not is_answer and self._must_wait(message)
        self.memory.store.outbox.add(row)
        return Reply(record.text, message.key)

    def can_reach(self, turn: TurnState) -> bool:
        """Whether a reply or a follow-up would get to whoever started the turn."""
        return bool(turn.message.reply_to or not turn.message.channel)

    def follow_up(self, turn: TurnState, record: Record) -> None:
        """Within the caller's commit. It goes to the turn's conversation, but not as a reply."""
        row = OutboxRow(event_id=turn.id, record_id=record.id, queue=turn.message.channel)
        self.memory.store.outbox.add(row)

    def pass_on(self, notice: Record) -> None:
        """Give the owner another agent's notice, unless its fingerprint has come before."""
        store = self.memory.store
        if not store.records.known([notice.fingerprint or ""]):
            with store.transaction():
                store.records.add([notice])
                sent = self.to_owner(notice)
            self.publish(sent)

    def to_owner(
        self, record: Record, about: Incoming | None = None, *, approval: int | None = None
    ) -> Reply:
        """Within the caller's commit. Whoever started the turn does not get it."""
        row = OutboxRow(event_id=0, record_id=record.id, approval_id=approval)
        row.held = self._must_wait(about)
        self.memory.store.outbox.add(row)
        return Reply(record.text, "")

    def tell_owner(
        self,
        template: str,
        *,
        unless_within: timedelta,
        about: Incoming | None = None,
        **values: object,
    ) -> bool:
        """False if they were told just this within that time."""
        memory, text = self.memory, self.word(template, **values)
        if memory.store.records.has_notice(text, since=memory.clock() - unless_within):
            return False
        with memory.store.transaction():
            notice = self.to_owner(memory.keep("notice", text), about)
        self.publish(notice)
        return True

    def next_release(self) -> datetime | None:
        """When the messages that quiet hours hold back may go."""
        now = self.memory.clock()
        return self.quiet.put_off(now, now) if self.memory.store.outbox.has_held() else None

    def release(self) -> None:
        if self.memory.store.outbox.has_held():
            self.memory.store.outbox.release()
            self.publish(Reply("", ""))

    def recent_nudges(self, *, of_guests: bool) -> list[str]:
        store = self.memory.store
        shortest, longest = (self.memory.clock() - rest for rest in NUDGE_REST)
        heard = store.inbox.last_heard(of_guests) or longest
        return store.outbox.nudges(max(longest, min(heard, shortest)))

    def explain_delay(self, template: str, *, only_owner: bool = False, **values: object) -> None:
        """Tell each sender on a channel, once, why they wait. A socket's sender gets an error."""
        memory, text = self.memory, self.word(template, **values)
        with memory.store.transaction():
            told = [
                self.reply(turn, memory.keep("notice", text, event_id=turn.id), interim=True)
                for turn in memory.store.inbox.uninformed()
                if turn.message.rights == "owner" or not only_owner
            ]
        for reply in told:
            self.publish(reply)

    def _must_wait(self, about: Incoming | None) -> bool:
        """In quiet hours, all does but a reminder that was set for then or just before."""
        if (now := self.memory.clock()) not in self.quiet:
            return False
        due = about.time if about and about.kind == "schedule" else None
        return not due or not (due in self.quiet or now - due < ON_TIME)
