"""Requests to a homeserver, and what its refusals mean."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

import anyio
import httpx

from lucy.channels.chats.chat import TryLaterError
from lucy.errors import InvalidInputError, LucyError
from lucy.model.messages import Json

SHORT_WAIT = 10  # seconds. A longer pause that the server asks for is left to the caller
USUAL_WAIT = 5.0  # if it does not say
_CLIENT = "/_matrix/client/v3"


class RefusedError(LucyError):
    """The homeserver understood the request, and asking again will not help."""

    def __init__(self, status: int, code: str) -> None:
        super().__init__(f"The homeserver refused a request ({status} {code}).")
        self.status = status


class SignedOutError(LucyError):
    def __init__(self, *, keeps_device: bool = False) -> None:
        super().__init__("The homeserver does not accept the access token. Get a new one.")
        self.keeps_device = keeps_device  # the token has only expired


def part(content: object, *keys: str) -> Json:
    """The object under these keys, or an empty one. Anyone can put anything in an event."""
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content if isinstance(content, dict) else {}


def string(content: Json, key: str) -> str:
    return value if isinstance(value := content.get(key), str) else ""


class Api:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    def use(self, token: str) -> None:
        if not (token.isascii() and token.isprintable() and token):  # httpx would quote it
            raise SignedOutError
        self._http.headers["Authorization"] = f"Bearer {token}"

    async def get(self, *path: str, **query: str | int) -> Any:
        return await self._call("GET", _joined(_CLIENT, *path), params=query)

    async def post(self, *path: str, body: Json | None = None) -> Any:
        return await self._call("POST", _joined(_CLIENT, *path), json=body or {})

    async def put(self, *path: str, body: Json) -> Any:
        return await self._call("PUT", _joined(_CLIENT, *path), json=body)

    async def upload(self, data: bytes, media_type: str) -> str:
        about = {"Content-Type": media_type}
        stored = await self._call("POST", "/_matrix/media/v3/upload", content=data, headers=about)
        return str(stored["content_uri"])

    async def download(self, server: str, id: str, most: int) -> bytes:
        """Always through the homeserver. The size that a message claims is not believed."""
        path, data = _joined("/_matrix/client/v1/media/download", server, id), bytearray()
        async with self._http.stream("GET", path, follow_redirects=True) as response:
            if not response.is_success:
                await response.aread()
                raise _error(response)
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > most:
                    raise InvalidInputError("The file is too large.")
        return bytes(data)

    async def _call(self, method: str, path: str, **request: Any) -> Any:
        while not (response := await self._http.request(method, path, **request)).is_success:
            error = _error(response)
            if not isinstance(error, TryLaterError) or error.seconds > SHORT_WAIT:
                raise error
            await anyio.sleep(error.seconds)
        try:
            return response.json()
        except ValueError:
            raise _no_homeserver(response) from None


def _joined(base: str, *path: str) -> str:
    return "/".join((base, *(quote(one, safe="") for one in path)))


def _error(response: httpx.Response) -> Exception:
    """The server's own words are left out, since they may quote the request."""
    said: Json = {}
    with suppress(ValueError):
        said = part(response.json())
    status, code = response.status_code, string(said, "errcode")[:40]
    if status == 429:
        with suppress(KeyError, TypeError, ValueError):
            if milliseconds := said.get("retry_after_ms"):
                return TryLaterError(max(milliseconds / 1000, 0.05))
            return TryLaterError(max(int(response.headers["Retry-After"]), 1))
        return TryLaterError(USUAL_WAIT)
    if status >= 500:
        return LucyError(f"The homeserver failed with status {status}. Check that it is running.")
    if code in ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN"):
        return SignedOutError(keeps_device=said.get("soft_logout") is True)
    return RefusedError(status, code) if code or status == 413 else _no_homeserver(response)


def _no_homeserver(response: httpx.Response) -> LucyError:
    return LucyError(
        f"{response.url.host} does not answer as a Matrix server (status {response.status_code}). "
        "Check `homeserver`."
    )
