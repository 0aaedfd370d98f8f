"""The one way out: where a message in an outbox goes, and when it counts as delivered.

to a sender who is waiting   once the response is written
to a channel, such as a queue   once the channel has sent it
to the owner otherwise       once a subscriber has taken it; meanwhile notify.command gets a copy
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import anyio

from lucy.errors import NoAgentError
from lucy.events import Delta, Event, Reply, Retract
from lucy.messages import Outgoing
from lucy.service.channel import AddressedChannel, UseAgent
from lucy.service.subscribers import Subscribers
from lucy.settings.queues import QueueSettings
from lucy.store.sqlite.agent import AgentStore

GRACE = 5  # seconds that subscribers have to take a message, before the owner is notified


class Delivery:
    def __init__(
        self, use_agent: UseAgent, subscribers: Subscribers, queues: Sequence[QueueSettings]
    ) -> None:
        self.notify: Callable[[str], None] | None = None  # told which agent has news for the owner
        self._use_agent = use_agent
        self._subscribers = subscribers
        self._queues = queues
        self._awaited: Counter[tuple[str, str]] = Counter()
        # For each channel, the agents that have messages for it, in the order of their turns.
        self._owing: dict[str, dict[str, None]] = {queue.label: {} for queue in queues}
        self._posted = anyio.Event()

    def unprompted_channel(self, agent: str) -> str | None:
        """For what belongs to no conversation. None is the owner."""
        return next((q.label for q in self._queues if q.unprompted and q.serves(agent)), None)

    def publish(self, agent: str, store: AgentStore, event: Event) -> None:
        """Speech streams only to a sender who waits for it. Otherwise it goes out whole."""
        is_speech = isinstance(event, Delta | Retract | Reply)
        if not is_speech or self.is_awaited(agent, getattr(event, "in_reply_to", "")):
            self._subscribers.publish(agent, event)
        elif isinstance(event, Reply):
            self.dispatch(agent, store)

    def dispatch(self, agent: str, store: AgentStore) -> None:
        """Start whatever nobody is waiting for on its way."""
        for channel in store.outbox.channels() & self._owing.keys() if self._owing else ():
            self._owing[channel].setdefault(agent)
            self._posted.set()
            self._posted = anyio.Event()
        if self._subscribers.of_messages(agent):
            self._subscribers.offer(agent, self._unclaimed(agent, store.outbox.waiting()))
        if self.notify and store.outbox.unnotified():
            self.notify(agent)

    def is_owed(self, store: AgentStore) -> bool:
        """Whether something waits for a channel, or for the notify command."""
        return bool(store.outbox.channels() or (self.notify and store.outbox.unnotified()))

    def is_awaited(self, agent: str, *keys: str) -> bool:
        return any((agent, key) in self._awaited for key in keys)

    @contextmanager
    def awaiting(self, agent: str, store: AgentStore, key: str) -> Iterator[None]:
        """Replies are kept for a sender who waits. Any that they leave behind go to the owner."""
        self._awaited[agent, key] += 1
        try:
            yield
        finally:
            self._awaited -= Counter([(agent, key)])
            self.dispatch(agent, store)

    @asynccontextmanager
    async def sending(self, store: AgentStore, messages: Sequence[Outgoing]) -> AsyncIterator[None]:
        """They must be on disk already, and are delivered if the block ends without an error."""
        yield
        await store.database.writable()
        store.outbox.mark_delivered([message.id for message in messages])

    async def acknowledge(self, agent: str, id: int) -> None:
        async with self._use_agent(agent) as opened:
            await opened.store.database.writable()
            opened.store.outbox.acknowledge(id)

    async def due_for_notifying(self, agent: str, notified: list[int]) -> dict[Outgoing, float]:
        """Marks those that are done, and returns the rest, each with the end of its grace."""
        async with self._use_agent(agent) as opened:
            while notified:
                opened.store.outbox.mark_notified(notified[-1])
                notified.pop()
            left = self._unclaimed(agent, opened.store.outbox.unnotified())
            return {one: self._subscribers.first_offered(agent, one.id) + GRACE for one in left}

    async def feed(self, channel: AddressedChannel) -> None:
        """Give a connected channel its messages until it raises. Agents take turns."""
        owing = self._owing[channel.name]
        while True:
            while not owing:
                await self._posted.wait()
            agent = next(iter(owing))
            owing[agent] = owing.pop(agent)
            try:
                await self._send_next(channel, agent)
            except NoAgentError:
                del owing[agent]

    async def _send_next(self, channel: AddressedChannel, agent: str) -> None:
        async with self._use_agent(agent) as opened:
            store = opened.store
            if store.database.is_locked():  # it could not be marked as sent, so others go first
                await anyio.sleep(0.02)
            elif not (message := store.outbox.next_for(channel.name)):
                del self._owing[channel.name][agent]
            else:
                await store.database.sync()
                sent = await channel.send(store.state().guest or agent, message)
                await store.database.writable()
                if sent:
                    store.outbox.mark_delivered([message.id])
                else:
                    store.outbox.readdress_to_owner(message.id)
                    self.dispatch(agent, store)

    def _unclaimed(self, agent: str, messages: Sequence[Outgoing]) -> list[Outgoing]:
        unread = self._subscribers.unread(agent, messages)
        return [message for message in unread if not self.is_awaited(agent, *message.answers)]
