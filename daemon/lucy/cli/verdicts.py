"""What the checks of `lucy doctor` share."""

from collections.abc import Awaitable, Iterator
from contextlib import closing, contextmanager
from typing import Literal

from lucy.clock import system_clock
from lucy.errors import LucyError
from lucy.home import Home
from lucy.model.spend import SpendCaps
from lucy.settings.schema import Settings
from lucy.store.sqlite.home import HomeStore

State = Literal["ok", "note", "failed"]
Verdict = tuple[State, str]


async def trying(subject: str, attempt: Awaitable[object]) -> Verdict:
    try:
        await attempt
    except LucyError as error:
        return "failed", str(error) if subject in str(error) else f"{subject}: {error}"
    return "ok", f"{subject} answered."


@contextmanager
def spend_caps(home: Home, settings: Settings) -> Iterator[SpendCaps]:
    home.create()
    if not home.database.exists():
        home.database.touch(mode=0o600)
    with closing(HomeStore(home.database)) as store:
        yield SpendCaps(store.ledger, settings.budget, system_clock)
