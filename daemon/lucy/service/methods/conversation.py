"""Talking to an agent, and listening to it."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

import anyio
from pydantic import StrictInt

from lucy.errors import LucyError
from lucy.events import Unprompted
from lucy.model.messages import Json
from lucy.service.limits import refuse_forget_command
from lucy.service.methods.table import Call, Id, Label, Prose, method
from lucy.store.rows import InboxEvent


@method("send")
async def send(call: Call, text: Prose, id: Label | StrictInt | None = None) -> Json:
    refuse_forget_command(text)
    key = secrets.token_hex(8) if id is None else str(id)
    event = InboxEvent(key=key, kind="message", text=text, time=call.daemon.clock())
    exchange = call.daemon.exchange(call.name, event, create=True)
    return {"replies": await call.until_answered.enter_async_context(exchange)}


@method("cancel")
async def cancel(call: Call) -> Json:
    async with call.agent() as agent:
        return {"cancelled": agent.cancel()}


@method("subscribe")
async def subscribe(
    call: Call, unprompted: bool = True, thoughts: bool = False, acknowledge: bool = False
) -> Json:
    answered = anyio.Event()
    call.until_answered.callback(answered.set)
    listening = call.daemon.hub.listen(call.name, unprompted=unprompted, thoughts=thoughts)
    events = call.peer.until_finished.enter_context(listening)

    async def forward() -> None:
        with events:
            await answered.wait()
            async for event in events:
                await call.peer.notify("event", {"agent": call.name} | asdict(event))
                if isinstance(event, Unprompted) and call.peer.has_read and not acknowledge:
                    await _acknowledge_once_read(call, event.id, call.peer.has_read)

    call.peer.tasks.start_soon(forward)
    if unprompted and call.daemon.has_agent(call.name):
        async with call.agent() as agent:
            call.daemon.hub.deliver(agent.name, agent.deps.store.outbox)
            agent.prewarm()
            call.daemon.pool.wake(agent.name)
    return {"subscribed": call.name}


@method("acknowledge")
async def acknowledge_message(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        await agent.deps.store.database.writable()
        agent.deps.store.outbox.acknowledge(id)
    return {"acknowledged": id}


async def _acknowledge_once_read(call: Call, id: int, has_read: Callable[[], bool]) -> None:
    """Nothing more is written meanwhile, so an empty connection means that this was read."""
    pause = 0.001
    with call.daemon.hub.written(call.name, id, has_read), suppress(LucyError):
        while not has_read():
            await anyio.sleep(pause)
            pause = min(pause * 2, 0.25)
        await acknowledge_message(call, id)
