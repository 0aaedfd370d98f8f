"""A queue's delivery becomes an event in an inbox: a message, or something parked as refused."""

import hashlib
import secrets
from dataclasses import dataclass

import structlog
from pydantic_core import from_json

from lucy.errors import InvalidInputError
from lucy.home import DEFAULT_AGENT, agent_name
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.limits import LONGEST_LABEL, LONGEST_TEXT
from lucy.settings.queues import QueueSettings
from lucy.store.tables import InboxEvent

log = structlog.get_logger()

_NOT_TEXT = "It is not UTF-8 text."


@dataclass(frozen=True, kw_only=True)
class Delivery:
    body: bytes
    id: str | None = None  # the broker's, if it has one that survives redelivery
    redelivered: bool = False
    hint: str = ""  # whatever else tells it from another with the same body
    reply_to: str | None = None
    correlation: str | None = None


@dataclass(frozen=True)
class Reading:
    agent: str
    text: str
    id: str | int | None = None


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
        inbox = agent.desk.store.inbox
        if id is None and delivery.redelivered and inbox.has_receipt(queue.label, digest):
            return agent.name
        event = InboxEvent(
            key=f"{queue.label}/{secrets.token_hex(8) if id is None else id}",
            kind="message",
            text=reading.text,
            time=daemon.clock(),
            source="queue",
            queue=queue.label,
            route=route if delivery.reply_to or queue.reply_to else None,
            receipt=digest if id is None else None,
        )
        if refusal:
            log.warning("delivery.refused", queue=queue.label)
            event.kind, event.state, event.error = "refused", "parked", refusal
            event.key, event.route = f"refused/{event.key}", route
        elif inbox.find(event.key):
            log.info("delivery.repeated", queue=queue.label)
        else:
            await agent.room(queue.max_pending)
        agent.take(event)
        daemon.pool.wake(agent.name)
        return agent.name


async def acknowledged(daemon: Daemon, queue: QueueSettings, name: str) -> None:
    """The broker will not send it again, so the same words once more are a new message."""
    async with daemon.agent(name) as agent:
        agent.desk.store.inbox.drop_receipts(queue.label)


async def readmit(daemon: Daemon, refused: InboxEvent) -> None:
    """Judged afresh: it must never run as the agent whose inbox merely held it."""
    queue = next((q for q in daemon.settings.queues if q.label == refused.queue), None)
    if not queue:
        raise InvalidInputError(f"No queue is called {refused.queue}. Give one that `name`.")
    if refused.error == _NOT_TEXT:
        raise InvalidInputError(f"{_NOT_TEXT} Drop it, and have it sent again.")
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
    try:
        whole = delivery.body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInputError(_NOT_TEXT) from None
    if len(whole) > LONGEST_TEXT:
        raise InvalidInputError(f"It is longer than {LONGEST_TEXT:,} characters.")
    fields = _fields(whole)
    # In other JSON an id may be anything's. An agent counts wherever there is a choice of them.
    envelope = fields if isinstance(fields.get("text"), str) else {}
    id, text = envelope.get("id"), envelope.get("text", whole)
    if not text.strip():
        raise InvalidInputError("Its text is blank.")
    if not isinstance(id, str | int | None) or len(str(id)) > LONGEST_LABEL:
        raise InvalidInputError(f"Its id is not a number, or up to {LONGEST_LABEL} characters.")
    if delivery.reply_to and queue.reads(delivery.reply_to):
        raise InvalidInputError("It asks for the reply on the queue that Lucy reads.")
    has_more = envelope.keys() - {"text", "id", "agent"}
    agent = _granted(queue, (fields if queue.agent_prefix else envelope).get("agent"))
    return Reading(agent, whole if has_more else text, None if id == "" else id)


def _fields(text: str) -> Json:
    try:
        value = from_json(text)
    except ValueError:
        return {}
    return {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}


def _granted(queue: QueueSettings, wanted: object) -> str:
    name = queue.default_agent if wanted in (None, "") else agent_name(str(wanted))
    if not name:
        raise InvalidInputError("It names no agent, and the queue has no `agent` to fall back on.")
    if not queue.grants(name):
        raise InvalidInputError(f"The queue's `agent_prefix` does not grant the agent {name}.")
    return name
