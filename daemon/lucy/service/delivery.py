"""The one way out: where a message in an outbox goes, and when it counts as delivered.

to a sender who is waiting   once the response is written
to a channel, such as a queue   once the channel has sent it
to the owner otherwise       once a subscriber has taken it; meanwhile the notifier gets a copy

What the owner did not just ask for is sent on to the chat in which they last spoke. If they have
spoken at the terminal since, it goes there only when no subscriber takes it. If the chat does not
take it soon, it goes on waiting there, and subscribers and the notifier get a copy.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta

import anyio
from anyio.abc import TaskGroup

from lucy.clock import Clock
from lucy.errors import LucyError, NoAgentError, StorageError
from lucy.events import Delta, Event, Reply, Retract
from lucy.messages import Outgoing
from lucy.service.channel import AddressedChannel, UseAgent
from lucy.service.chats.places import OwnerPlaces
from lucy.service.subscribers import Subscribers
from lucy.settings.schema import Settings
from lucy.store.sqlite.agent import AgentStore

GRACE = 5  # seconds that subscribers have to take a message, before the owner is notified
CHAT_GRACE = 60  # seconds that a chat has to take the owner's news, before others get a copy
STALE = timedelta(days=2)  # what has waited longer for a terminal is not sent on to a chat


class Delivery:
    def __init__(
        self,
        use_agent: UseAgent,
        subscribers: Subscribers,
        settings: Settings,
        places: OwnerPlaces,
        tasks: TaskGroup,
        clock: Clock,
    ) -> None:
        self.notify: Callable[[str], None] | None = None  # told which agent has news for the owner
        self._use_agent = use_agent
        self._subscribers = subscribers
        self.places = places
        self._queues = settings.queues
        self._chats = [chat.label for chat in settings.chats]
        self._tasks = tasks
        self._now = clock
        self._looking_again: set[str] = set()  # agents
        # For each agent, the owner's news that waits for a chat, and whether its grace is over.
        self._is_late: dict[str, dict[int, bool]] = {}
        self._awaited: Counter[tuple[str, str]] = Counter()
        # For each channel, the agents that have messages for it, in the order of their turns.
        self._owing: dict[str, dict[str, None]] = {one.label: {} for one in settings.channels}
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
        if self._subscribers.of_messages(agent):
            waiting = store.outbox.waiting() + self._late(agent, store)
            if self._chats and self.places.is_at_terminal():  # they see it there as well
                waiting += store.outbox.unasked_in(self._chats)
            self._subscribers.offer(agent, self._unclaimed(agent, waiting))
        self._send_on(agent, store)
        for channel in store.outbox.channels() & self._owing.keys() if self._owing else ():
            self.owe(channel, agent)
        if self._chats:
            self._start_grace(agent, store)
        if self.notify and self._unnotified(agent, store):
            self.notify(agent)

    def owe(self, channel: str, agent: str) -> None:
        self._owing[channel].setdefault(agent)
        self._posted.set()
        self._posted = anyio.Event()

    async def take_owing(self, channel: str) -> list[str]:
        """Waits for agents with new messages for the channel, which must see to them from now."""
        while not (agents := [*self._owing[channel]]):
            await self._posted.wait()
        self._owing[channel].clear()
        return agents

    def is_owed(self, store: AgentStore) -> bool:
        """Whether something waits for a channel, or for the notifier."""
        is_sent_on = self.notify or self.places.latest_chat()
        return bool(store.outbox.channels() or (is_sent_on and store.outbox.unnotified()))

    def unread(self, agent: str, store: AgentStore) -> list[Outgoing]:
        """What waits for the owner, and is not on its way to them."""
        return self._unclaimed(agent, store.outbox.waiting())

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
            for_chat = self._for_chat(opened.store)
            left = self._unclaimed(agent, self._unnotified(agent, opened.store))
            left = [one for one in left if one.id not in for_chat]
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
                    store.outbox.readdress(message.id)
                    self.dispatch(agent, store)

    def _for_chat(self, store: AgentStore) -> list[int]:
        place = self.places.latest_chat()
        return store.outbox.to_send_on(place[1], self._now() - STALE) if place else []

    def _send_on(self, agent: str, store: AgentStore) -> None:
        if not (ids := set(self._for_chat(store))) or not (place := self.places.latest_chat()):
            return
        offered_by = anyio.current_time() - (GRACE if self.places.is_at_terminal() else 0)
        with suppress(StorageError):
            for message in store.outbox.unnotified():
                if message.id not in ids or self.is_awaited(agent, *message.answers):
                    ids.discard(message.id)
                elif self._subscribers.first_offered(agent, message.id) <= offered_by:
                    store.outbox.readdress(message.id, *place)
                    ids.remove(message.id)
        if ids and agent not in self._looking_again:
            self._looking_again.add(agent)
            self._tasks.start_soon(self._look_again, agent)

    async def _look_again(self, agent: str) -> None:
        await anyio.sleep(GRACE)
        self._looking_again.remove(agent)
        await self._dispatch_again(agent)

    def _start_grace(self, agent: str, store: AgentStore) -> None:
        known = self._is_late.pop(agent, {})
        if ids := {message.id for message in store.outbox.news_in(self._chats)}:
            self._is_late[agent] = {id: known.get(id, False) for id in ids}
        if new := ids - known.keys():
            self._tasks.start_soon(self._end_grace, agent, new)

    async def _end_grace(self, agent: str, ids: set[int]) -> None:
        await anyio.sleep(CHAT_GRACE)
        if left := ids & self._is_late.get(agent, {}).keys():
            self._is_late[agent] |= dict.fromkeys(left, True)
            await self._dispatch_again(agent)

    def _late(self, agent: str, store: AgentStore, *, unnotified: bool = False) -> list[Outgoing]:
        is_late = self._is_late.get(agent, {})
        news = store.outbox.news_in(self._chats, unnotified=unnotified) if is_late else []
        return [message for message in news if is_late.get(message.id)]

    def _unnotified(self, agent: str, store: AgentStore) -> list[Outgoing]:
        return self._late(agent, store, unnotified=True) + store.outbox.unnotified()

    async def _dispatch_again(self, agent: str) -> None:
        with suppress(LucyError):
            async with self._use_agent(agent) as opened:
                self.dispatch(agent, opened.store)

    def _unclaimed(self, agent: str, messages: Sequence[Outgoing]) -> list[Outgoing]:
        unread = self._subscribers.unread(agent, messages)
        return [message for message in unread if not self.is_awaited(agent, *message.answers)]
