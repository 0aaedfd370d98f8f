"""The processes beside this one: the daemon, the sandbox, a Chroma server, and brokers."""

from collections.abc import AsyncIterator

from anyio.to_thread import run_sync

from lucy.cli.checks.finding import Verdict, trying
from lucy.client import Client
from lucy.errors import NoDaemonError
from lucy.home import Home
from lucy.settings.schema import Settings
from lucy.settings.sources import differences, fingerprints, read_raw


async def daemon(home: Home, _: Settings) -> AsyncIterator[Verdict]:
    if not home.is_owned():  # asking would start one, under socket activation
        yield "ok", "Not running."
        return
    try:
        status = Client(home.socket).status()
    except NoDaemonError:
        yield "note", f"A process holds the home, but {home.socket} does not answer yet."
        return
    yield "ok", f"Running, as pid {status['pid']}."
    if keys := differences(fingerprints(read_raw(home)), status["settings"]):
        advice = "The checks below use yours; `lucy stop` applies them."
        yield "note", f"It runs with other settings: {', '.join(keys)}. {advice}"
    if problem := status["model"]["problem"] or status["agent"]["problem"]:
        yield "note", f"Its last problem: {problem}"
    for name, problem in status["tool_problems"].items():
        yield "failed", f"{name}: {problem}"


async def sandbox(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    from lucy.toolbox.sandbox import Sandbox

    commands = Sandbox(settings.workspace, [home.path])
    if await commands.confined():
        yield "ok", "Commands run inside bubblewrap."
    else:
        yield "note", await commands.problem() or "Commands run unconfined, as the settings allow."


async def chroma(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if settings.chroma.url:
        from lucy.store.vectors.chroma_server import ChromaServer

        server = ChromaServer.named_in(settings.chroma, home)
        assert server
        # Listing collections tries the token too, which the server's heartbeat would not.
        yield await trying("The Chroma server", run_sync(server.request, "GET", ""))


async def queues(_: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if settings.queues:
        from lucy.channels.queues.broker import check

        for queue in settings.queues:
            yield await trying(queue.label, check(queue))
