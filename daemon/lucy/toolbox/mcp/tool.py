"""A tool that a server offers: its schema for the model, and a check on what the model sends."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from lucy.model.messages import Json, ToolSpec
from lucy.toolbox.bound_tool import ArgumentsError
from lucy.toolbox.schemas import Portable, lean

MAX_DESCRIPTION = 4000
MAX_PROBLEMS = 5
MAX_NAME = 64
INVALID = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str
    schema: Json
    repeatable: bool

    def is_valid(self) -> bool:
        """A provider refuses a whole request for one malformed schema in it."""
        try:
            dialect = self._dialect()
            shown = self._portable.schema
        except (AttributeError, TypeError, RecursionError):
            return False
        return _conforms(self.schema, dialect) and _conforms(shown, Draft202012Validator)

    def spec(self, name: str) -> ToolSpec:
        return ToolSpec(name, self.description[:MAX_DESCRIPTION], self._portable.schema)

    def check(self, given: Json) -> Json:
        """The arguments to send. A null that the schema refuses is dropped, as models intend."""
        own = self._portable.schema["properties"]
        meant = {name: value for name, value in given.items() if name != "thought" or name in own}
        arguments = self._portable.restore(meant)
        refused = {path for path, _ in self._problems(arguments)}
        arguments = {n: v for n, v in arguments.items() if v is not None or n not in refused}
        if problems := self._problems(arguments)[:MAX_PROBLEMS]:
            raise ArgumentsError(*(f"{path or 'arguments'}: {what}" for path, what in problems))
        return arguments

    @cached_property
    def _portable(self) -> Portable:
        return Portable(lean(self.schema), reserved=["tool"])  # guided mode's key for the tool

    def _problems(self, arguments: Json) -> list[tuple[str, str]]:
        # An empty registry fetches nothing. What cannot be checked here is left to the server.
        validator = self._dialect()(self.schema, registry=Registry())
        problems = []
        with suppress(Unresolvable, re.error, RecursionError):
            for error in validator.iter_errors(arguments):
                # The message starts with the value, which may be long.
                problems.append((".".join(map(str, error.path)), error.message[-300:]))
        return problems

    def _dialect(self) -> type[Validator]:
        return validator_for(self.schema, default=Draft202012Validator)


def _conforms(schema: Json, dialect: type[Validator]) -> bool:
    return dialect(dialect.META_SCHEMA, registry=Registry()).is_valid(schema)


def tool_names(tools: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A unique name for each (server, tool). In a clash, one that needed no repair comes first."""
    named: dict[str, tuple[str, str]] = {}
    for key in sorted(tools, key=lambda key: (bool(INVALID.search("".join(key))), key)):
        name = INVALID.sub("_", "__".join(key))
        while len(name) > MAX_NAME or name in named:
            digest = hashlib.sha256(ascii((key, name)).encode()).hexdigest()[:8]
            name = f"{name[: MAX_NAME - len(digest) - 1]}_{digest}"
        named[name] = key
    return {key: name for name, key in named.items()}
