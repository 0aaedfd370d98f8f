"""A `[[queues]]` entry: one connection to a broker, and the agents that it may reach."""

import os
import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from lucy.errors import InvalidInputError
from lucy.home import DEFAULT_AGENT, agent_name, agent_name_for
from lucy.settings.values import Count, Section

# scheme: the broker, its usual port, and whether it speaks TLS
SCHEMES = {
    "redis": ("redis", 6379, False),
    "rediss": ("redis", 6379, True),
    "amqp": ("rabbitmq", 5672, False),
    "amqps": ("rabbitmq", 5671, True),
    "nats": ("nats", 4222, False),
    "tls": ("nats", 4222, True),
    "mqtt": ("mqtt", 1883, False),
    "mqtts": ("mqtt", 8883, True),
}
_WILDCARDS = {"nats": {r"\*": r"[^.]+", ">": ".+"}, "mqtt": {r"\+": "[^/]*", r"\#": ".*"}}


def _agent(name: str) -> str:
    try:
        return agent_name(name)
    except InvalidInputError as error:
        raise ValueError(str(error).rstrip(".")) from None


def _url(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value().strip())
        sound = parts.scheme in SCHEMES and parts.hostname and parts.port != 0
    except ValueError:  # its message may quote a password
        sound = False
    if not sound:
        raise ValueError(
            f"expected scheme://user:password@host:port, with one of {', '.join(SCHEMES)}, "
            "and with signs in the password percent-encoded"
        )
    return SecretStr(parts.geturl())


Address = Annotated[str, Field(min_length=1, max_length=255)]
AgentName = Annotated[str, AfterValidator(_agent)]
File = Annotated[Path, AfterValidator(lambda path: Path(os.path.expandvars(path)).expanduser())]


class QueueSettings(Section):
    url: Annotated[SecretStr, AfterValidator(_url)]
    source: Address
    reply_to: Address | None = None
    agent: AgentName | None = None
    agent_prefix: AgentName | None = None
    template: AgentName | None = None
    unprompted: bool = False
    max_pending: Count = 100
    name: Address | None = None
    group: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")] = "lucy"
    password_file: File | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.unprompted and not self.reply_to:
            raise ValueError("unprompted messages need a reply_to")
        if any(sign[-1] in (self.reply_to or "") for sign in _WILDCARDS.get(self.broker, ())):
            raise ValueError("reply_to cannot hold a wildcard")
        if self.reply_to and self.reads(self.reply_to):
            raise ValueError("source takes in reply_to, so Lucy would answer its own replies")
        if self.template == DEFAULT_AGENT:
            raise ValueError(f"{DEFAULT_AGENT} holds your own memory, so it cannot be a template")
        if self.template and self.template == self.agent:
            raise ValueError("an agent cannot be its own template")
        if (self.ca_file or self.cert_file) and not self.is_tls:
            raise ValueError("certificates need a TLS url: rediss, amqps, tls or mqtts")
        return self

    @property
    def location(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value())

    @property
    def broker(self) -> str:
        return SCHEMES[self.location.scheme][0]

    @property
    def port(self) -> int:
        return self.location.port or SCHEMES[self.location.scheme][1]

    @property
    def is_tls(self) -> bool:
        return SCHEMES[self.location.scheme][2]

    @property
    def label(self) -> str:
        """Stored with its events and replies, so it leaves out what may change: host and login."""
        return self.name or f"{self.broker}:{self.source}"

    @property
    def default_agent(self) -> str | None:
        """A delivery that names no agent must never fall to the owner's."""
        own = agent_name_for(f"queue-{self.label}", distinct=not self.label.islower())
        return self.agent or (None if self.agent_prefix else own)

    def serves(self, agent: str) -> bool:
        within = self.agent_prefix and agent.startswith(self.agent_prefix)
        return agent == self.default_agent or bool(within and agent != DEFAULT_AGENT)

    @property
    def skips_its_own(self) -> bool:
        """MQTT can keep Lucy's own messages from it, except in a shared subscription."""
        return self.broker == "mqtt" and not self.source.startswith("$share/")

    def reads(self, address: str) -> bool:
        pattern = re.escape(re.sub(r"^\$share/[^/]+/", "", self.source))  # MQTT's shared form
        for wildcard, meaning in _WILDCARDS.get(self.broker, {}).items():
            pattern = pattern.replace(wildcard, meaning)
        return bool(re.fullmatch(pattern, address))
