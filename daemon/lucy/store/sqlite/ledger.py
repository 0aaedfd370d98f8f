"""The spend ledger, in the home's SQLite file."""

from dataclasses import dataclass
from operator import add, sub

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Field, col, func, select

from lucy.store.rows import Row
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.statements import param


class Spend(Row, table=True):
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


_ADD = (
    insert(Spend)
    .values({name: param(name) for name in Spend.model_fields})
    .on_conflict_do_update(
        set_={name: getattr(Spend, name) + param(name) for name in vars(Charge())}
    )
)
_TOTAL = select(*(func.coalesce(func.sum(getattr(Spend, name)), 0) for name in vars(Charge())))
_OF_DAY = _TOTAL.where(Spend.day == param("day"))
_OF_AGENT = _OF_DAY.where(Spend.agent == param("agent"))
_OF_MODEL = _OF_DAY.where(Spend.model == param("model"))


class Ledger:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.writable, self.sync = database.writable, database.sync

    def add(self, day: str, agent: str, purpose: str, model: str, charge: Charge) -> None:
        self._db.write(_ADD, day=day, agent=agent, purpose=purpose, model=model, **vars(charge))

    def total(self, day: str, agent: str | None = None) -> Charge:
        query = _OF_DAY if agent is None else _OF_AGENT
        return Charge(*self._db.one(query, day=day, agent=agent))

    def of_model(self, day: str, model: str) -> Charge:
        return Charge(*self._db.one(_OF_MODEL, day=day, model=model))

    def since(self, day: str) -> list[Spend]:
        query = select(Spend).where(Spend.day >= day, Spend.calls > 0)
        return self._db.all(query.order_by(col(Spend.day)))
