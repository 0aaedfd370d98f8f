"""A queue's delivery becomes a message for one of the agents that its entry grants.

One that cannot is parked as refused, and a retry judges it afresh.
"""

import hashlib
import secrets
from dataclasses import dataclass, replace

from lucy.agent.people import is_owners
from lucy.errors import InvalidInputError
from lucy.home import DEFAULT_AGENT, agent_name, agent_name_for
from lucy.logs import log
from lucy.messages import Address, Incoming, Text, conversation_in
from lucy.service.daemon import Daemon
from lucy.service.envelope import NOT_TEXT, Envelope, open_envelope
from lucy.settings.queues import QueueSettings


@dataclass(frozen=True, kw_only=True)
class Received:
    """A delivery as its broker gives it."""

    body: bytes
    id: str | int | None = None  # the broker's, if it has one that survives redelivery
    redelivered: bool = False
    hint: str = ""  # whatever else may tell it from another with the same body
    numbered: bool = False  # the hint always tells it from the next one
    subject: str | None = None
    reply_to: str | None = None
    correlation: str | None = None


class QueueIntake:
    def __init__(self, daemon: Daemon, queue: QueueSettings) -> None:
        self._daemon = daemon
        self._queue = queue

    async def admit(self, received: Received) -> str:
        """Returns the agent's name once the delivery is on its disk. A deep inbox makes it wait."""
        queue = self._queue
        try:
            name, message = await self._read(received)
        except InvalidInputError as error:
            return await self._refuse(received, str(error))
        async with self._daemon.agent(name, create=True) as agent:
            store = agent.store
            if not is_owners(name, store):
                if queue.template and queue.template != store.state().template:
                    store.set_state(template=queue.template)
            elif not queue.reply_to:
                # Or any publisher could ask the owner's agent a question, and read the answer.
                message = replace(message, reply_to=None)
            await self._daemon.intake.accept(
                agent, message, most_pending=queue.max_pending, redelivered=received.redelivered
            )
        return name

    async def readmit(self, refused: Incoming, reason: str | None) -> None:
        """It must never run as the agent whose inbox merely held it."""
        if reason == NOT_TEXT:
            raise InvalidInputError(f"{NOT_TEXT} Drop it, and have it sent again.")
        asked = refused.reply_to or Address()
        address = {name: getattr(asked, name) for name in ("reply_to", "id", "correlation")}
        received = Received(body=refused.text.encode(), subject=refused.subject, **address)
        await self._read(received)
        await self.admit(received)

    async def drop_receipts(self, name: str) -> None:
        """From now on, the same words with no id are a new message."""
        async with self._daemon.agent(name) as agent:
            agent.store.inbox.drop_receipts(self._queue.label)

    async def _read(self, received: Received) -> tuple[str, Incoming]:
        queue, envelope = self._queue, open_envelope(received.body)
        if received.reply_to and queue.reads(received.reply_to) and not queue.skips_its_own:
            raise InvalidInputError("It asks for the reply on the queue that Lucy reads.")
        guest = self._guest(envelope)
        id = received.id if envelope.id is None else envelope.id
        message = self._message(replace(received, id=id), envelope.text)
        # In an agent that is one guest's, a new reply address is the same guest on another device.
        subject = None if received.subject == queue.source else received.subject
        marks = [envelope.sender or received.reply_to, subject]
        if guest:
            own_names = (guest, guest.removeprefix(queue.agent_prefix or ""))
            marks = [None if envelope.sender in own_names else envelope.sender]
        message = replace(
            message,
            sender=envelope.sender,
            hops=envelope.hops,
            conversation=conversation_in(queue.label, *marks),
            reply_to=message.reply_to if received.reply_to or queue.reply_to else None,
        )
        if not guest:
            return str(queue.default_agent), message
        return await self._agent_of(guest, is_named=bool(envelope.fields.get("agent"))), message

    def _guest(self, envelope: Envelope) -> str | None:
        """The id of the guest whose agent it is for, or None for the entry's default agent."""
        queue, prefix = self._queue, self._queue.agent_prefix or ""
        # In any JSON, an agent counts wherever there is a choice of them.
        wanted = envelope.fields.get("agent") if envelope.is_envelope or prefix else None
        if wanted in (None, ""):
            if queue.default_agent:
                return None
            if not envelope.sender:
                raise InvalidInputError(
                    "It names no agent or sender, and the queue has no `agent` to fall back on."
                )
            name, id = agent_name_for(prefix + envelope.sender), prefix + envelope.sender
        else:
            id, name = prefix + str(wanted)[len(prefix) :], agent_name_for(str(wanted))
            is_echoed = prefix and str(wanted) == id and self._daemon.home.has_agent(name)
            name = name if is_echoed else agent_name(str(wanted))  # a reply may carry any id
        if name == queue.default_agent:
            return None
        templates = {one.template for one in self._daemon.settings.queues}
        if not queue.serves(name) or name in (*templates, prefix):
            raise InvalidInputError(f"The queue's `agent_prefix` does not grant the agent {name}.")
        return id

    async def _agent_of(self, guest: str, *, is_named: bool) -> str:
        """Agents' names ignore case, and guests' ids do not. The first guest to come takes the
        plain name, and any other spelling gets one with a digest added."""
        names = [agent_name_for(guest), agent_name_for(guest, distinct=True)]
        for name in reversed(names) if self._daemon.home.has_agent(names[1]) else names:
            async with self._daemon.agent(name, create=True) as agent:
                if is_owners(name, agent.store):  # it stays the owner's, and is only informed
                    if is_named:
                        return name
                elif not agent.store.state().guest:
                    agent.store.set_state(guest=guest)
                if agent.store.state().guest == guest:
                    return name
        raise InvalidInputError(f"The agent {names[1]} is another guest's.")

    async def _refuse(self, received: Received, reason: str) -> str:
        message = self._message(received, received.body.decode(errors="backslashreplace"))
        message = replace(message, kind="refused", key=f"refused/{message.key}")
        log.warning("delivery.refused", queue=self._queue.label)
        async with self._daemon.agent(self._queue.agent or DEFAULT_AGENT, create=True) as agent:
            await self._daemon.intake.accept(
                agent, message, redelivered=received.redelivered, refusal=reason
            )
            return agent.name

    def _message(self, received: Received, text: str) -> Incoming:
        queue, id = self._queue, received.id
        receipt = hashlib.sha256(received.hint.encode() + b"\0" + received.body).hexdigest()
        return Incoming(
            key=f"{queue.label}/{secrets.token_hex(8) if id is None else id}",
            parts=(Text(text),),
            time=self._daemon.clock(),
            rights="queue",
            subject=received.subject,
            channel=queue.label,
            reply_to=Address(id=id, reply_to=received.reply_to, correlation=received.correlation),
            receipt=receipt if id is None else None,
        )
