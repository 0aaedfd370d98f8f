"""MQTT 5, in a session that outlasts the connection.

The asyncio wrappers of paho acknowledge on arrival, so paho is used directly, on its own thread.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.to_thread import run_sync
from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from lucy.channels.queues.broker import (
    Acknowledge,
    Broker,
    CallerGoneError,
    Publication,
    login,
    subscriber,
    tls,
)
from lucy.logs import log
from lucy.service.queue_intake import Received
from lucy.settings.queues import QueueSettings

_FOR_EVER = 0xFFFFFFFF
_MOST_HELD = 10_000  # a broker sends QoS 0 messages without waiting
_ANY_BYTES = "latin-1"  # correlation data need not be text, and this carries each byte unchanged
_CONNECTING = 0  # in place of a packet id


@asynccontextmanager
async def connect(queue: QueueSettings, *, visiting: bool = False) -> AsyncIterator[Broker]:
    name = "" if visiting else subscriber(queue)  # a second client of one name evicts the first
    client = Client(
        CallbackAPIVersion.VERSION2,
        name,
        protocol=MQTTv5,
        manual_ack=True,
        reconnect_on_failure=False,
    )
    client.username_pw_set(*login(queue))
    if context := tls(queue):
        client.tls_set_context(context)
    session = Session(client, queue)
    try:
        await session.open(lasting=not visiting)
        yield session
    finally:
        with anyio.move_on_after(2, shield=True):
            client.disconnect()
            await run_sync(client.loop_stop, abandon_on_cancel=True)


class Session:
    def __init__(self, client: Client, queue: QueueSettings) -> None:
        self._client = client
        self._queue = queue
        self._loop = asyncio.get_running_loop()
        self._arrivals: asyncio.Queue[MQTTMessage | Exception] = asyncio.Queue()
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        on = self._on_the_loop
        client.on_connect = lambda _, __, ___, code, *____: on(self._answered, _CONNECTING, code)
        client.on_publish = lambda _, __, id, code, *___: on(self._answered, id, code)
        client.on_subscribe = lambda _, __, id, codes, *___: on(self._answered, id, codes[0])
        client.on_unsubscribe = lambda _, __, id, *___: on(self._answered, id, None)
        client.on_message = lambda _, __, message: on(self._arrived, message)
        client.on_disconnect = lambda *_: on(self._lost)

    async def open(self, *, lasting: bool) -> None:
        terms = _properties(
            PacketTypes.CONNECT, ReceiveMaximum=1, SessionExpiryInterval=_FOR_EVER * lasting
        )
        host, port = self._queue.location.hostname or "", self._queue.port
        await run_sync(
            lambda: self._client.connect(host, port, clean_start=not lasting, properties=terms),
            abandon_on_cancel=True,
        )
        self._client.loop_start()
        await self._answer(_CONNECTING)

    async def subscribe(self) -> None:
        once = SubscribeOptions(
            qos=1,
            noLocal=self._queue.skips_its_own,
            retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB,
        )
        await self._answer(self._client.subscribe(self._queue.source, options=once)[1])

    async def receive(self) -> tuple[Received, Acknowledge]:
        message = await self._arrivals.get()
        if isinstance(message, Exception):
            raise message

        async def acknowledge() -> None:
            if message.qos:
                self._client.ack(message.mid, message.qos)
                # Nothing answers an acknowledgement, but packets are handled in order.
                await self._answer(self._client.unsubscribe("lucy/nothing")[1])

        correlation = getattr(message.properties, "CorrelationData", None)
        received = Received(
            body=bytes(message.payload),
            redelivered=message.dup,
            hint=f"{message.mid} {message.topic}",
            numbered=True,
            subject=message.topic,
            reply_to=getattr(message.properties, "ResponseTopic", None) or None,
            correlation=correlation.decode(_ANY_BYTES) if correlation else None,
        )
        return received, acknowledge

    async def publish(self, message: Publication) -> None:
        about = _properties(PacketTypes.PUBLISH, UserProperty=("message_id", message.id))
        if message.correlation:
            about.CorrelationData = message.correlation.encode(_ANY_BYTES)
        try:
            sent = self._client.publish(message.address, message.body, qos=1, properties=about)
            await self._answer(None if sent.rc else sent.mid)
        except (ValueError, ConnectionRefusedError):  # no topic to publish to, or a forbidden one
            if message.address == self._queue.reply_to:
                raise
            raise CallerGoneError from None

    async def _answer(self, id: int | None) -> None:
        if id is None:
            raise ConnectionError("the connection was lost")
        self._awaited[id] = self._loop.create_future()
        try:
            code = await self._awaited[id]
        finally:
            del self._awaited[id]
        if isinstance(code, Exception):
            raise code
        if code is not None and code.is_failure:
            raise ConnectionRefusedError(str(code))

    def _on_the_loop(self, function: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(function, *arguments)

    def _answered(self, id: int, code: object) -> None:
        if (answer := self._awaited.get(id)) and not answer.done():
            answer.set_result(code)

    def _arrived(self, message: MQTTMessage) -> None:
        if message.qos or self._arrivals.qsize() < _MOST_HELD:
            self._arrivals.put_nowait(message)
        else:
            log.warning("delivery.dropped", queue=self._queue.label, reason="QoS 0, and no room")

    def _lost(self) -> None:
        error = ConnectionError("the connection was lost")
        self._arrivals.put_nowait(error)
        for id in self._awaited:
            self._answered(id, error)


def _properties(packet: int, **values: object) -> Properties:
    properties = Properties(packet)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
