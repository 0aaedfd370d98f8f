"""Carrying one agent's question to another, unless each would then wait for the other."""

from lucy.errors import LucyError
from lucy.messages import Incoming
from lucy.service.intake import Intake


class AgentCalls:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._waiting_for: dict[str, str] = {}

    async def ask(self, sender: str, name: str, question: Incoming) -> list[str]:
        last = name
        while last in self._waiting_for:
            last = self._waiting_for[last]
        if last == sender:
            raise LucyError(f"{name} is waiting for your own answer, so just give it.")
        self._waiting_for[sender] = name
        try:
            async with self._intake.send_and_wait(name, question) as answer:
                return answer.replies
        finally:
            del self._waiting_for[sender]
