"""A queue's delivery becomes an event in an inbox: a message, or something parked as refused."""

import hashlib
import secrets
from dataclasses import dataclass

import anyio
import structlog

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.home import DEFAULT_AGENT, agent_name
from lucy.service import intake
from lucy.service.daemon import Daemon
from lucy.service.envelope import NOT_TEXT, open_envelope
from lucy.settings.queues import QueueSettings
from lucy.store.rows import InboxEvent

log = structlog.get_logger()

LONGEST_HOLD = 300  # seconds between tries of a failing model, while its inbox is full


@dataclass(frozen=True, kw_only=True)
class Delivery:
    body: bytes
    id: str | None = None  # the broker's, if it has one that survives redelivery
    redelivered: bool = False
    hint: str = ""  # whatever else may tell it from another with the same body
    numbered: bool = False  # the hint always tells it from the next one
    reply_to: str | None = None
    correlation: str | None = None


@dataclass(frozen=True)
class Reading:
    agent: str
    text: str
    id: str | int | None = None
    hops: int = 0


async def admit(daemon: Daemon, queue: QueueSettings, delivery: Delivery) -> str:
    """Returns the agent's name once the delivery is on its disk. A deep inbox makes it wait."""
    try:
        reading, refusal = read(queue, delivery), None
    except InvalidInputError as error:
        text = delivery.body.decode(errors="backslashreplace")
        reading, refusal = Reading(queue.agent or DEFAULT_AGENT, text), str(error)
    id = delivery.id if reading.id is None else reading.id
    digest = hashlib.sha256(delivery.hint.encode() + b"\0" + delivery.body).hexdigest()
    route = {"id": id, "reply_to": delivery.reply_to, "correlation": delivery.correlation}
    async with daemon.agent(reading.agent, create=True) as agent:
        inbox = agent.deps.store.inbox
        if id is None and delivery.redelivered and inbox.with_receipt(queue.label, digest):
            return agent.name
        event = InboxEvent(
            key=f"{queue.label}/{secrets.token_hex(8) if id is None else id}",
            kind="message",
            text=reading.text,
            time=daemon.clock(),
            source="queue",
            hops=reading.hops,
            queue=queue.label,
            route=route if delivery.reply_to or queue.reply_to else None,
            receipt=digest if id is None else None,
        )
        if refusal:
            log.warning("delivery.refused", queue=queue.label)
            event.kind, event.state, event.error = "refused", "parked", refusal
            event.key, event.route = f"refused/{event.key}", route
        elif inbox.holds(event):
            log.info("delivery.repeated", queue=queue.label)
        else:
            await _room(daemon, agent, queue.max_pending)
        intake.accept(daemon, agent, event)
        return agent.name


async def _room(daemon: Daemon, agent: Agent, depth: int) -> None:
    while agent.deps.store.inbox.count("pending") >= depth:
        intake.retry_now(daemon, agent)
        with anyio.move_on_after(LONGEST_HOLD):
            await agent.room(depth)


async def drop_receipts(daemon: Daemon, queue: QueueSettings, name: str) -> None:
    """From now on, the same words with no id are a new message."""
    async with daemon.agent(name) as agent:
        agent.deps.store.inbox.drop_receipts(queue.label)


async def readmit(daemon: Daemon, refused: InboxEvent) -> None:
    """Judged afresh: it must never run as the agent whose inbox merely held it."""
    queue = next((q for q in daemon.settings.queues if q.label == refused.queue), None)
    if not queue:
        raise InvalidInputError(f"No queue is called {refused.queue}. Give one that `name`.")
    if refused.error == NOT_TEXT:
        raise InvalidInputError(f"{NOT_TEXT} Drop it, and have it sent again.")
    route = refused.route or {}
    delivery = Delivery(
        body=refused.text.encode(),
        id=route.get("id"),
        reply_to=route.get("reply_to"),
        correlation=route.get("correlation"),
    )
    read(queue, delivery)
    await admit(daemon, queue, delivery)


def read(queue: QueueSettings, delivery: Delivery) -> Reading:
    opened = open_envelope(delivery.body)
    if delivery.reply_to and queue.reads(delivery.reply_to):
        raise InvalidInputError("It asks for the reply on the queue that Lucy reads.")
    # In any JSON, an agent counts wherever there is a choice of them.
    wanted = opened.fields.get("agent") if opened.is_envelope or queue.agent_prefix else None
    return Reading(_granted(queue, wanted), opened.text, opened.id, opened.hops)


def _granted(queue: QueueSettings, wanted: object) -> str:
    name = queue.default_agent if wanted in (None, "") else agent_name(str(wanted))
    if not name:
        raise InvalidInputError("It names no agent, and the queue has no `agent` to fall back on.")
    if not queue.grants(name):
        raise InvalidInputError(f"The queue's `agent_prefix` does not grant the agent {name}.")
    return name
