"""Run the daemon with its channels open, until it is told to stop."""

import os
import resource
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from lucy.channels.http import HttpServer
from lucy.channels.queues.channel import QueueChannel
from lucy.channels.socket import SocketChannel
from lucy.channels.systemd import Systemd
from lucy.errors import LucyError, first_of
from lucy.home import Home
from lucy.logs import configure_logging, log
from lucy.service.channel import Channel
from lucy.service.daemon import Daemon, run_daemon
from lucy.settings.credentials import credential_variables


def serve(home: Home) -> None:
    systemd = Systemd.claim()
    os.environ.update(credential_variables())
    os.umask(0o077)
    # An open agent holds about 20 descriptors, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10240 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    try:
        anyio.run(_serve, home, systemd)
    except* LucyError as refusals:
        raise first_of(refusals) from None


@asynccontextmanager
async def open_channels(daemon: Daemon, place: Path | socket.socket) -> AsyncIterator[None]:
    daemon.http = http = HttpServer(daemon)
    queues = (QueueChannel(daemon, queue) for queue in daemon.settings.queues)
    channels: list[Channel] = [http, SocketChannel(daemon, place), *queues]
    if daemon.settings.chats:  # or their Markdown parser would only take up memory
        from lucy.channels.chats.channel import ChatChannel

        channels += (ChatChannel(daemon, chat) for chat in daemon.settings.chats)
    async with anyio.create_task_group() as tasks:
        for channel in channels:
            await tasks.start(channel.run)
        yield
        tasks.cancel_scope.cancel()


async def _serve(home: Home, systemd: Systemd) -> None:
    address = systemd.listener.getsockname() if systemd.listener else str(home.socket)
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with run_daemon(home) as daemon:
            configure_logging(daemon.settings.log.level)

            async def stop_on_signal() -> None:
                await anext(signals)
                daemon.stopping.set()

            async with (
                open_channels(daemon, systemd.listener or home.socket),
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(stop_on_signal)
                model = daemon.model.profile.name
                log.info("daemon.ready", socket=address, model=model)
                systemd.ready(f"Listening on {address}, with {model}")
                tasks.start_soon(systemd.feed_watchdog)
                await daemon.stopping.wait()
                systemd.stopping()
                tasks.cancel_scope.cancel()
    log.info("daemon.stopped")
