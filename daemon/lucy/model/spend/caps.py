"""Daily caps. A call's worst case is on disk before it is made, and corrected afterwards."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta

import anyio

from lucy.clock import Clock
from lucy.errors import StorageError
from lucy.model.failures import CapError
from lucy.model.messages import Json, Usage
from lucy.model.spend.pricing import Pricing
from lucy.settings.schema import BudgetSettings
from lucy.store.sqlite.ledger import Charge, Ledger

# Heartbeats and background work stop here, leaving the rest of each cap for people.
BACKGROUND_SHARE = 0.8
FOR_PEOPLE = ("turn", "probe", "embedding", "voice", "search")
HOSTED_TOKENS_PER_DAY = 5_000_000


@dataclass(eq=False)
class Reservation:
    """Set `charge` to what the call really cost. Left alone, the worst case stands."""

    agent: str
    worst: Charge
    charge: Charge
    unpriced: float  # dollars more, if its price is not known yet


@dataclass(frozen=True)
class _Cap:
    setting: str
    limit: float
    unit: str  # an attribute of Charge
    agent: str | None


class SpendCaps:
    def __init__(self, ledger: Ledger, settings: BudgetSettings, clock: Clock) -> None:
        self._ledger = ledger
        self._settings = settings
        self._clock = clock
        # Since the daemon started, by purpose and model.
        self.spent: defaultdict[tuple[str, str], Charge] = defaultdict(Charge)
        self._reserved: set[Reservation] = set()
        self._settled = anyio.Event()

    def today(self) -> str:
        return self._clock().astimezone().date().isoformat()

    def standing(self, agent: str, *, hosted: bool) -> list[Json]:
        """Each cap that binds the agent's calls, and how much of it is used today."""
        return [
            vars(cap) | {"used": getattr(self._ledger.total(self.today(), cap.agent), cap.unit)}
            for cap in self._caps(agent, hosted)
        ]

    def resets(self) -> datetime:
        tomorrow = self._clock().astimezone().date() + timedelta(days=1)
        return datetime.combine(tomorrow, time()).astimezone()

    @asynccontextmanager
    async def reserve(
        self, agent: str, purpose: str, pricing: Pricing, most: Usage
    ) -> AsyncIterator[Reservation]:
        await self._ledger.writable()
        while True:
            pricing.begin(day := self.today(), self._ledger)
            model, worst = pricing.model, pricing.worst(most)
            reservation = Reservation(agent, worst, worst, pricing.unpriced(most))
            if self._has_room(reservation, purpose, pricing.hosted):
                break
            await self._settled.wait()
        self._ledger.add(day, agent, purpose, model, worst)
        self._reserved.add(reservation)
        try:
            await self._ledger.sync()
            yield reservation
        finally:
            self._reserved.remove(reservation)
            self.spent[purpose, model] += reservation.charge
            self._settled.set()
            self._settled = anyio.Event()
            with suppress(StorageError):  # the worst case stands, and the answer is still good
                self._ledger.add(day, agent, purpose, model, reservation.charge - worst)

    def _has_room(self, reservation: Reservation, purpose: str, hosted: bool) -> bool:
        """False if calls in flight may yet leave room. Raises if they cannot."""
        room = True
        for cap in self._caps(reservation.agent, hosted):
            limit = cap.limit * (1 if purpose in FOR_PEOPLE else BACKGROUND_SHARE)
            wanted = getattr(reservation.worst, cap.unit)
            spent = getattr(self._ledger.total(self.today(), cap.agent), cap.unit)
            others = [other for other in self._reserved if cap.agent in (None, other.agent)]
            reserved = sum(getattr(other.worst, cap.unit) for other in others)
            if wanted and spent - reserved + wanted > limit:
                raise self._refusal(cap, spent - reserved, wanted)
            room &= not wanted or spent + wanted <= limit
            unpriced = sum(other.unpriced for other in others)
            if cap.unit == "usd" and reservation.unpriced and unpriced:  # one may go, to find out
                room &= spent + unpriced + reservation.unpriced <= limit
        return room

    def _caps(self, agent: str, hosted: bool) -> Iterator[_Cap]:
        limits = dict(self._settings)
        if hosted and "tokens_per_day" not in self._settings.model_fields_set:
            limits["tokens_per_day"] = HOSTED_TOKENS_PER_DAY
        for setting, limit in limits.items():
            own = setting.startswith("agent_")
            if limit is not None and (agent or not own):
                yield _Cap(
                    setting, limit, "usd" if "usd" in setting else "tokens", agent if own else None
                )

    def _refusal(self, cap: _Cap, spent: float, wanted: float) -> CapError:
        amount = "${:,.2f}".format if cap.unit == "usd" else "{:,.0f} tokens".format
        return CapError(
            f"The daily cap of {amount(cap.limit)} is reached: {amount(spent)} used, and a call "
            f"may take {amount(wanted)}. It resets at midnight, or raise budget.{cap.setting}.",
            until=self.resets(),
        )
