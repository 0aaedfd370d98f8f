"""The connections that have subscribed to an agent's events."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from lucy.events import Draft, Event, Publish, Thought, Unprompted, UnpromptedWithFiles
from lucy.messages import Outgoing

BACKLOG = 10_000  # a subscriber this far behind misses events, rather than holding up the agent


@dataclass(frozen=True, eq=False)
class Subscriber:
    stream: MemoryObjectSendStream[Event]
    unprompted: bool
    thoughts: bool
    drafts: bool
    offered: dict[int, float] = field(default_factory=dict)  # when it was sent each message

    def wants(self, event: Event) -> bool:
        if isinstance(event, Draft):
            return self.drafts
        return self.thoughts or not isinstance(event, Thought)

    def send(self, event: Event) -> bool:
        """Runs within the agent's turn, so a reader that lags or has left must raise nothing."""
        try:
            self.stream.send_nowait(event)
        except (anyio.WouldBlock, anyio.BrokenResourceError):
            return False
        return True


class Subscribers:
    def __init__(self) -> None:
        self.observers: list[Publish] = []  # of every agent
        self.of_changes: dict[Subscriber, str] = {}  # each with its agent
        self._by_agent: defaultdict[str, list[Subscriber]] = defaultdict(list)
        self._written: list[tuple[str, int, Callable[[], bool]]] = []

    @contextmanager
    def subscribe(
        self,
        agent: str,
        *,
        unprompted: bool,
        thoughts: bool,
        changes: bool = False,
        drafts: bool = False,
    ) -> Iterator[MemoryObjectReceiveStream[Event]]:
        """The caller closes the stream, which ends after the last event sent within the block."""
        sending, receiving = anyio.create_memory_object_stream[Event](BACKLOG)
        subscriber = Subscriber(sending, unprompted, thoughts, drafts)
        self._by_agent[agent].append(subscriber)
        if changes:
            self.of_changes[subscriber] = agent
        try:
            with sending:
                yield receiving
        finally:
            self._by_agent[agent].remove(subscriber)
            self.of_changes.pop(subscriber, None)

    def broadcast(self, event: Event) -> None:
        for subscribers in self._by_agent.values():
            for subscriber in subscribers:
                subscriber.send(event)

    def publish(self, agent: str, event: Event) -> None:
        for observe in self.observers:
            observe(event)
        for subscriber in self._by_agent.get(agent, ()):
            if subscriber.wants(event):
                subscriber.send(event)

    def of_messages(self, agent: str) -> list[Subscriber]:
        return [one for one in self._by_agent.get(agent, ()) if one.unprompted]

    def offer(self, agent: str, waiting: Sequence[Outgoing]) -> None:
        """Each subscriber is sent each message once."""
        for subscriber in self.of_messages(agent):
            for id in subscriber.offered.keys() - {message.id for message in waiting}:
                del subscriber.offered[id]
            for message in waiting:
                if message.id not in subscriber.offered and subscriber.send(_event(message)):
                    subscriber.offered[message.id] = anyio.current_time()

    def first_offered(self, agent: str, id: int) -> float:
        times = (one.offered[id] for one in self.of_messages(agent) if id in one.offered)
        return min(times, default=-math.inf)

    @contextmanager
    def written(self, agent: str, id: int, is_read: Callable[[], bool]) -> Iterator[None]:
        """While a message is on its way, so that it counts from the very moment it is read."""
        self._written.append(entry := (agent, id, is_read))
        try:
            yield
        finally:
            self._written.remove(entry)

    def unread(self, agent: str, messages: Sequence[Outgoing]) -> list[Outgoing]:
        read = {id for name, id, is_read in self._written if name == agent and is_read()}
        return [message for message in messages if message.id not in read]


def _event(message: Outgoing) -> Unprompted:
    said = message.text, message.in_reply_to, message.id
    files = [file.listed for file in message.files]
    return UnpromptedWithFiles(*said, files=files) if files else Unprompted(*said)
