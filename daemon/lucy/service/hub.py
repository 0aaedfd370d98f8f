"""Who is listening to each agent, and getting its words to them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from lucy.events import Event, Publish, Reply, Retract, Text, Thought, Unprompted
from lucy.service.post import Post
from lucy.store.sqlite.mail import Letter, Outbox

# A listener this far behind misses events, rather than holding up the agent.
BACKLOG = 10_000
GRACE = 5  # seconds that listeners have to take a message, before the owner is notified


@dataclass(frozen=True, eq=False)
class Listener:
    stream: MemoryObjectSendStream[Event]
    unprompted: bool
    thoughts: bool
    offered: dict[int, float] = field(default_factory=dict)  # when it was sent each message

    def hear(self, event: Event) -> bool:
        """Runs within the agent's turn, so a reader that lags or has left must raise nothing."""
        try:
            self.stream.send_nowait(event)
        except (anyio.WouldBlock, anyio.BrokenResourceError):
            return False
        return True


class Hub:
    def __init__(self, post: Post) -> None:
        self.post = post
        self._listeners: defaultdict[str, list[Listener]] = defaultdict(list)
        self.when_unheard: Callable[[str], None] | None = None
        self.observers: list[Publish] = []  # of every agent
        self._awaited: Counter[tuple[str, str | None]] = Counter()
        self._written: list[tuple[str, int, Callable[[], bool]]] = []

    @contextmanager
    def listen(
        self, agent: str, *, unprompted: bool, thoughts: bool
    ) -> Iterator[MemoryObjectReceiveStream[Event]]:
        """The caller closes the stream, which ends after the last event sent within the block."""
        sending, receiving = anyio.create_memory_object_stream[Event](BACKLOG)
        listener = Listener(sending, unprompted, thoughts)
        self._listeners[agent].append(listener)
        try:
            with sending:
                yield receiving
        finally:
            self._listeners[agent].remove(listener)

    @contextmanager
    def awaiting(self, agent: str, key: str) -> Iterator[None]:
        """While a sender waits for them, replies are not sent as unprompted messages."""
        self._awaited[agent, key] += 1
        try:
            yield
        finally:
            self._awaited -= Counter([(agent, key)])

    def is_awaited(self, agent: str, key: str | None) -> bool:
        return (agent, key) in self._awaited

    def broadcast(self, event: Event) -> None:
        for listeners in self._listeners.values():
            for listener in listeners:
                listener.hear(event)

    def publish(self, agent: str, outbox: Outbox, event: Event) -> None:
        for observe in self.observers:
            observe(event)
        if isinstance(event, Text | Retract | Reply) and not self.is_awaited(
            agent, event.in_reply_to
        ):
            if isinstance(event, Reply):
                self.deliver(agent, outbox)
            return
        for listener in self._listeners.get(agent, ()):
            if listener.thoughts or not isinstance(event, Thought):
                listener.hear(event)

    def deliver(self, agent: str, outbox: Outbox) -> None:
        """Offer what nobody is waiting for. It stays in the outbox until someone has taken it."""
        self.post.look_in(agent, outbox)
        listeners = [one for one in self._listeners.get(agent, ()) if one.unprompted]
        letters = self.unread(agent, outbox.waiting()) if listeners else []
        for listener in listeners:
            for id in listener.offered.keys() - {letter.id for letter in letters}:
                del listener.offered[id]
            for letter in letters:
                if letter.id in listener.offered or self.is_awaited(agent, letter.in_reply_to):
                    continue
                if listener.hear(Unprompted(letter.text, letter.in_reply_to, letter.id)):
                    listener.offered[letter.id] = anyio.current_time()
        if self.when_unheard and outbox.unnotified():
            self.when_unheard(agent)

    def grace_ends(self, agent: str, id: int) -> float:
        """When the listeners have had long enough to take a message."""
        offers = (one.offered[id] for one in self._listeners.get(agent, ()) if id in one.offered)
        return min(offers, default=-math.inf) + GRACE

    @contextmanager
    def written(self, agent: str, id: int, is_read: Callable[[], bool]) -> Iterator[None]:
        """While a message is on its way, so that it counts from the very moment it is read."""
        self._written.append(entry := (agent, id, is_read))
        try:
            yield
        finally:
            self._written.remove(entry)

    def unread(self, agent: str, letters: list[Letter]) -> list[Letter]:
        read = {id for name, id, is_read in self._written if name == agent and is_read()}
        return [letter for letter in letters if letter.id not in read]

    def is_owed(self, outbox: Outbox) -> bool:
        """Whether something waits for a queue, or for the notify command."""
        return bool(outbox.count_parcels() or (self.when_unheard and outbox.unnotified()))
