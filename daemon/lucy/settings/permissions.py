"""A `[[permissions]]` entry: what to do when some agents call some tools."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lucy.settings.values import AnyCase, Section

Source = Literal["owner", "queue", "webhook", "heartbeat", "agent"]
Action = Literal["allow", "ask", "deny"]

_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Patterns = Annotated[tuple[str, ...], _OneOrMore, Field(min_length=1)]


class Rule(Section):
    action: Annotated[Action, AnyCase]
    tool: Patterns
    agent: Patterns = ("*",)
    source: Annotated[tuple[Annotated[Source, AnyCase], ...], _OneOrMore] = ()  # any
    to: Patterns | None = None  # whom message_agent may be sent to
