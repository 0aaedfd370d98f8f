"""Run the daemon with its channels open, until it is told to stop."""

import os
import resource
import signal

import anyio
import structlog

from lucy.channels.socket import serve_socket
from lucy.home import Home
from lucy.logs import configure_logging
from lucy.service.daemon import run_daemon

log = structlog.get_logger()


def serve(home: Home) -> None:
    os.umask(0o077)
    # An open agent holds about 20 descriptors, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10240 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    anyio.run(_serve, home)


async def _serve(home: Home) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with run_daemon(home) as daemon:
            configure_logging(daemon.settings.log.level)

            async def stop_on_signal() -> None:
                await anext(signals)
                daemon.stopping.set()

            async with serve_socket(daemon, home.socket), anyio.create_task_group() as tasks:
                tasks.start_soon(stop_on_signal)
                log.info("daemon.ready", socket=str(home.socket), model=daemon.model.profile.name)
                await daemon.stopping.wait()
                tasks.cancel_scope.cancel()
    log.info("daemon.stopped")
