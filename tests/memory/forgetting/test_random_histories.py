"""A seeded property: after forgetting, the text is in no file, and all else is still there.

Every sentence has an invented name of its own, by which it is known wherever it went. All share a
few ordinary words, so that likeness alone would take too much.
"""

import json
import random
import re

import pytest

from lucy.importers import read
from lucy.store.sqlite.transfer import export_lines
from tests.support.provider import Reply, call
from tests.support.traces import occurrences

pytestmark = pytest.mark.anyio

THINGS = ("dog", "boat", "dentist", "locker", "street", "bank")
NAME = re.compile(r"Z[a-z]{8}")
DRESSES = (
    "{} {} {}",
    "{} **{}** {}",
    "{}\u00a0{}  {}",
    "{}, <b>{}</b> {}",
    "[{} {}](https://example.org) {}",
)


class History:
    def __init__(self, seed, lucy, provider, clock, folder):
        self.random, self.lucy, self.provider = random.Random(seed), lucy, provider
        self.clock, self.folder = clock, folder
        self.by = ("text", "source", "id")[seed % 3]
        self.planned = set()  # the names in what holds the secret, or came from it
        self.told = []  # sentences that stay
        self.shown = []  # the names of secrets that the agent has seen
        self.words = [str(self.random.randrange(10**8, 10**9)), self.name(), f"O'{self.name()}"]
        self.target = {"text": " ".join(self.words)}
        provider.aside = self.background

    def name(self, *, planned=False):
        name = "Z" + "".join(self.random.choices("bdfklmnprtvaiou", k=8))
        self.planned.update([name] * planned)
        return name

    def innocent(self, most=3):
        count = self.random.randint(1, most)
        new = [f"My {self.random.choice(THINGS)} is called {self.name()}." for _ in range(count)]
        self.told += new
        return new

    def secret(self):
        address = self.random.choice(DRESSES).format(*self.words)
        address = self.random.choice([address, address.upper(), address.replace("'", "’")])
        return f"My {self.random.choice(THINGS)} is called {self.name(planned=True)} at {address}."

    def background(self, request):
        if "lasting facts" in request.system:
            found = re.findall(r"My (\w+) is called (\w+)", request.last)
            return json.dumps([{"attribute": f"{a} {v}", "value": v} for a, v in found])
        return " ".join(NAME.findall(request.last)[-20:]) or "They talked."

    def write_down(self, text):
        return self.random.choice(
            [
                call("core_memory_append", name="human", content=text),
                call("archival_memory_insert", content=text),
                call("schedule", when="in 900 days", text=text),
            ]
        )

    async def talk(self, *, confiding=False):
        """The agent answers each sentence, writes some down, and may bring up an earlier one."""
        whole = confiding and (self.by == "id" or self.random.random() < 0.3)
        said = ([] if whole else self.innocent()) + ([self.secret()] if confiding else [])
        self.random.shuffle(said)
        names = [NAME.search(sentence)[0] for sentence in said]
        echoes = [f"{name} sounds charming." for name in names]
        if whole:
            echoes.append(f"How very {self.name(planned=True)}.")
        elif self.shown and self.random.random() < 0.4:
            earlier = self.random.choice(self.shown)
            echoes.append(f"{earlier} is by {self.words[0]}, or {self.name(planned=True)}.")
        calls = [self.write_down(echo) for echo in echoes if self.random.random() < 0.5]
        if self.told and self.random.random() < 0.4:
            tool = self.random.choice(["conversation_search", "archival_memory_search"])
            calls.append(call(tool, query=self.random.choice(THINGS)))
        thought = self.random.choice(["", " ".join(echoes)])
        self.provider.script(*[calls] * bool(calls), Reply(" ".join(echoes), reasoning=thought))
        await self.lucy.send(text := " ".join(said))
        self.shown += self.planned.intersection(names)
        if confiding and self.by == "id":
            items = (await self.lucy.call("conversation"))["items"]
            self.target = {"id": next(item["id"] for item in items if item["text"] == text)}

    async def import_file(self, *, confiding=False):
        path = self.folder / f"{self.name().lower()[1:6]}{self.random.choice(['.md', '.jsonl'])}"
        is_source = confiding and self.by == "source"
        said = [self.secret() for _ in range(3)] if is_source else self.innocent(20)
        if confiding:
            filler = " and on" * self.random.randrange(88, 96)  # so that it is cut near the secret
            said[:0] = [f"On{filler} {self.secret()[:-1]}{filler * 3}."]
        if path.suffix == ".md":
            path.write_text("# Days\n\n" + self.random.choice([" ", "\n\n"]).join(said))
        else:
            path.write_text("\n".join(json.dumps({"speaker": "Ana", "text": one}) for one in said))
        await self.lucy.call("import", items=read(path).items, facts=True)
        if is_source:
            self.target, name = {"source": str(path)}, NAME.search(said[-1])[0]
            tool = "archival_memory_search" if path.suffix == ".md" else "conversation_search"
            self.provider.script(call(tool, query=name), f"{name} is by {self.words[0]}.")
            await self.lucy.send("Look it up.")
            self.shown.append(name)

    async def add_note(self, *, confiding=False):
        text = " ".join(self.innocent() + ([self.secret()] if confiding else []))
        await self.lucy.call("memory.add", text=text)

    async def rest(self):
        self.clock.advance(hours=self.random.choice([1, 30]))
        await self.lucy.settle()

    async def live(self):
        ways = {"text": [self.talk, self.import_file, self.add_note] * 2, "id": [self.talk]}
        confidences = ways.get(self.by, [self.import_file])
        steps = [(way, {"confiding": True}) for way in confidences]
        ordinary = [self.talk] * 5 + [self.import_file, self.add_note, self.rest]
        steps += [(way, {}) for way in self.random.choices(ordinary, k=12)]
        self.random.shuffle(steps)
        for step, options in [*steps, (self.talk, {}), (self.rest, {})]:
            await step(**options)


async def places(lucy):
    """Each name, with every row of lasting memory that holds it."""
    lines = [json.loads(line) for line in export_lines((await lucy.agent()).deps.store.database)]
    return {
        (name, line["table"], line["row"].get("id"), line.get("indexed"))
        for line in lines
        if line.get("table") in ("record", "block", "change", "schedule", "fact")
        if line["row"].get("kind") != "result"  # it only quotes the others
        for name in NAME.findall(json.dumps(line["row"]))
    }


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 3, 4, 5))]
)
async def test_the_text_is_in_no_file_and_all_else_is_still_there(
    start, home, provider, clock, tmp_path, seed
):
    async with start(window=4096, background__facts=True) as lucy:
        history = History(seed, lucy, provider, clock, tmp_path)
        await history.live()
        gone = {*history.planned, history.words[1], history.words[2][2:]}
        before = await places(lucy)
        assert {name for name, *_ in before} >= history.planned

        done = await lucy.call("forget", erase=True, **history.target)

        assert occurrences(home, [*gone, history.words[0]]) == done["traces"] == []
        assert await places(lucy) == {place for place in before if place[0] not in gone}
        for path in tmp_path.iterdir():
            await lucy.call("import", items=read(path).items, running_for=0)
        await history.rest()
        assert await lucy.send("Still there?") == ["OK."]
        assert occurrences(home, [*gone, history.words[0]]) == []
        for sentence in history.random.sample(history.told, 5):
            name = NAME.search(sentence)[0]
            assert name in " ".join(await lucy.search(name))
    assert not provider.refusals
