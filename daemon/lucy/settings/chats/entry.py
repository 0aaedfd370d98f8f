"""The keys that a `[[chats]]` entry has, whatever its service."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from lucy.errors import LucyError
from lucy.home import DEFAULT_AGENT
from lucy.settings.queues import AgentName
from lucy.settings.values import Section

Id = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    Field(min_length=1),
]


class ChatSettings(Section):
    command_sign: ClassVar[str] = "/"

    service: str
    owners: tuple[Id, ...] = ()
    guests: tuple[Id, ...] = ()  # people and groups
    template: AgentName | None = None
    agent: AgentName = DEFAULT_AGENT
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,23}$")] | None = None

    @model_validator(mode="after")
    def _check_people(self) -> Self:
        if self.template in (DEFAULT_AGENT, self.agent):
            raise ValueError(f"{self.template} holds your own memory, so it cannot be a template")
        if both := set(self.owners) & set(self.guests):
            raise ValueError(f"{min(both)} is listed under both owners and guests")
        return self

    @property
    def label(self) -> str:
        """Stored with its messages and pairings. Its guests' agents are named after it."""
        return self.name or self.service

    def serves(self, agent: str) -> bool:
        return agent == self.agent or agent.startswith(f"{self.label}-")


def read_secret(given: SecretStr | None, file: Path | None) -> str:
    """Call it at each connection, so that a file's secret can be rotated."""
    if not file:
        return given.get_secret_value() if given else ""
    try:
        return file.read_text(encoding="utf-8-sig").strip("\r\n")
    except OSError as error:
        raise LucyError(f"Cannot read {file}: {error.strerror}. Check that file.") from None
    except ValueError:  # its message would quote the secret
        raise LucyError(f"{file} is not text. Save it as UTF-8.") from None
