"""Which agents have messages waiting for which attachment, and how each attachment is."""

from collections.abc import Iterable

import anyio

from lucy.store.sqlite.mail import Outbox


class Post:
    def __init__(self, queues: Iterable[str]) -> None:
        self.problems: dict[str, str | None] = dict.fromkeys(queues, "Not connected yet.")
        self._owing: dict[str, dict[str, None]] = {queue: {} for queue in self.problems}
        self._posted = anyio.Event()

    def look_in(self, agent: str, outbox: Outbox) -> None:
        for queue, agents in self._owing.items():
            if agent not in agents and outbox.next_parcel(queue):
                agents[agent] = None
                self._posted.set()
                self._posted = anyio.Event()

    async def next_agent(self, queue: str) -> str:
        """Agents take turns, and stay on the list until `emptied`."""
        while not (agents := self._owing[queue]):
            await self._posted.wait()
        agent = next(iter(agents))
        agents[agent] = agents.pop(agent)
        return agent

    def emptied(self, queue: str, agent: str) -> None:
        self._owing[queue].pop(agent, None)
