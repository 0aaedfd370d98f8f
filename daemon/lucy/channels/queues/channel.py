"""One queue, for as long as the daemon runs: deliveries in, replies out, and reconnecting."""

import hashlib
from contextlib import suppress

import anyio
from anyio.abc import TaskStatus

from lucy.channels.connecting import Reconnector
from lucy.channels.queues.broker import (
    PATIENCE,
    Broker,
    CallerGoneError,
    Publication,
    connector,
    explain,
)
from lucy.logs import log
from lucy.messages import Address, Outgoing
from lucy.service.daemon import Daemon
from lucy.service.queue_intake import QueueIntake
from lucy.settings.queues import QueueSettings


class QueueChannel:
    _broker: Broker  # while it is connected

    def __init__(self, daemon: Daemon, queue: QueueSettings) -> None:
        self.name = queue.label
        self._queue = queue
        self._intake = QueueIntake(daemon, queue)
        self._delivery = daemon.delivery
        self._problems = daemon.queue_problems
        self._connect = connector(queue)
        self._reconnector = Reconnector()

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        task_status.started()  # the daemon waits for no broker
        await self._reconnector.run(self._work, self._note_failure)

    async def send(self, agent: str, message: Outgoing) -> bool:
        """False if its caller has gone, or reply_to has since been taken out of the settings."""
        if publication := self._addressed(agent, message):
            with suppress(CallerGoneError), anyio.fail_after(PATIENCE):
                await self._broker.publish(publication)
                return True
        return False

    def _note_failure(self, error: Exception) -> None:
        problem = explain(self._queue, error)
        if problem != self._problems[self.name]:
            log.warning("queue.failed", queue=self.name, reason=problem)
        self._problems[self.name] = problem

    async def _work(self) -> None:
        with anyio.fail_after(PATIENCE) as connecting:
            async with self._connect(self._queue) as broker, anyio.create_task_group() as tasks:
                await broker.subscribe()
                connecting.deadline = float("inf")
                log.info("queue.attached", queue=self.name)
                self._broker, self._problems[self.name] = broker, None
                tasks.start_soon(self._pull)
                tasks.start_soon(self._delivery.feed, self)
                await self._reconnector.reset_once_steady()

    async def _pull(self) -> None:
        while True:
            received, acknowledge = await self._broker.receive()
            agent = await self._intake.admit(received)
            # Once the broker may have the acknowledgement, only a number can tell this delivery
            # from an identical next one. In doubt, it is better answered twice than never.
            if received.id is None and not received.numbered:
                await self._intake.drop_receipts(agent)
            with anyio.fail_after(PATIENCE):
                await acknowledge()
            if received.id is None and received.numbered:
                await self._intake.drop_receipts(agent)

    def _addressed(self, agent: str, message: Outgoing) -> Publication | None:
        asked = message.reply_to or Address()
        if not (address := asked.reply_to or self._queue.reply_to):
            return None
        id = asked.correlation if asked.id is None else asked.id
        optional = {
            "follows_up": None if message.answers else id,
            "agent": agent if self._queue.agent_prefix else None,
            "to": message.recipient,
            "queued": message.interim or None,
            "hops": message.hops or None,
        }
        fields = {"text": message.text, "in_reply_to": id if message.answers else None}
        identity = f"{agent.lower()} {message.id} {message.time.isoformat()}"
        return Publication(
            address=address,
            fields=fields | {name: value for name, value in optional.items() if value is not None},
            id=hashlib.sha256(identity.encode()).hexdigest()[:32],
            correlation=asked.correlation,
        )
