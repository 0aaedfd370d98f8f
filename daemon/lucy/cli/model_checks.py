"""What `lucy doctor` checks of the models: for language, embeddings and voice."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from lucy.agent.context.budget import TokenBudget
from lucy.agent.tools import core_specs
from lucy.cli import output
from lucy.cli.verdicts import Verdict, spend_caps, trying
from lucy.clock import system_clock
from lucy.home import Home
from lucy.logs import configure_logging
from lucy.model.embedded.weights import place_of_weights
from lucy.model.embeddings import make_embedder
from lucy.model.embeddings.files import TOKENIZER, graph_in, on_disk
from lucy.model.models import Models
from lucy.model.profile import retirement
from lucy.model.router import ModelRouter
from lucy.model.voice.hosted import HostedTranscriber
from lucy.model.voice.local import is_installed, place_of
from lucy.prompts import Prompts
from lucy.settings.credentials import credential_variables
from lucy.settings.schema import Settings


async def check_language_models(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    """A hosted model is sent a tiny request, by the daemon's code. The embedded one is not run."""
    os.environ.update(credential_variables())
    model, prompts = settings.model, Prompts(home.prompts)
    names = [None, *model.fallbacks, *filter(None, [model.background])]
    with spend_caps(home, settings) as caps:
        async with anyio.create_task_group() as tasks:  # only a running embedded model adds to it
            models = Models(settings, prompts, caps, tasks, lambda _: None, system_clock)
        gateways = dict.fromkeys(map(models.gateway, names))
        TokenBudget(models.gateway(), core_specs(), prompts)  # refuses a window too small
        for gateway in gateways:
            if gateway.profile.embedded:
                yield _embedded(settings)
            else:
                probe = partial(ModelRouter("", gateway, (), None).probe, prompts("probe"))
                async for verdict in _ask(gateway.profile.name, probe):
                    yield verdict


async def try_model(settings: Settings) -> None:
    """Sends it one tiny request, from a home that is thrown away."""
    configure_logging("critical")
    with TemporaryDirectory() as folder, spend_caps(home := Home(Path(folder)), settings) as caps:
        prompts = Prompts(home.prompts)
        async with anyio.create_task_group() as tasks:
            models = Models(settings, prompts, caps, tasks, lambda _: None, system_clock)
        if not models.gateway().profile.embedded:
            await ModelRouter("", models.gateway(), (), None).probe(prompts("probe"))


async def check_embedder(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    local = settings.embedding.local
    if name := settings.embedding.name:
        with spend_caps(home, settings) as caps:
            hosted = make_embedder(settings.embedding, lambda _: None, caps)
            async for verdict in _ask(name, lambda: hosted.embed([Prompts(home.prompts)("probe")])):
                yield verdict
    elif (folder := _embedder_folder(local)) is None:
        yield "note", f"{local} is downloaded when the daemon starts. Until then search is by word."
    elif graph_in(folder) and (folder / TOKENIZER).is_file():
        yield "ok", f"{local} is on disk."
    else:
        yield "failed", f"{local} lacks a model or its {TOKENIZER}. Fix embedding.local."


def _embedder_folder(name: str) -> Path | None:
    try:
        return on_disk(name)
    except ValueError:  # not a repository's name, so a folder that is missing
        return Path(name)


async def check_voice(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    """The local model is neither fetched nor run."""
    local = settings.voice.local
    if name := settings.voice.name:
        with spend_caps(home, settings) as caps:
            async for verdict in _ask(name, HostedTranscriber(name, settings.voice, caps).check):
                yield verdict
    elif not is_installed():
        yield "note", "Voice notes are not heard. Install the extra `voice`, or set voice.name."
    elif (place_of(local) / "model.bin").is_file():
        yield "ok", f"{local} is on disk."
    elif local.startswith(("/", "~", ".")) and not Path(local).expanduser().is_dir():
        yield "failed", f"There is no folder {local}. Fix voice.local."
    else:
        yield "note", f"{local} is fetched at the first voice note."


def _embedded(settings: Settings) -> Verdict:
    name = settings.embedded.model
    if place_of_weights(settings.embedded).exists():
        return "ok", f"The weights of the embedded model, {name}, are on disk."
    return "note", f"The embedded model, {name}, is downloaded at the first message."


async def _ask(name: str, request: Callable[[], Awaitable[object]]) -> AsyncIterator[Verdict]:
    if day := retirement(name):
        when = "was retired" if day <= system_clock().date() else "will be retired"
        yield "note", f"{name} {when} on {day}, by litellm's list. Choose a current model."
    output.note(f"Sending {name} one tiny request, which counts against the daily cap.")
    yield await trying(name, request())
