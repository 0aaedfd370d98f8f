"""The secrets that open HTTP: the owner's token, the webhook's, the page's, and its tickets."""

import secrets
from datetime import datetime, timedelta

from lucy.clock import Clock
from lucy.errors import LucyError
from lucy.home import Home
from lucy.settings.http import HttpSettings

TICKET_LIFE = timedelta(minutes=10)


class Tokens:
    def __init__(self, settings: HttpSettings, home: Home, clock: Clock) -> None:
        self.owner = settings.token.get_secret_value() if settings.token else _generated(home)
        # A page left open keeps calling its port, which is anyone's once the daemon has stopped.
        # So on a port that was merely picked, its token is worth nothing after this run.
        self.page = self.owner if settings.port else secrets.token_urlsafe(32)
        self._webhook = settings.webhook_token and settings.webhook_token.get_secret_value()
        self._clock = clock
        self._tickets: dict[str, datetime] = {}

    def is_owners(self, offered: str) -> bool:
        return _same(offered, self.owner) or _same(offered, self.page)

    def is_webhooks(self, offered: str) -> bool:
        return bool(self._webhook and _same(offered, self._webhook))

    def issue_ticket(self) -> str:
        """A link shows in the list of processes and in a browser's history, so it works once."""
        now, ticket = self._clock(), secrets.token_urlsafe(24)
        self._tickets = {one: until for one, until in self._tickets.items() if until > now}
        self._tickets[ticket] = now + TICKET_LIFE
        return ticket

    def redeem(self, ticket: str) -> bool:
        until = self._tickets.pop(ticket, None)
        return bool(until and until > self._clock())


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())


def _generated(home: Home) -> str:
    """Kept in the home, so that clients outlive a restart."""
    try:
        home.http_token.touch(mode=0o600)
        if not (token := home.http_token.read_text(encoding="utf-8-sig").strip()):
            home.http_token.write_text(f"{(token := secrets.token_urlsafe(32))}\n")
    except (OSError, ValueError):
        raise LucyError(f"Cannot use {home.http_token}. Delete it, or set http.token.") from None
    return token
