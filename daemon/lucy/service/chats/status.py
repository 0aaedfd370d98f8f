"""How a chat's connection is doing, for `lucy status`."""

from dataclasses import dataclass

UNTRIED = "Not connected yet."


@dataclass
class ChatStatus:
    name: str
    service: str
    account: str | None = None
    problem: str | None = UNTRIED
    sending_problem: str | None = None  # until the next message goes out

    def describe(self) -> dict[str, str | None]:
        about = {"name": self.name, "service": self.service, "account": self.account}
        return about | {"problem": self.problem or self.sending_problem}
