"""What the service and its channels need of each other."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from anyio.abc import TaskStatus

from lucy.agent.agent import Agent
from lucy.messages import Outgoing


class Channel(Protocol):
    """A way in. It turns its protocol into `Incoming` messages, and gives them to the intake."""

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        """Reports that it has started, and serves until it is cancelled."""


class AddressedChannel(Channel, Protocol):
    """One whose senders hold no connection, so that each reply must be sent to an address."""

    name: str

    async def send(self, agent: str, message: Outgoing) -> bool:
        """Returns once it is confirmed. False if there is no longer anywhere to send it."""


class UseAgent(Protocol):
    def __call__(self, name: str, *, create: bool = False) -> AbstractAsyncContextManager[Agent]:
        """Keeps an agent open for the block."""
