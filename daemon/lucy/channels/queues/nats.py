"""NATS JetStream, through a durable pull consumer."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
from nats.aio.client import Client
from nats.js import api

from lucy.channels.queues.broker import (
    PATIENCE,
    Acknowledge,
    Broker,
    Publication,
    login,
    subscriber,
    tls,
)
from lucy.errors import LucyError
from lucy.service.queue_intake import Received
from lucy.settings.queues import QueueSettings

_REDELIVER_AFTER = 3
_POLL = 10
_REPLIES_KEPT = 30 * 86400


@asynccontextmanager
async def connect(queue: QueueSettings, *, visiting: bool = False) -> AsyncIterator[Broker]:
    user, password = login(queue)
    secret: dict[str, Any] = (
        {"user": user, "password": password} if user and password else {"token": user or password}
    )
    client = Client()
    try:
        await client.connect(
            f"{queue.location.scheme}://{queue.location.netloc.rpartition('@')[2]}",
            name="lucy",
            tls=tls(queue),
            allow_reconnect=False,
            **secret,
        )
        await client.jetstream().account_info()
        yield JetStream(client, queue)
    finally:
        with anyio.move_on_after(2, shield=True), suppress(Exception):
            await client.close()


class JetStream:
    def __init__(self, client: Client, queue: QueueSettings) -> None:
        self._streams = client.jetstream(timeout=PATIENCE)
        self._client = client
        self._queue = queue

    async def subscribe(self) -> None:
        queue = self._queue
        stream = await self._stream(queue.source, retention=api.RetentionPolicy.WORK_QUEUE)
        if queue.reply_to:
            await self._stream(queue.reply_to, max_age=_REPLIES_KEPT)
        in_order = api.ConsumerConfig(max_ack_pending=1, ack_wait=_REDELIVER_AFTER)
        self._consumer = await self._streams.pull_subscribe(
            queue.source, subscriber(queue), stream, in_order
        )

    async def receive(self) -> tuple[Received, Acknowledge]:
        while True:
            try:
                (message,) = await self._consumer.fetch(1, timeout=_POLL)
                break
            except TimeoutError:
                await self._consumer.consumer_info()  # raises if it was deleted

        # The time tells it from the same place in a stream that was deleted and made again.
        place = f"{message.metadata.sequence.stream}@{message.metadata.timestamp:%Y%m%dT%H%M%S.%f}"
        id = (message.headers or {}).get(api.Header.MSG_ID) or place
        received = Received(body=message.data, id=id, subject=message.subject)
        return received, partial(message.ack_sync, PATIENCE)

    async def publish(self, message: Publication) -> None:
        headers = {api.Header.MSG_ID.value: message.id}
        await self._streams.publish(message.address, message.body, headers=headers)

    async def _stream(self, subject: str, **config: Any) -> str:
        """The stream that holds the subject, made if there is none."""
        asking = json.dumps({"subject": subject}).encode()
        found = await self._client.request("$JS.API.STREAM.NAMES", asking, PATIENCE)
        names: list[str] = json.loads(found.data)["streams"] or []
        if len(names) > 1:
            raise LucyError(f"{subject} spans {len(names)} streams. Attach each one on its own.")
        if names:
            return names[0]
        spelled = subject.replace("*", "ANY").replace(">", "ALL")
        name = "lucy-" + re.sub(r"[^\w-]", "-", spelled)
        await self._streams.add_stream(name=name, subjects=[subject], **config)
        return name
