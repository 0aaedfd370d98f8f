"""What `lucy doctor` checks. To add a check, write a generator of verdicts and list it here."""

from collections.abc import AsyncIterator, Callable

from lucy.cli.checks import files, models, servers
from lucy.cli.checks.finding import Finding, Verdict
from lucy.errors import LucyError
from lucy.home import Home
from lucy.logs import configure_logging
from lucy.settings.schema import Settings, check_settings
from lucy.settings.sources import read_raw

__all__ = ["Finding", "examine"]

OF_FILES: dict[str, Callable[[Home], AsyncIterator[Verdict]]] = {
    "home": files.home,
    "disk": files.disk,
    "stores": files.stores,
}
OF_SETTINGS: dict[str, Callable[[Home, Settings], AsyncIterator[Verdict]]] = {
    "daemon": servers.daemon,
    "model": models.language_models,
    "embedder": models.embedder,
    "sandbox": servers.sandbox,
    "chroma": servers.chroma,
    "queue": servers.queues,
    "template": files.templates,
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
