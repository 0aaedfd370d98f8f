"""Talking to an agent, and listening to it."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from pydantic import Field, StrictInt

from lucy.agent.agent import Agent
from lucy.clock import zone_named
from lucy.errors import InvalidInputError, LucyError
from lucy.events import Draft, Unprompted
from lucy.messages import Incoming, Text
from lucy.model.messages import Json
from lucy.service.intake import LONGEST_TEXT
from lucy.service.methods.files import Upload
from lucy.service.methods.table import Call, Id, Label, agent_method, method

_DISGUISES = ("UTC", "Etc/UTC", "Atlantic/Reykjavik")  # what a browser says to hide its zone


@method("send")
async def send(
    call: Call,
    text: Annotated[str, Field(max_length=LONGEST_TEXT)] = "",
    id: Label | StrictInt | None = None,
    alone: bool = False,
    files: list[Upload] | None = None,
    wait: bool = True,
    zone: Label | None = None,
) -> Json:
    if not (files or text.strip()):
        raise InvalidInputError("Bad parameter text: It is blank. Give some text, or files.")
    attached = await run_sync(lambda: [one.file() for one in files]) if files else []
    message = Incoming(
        key=secrets.token_hex(8) if id is None else str(id),
        parts=(Text(text), *attached),
        time=call.daemon.clock(),
        conversation=secrets.token_hex(8) if alone else "",
        zone=_senders_zone(zone, call.daemon.settings.user.zone),
    )
    if not wait:
        await call.daemon.intake.leave(call.name, message, create=True)
        return {"id": message.key}
    sending = call.daemon.intake.send_and_wait(call.name, message, create=True)
    answer = await call.until_answered.enter_async_context(sending)
    return answer.result


def _senders_zone(given: str | None, owners: object) -> str | None:
    key = given and zone_named(given).key
    return None if owners and key in _DISGUISES else key


@agent_method("cancel", wake=True)
async def cancel(agent: Agent, id: Label | StrictInt | None = None) -> Json:
    return {"cancelled": agent.cancel(None if id is None else str(id))}


@method("subscribe")
async def subscribe(
    call: Call,
    unprompted: bool = True,
    thoughts: bool = False,
    acknowledge: bool = False,
    changes: bool = False,
    drafts: bool = False,
) -> Json:
    daemon, answered = call.daemon, anyio.Event()
    call.until_answered.callback(answered.set)
    subscription = daemon.subscribers.subscribe(
        call.name, unprompted=unprompted, thoughts=thoughts, changes=changes, drafts=drafts
    )
    events = call.peer.until_finished.enter_context(subscription)
    so_far = _draft_so_far(call) if drafts else None

    async def forward() -> None:
        with events:
            await answered.wait()
            if so_far:
                await call.peer.notify("event", {"agent": call.name} | asdict(so_far))
            async for event in events:
                await call.peer.notify("event", {"agent": call.name} | asdict(event))
                if isinstance(event, Unprompted) and call.peer.has_read and not acknowledge:
                    await _acknowledge_once_read(call, event.id, call.peer.has_read)

    call.peer.tasks.start_soon(forward)
    if unprompted and daemon.home.has_agent(call.name):
        async with call.agent() as agent:
            daemon.delivery.dispatch(agent.name, agent.store)
            agent.prewarm()
            daemon.pool.wake(agent.name)
    return {"subscribed": call.name}


def _draft_so_far(call: Call) -> Draft | None:
    turn = next((one.running for one in call.daemon.pool.agents() if one.name == call.name), None)
    return Draft(turn.draft, turn.message.key, turn.steps, True) if turn and turn.draft else None


@method("acknowledge")
async def acknowledge_message(call: Call, id: Id) -> Json:
    await call.daemon.delivery.acknowledge(call.name, id)
    return {"acknowledged": id}


async def _acknowledge_once_read(call: Call, id: int, has_read: Callable[[], bool]) -> None:
    """Nothing more is written meanwhile, so an empty connection means that this was read."""
    pause = 0.001
    with call.daemon.subscribers.written(call.name, id, has_read), suppress(LucyError):
        while not has_read():
            await anyio.sleep(pause)
            pause = min(pause * 2, 0.25)
        await call.daemon.delivery.acknowledge(call.name, id)
