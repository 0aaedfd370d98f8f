"""One queue, for as long as the daemon runs: deliveries in, replies out, and reconnecting."""

import hashlib
import random
from contextlib import suppress

import anyio
import structlog

from lucy.channels.queues.broker import (
    PATIENCE,
    Broker,
    CallerGoneError,
    Outbound,
    connector,
    explain,
)
from lucy.service.daemon import Daemon
from lucy.service.deliveries import admit, drop_receipts
from lucy.settings.queues import QueueSettings
from lucy.store.sqlite.mail import Parcel

log = structlog.get_logger()

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
STEADY_AFTER = 5  # a connection that lasted this many seconds resets the pause


class QueueChannel:
    def __init__(self, daemon: Daemon, queue: QueueSettings) -> None:
        self._daemon = daemon
        self._queue = queue
        self._connect = connector(queue)
        self._post = daemon.hub.post
        self._pause = FIRST_PAUSE

    async def run(self) -> None:
        label, problems = self._queue.label, self._post.problems
        while True:
            try:
                await self._work()
            except Exception as error:  # each library has errors of its own
                problem = explain(self._queue, error)
                if problem != problems[label]:
                    log.warning("queue.failed", queue=label, reason=problem)
                problems[label] = problem
            await anyio.sleep(self._pause * random.uniform(0.7, 1))
            self._pause = min(self._pause * 2, LONGEST_PAUSE)

    async def _work(self) -> None:
        with anyio.fail_after(PATIENCE) as connecting:
            async with self._connect(self._queue) as broker, anyio.create_task_group() as tasks:
                await broker.subscribe()
                connecting.deadline = float("inf")
                log.info("queue.attached", queue=self._queue.label)
                self._post.problems[self._queue.label] = None
                tasks.start_soon(self._pull, broker)
                tasks.start_soon(self._push, broker)
                await anyio.sleep(STEADY_AFTER)
                self._pause = FIRST_PAUSE

    async def _pull(self, broker: Broker) -> None:
        while True:
            delivery, acknowledge = await broker.receive()
            agent = await admit(self._daemon, self._queue, delivery)
            # Once the broker may have the acknowledgement, only a number can tell this delivery
            # from an identical next one. In doubt, it is better answered twice than never.
            if delivery.id is None and not delivery.numbered:
                await drop_receipts(self._daemon, self._queue, agent)
            with anyio.fail_after(PATIENCE):
                await acknowledge()
            if delivery.id is None and delivery.numbered:
                await drop_receipts(self._daemon, self._queue, agent)

    async def _push(self, broker: Broker) -> None:
        label = self._queue.label
        while True:
            name = await self._post.next_agent(label)
            if not self._daemon.has_agent(name):
                self._post.emptied(label, name)
                continue
            async with self._daemon.agent(name) as agent:
                outbox, database = agent.deps.store.outbox, agent.deps.store.database
                if database.is_locked():  # it could not be marked as sent, so others go first
                    await anyio.sleep(0.02)
                    continue
                if not (parcel := outbox.next_parcel(label)):
                    self._post.emptied(label, name)
                    continue
                await database.sync()
                sent = await self._send(broker, name, parcel)
                await database.writable()
                if sent:
                    outbox.mark_delivered([parcel.id])
                else:
                    outbox.readdress_to_owner(parcel.id)
                    self._daemon.hub.deliver(name, outbox)

    async def _send(self, broker: Broker, agent: str, parcel: Parcel) -> bool:
        """False if its caller has gone, or reply_to has since been taken out of the settings."""
        if message := self._addressed(agent, parcel):
            with suppress(CallerGoneError), anyio.fail_after(PATIENCE):
                await broker.publish(message)
                return True
        return False

    def _addressed(self, agent: str, parcel: Parcel) -> Outbound | None:
        route = parcel.route or {}
        if not (address := route.get("reply_to") or self._queue.reply_to):
            return None
        answered = route.get("correlation") if route.get("id") is None else route["id"]
        fields = {"text": parcel.text, "in_reply_to": answered}
        if self._queue.agent_prefix:
            fields["agent"] = agent
        if parcel.interim:
            fields["queued"] = True
        if parcel.hops:
            fields["hops"] = parcel.hops
        identity = f"{agent} {parcel.id} {parcel.time.isoformat()}"
        return Outbound(
            address=address,
            fields=fields,
            id=hashlib.sha256(identity.encode()).hexdigest()[:32],
            correlation=route.get("correlation"),
        )
