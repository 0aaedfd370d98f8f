import json
from contextlib import asynccontextmanager
from itertools import count

import pytest

from tests.support.provider import call


class Life:
    """An agent that tidies, and a model that gives the facts and digests that a test lays out."""

    def __init__(self, lucy, provider, clock):
        self.lucy, self.provider, self.clock = lucy, provider, clock
        self.facts = {}  # by the message that states them
        self.diary = "2000-01-01: A busy day."
        self._keys = count()
        provider.aside = provider.default = self._answer

    def _answer(self, request):
        if "lasting facts" in request.system:
            stated = [some for said, some in self.facts.items() if said in request.last]
            pairs = [pair for some in stated for pair in some.items()]
            return json.dumps([{"attribute": a.replace("_", " "), "value": v} for a, v in pairs])
        if "keep a diary" in request.system:
            return self.diary(request) if callable(self.diary) else self.diary
        return "OK."

    @property
    def digest_calls(self):
        return [one for one in self.provider.requests if "keep a diary" in one.system]

    async def rest(self, **duration):
        self.clock.advance(**duration or {"minutes": 1})
        await self.lucy.settle()

    async def say(self, text, **facts):
        self.facts[text] = facts
        replies = await self.lucy.send(text)
        await self.rest()
        return replies

    async def imported(self, *dated, speaker="user", **options):
        items = [
            {"fingerprint": str(next(self._keys)), "text": text, "time": time.isoformat()}
            | {"speaker": speaker, "role": "user", "source": "old.jsonl"}
            for time, text in dated
        ]
        await self.lucy.call("import", items=items, **options)
        await self.rest()

    async def use(self, tool, **arguments):
        self.provider.script(call(tool, **arguments))
        await self.lucy.send("Go.")
        return self.provider.turns[-1].results[-1]

    async def agent_writes(self, line):
        await self.use("core_memory_append", name="human", content=line)
        await self.rest()

    async def human(self):
        blocks = (await self.lucy.call("memory.blocks"))["blocks"]
        return next(block["text"] for block in blocks if block["name"] == "human")

    async def history(self, item):
        return (await self.lucy.call("memory.history", item=item))["changes"]

    async def digests(self, **which):
        return (await self.lucy.call("memory.digests", **which))["items"]


@pytest.fixture
def living(start, provider, clock):
    @asynccontextmanager
    async def living(**settings):
        usual = {"window": 8192, "background__facts": True, "background__tidy": True}
        async with start(**usual | {"user__zone": "UTC"} | settings) as lucy:
            yield Life(lucy, provider, clock)

    return living


@pytest.fixture
async def life(living):
    async with living() as life:
        yield life
