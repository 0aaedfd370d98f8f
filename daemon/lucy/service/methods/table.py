"""Registering a method, with a model that checks a request against its signature."""

import inspect
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, Protocol, TypeVar

from anyio.abc import TaskGroup
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.intake import LONGEST_LABEL, LONGEST_TEXT

Prose = Annotated[str, Field(max_length=LONGEST_TEXT, pattern=r"\S")]
Label = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL)]
Id = Annotated[int, Field(strict=True, ge=1, lt=2**63)]
Method = TypeVar("Method", bound=Callable[..., Awaitable[Json]])


class Peer(Protocol):
    """The other end of a connection."""

    tasks: TaskGroup  # lasts as long as the connection
    until_finished: ExitStack  # closed once the peer has made its last request and been answered
    has_read: Callable[[], bool] | None  # all that it was sent, on a channel where that shows

    async def notify(self, method: str, params: Json) -> None: ...


@dataclass(frozen=True)
class Call:
    daemon: Daemon
    peer: Peer
    name: str  # the agent's
    until_answered: AsyncExitStack  # closed once the response is written, or cannot be

    def agent(self, *, create: bool = False) -> AbstractAsyncContextManager[Agent]:
        return self.daemon.agent(self.name, create=create)


METHODS: dict[str, tuple[Callable[..., Awaitable[Json]], type[BaseModel]]] = {}


def method(name: str) -> Callable[[Method], Method]:
    def register(function: Method) -> Method:
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        config = ConfigDict(extra="forbid", defer_build=True)
        model = create_model(name, __config__=config, agent=(str | None, None), **fields)
        METHODS[name] = function, model
        return function

    return register


def agent_method(
    name: str, *, create: bool = False, wake: bool = False
) -> Callable[[Method], Method]:
    """As `method`, for a function that takes the open agent in place of the call.

    With `wake`, the agent afterwards looks for whatever work the function has left it.
    """

    def register(function: Method) -> Method:
        @method(name)
        @wraps(function)
        async def with_agent(call: Call, **arguments: object) -> Json:
            async with call.agent(create=create) as agent:
                try:
                    return await function(agent, **arguments)
                finally:
                    if wake:
                        call.daemon.pool.wake(agent.name)

        return function

    return register


def public_methods() -> dict[str, list[str]]:
    """With their parameters. The rest serve Lucy's own commands, and may change with them."""
    return {
        name: [*model.model_fields]
        for name, (_, model) in METHODS.items()
        if not name.startswith("internal.")
    }


def bad_parameter(invalid: ValidationError) -> InvalidInputError:
    problem = invalid.errors()[0]
    reason = "It is blank" if problem["type"] == "string_pattern_mismatch" else problem["msg"]
    where = ".".join(map(str, problem["loc"]))[:80]
    return InvalidInputError(f"Bad parameter {where}: {reason}." if where else f"{reason}.")
