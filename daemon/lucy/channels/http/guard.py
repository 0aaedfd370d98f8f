"""What every request must pass: a known Host, a known Origin, and a token."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from lucy.channels.http import pages
from lucy.channels.http.responses import refusal
from lucy.channels.http.tokens import Tokens
from lucy.settings.http import HttpSettings

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class SameSite:
    """A web page can reach loopback, and can point a name of its own at it."""

    def __init__(self, app: ASGIApp, settings: HttpSettings) -> None:
        self._app = app
        self._hosts = {*LOOPBACK, settings.host.lower(), *settings.allowed_hosts} - {
            "0.0.0.0",
            "::",
        }
        self._origins = settings.allowed_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._app
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if _name_in(host) not in self._hosts:
            app = refusal(
                403, "That Host is not known. If it is yours, add it to http.allowed_hosts."
            )
        elif origin not in ("", f"http://{host}", f"https://{host}", *self._origins):
            app = refusal(403, "That Origin is not known. To trust it, set http.allowed_origins.")
        await app(scope, receive, send)


class TokenRequired:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if not self._admits(Request(scope)):
            advice = "Send `Authorization: Bearer TOKEN`. `lucy web --json` prints the token."
            app = refusal(401, advice, headers={"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)

    def _admits(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        offered, path = offered.strip() if scheme.lower() == "bearer" else "", request.scope["path"]
        if path in pages.PATHS or self._tokens.is_owners(offered):
            return True
        # Many senders of webhooks can be given an address and nothing else.
        offers = (offered, request.query_params.get("token", ""))
        return path.startswith("/webhook/") and any(map(self._tokens.is_webhooks, offers))


def _name_in(host: str) -> str | None:
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        if parts.netloc == host and "@" not in host:
            return parts.hostname
    return None
