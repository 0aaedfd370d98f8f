"""Checking the models. A hosted one is sent a tiny request, and the embedded one is not run."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import anyio

from lucy.agent.context.budget import TokenBudget
from lucy.agent.tools import core_specs
from lucy.cli import output
from lucy.cli.checks.finding import Verdict, trying
from lucy.clock import system_clock
from lucy.home import Home
from lucy.model.embedded.weights import place_of_weights
from lucy.model.embeddings import make_embedder
from lucy.model.embeddings.files import TOKENIZER, graph_in, on_disk
from lucy.model.models import Models
from lucy.model.profile import retirement
from lucy.model.router import ModelRouter
from lucy.model.spend import SpendCaps
from lucy.prompts import Prompts
from lucy.settings.credentials import credential_variables
from lucy.settings.schema import Settings
from lucy.store.sqlite.home import HomeStore


async def language_models(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    os.environ.update(credential_variables())
    model, prompts = settings.model, Prompts(home.prompts)
    names = [None, *model.fallbacks, *filter(None, [model.background])]
    with _caps(home, settings) as caps:
        async with anyio.create_task_group() as tasks:  # only a running embedded model adds to it
            models = Models(settings, prompts, caps, tasks, lambda _: None, system_clock)
        gateways = dict.fromkeys(map(models.gateway, names))
        TokenBudget.plan(models.gateway(), core_specs(), prompts)  # refuses a window too small
        for gateway in gateways:
            if gateway.profile.embedded:
                yield _embedded(settings)
            else:
                for warning in _retiring(gateway.profile.name):
                    yield warning
                _announce(gateway.profile.name)
                probe = ModelRouter("", gateway, (), None).probe(prompts("probe"))
                yield await trying(gateway.profile.name, probe)


async def embedder(home: Home, settings: Settings) -> AsyncIterator[Verdict]:
    local = settings.embedding.local
    if name := settings.embedding.name:
        for warning in _retiring(name):
            yield warning
        _announce(name)
        with _caps(home, settings) as caps:
            hosted = make_embedder(settings.embedding, lambda _: None, caps)
            yield await trying(name, hosted.embed([Prompts(home.prompts)("probe")]))
    elif (folder := _embedder_folder(local)) is None:
        yield "note", f"{local} is downloaded when the daemon starts. Until then search is by word."
    elif graph_in(folder) and (folder / TOKENIZER).is_file():
        yield "ok", f"{local} is on disk."
    else:
        yield "failed", f"{local} lacks an ONNX model or its {TOKENIZER}. Fix embedding.local."


def _embedder_folder(name: str) -> Path | None:
    try:
        return on_disk(name)
    except ValueError:  # not a repository's name, so a folder that is missing
        return Path(name)


def _embedded(settings: Settings) -> Verdict:
    name = settings.embedded.model
    if place_of_weights(settings.embedded).exists():
        return "ok", f"The weights of the embedded model, {name}, are on disk."
    return "note", f"The embedded model, {name}, is downloaded at the first message."


def _retiring(name: str) -> Iterator[Verdict]:
    if day := retirement(name):
        when = "was retired" if day <= system_clock().date() else "will be retired"
        yield "note", f"{name} {when} on {day}, by litellm's list. Choose a current model."


def _announce(name: str) -> None:
    output.note(f"Sending {name} one tiny request, which counts against the daily cap.")


@contextmanager
def _caps(home: Home, settings: Settings) -> Iterator[SpendCaps]:
    home.create()
    if not home.database.exists():
        home.database.touch(mode=0o600)
    with closing(HomeStore(home.database)) as store:
        yield SpendCaps(store.ledger, settings.budget, system_clock)
