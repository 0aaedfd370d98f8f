"""Talking to an agent, and listening to it."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict

import anyio
from pydantic import StrictInt

from lucy.model.messages import Json
from lucy.service.methods.table import Call, Label, Prose, method


@method("send")
async def send(call: Call, text: Prose, id: Label | StrictInt | None = None) -> Json:
    key = secrets.token_hex(8) if id is None else str(id)
    return {"replies": await call.until_answered.enter_async_context(_exchange(call, text, key))}


@asynccontextmanager
async def _exchange(call: Call, text: str, key: str) -> AsyncIterator[list[str]]:
    """Replies count as delivered only if the sender was still there to take them."""
    daemon = call.daemon
    async with call.agent(create=True) as agent:
        outbox = agent.desk.store.outbox
        try:
            with daemon.hub.awaiting(agent.name, key):
                agent.accept(text, key)
                agent.retry_now()
                daemon.pool.wake(agent.name)
                letters = await agent.answer(key)
                yield [letter.text for letter in letters]
                outbox.mark_delivered([letter.id for letter in letters])
        finally:
            daemon.hub.deliver(agent.name, outbox)


@method("cancel")
async def cancel(call: Call) -> Json:
    async with call.agent() as agent:
        return {"cancelled": agent.cancel()}


@method("subscribe")
async def subscribe(call: Call, unprompted: bool = True, thoughts: bool = False) -> Json:
    answered = anyio.Event()
    call.until_answered.callback(answered.set)
    listening = call.daemon.hub.listen(call.name, unprompted=unprompted, thoughts=thoughts)
    events = call.peer.until_finished.enter_context(listening)

    async def forward() -> None:
        with events:
            await answered.wait()
            async for event in events:
                await call.peer.notify("event", {"agent": call.name} | asdict(event))

    call.peer.tasks.start_soon(forward)
    if unprompted and call.daemon.has_agent(call.name):
        async with call.agent() as agent:
            call.daemon.hub.deliver(agent.name, agent.desk.store.outbox)
            agent.expect_company()
            call.daemon.pool.wake(agent.name)
    return {"subscribed": call.name}
