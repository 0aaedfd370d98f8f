"""What `lucy doctor` checks. Each check is a generator of verdicts, listed in a table below."""

import os
import shlex
import shutil
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

from anyio.to_thread import run_sync

from lucy.cli import output
from lucy.cli.model_checks import check_embedder, check_language_models, check_voice
from lucy.cli.verdicts import State, Verdict, spend_caps, trying
from lucy.client import Client
from lucy.errors import LucyError, NoDaemonError
from lucy.home import Home
from lucy.logs import configure_logging
from lucy.settings.schema import Settings, check_settings
from lucy.settings.sources import differences, fingerprints, read_raw
from lucy.store.sqlite.inspection import databases, verify
from lucy.store.sqlite.templates import template_of, template_problem

LEAST_FREE, LITTLE_FREE = 16_000_000, 500_000_000


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str  # of a failure: what is wrong, and how to fix it


async def _check_home(home: Home) -> AsyncIterator[Verdict]:
    home.require_whole()
    nearest = _nearest_existing(home.path)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise LucyError(f"Cannot write in {nearest}. Set LUCY_HOME to a folder you can write.")
    if nearest != home.path:
        yield "ok", f"{home.path} will be made when it is first needed."
        return
    quoted = shlex.quote(str(home.path))
    stores = databases(home)
    used = [*stores, *(path.parent for path in stores)]
    if locked := next((path for path in used if not os.access(path, os.R_OK | os.W_OK)), None):
        yield "failed", f"Cannot write {locked}. Check its owner, and run: chmod -R u+rwX {quoted}"
    elif home.path.stat().st_mode & 0o011 and (
        shown := _readable_by_others([home.config, *stores])
    ):
        yield "failed", f"Other users can read {shown}. Run: chmod 700 {quoted}"
    else:
        yield "ok", f"{home.path} is writable, and its memory and keys are private."
    if home.replaced.is_dir() and any(home.replaced.glob("*/*")):
        yield "note", f"{home.replaced} holds what a restore replaced. Delete it when you are sure."


async def _check_disk(home: Home) -> AsyncIterator[Verdict]:
    free = shutil.disk_usage(_nearest_existing(home.path)).free
    amount = f"{free // 1_000_000:,} MB free."
    if free < LEAST_FREE:
        yield "failed", f"{amount} A full disk refuses messages; free some space under {home.path}."
    elif free < LITTLE_FREE:
        yield "note", f"Only {amount} A full disk refuses messages."
    else:
        yield "ok", amount


async def _check_stores(home: Home) -> AsyncIterator[Verdict]:
    """The Chroma folder is never opened: a second process would corrupt it."""
    sound = 0
    for path in databases(home):
        try:
            verify(path)
            sound += 1
        except LucyError as error:
            yield "failed", str(error)
    if sound:
        yield (
            "ok",
            f"{output.counted(sound, 'SQLite file')} intact, in a format that this Lucy reads.",
        )


async def _check_templates(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    read = Counter(template_of(home, agent) for agent in home.agents())
    for name in sorted(filter(None, {*read, *(one.template for one in settings.channels)})):
        if problem := template_problem(home, name):
            yield "failed", problem
        else:
            yield "ok", f"{name} is read by {output.counted(read[name], 'agent')}."


def _nearest_existing(path: Path) -> Path:
    return next(one for one in (path, *path.parents) if one.exists())


def _readable_by_others(paths: list[Path]) -> Path | None:
    return next((path for path in paths if path.exists() and path.stat().st_mode & 0o044), None)


async def _check_daemon(home: Home, _: Settings) -> AsyncIterator[Verdict]:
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


async def _check_sandbox(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    from lucy.toolbox.sandbox import Sandbox

    commands = Sandbox(settings.workspace, [home.path])
    if await commands.confined():
        yield "ok", "Commands run inside bubblewrap."
    else:
        yield "note", await commands.problem() or "Commands run unconfined, as the settings allow."


async def _check_chroma(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if settings.chroma.url:
        from lucy.store.vectors.chroma_server import ChromaServer

        server = ChromaServer.named_in(settings.chroma, home)
        assert server
        # Listing collections tries the token too, which the server's heartbeat would not.
        yield await trying("The Chroma server", run_sync(server.request, "GET", ""))


async def _check_search(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if name := settings.web.search:
        from lucy.toolbox.web.searching import search

        output.note(f"Sending {name} one search.")
        with spend_caps(home, settings) as caps:
            yield await trying(name, search(settings.web, "weather", caps, ""))


async def _check_queues(_: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if settings.queues:
        from lucy.channels.queues.broker import check

        for queue in settings.queues:
            yield await trying(queue.label, check(queue))


async def _check_chats(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if settings.chats:
        from lucy.channels.chats.chat import check
        from lucy.channels.chats.turned_down import lately_turned_down

        for chat in settings.chats:
            try:
                yield "ok", f"{chat.label} is logged in as {await check(chat, home)}."
            except LucyError as error:
                yield "failed", f"{chat.label}: {error}"
            for refusal in lately_turned_down(home.chat(chat.label)):
                yield "note", f"{chat.label}: {refusal}"


async def _check_notify(_: Home, settings: Settings) -> AsyncIterator[Verdict]:
    if settings.notify.urls:
        from lucy.service.notifier import check_url

        for number, url in enumerate(settings.notify.urls, 1):
            try:
                await check_url(url)
                yield "ok", f"URL {number} is well formed. Nothing was sent to it."
            except LucyError as error:
                yield "failed", f"URL {number}: {error}"


OF_FILES: dict[str, Callable[[Home], AsyncIterator[Verdict]]] = {
    "home": _check_home,
    "disk": _check_disk,
    "stores": _check_stores,
}
OF_SETTINGS: dict[str, Callable[[Home, Settings], AsyncIterator[Verdict]]] = {
    "daemon": _check_daemon,
    "model": check_language_models,
    "embedder": check_embedder,
    "voice": check_voice,
    "sandbox": _check_sandbox,
    "chroma": _check_chroma,
    "search": _check_search,
    "queue": _check_queues,
    "chat": _check_chats,
    "notify": _check_notify,
    "template": _check_templates,
}


async def examine(home: Home, report: Callable[[Finding], None]) -> None:
    configure_logging("critical")
    for name, of_files in OF_FILES.items():
        await _run(name, of_files(home), report)
    try:
        settings = check_settings(read_raw(home))
    except LucyError as error:
        report(Finding("config", "failed", f"{error} Until then, nothing more can be checked."))
        return
    source = home.config if home.config.exists() else "No config.toml; the environment"
    report(Finding("config", "ok", f"{source} is valid."))
    for name, of_settings in OF_SETTINGS.items():
        await _run(name, of_settings(home, settings), report)


async def _run(
    name: str, verdicts: AsyncIterator[Verdict], report: Callable[[Finding], None]
) -> None:
    try:
        async for verdict in verdicts:
            report(Finding(name, *verdict))
    except LucyError as error:
        report(Finding(name, "failed", str(error)))
    except OSError as error:
        advice = "Check LUCY_HOME, and run this as the user who owns it."
        report(Finding(name, "failed", f"{error}. {advice}"))
