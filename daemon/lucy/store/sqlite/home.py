"""The home's SQLite file: what spans agents."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Column
from sqlmodel import Field, select

from lucy.clock import was_set_back
from lucy.store.rows import Row
from lucy.store.sqlite import MIGRATIONS
from lucy.store.sqlite.chats import ChatRows
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.ledger import Ledger, Spend


class Wake(Row, table=True):
    agent: str = Field(primary_key=True)
    time: datetime | None
    noted: datetime | None = None
    glance: dict[str, Any] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))


class HomeStore:
    def __init__(self, path: Path) -> None:
        with suppress(OSError):  # it names the agents, and the home may be a folder open to others
            path.touch(mode=0o600, exist_ok=False)
        self.database = Database(path, MIGRATIONS / "home")
        self.ledger = Ledger(self.database)
        self.chats = ChatRows(self.database)

    def wakes(self, now: datetime) -> dict[str, datetime | None]:
        """A time that was noted before the clock was set back cannot be trusted."""
        wakes = self.database.all(select(Wake))
        return {wake.agent: now if was_set_back(wake.noted, now) else wake.time for wake in wakes}

    def set_wake(self, agent: str, time: datetime | None, now: datetime) -> None:
        with self.database.transaction():
            if not self.database.update(Wake, agent, time=time, noted=now):
                self.database.put(Wake(agent=agent, time=time, noted=now))

    def glances(self, agent: str | None = None) -> dict[str, dict[str, Any]]:
        """Of each agent, or of that one, as it was last closed."""
        query = select(Wake).where(Wake.agent == agent) if agent else select(Wake)
        return {wake.agent: wake.glance for wake in self.database.all(query) if wake.glance}

    def set_glance(self, agent: str, glance: dict[str, Any]) -> None:
        self.database.update(Wake, agent, glance=glance)

    def drop_wake(self, agent: str) -> None:
        self.database.remove(Wake, [agent])

    def absorb_spend(self, other: "HomeStore") -> None:
        """Of two entries for the same day, agent, purpose and model, the larger stays."""
        db = self.database
        with db.transaction():
            for theirs in other.ledger.since(""):
                ours = db.get(Spend, theirs.day, theirs.agent, theirs.purpose, theirs.model)
                if not ours or ours.prompt < theirs.prompt:
                    db.put(theirs)

    def close(self) -> None:
        self.database.close()
