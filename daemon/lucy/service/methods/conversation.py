"""Talking to an agent, and listening to it."""

import secrets
from dataclasses import asdict

import anyio
from pydantic import StrictInt

from lucy.model.messages import Json
from lucy.service.methods.table import Call, Label, Prose, method
from lucy.store.tables import InboxEvent


@method("send")
async def send(call: Call, text: Prose, id: Label | StrictInt | None = None) -> Json:
    key = secrets.token_hex(8) if id is None else str(id)
    event = InboxEvent(key=key, kind="message", text=text, time=call.daemon.clock())
    exchange = call.daemon.exchange(call.name, event, create=True)
    return {"replies": await call.until_answered.enter_async_context(exchange)}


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
