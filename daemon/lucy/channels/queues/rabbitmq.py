"""RabbitMQ: a queue, read one message at a time, and confirmed publishing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import quote

import aio_pika
import anyio
from aio_pika.abc import AbstractChannel, AbstractConnection, AbstractIncomingMessage
from aio_pika.exceptions import ChannelNotFoundEntity, PublishError

from lucy.channels.queues.broker import (
    Acknowledge,
    Broker,
    CallerGoneError,
    Publication,
    login,
    tls,
)
from lucy.service.queue_intake import Received
from lucy.settings.queues import QueueSettings


@asynccontextmanager
async def connect(queue: QueueSettings, *, visiting: bool = False) -> AsyncIterator[Broker]:
    user, password = (quote(part or "guest", safe="") for part in login(queue))
    host = queue.location.netloc.rpartition("@")[2]
    url = queue.location._replace(netloc=f"{user}:{password}@{host}").geturl()
    connection = await aio_pika.connect(url, ssl_context=tls(queue))
    try:
        yield Rabbit(connection, await connection.channel(on_return_raises=True), queue)
    finally:
        with anyio.move_on_after(2, shield=True), suppress(Exception):
            await connection.close()


class Rabbit:
    def __init__(
        self, connection: AbstractConnection, channel: AbstractChannel, queue: QueueSettings
    ) -> None:
        self._connection = connection
        self._channel = channel
        self._queue = queue
        self._arrive, self._arrivals = anyio.create_memory_object_stream[AbstractIncomingMessage](1)

    async def subscribe(self) -> None:
        for name in filter(None, (self._queue.source, self._queue.reply_to)):
            await self._create_if_missing(name)
        await self._round_trip()
        self._channel.close_callbacks.add(self._end)
        (await self._channel.get_underlay_channel()).on_consumer_cancel_callbacks.add(self._end)
        source = await self._channel.get_queue(self._queue.source, ensure=False)
        await source.consume(self._arrive.send)

    async def receive(self) -> tuple[Received, Acknowledge]:
        try:
            message = await self._arrivals.receive()
        except anyio.EndOfStream:
            raise ConnectionError("the connection was closed, or the queue deleted") from None

        async def acknowledge() -> None:
            await message.ack()
            await self._round_trip()

        received = Received(
            body=message.body,
            id=message.message_id or None,
            redelivered=bool(message.redelivered),
            hint=f"{message.correlation_id} {message.timestamp}",
            subject=None
            if message.routing_key == self._queue.source
            else message.routing_key or None,
            reply_to=message.reply_to or None,
            correlation=message.correlation_id or message.message_id,
        )
        return received, acknowledge

    async def publish(self, message: Publication) -> None:
        reply = aio_pika.Message(
            message.body,
            content_type="application/json",
            delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
            message_id=message.id,
            correlation_id=message.correlation,
        )
        # A direct reply address is no queue, so the broker may return even what it has delivered.
        direct = message.address.startswith("amq.rabbitmq.reply-to")
        try:
            await self._channel.default_exchange.publish(
                reply, message.address, mandatory=not direct
            )
        except PublishError:
            if message.address == self._queue.reply_to:
                raise
            raise CallerGoneError from None

    async def _create_if_missing(self, name: str) -> None:
        """Declaring outright would fail on a queue that was made with other arguments."""
        try:
            async with self._connection.channel() as spare:  # a refusal closes its channel
                await spare.declare_queue(name, passive=True)
        except ChannelNotFoundEntity:
            await self._channel.declare_queue(name, durable=True)

    async def _round_trip(self) -> None:
        await self._channel.set_qos(prefetch_count=1)

    def _end(self, *_: Any) -> None:
        self._arrive.close()
