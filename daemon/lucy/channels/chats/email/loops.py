"""A brake on exchanges with a machine that answers every mail and does not say what it is."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

PAUSE = timedelta(minutes=30)
WARNING = (
    "That makes {rounds} quick exchanges in a row. In case I am talking to a machine, I will read "
    'no more mail from you for half an hour, unless it starts with the word "continue".'
)


@dataclass
class _Exchange:
    written: datetime  # when Lucy last wrote
    rounds: int = 0
    is_their_turn: bool = True
    warned: datetime | None = None


class LoopBrake:
    """One unanswered mail ends a loop. A person is warned first, and can go on."""

    def __init__(self, most_rounds: int) -> None:
        self._most = most_rounds
        self._exchanges: dict[str, _Exchange] = {}

    def admits(self, sender: str, text: str, arrived: datetime) -> bool:
        if not (exchange := self._exchanges.get(sender)):
            return True
        is_over = arrived - (exchange.warned or exchange.written) > PAUSE
        if is_over or re.match(r"(?i)\W*continue\b", text):
            del self._exchanges[sender]
        elif exchange.warned:
            return arrived < exchange.warned.replace(microsecond=0)  # as servers give the time
        elif exchange.is_their_turn:
            exchange.rounds, exchange.is_their_turn = exchange.rounds + 1, False
        return True

    def warning(self, recipient: str) -> str | None:
        """What the next mail to them must add."""
        exchange = self._exchanges.get(recipient)
        return (
            WARNING.format(rounds=self._most)
            if exchange and exchange.rounds >= self._most
            else None
        )

    def wrote(self, recipient: str, now: datetime, *, warned: bool) -> None:
        self._exchanges = {
            address: one for address, one in self._exchanges.items() if now - one.written <= PAUSE
        }
        exchange = self._exchanges.setdefault(recipient, _Exchange(now))
        exchange.written, exchange.is_their_turn = now, True
        exchange.warned = exchange.warned or (now if warned else None)
