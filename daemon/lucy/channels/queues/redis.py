"""Redis Streams, through a consumer group."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
from redis.asyncio import Redis
from redis.exceptions import ResponseError

from lucy.channels.queues.broker import PATIENCE, Acknowledge, Broker, Publication, login
from lucy.service.queue_intake import Received
from lucy.settings.queues import QueueSettings

_CONSUMER = "lucy"  # one name, so that whoever attaches next inherits what is pending
_BLOCK_MS = 10_000


@asynccontextmanager
async def connect(queue: QueueSettings, *, visiting: bool = False) -> AsyncIterator[Broker]:
    user, password = login(queue)
    files = {"ca_certs": queue.ca_file, "certfile": queue.cert_file, "keyfile": queue.key_file}
    options: dict[str, Any] = {f"ssl_{name}": str(file) for name, file in files.items() if file}
    location = queue.location._replace(netloc=queue.location.netloc.rpartition("@")[2])
    client = Redis.from_url(
        location.geturl(),
        username=user,
        password=password,
        protocol=2,
        socket_timeout=PATIENCE,
        **options,
    )
    try:
        await client.ping()
        yield Streams(client, queue)
    finally:
        with anyio.move_on_after(2, shield=True):
            await client.aclose()


class Streams:
    def __init__(self, client: Any, queue: QueueSettings) -> None:
        self._client = client
        self._stream, self._group = queue.source, queue.group
        self._position = "0"  # first what was delivered before and never acknowledged

    async def subscribe(self) -> None:
        try:
            await self._client.xgroup_create(self._stream, self._group, id="0", mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    async def receive(self) -> tuple[Received, Acknowledge]:
        while True:
            found = await self._client.xreadgroup(
                self._group, _CONSUMER, {self._stream: self._position}, count=1, block=_BLOCK_MS
            )
            if not (found and found[0][1]):
                self._position = ">"
                continue
            id, fields = found[0][1][0]
            acknowledge = partial(self._client.xack, self._stream, self._group, id)
            if fields:
                return Received(body=_as_json(fields), id=id.decode()), acknowledge
            await acknowledge()  # trimmed from the stream while it was pending

    async def publish(self, message: Publication) -> None:
        fields = {
            name: "" if value is None else value if isinstance(value, str) else json.dumps(value)
            for name, value in (message.fields | {"message_id": message.id}).items()
        }
        await self._client.xadd(message.address, fields)


def _as_json(fields: dict[bytes, bytes]) -> bytes:
    """Latin-1 carries each byte through unchanged, UTF-8 or not."""
    text = {name.decode("latin-1"): value.decode("latin-1") for name, value in fields.items()}
    return json.dumps(text, ensure_ascii=False).encode("latin-1")
