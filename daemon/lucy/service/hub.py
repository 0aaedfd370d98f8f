"""Who is listening to each agent, and getting its words to them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from lucy.events import Event, Publish, Reply, Retract, Text, Thought, Unprompted
from lucy.service.post import Post
from lucy.store.mail import Outbox

# A listener this far behind misses events, rather than holding up the agent.
BACKLOG = 10_000


@dataclass(frozen=True, eq=False)
class Listener:
    stream: MemoryObjectSendStream[Event]
    unprompted: bool
    thoughts: bool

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
        """Hand over what nobody is waiting for. With no one attached, it stays in the outbox."""
        self.post.look_in(agent, outbox)
        listeners = [one for one in self._listeners.get(agent, ()) if one.unprompted]
        if not listeners and self.when_unheard and outbox.unnotified():
            self.when_unheard(agent)
        heard = []
        for letter in outbox.waiting() if listeners else ():
            if not self.is_awaited(agent, letter.in_reply_to):
                message = Unprompted(letter.text, letter.in_reply_to)
                if sum(listener.hear(message) for listener in listeners):
                    heard.append(letter.id)
        if heard:
            outbox.mark_delivered(heard)
