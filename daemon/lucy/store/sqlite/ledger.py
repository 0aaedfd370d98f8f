"""The spend ledger, in the home's SQLite file."""

from dataclasses import dataclass
from operator import add, sub

from sqlmodel import Field, SQLModel, col, select

from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import driver


class Spend(SQLModel, table=True):
    day: str = Field(primary_key=True)
    agent: str = Field(primary_key=True)
    purpose: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    calls: int
    prompt: int
    completion: int
    cached: int
    usd: float


@dataclass(frozen=True)
class Charge:
    calls: int = 0
    prompt: int = 0
    completion: int = 0
    cached: int = 0
    usd: float = 0

    @property
    def tokens(self) -> int:
        return self.prompt + self.completion

    def __add__(self, other: "Charge") -> "Charge":
        return Charge(*map(add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Charge") -> "Charge":
        return Charge(*map(sub, vars(self).values(), vars(other).values()))


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.writable, self.sync = database.writable, database.sync

    def add(self, day: str, agent: str, purpose: str, model: str, charge: Charge) -> None:
        query = """
            INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            calls = calls + excluded.calls, prompt = prompt + excluded.prompt,
            completion = completion + excluded.completion, cached = cached + excluded.cached,
            usd = usd + excluded.usd
        """
        with driver(self._database) as db:
            db.execute(query, [day, agent, purpose, model, *vars(charge).values()])

    def total(self, day: str, agent: str | None = None) -> Charge:
        query = "SELECT total(prompt), total(completion), total(usd) FROM spend WHERE day = ?"
        scope = [day] if agent is None else [day, agent]
        [row] = self._database.rows(query + " AND agent = ?" * (len(scope) - 1), *scope)
        return Charge(prompt=int(row[0]), completion=int(row[1]), usd=row[2])

    def of_model(self, day: str, model: str) -> Charge:
        query = (
            "SELECT calls, prompt, completion, cached, usd FROM spend WHERE day = ? AND model = ?"
        )
        return sum((Charge(*row) for row in self._database.rows(query, day, model)), Charge())

    def since(self, day: str) -> list[Spend]:
        query = select(Spend).where(Spend.day >= day, Spend.calls > 0).order_by(col(Spend.day))
        with self._database.transaction() as session:
            return list(session.exec(query))
