"""A tool that a server offers: its schema for the model, and a check on what the model sends."""

import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from lucy.model.messages import Json, ToolSpec
from lucy.toolbox.schemas import lean
from lucy.toolbox.usable import ArgumentsError

MAX_DESCRIPTION = 4000
MAX_PROBLEMS = 5


@dataclass(frozen=True)
class Offer:
    name: str
    description: str
    schema: Json
    repeatable: bool

    def is_valid(self) -> bool:
        """A provider refuses a whole request for one malformed schema in it."""
        try:
            dialect = self._dialect()
            self.spec(self.name)
        except (AttributeError, TypeError, RecursionError):
            return False
        return dialect(dialect.META_SCHEMA, registry=Registry()).is_valid(self.schema)

    def spec(self, name: str) -> ToolSpec:
        schema = lean(self.schema)
        shapes = schema["properties"]
        for required in schema.get("required", []):
            shapes.setdefault(required, {})
        if "tool" in shapes:
            alias = _alias(shapes)
            shapes[alias] = shapes.pop("tool")
            schema["required"] = [alias if n == "tool" else n for n in schema.get("required", [])]
        return ToolSpec(name, self.description[:MAX_DESCRIPTION], schema)

    def check(self, given: Json) -> Json:
        """What to send. A null that the schema refuses counts as left out, as models intend it."""
        schema = lean(self.schema)
        own = {*schema["properties"], *schema.get("required", [])}
        real = {_alias(own): "tool"} if "tool" in own else {}
        arguments = {real.get(n, n): v for n, v in given.items() if n != "thought" or n in own}
        refused = {path for path, _ in self._problems(arguments)}
        arguments = {n: v for n, v in arguments.items() if v is not None or n not in refused}
        if problems := self._problems(arguments)[:MAX_PROBLEMS]:
            raise ArgumentsError(*(f"{path or 'arguments'}: {what}" for path, what in problems))
        return arguments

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


def _alias(taken: Container[str]) -> str:
    """What a parameter called `tool` is shown as: guided mode names the tool under that key."""
    alias = "tool"
    while alias in taken:
        alias += "_"
    return alias
