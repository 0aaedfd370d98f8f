"""A daemon in this process, and a bare JSON-RPC client for its socket."""

import itertools
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from lucy.channels.serve import open_channels
from lucy.clock import system_clock
from lucy.messages import Incoming, Text
from lucy.model.litellm_compat import load_litellm
from lucy.service.daemon import run_daemon


def environment(home, provider):
    return {
        "LUCY_HOME": str(home.path),
        "LUCY_MODEL__NAME": "openai/stand-in",
        "LUCY_MODEL__API_BASE": provider.url,
        "LUCY_MODEL__API_KEY": provider.key,
        "LUCY_MODEL__CONTEXT_WINDOW": str(provider.window),
        "LUCY_HEARTBEAT__EVERY": "off",
        "LUCY_BACKGROUND__FACTS": "false",
        "LUCY_BACKGROUND__LEARNING": "false",
        "LUCY_BACKGROUND__TIDY": "false",
        "LUCY_SKILLS__SHARED": "false",
    }


class ManualClock:
    """Starts in the future, so that no real timer rings while a test moves it."""

    def __init__(self):
        self.now = datetime(datetime.now(UTC).year + 2, 3, 2, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


def incoming(text, time, **details):
    return Incoming(parts=(Text(text),), time=time, **details)


async def until(condition, patience=150):
    with anyio.fail_after(patience):
        while not condition():
            await anyio.sleep(0.01)


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]
        self.data = error.get("data")


class Wire:
    """One connection, one request at a time. Notifications gather in `events`."""

    def __init__(self, stream):
        self.stream = stream
        self.events = []
        self._incoming = BufferedByteReceiveStream(stream)
        self._ids = itertools.count(1)

    async def write(self, method, /, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        await self.stream.send(json.dumps(request).encode() + b"\n")

    async def response(self):
        while "method" in (message := await self._read()):
            pass
        return message

    async def result(self):
        response = await self.response()
        if "error" in response:
            raise RpcError(response["error"])
        return response["result"]

    async def call(self, method, /, **params):
        await self.write(method, **params)
        return await self.result()

    async def event(self, type, number=1):
        """The first event of this type, or a later one, waiting for it if need be."""
        while len(found := self.heard(type)) < number:
            await self._read()
        return found[number - 1]

    def heard(self, type):
        return [event for event in self.events if event["type"] == type]

    async def _read(self):
        with anyio.fail_after(120):
            message = json.loads(await self._incoming.receive_until(b"\n", 1 << 26))
        if "method" in message:
            self.events.append(message["params"])
        return message


class Remote:
    def __init__(self, home):
        self.home = home

    @asynccontextmanager
    async def connect(self):
        async with await anyio.connect_unix(self.home.socket) as stream:
            yield Wire(stream)

    async def call(self, method, /, **params):
        async with self.connect() as wire:
            return await wire.call(method, **params)

    async def send(self, text, **params):
        return (await self.call("send", text=text, **params))["replies"]

    async def search(self, query, **params):
        return [hit["text"] for hit in (await self.call("search", query=query, **params))["hits"]]

    async def status(self, **params):
        return (await self.call("status", **params))["agent"]


class Running(Remote):
    def __init__(self, daemon):
        super().__init__(daemon.home)
        self.daemon = daemon

    async def agent(self, name="main"):
        async with self.daemon.agent(name) as agent:
            return agent

    async def settle(self, name="main"):
        """Have the agent do whatever the clock says is due."""
        agent = await self.agent(name)
        self.daemon.pool.wake(name)

        def rested():
            due = agent.next_wake()
            return not agent.activity and not (due and due <= self.daemon.clock())

        await until(rested)


@asynccontextmanager
async def running(home, clock=system_clock):
    """Settings come from the home and the environment, as they do for `lucy serve`."""
    await load_litellm()  # on a busy machine, the import would use up a test's patience
    async with run_daemon(home, clock) as daemon, open_channels(daemon, home.socket):
        assert not daemon.model.profile.embedded, "set model.name"
        yield Running(daemon)
        # anyio reports an error for a read that is cancelled in the instant its peer hangs up.
        await anyio.sleep(0.01)
