"""Both sides of an endless chat, made of real sentences, and a meter on the daemon that has it."""

import json
import os
import random
import re
from collections import Counter, deque
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.benchmarks import harness
from tests.support.provider import Provider, call


class Chatter:
    """One turn in ten calls a tool before it answers."""

    def __init__(self, folder):
        data = harness.conversations(folder)
        texts = [line["text"] for _, path, _ in data for line in harness.read_lines(path)]
        self.sentences = sorted({s for text in texts for s in re.split(r"(?<=[.!?]) ", text) if s})
        self.calls = Counter()
        self._chance = random.Random(1)

    def line(self):
        return " ".join(self._chance.sample(self.sentences, self._chance.randint(1, 2)))

    def answer(self, request):
        self.calls["steps"] += 1
        if request.messages[-1]["role"] == "tool" or self._chance.random() > 0.1:
            return self.line()
        self.calls["tools"] += 1
        return self._chance.choice(
            [
                call("conversation_search", query=self.line()),
                call("archival_memory_search", query=self.line()),
                call("archival_memory_insert", content=self.line()),
                call("send_message", message=self.line()),
            ]
        )

    def aside(self, request):
        if "JSON array" in request.system:
            self.calls["readings for facts"] += 1
            return json.dumps([])
        self.calls["summaries"] += 1
        return " ".join(self.line() for _ in range(6))


@contextmanager
def talking(home, chatter):
    """A client of `lucy serve`, and its stand-in provider. Only the model is set, and no cap."""
    with Provider() as provider:
        provider.default, provider.aside = chatter.answer, chatter.aside
        provider.requests = deque(maxlen=0)
        model = {"NAME": "openai/stand-in", "API_BASE": provider.url, "API_KEY": provider.key}
        variables = {f"LUCY_MODEL__{key}": value for key, value in model.items()}
        with harness.serving(home, LUCY_BUDGET__TOKENS_PER_DAY="off", **variables) as client:
            yield client, provider
        assert not provider.refusals, provider.refusals[0]


class Meter:
    """Of the daemon and its children together."""

    def __init__(self, client):
        self._pid = str(client.status()["pid"])

    def cpu_seconds(self):
        ticks = sum(int(field) for _, stat in self._family() for field in stat[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field="VmRSS"):
        """Resident now, or with VmHWM at each one's peak."""
        statuses = "".join((folder / "status").read_text() for folder, _ in self._family())
        return sum(map(int, re.findall(rf"{field}:\s*(\d+)", statuses))) * 1024 / 1e6

    def _family(self):
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has just ended
                stat = (folder / "stat").read_text().rpartition(")")[2].split()
                if self._pid in (folder.name, stat[1]):
                    yield folder, stat


def complaints(home):
    """The daemon's log lines at warning level and above."""
    lines = (home / "lucy.log").read_text().splitlines()
    return [line for line in lines if re.search(r"\b(warning|error|critical|Traceback)\b", line)]
