"""What a look at the skills needs from SQLite. No ORM, so that a command can import it quickly."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_RETIRED = """
    SELECT title FROM lesson
    WHERE state = 'retired' AND kind = 'workflow' AND json_extract(details, '$.skill') IS NOT NULL
"""


@dataclass(frozen=True)
class SkillState:
    latest: dict[str, int] = field(default_factory=dict)
    written: dict[str, tuple[int, dict[str, str]]] = field(default_factory=dict)
    pins: frozenset[str] = frozenset()
    retired: frozenset[str] = frozenset()  # learned ones, which are kept whole but out of use

    @classmethod
    def read(cls, rows: Callable[[str], Iterable[Any]]) -> "SkillState":
        folders = rows("SELECT name, number, digests FROM skill_folder")
        return cls(
            dict(rows("SELECT name, max(number) FROM skill_version GROUP BY name")),
            {name: (number, json.loads(digests)) for name, number, digests in folders},
            frozenset(rows("SELECT name FROM skill_pin")),
            frozenset(rows(_RETIRED)),
        )

    @classmethod
    def peek(cls, agent: Path) -> "SkillState":
        """From outside the daemon. The file may be absent, or older than these tables."""
        address = f"{(agent / 'agent.db').as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
            connection.row_factory = lambda _, row: row[0] if len(row) == 1 else row
            return cls.read(connection.execute)
        return cls()
