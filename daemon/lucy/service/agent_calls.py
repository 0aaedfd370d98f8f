"""Carrying one agent's question to another, unless each would then wait for the other."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from lucy.errors import LucyError
from lucy.store.rows import InboxEvent

Exchange = Callable[[str, InboxEvent], AbstractAsyncContextManager[list[str]]]


class AgentCalls:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._waiting_for: dict[str, str] = {}

    async def ask(self, sender: str, name: str, question: InboxEvent) -> list[str]:
        last = name
        while last in self._waiting_for:
            last = self._waiting_for[last]
        if last == sender:
            raise LucyError(f"{name} is waiting for your own answer, so just give it.")
        self._waiting_for[sender] = name
        try:
            async with self._exchange(name, question) as replies:
                return replies
        finally:
            del self._waiting_for[sender]
