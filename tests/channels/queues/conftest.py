import itertools

import anyio
import pytest

from tests.support.brokers import BROKERS, attach

_numbers = itertools.count()


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    started = {}

    def server(kind):
        if kind not in started:
            started[kind] = BROKERS[kind](tmp_path_factory.mktemp(kind))
            started[kind].start()
        return started[kind]

    yield server
    for one in started.values():
        one.close()


class Queue:
    """A source and a reply address of its own, on a server that the tests share."""

    def __init__(self, kind, server, home):
        number = next(_numbers)
        self.kind, self.server, self.home = kind, server, home
        self.source, self.reply_to = f"in{number}", f"out{number}"

    def entry(self, **settings):
        entry = {"url": self.server.url(), "source": self.source, "reply_to": self.reply_to}
        entry["agent"] = None if "agent_prefix" in settings else "main"
        return {key: value for key, value in (entry | settings).items() if value is not None}

    def attach(self, **settings):
        attach(self.home, self.entry(**settings))

    async def put(self, *payloads, **options):
        await self.server.put(self.source, *payloads, **options)

    async def replies(self, count):
        return await self.server.wait_for(self.reply_to, count)

    async def answers(self, count):
        return [(reply["in_reply_to"], reply["text"]) for reply in await self.replies(count)]

    async def problem(self, lucy, wanted=lambda problem: problem is None):
        """Waits for the state of the attachment, by default for it to be attached."""
        with anyio.fail_after(90):
            while not wanted(problem := (await lucy.call("status"))["queues"][0]["problem"]):
                await anyio.sleep(0.02)
        return problem


@pytest.fixture(params=BROKERS)
async def queue(request, servers, home, provider):
    queue = Queue(request.param, servers(request.param), home)
    await queue.server.prime(queue.source, queue.reply_to)
    queue.attach()
    provider.default = lambda request: f"Heard {request.last.splitlines()[-1]}"
    return queue
