"""kill -9 at random, under load from all four brokers, which are restarted too.

python -m tests.benchmarks.kills [KILLS]
"""

import itertools
import random
import sqlite3
import sys
from collections import Counter, deque
from contextlib import ExitStack, closing, suppress

import anyio

from lucy.home import Home
from tests.benchmarks.harness import scratch_home
from tests.support.brokers import BROKERS, attach
from tests.support.daemon import Remote, environment
from tests.support.forked import bells, fork_daemon, note_ring_and_reply
from tests.support.provider import Provider

RESTART_EVERY = 10
WITH_ID = "x"  # ends the word of a message that has one
WAITING = 6  # unanswered messages kept on each broker


async def main(kills, folder, provider, servers):
    chance, numbers = random.Random(1), itertools.count()
    home = Home(folder / "home")
    entry = {"source": "in", "reply_to": "out"}
    attach(home, *(entry | {"url": s.url(), "agent": kind} for kind, s in servers.items()))
    env, lucy = environment(home, provider) | {"LUCY_BUDGET__TOKENS_PER_DAY": "off"}, Remote(home)
    sent, parked = {kind: [] for kind in servers}, []

    async def status(**params):
        while True:
            with suppress(OSError, anyio.IncompleteRead):
                return await lucy.call("status", **params)
            await anyio.sleep(0.02)

    async def answered(kind):
        return {reply["text"].partition(":")[0] for reply in await servers[kind].got("out")}

    async def retry_parked():
        await status()
        for kind in servers:
            for id in query(home, kind, "SELECT id FROM event WHERE state = 'parked'"):
                parked.append(await lucy.call("inbox.retry", agent=kind, id=id))

    for server in servers.values():
        await server.prime("in", "out")
    daemon = fork_daemon(home, env)
    while any(queue["problem"] for queue in (await status())["queues"]):
        await anyio.sleep(0.1)

    busy = 0
    for kill in range(1, kills + 1):
        for kind, server in servers.items():
            room = WAITING - len(sent[kind]) + len(await answered(kind))
            words = [f"w{next(numbers)}" for _ in range(room)]
            # Half have an id, and half are plain text.
            words = [chance.choice([w, f"{w}{WITH_ID}"]) for w in words]
            await server.put("in", *({"text": w, "id": w} if WITH_ID in w else w for w in words))
            sent[kind] += words
        if kill % RESTART_EVERY == 0:
            server = list(servers.values())[kill // RESTART_EVERY % len(servers)]
            server.stop()
            server.start()
        elif chance.random() < 0.9:  # the rest land while it starts
            calls = provider.calls + chance.randint(1, 20)
            with anyio.move_on_after(20):
                await retry_parked()
                while provider.calls < calls:
                    await anyio.sleep(0.01)
        await anyio.sleep(chance.uniform(0, 0.3))
        daemon.kill()
        daemon.join()
        busy += any(
            query(home, kind, "SELECT 1 FROM event WHERE state = 'pending'") for kind in sent
        )
        daemon = fork_daemon(home, env)
        if kill % 20 == 0:
            print(f"{kill} kills, {sum(map(len, sent.values()))} messages", flush=True)

    with anyio.move_on_after(180):
        for kind in servers:
            while await answered(kind) != set(sent[kind]):
                await retry_parked()
                await anyio.sleep(0.2)
    await anyio.sleep(5)  # for any late redelivery
    daemon.kill()
    daemon.join()

    print(f"{kills} kills, {busy} with work pending; {kills // RESTART_EVERY} broker restarts")
    print(f"{len(parked)} parked after three kills in one step, and retried")
    faults = [await _report(home, kind, sent[kind], servers[kind]) for kind in servers]
    return any(faults)


async def _report(home, kind, words, server):
    taken = Counter(query(home, kind, "SELECT text FROM record WHERE role = 'user'"))
    notes = Counter(query(home, kind, "SELECT text FROM record WHERE kind = 'note'"))
    rung, replies = Counter(bells(home)), await server.got("out")
    distinct = {reply["message_id"]: reply["text"] for reply in replies}.values()
    answers = Counter(text.partition(":")[0] for text in distinct)
    twice = {w for w in words if max(taken[w], answers[w], notes[f"Note {w}"]) > 1}
    doubtful = {w for w in twice if kind == "rabbitmq" and WITH_ID not in w}
    faults = {
        "lost": sum(not (taken[w] and answers[w] and notes[f"Note {w}"]) for w in words),
        "processed twice": len(twice - doubtful),
        "effects repeated": sum(rung[w] > taken[w] for w in words),
    }
    expected = {
        "answered twice for want of an id": len(doubtful),
        "effects reported as unknown": sum("Rung" not in text for text in distinct),
        "replies sent again": len(replies) - len(distinct),
    }
    counts = ", ".join(f"{count} {name}" for name, count in (faults | expected).items())
    print(f"{kind}: {len(words)} messages, {counts}")
    return any(faults.values())


def query(home, agent, sql):
    with suppress(sqlite3.OperationalError):  # not made yet
        location = f"file:{home.agent(agent)}/agent.db?mode=ro"
        with closing(sqlite3.connect(location, uri=True)) as db:
            return [value for (value,) in db.execute(sql)]
    return []


if __name__ == "__main__":
    with scratch_home() as folder, Provider() as provider, ExitStack() as running:

        def answer(request):
            provider.calls += 1
            return note_ring_and_reply(request)

        provider.default, provider.calls, provider.requests = answer, 0, deque(maxlen=1)
        servers = {}
        for kind, make in BROKERS.items():
            (folder / kind).mkdir()
            servers[kind] = make(folder / kind)
            servers[kind].start()
            running.callback(servers[kind].close)
        kills = int(sys.argv[1]) if sys.argv[1:] else 200
        sys.exit(anyio.run(main, kills, folder, provider, servers))
