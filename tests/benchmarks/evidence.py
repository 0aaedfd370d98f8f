"""How often all of a question's evidence is in the request that the model really gets.

python -m tests.benchmarks.evidence LONGMEMEVAL
"""

import json
import os
import shutil
import statistics
import sys
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import anyio

from lucy import Client
from lucy.home import Home
from lucy.logs import configure_logging
from lucy.memory.search.dating import with_dates
from lucy.model.profile import EMBEDDED_WINDOW
from tests.benchmarks import harness
from tests.benchmarks.long_run import shared_prefix
from tests.support import strict
from tests.support.daemon import ManualClock, environment, running
from tests.support.provider import Provider

GUIDED = {"LUCY_MODEL__TOOL_MODE": "guided", "LUCY_MODEL__REPLY_TOKENS": "256"}
MODELS = {"large": (32_000, {}), "embedded": (EMBEDDED_WINDOW, GUIDED)}


class Case(NamedTuple):
    agent: str
    half: str
    question: dict
    transcript: Path


def cases(folder):
    """Within each kind, the files alternate between the halves."""
    seen = Counter()
    for name, transcript, (question,) in harness.conversations(folder):
        half = ("tuning", "held out")[seen[question["kind"]] % 2]
        seen[question["kind"]] += 1
        yield Case(f"q{name.replace('_', '-')}", half, question, transcript)


def holds(request, message):
    """The whole message, word for word. Guided mode writes "yesterday" as a date."""
    said, text = datetime.fromisoformat(message["time"]).astimezone(), message["text"].strip()
    return text in request.text or with_dates(text, said) in request.text


def answer(request):
    """Asked to choose, the stand-in takes the message for a question about the user if it may."""
    if "response_format" not in request.body:
        return "Not mentioned."
    choices = request.body["response_format"]["json_schema"]["schema"]["anyOf"]
    names = [choice["properties"]["tool"]["const"] for choice in choices]
    return json.dumps({"tool": "personal_question" if "personal_question" in names else names[0]})


async def first_request(lucy, provider, clock, case):
    """In guided mode, a request that only chooses what to do holds no memory, and is skipped."""
    clock.now, before = datetime.fromisoformat(case.question["asked"]), len(provider.requests)
    await lucy.send(case.question["question"], agent=case.agent)
    made = provider.requests[before:]
    return next((one for one in made if "response_format" not in one.body), made[0])


async def measure(imported, model, asked):
    """Each model gets its own copy of the memories, so that none has heard the question before."""
    (window, settings), clock, rows = MODELS[model], ManualClock(), defaultdict(list)
    with harness.scratch_home() as folder, Provider(window) as provider:
        provider.default = provider.aside = answer
        for case in asked:
            shutil.copytree(imported / "agents" / case.agent, folder / "agents" / case.agent)
        home = Home(folder)
        with mock.patch.dict(os.environ, environment(home, provider) | settings):
            async with running(home, clock) as lucy:
                for case in asked:
                    request = await first_request(lucy, provider, clock, case)
                    messages = {one["id"]: one for one in harness.read_lines(case.transcript)}
                    held = [holds(request, messages[id]) for id in case.question["evidence"]]
                    for row in ("all", case.half, case.question["kind"]):
                        rows[row].append((held, strict.prompt_tokens(request.body)))
                    if not all(held):
                        print(f"{model}: {case.agent} has {sum(held)} of {len(held)}")
        assert not provider.refusals, provider.refusals
    print(f"| {model}, {window:,} | All of the evidence | Any | Mean tokens | Most |")
    for name, results in sorted(rows.items()):
        held, tokens = zip(*results, strict=True)
        print(
            f"| {name} | {sum(map(all, held))} of {len(held)} | {sum(map(any, held))} "
            f"| {statistics.mean(tokens):,.0f} | {max(tokens):,} |"
        )


async def long_chat(case):
    """One history, said turn by turn: what recall adds to a chat that fills the window."""
    messages = harness.read_lines(case.transcript)
    with harness.scratch_home() as folder, Provider(MODELS["large"][0]) as provider:
        home = Home(folder)
        uncapped = environment(home, provider) | {"LUCY_BUDGET__TOKENS_PER_DAY": "off"}
        with mock.patch.dict(os.environ, uncapped):
            async with running(home) as lucy:
                for said, reply in pairwise(messages):
                    if (said["speaker"], reply["speaker"]) == ("user", "assistant"):
                        provider.default = reply["text"]
                        await lucy.send(said["text"])
        sizes = [strict.prompt_tokens(request.body) for request in provider.turns[1:]]
        shares = [shared_prefix(*pair) for pair in pairwise(provider.turns)]
    fresh = [size * (1 - share) for size, share in zip(sizes, shares, strict=True)]
    print(
        f"A chat of {len(provider.turns)} turns: {statistics.mean(sizes):,.0f} tokens a request, "
        f"{statistics.mean(fresh):,.0f} of them uncached; the largest {max(sizes):,}; "
        f"{len(provider.asides)} summaries; {len(provider.refusals)} refused"
    )


def main(folder):
    configure_logging("warning")
    asked = list(cases(folder))
    with harness.scratch_home() as imported:
        with harness.serving(imported, **harness.NO_MODEL) as daemon:
            for case in asked:
                harness.lucy_import(Client(daemon.socket, case.agent), case.transcript)
        for model in MODELS:
            anyio.run(measure, imported, model, asked)
    anyio.run(long_chat, asked[0])


if __name__ == "__main__":
    main(sys.argv[1])
