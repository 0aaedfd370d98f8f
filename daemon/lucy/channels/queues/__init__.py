"""Message queues: one attachment for each `[[queues]]` entry, and one module for each broker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from lucy.channels.queues.broker import PATIENCE, connector, explain
from lucy.channels.queues.channel import QueueChannel
from lucy.errors import LucyError
from lucy.service.daemon import Daemon
from lucy.settings.queues import QueueSettings


@asynccontextmanager
async def serve_queues(daemon: Daemon) -> AsyncIterator[None]:
    """Waits for no broker."""
    attachments = [QueueChannel(daemon, queue) for queue in daemon.settings.queues]
    async with anyio.create_task_group() as tasks:
        for attachment in attachments:
            tasks.start_soon(attachment.run)
        yield
        tasks.cancel_scope.cancel()


async def check(queue: QueueSettings) -> None:
    """Log in and leave, without disturbing a daemon that is attached."""
    connect = connector(queue)
    try:
        with anyio.fail_after(PATIENCE):
            async with connect(queue, visiting=True):
                pass
    except Exception as error:
        raise LucyError(explain(queue, error)) from None
