"""Calling the Bot API. The token is part of every address, so no error here quotes one.

Lucy needs a dozen of its methods. aiogram, which has them all, would add 117 MB to the daemon.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from lucy.channels.chats.chat import PATIENCE, TryLaterError, Upload
from lucy.errors import InvalidInputError, LucyError
from lucy.media import LARGEST_FILE

_CHECK_TOKEN = "Copy it again from @BotFather."
_ESSENTIAL = ("getMe", "getUpdates", "sendMessage")  # another server may lack any other method


class RefusedError(LucyError):
    """Telegram understood the call, and will not carry it out."""

    def __init__(self, status: int, description: str) -> None:
        super().__init__(f"Telegram answered {status}: {description[:200]}.")
        self.status = status
        self.description = description.lower()


class BotApi:
    def __init__(self, client: httpx.AsyncClient, base: str, token: str) -> None:
        if not re.fullmatch(r"[\w-]+:[\w-]+", token, re.ASCII):
            raise LucyError(f"A bot's token looks like 123456:ABC-DEF. {_CHECK_TOKEN}")
        self._client = client
        self._base = base.rstrip("/")
        self._token = token

    async def call(self, method: str, /, *, patience: float = PATIENCE, **fields: Any) -> Any:
        """A field that is None is left out."""
        given = {name: value for name, value in fields.items() if value is not None}
        files = {
            name: (file.name, file.data, file.media_type)
            for name, file in given.items()
            if isinstance(file, Upload)
        }
        body: dict[str, Any] = {"json": given}
        if files:
            rest = {name: json.dumps(given[name]) for name in given.keys() - files.keys()}
            body = {"data": rest, "files": files}
        with _plain_errors():
            url = f"{self._base}/bot{self._token}/{method}"
            return _result(method, await self._client.post(url, timeout=patience, **body))

    async def download(self, file_id: str) -> bytes:
        """It stops reading once the file has proved too large."""
        try:
            path = (await self.call("getFile", file_id=file_id)).get("file_path")
        except RefusedError:
            path = None
        if not path:
            raise InvalidInputError("Telegram does not give that file.")
        data = bytearray()
        with _plain_errors():
            url = f"{self._base}/file/bot{self._token}/{path}"
            async with self._client.stream("GET", url, timeout=PATIENCE) as response:
                if not response.is_success:
                    kind = InvalidInputError if response.status_code == 404 else LucyError
                    raise kind(f"Telegram answered {response.status_code} for a file.")
                async for piece in response.aiter_bytes():
                    data += piece
                    if len(data) > LARGEST_FILE:
                        break
        return bytes(data)


def _result(method: str, response: httpx.Response) -> Any:
    try:
        answer = dict(response.json())
    except (ValueError, TypeError):
        answer = {}
    if answer.get("ok"):
        return answer.get("result")
    if seconds := (answer.get("parameters") or {}).get("retry_after"):
        raise TryLaterError(float(seconds))
    status = int(answer.get("error_code") or response.status_code)
    if status in (404, 501) and method not in _ESSENTIAL:
        raise RefusedError(status, f"there is no method {method}")
    if status == 413 or (answer and status in (400, 403)):
        raise RefusedError(status, str(answer.get("description", "the file is too large")))
    if answer and status in (401, 404):
        raise LucyError(f"Telegram does not know the token. {_CHECK_TOKEN}")
    if status == 409:
        raise LucyError(
            "Another program gets this bot's messages, by polling or by a webhook. "
            "Stop it, or make a bot for Lucy alone."
        )
    advice = "Lucy keeps trying." if status >= 429 else "Check api_base."
    raise LucyError(f"Telegram's server answered {status}. {advice}")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = type(error).__name__
        raise LucyError(f"Cannot reach Telegram ({reason}). Check the network.") from None
