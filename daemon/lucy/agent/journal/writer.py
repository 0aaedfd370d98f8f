"""Writing a turn's words to recall, the context and the outbox."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lucy.agent.deps import AgentDeps
from lucy.events import Event, Thought
from lucy.media import plain_name
from lucy.messages import File, TurnState
from lucy.store.rows import Entry, Record
from lucy.store.sqlite.files import KEPT_AFTER_SENDING


class Writer:
    def __init__(self, deps: AgentDeps, turn: TurnState) -> None:
        self.deps = deps
        self.turn = turn
        self._news: list[Event] = []

    def announce(self, event: Event) -> None:
        self._news.append(event)

    @contextmanager
    def commit(self) -> Iterator[None]:
        """Subscribers hear of things only once they are committed."""
        store = self.deps.store
        nested = store.database.in_transaction
        with store.transaction():
            yield
            store.inbox.save(self.turn)
        while self._news and not nested:
            self.deps.publish(self._news.pop(0))

    def notice(self, text: str) -> Record:
        return self.deps.memory.keep("notice", text, event_id=self.turn.id)

    def think(self, text: str) -> Record | None:
        if not text.strip():
            return None
        self._news.append(Thought(text))
        return self.deps.memory.keep("thought", text, event_id=self.turn.id)

    def say(self, text: str) -> Record:
        record = self.deps.memory.keep_message("assistant", text, event_id=self.turn.id)
        self.turn.acted = True
        self.send(record)
        return record

    def send(self, record: Record) -> None:
        self._news.append(self.deps.outbox.reply(self.turn, record))

    def send_file(self, file: File) -> None:
        files = self.deps.store.files
        record = self.say(self.deps.prompts("files/sent", name=plain_name(file.name)))
        files.remove_delivered(before=record.time - KEPT_AFTER_SENDING)
        files.add(file, self.turn.id, record.time, sent_with=record.id)

    def excerpt(self, record: Record) -> str:
        return self.deps.budget.excerpt(record.text, self.deps.budget.message, record.id)

    def show(self, role: str, text: str, record: Record | None, **details: Any) -> None:
        record_id = record.id if record else None
        entry = Entry(event_id=self.turn.id, record_id=record_id, role=role, text=text, **details)
        self.deps.store.window.save(entry)
