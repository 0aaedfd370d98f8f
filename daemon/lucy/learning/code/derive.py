"""A code skill that is worked out from two checked successes. The model only names it."""

import json
import keyword
import re
from collections.abc import Collection, Mapping
from itertools import count

from lucy.learning.code.inside import GIVEN
from lucy.learning.code.source import RESERVED, Function, function_in
from lucy.learning.routines.naming import Naming
from lucy.learning.routines.routine import Fixed, Found, Given, Routine, Unknown
from lucy.learning.routines.values import WHOLE
from lucy.model.messages import Json
from lucy.store.sqlite.folding import fold

LONGEST_NAME = 30


def obstacle(routine: Routine) -> str:
    """Why no function can do it, or an empty string."""
    for call in routine.calls:
        for name, source in call.arguments.items():
            if isinstance(source, Unknown) or (isinstance(source, Found) and not source.pattern):
                return f"the {name} of {call.tool} is chosen from a list, or worked out"
    return ""


def derive(
    routine: Routine, naming: Naming, functions: Mapping[str, str], taken: Collection[str]
) -> tuple[Function, list[Json]]:
    """The function, and its arguments for each trace. `functions` has each tool's name in code."""
    names = _Names(taken)
    name = names.new(naming.name, "_in_full")
    names = _Names([name, *(functions[tool] for tool in routine.tools)])
    parameters = {given: names.new(_by_role(routine, given)) for given in routine.given}
    variables: dict[Found, str] = {}
    results: dict[int, str] = {}
    calls = []
    for at, call in enumerate(routine.calls):
        written = {}
        for argument, source in call.arguments.items():
            match source:
                case Given(given):
                    written[argument] = parameters[given]
                case Found(earlier):
                    if earlier not in results:
                        results[earlier] = names.new(f"result_{earlier + 1}")
                    if source not in variables:
                        variables[source] = names.new(argument)
                    value = routine.traces[0].steps[at]["arguments"][argument]
                    written[argument] = _cast(variables[source], value)
                case Fixed(value):
                    written[argument] = repr(value)
        calls.append(f"{functions[call.tool]}({', '.join(map(_keyword, written.items()))})")

    typed = (f"{parameters[key]}: {_type(values)}" for key, values in routine.given.items())
    lines = [f"def {name}({', '.join(typed)}):", json.dumps(naming.description, ensure_ascii=False)]
    for at, code in enumerate(calls[:-1]):
        lines.append(f"{results[at]} = {code}" if at in results else code)
        own = (pair for pair in variables.items() if pair[0].call == at)
        lines += (f"{variable} = {_pick(found, results[at])}" for found, variable in own)
    arguments = [
        {parameters[key]: values[at] for key, values in routine.given.items()}
        for at in range(len(routine.traces))
    ]
    return function_in("\n    ".join([*lines, f"return {calls[-1]}"])), arguments


def _by_role(routine: Routine, given: str) -> str:
    """A caller could swap `name` and `name_2`, so each is named for what it is looked up for."""
    passed = [
        (at, argument, source)
        for at, call in enumerate(routine.calls)
        for argument, source in call.arguments.items()
    ]
    first, name = next((at, argument) for at, argument, source in passed if source == Given(given))
    alike = {one for _, argument, one in passed if argument == name and isinstance(one, Given)}
    fed = [argument for _, argument, one in passed if isinstance(one, Found) and one.call == first]
    return f"{fed[0].removesuffix('_id')}_{name}" if len(alike) > 1 and fed else given


class _Names:
    def __init__(self, taken: Collection[str]) -> None:
        self._taken = {*taken, *GIVEN, *RESERVED, *keyword.kwlist}

    def new(self, wanted: str, ending: str = "_value") -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", wanted)
        stem = "_".join(re.findall(r"[a-z][a-z0-9]*|(?<=_)\d+", fold(spaced)))
        if len(stem) > LONGEST_NAME:
            stem = stem[: LONGEST_NAME + 1].rpartition("_")[0] or stem[:LONGEST_NAME]
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        options = (stem + {0: "", 1: ending}.get(n, f"_{n}") for n in count())
        self._taken.add(name := next(one for one in options if one not in self._taken))
        return name


def _pick(found: Found, result: str) -> str:
    pattern = found.pattern or WHOLE
    if pattern == WHOLE:
        return f"{result}.strip()"
    is_simple = "'" not in pattern and pattern.isprintable()
    written = f"r'{pattern}'" if is_simple else repr(pattern)
    return f"value_in({result}, {written})"


def _keyword(argument: tuple[str, str]) -> str:
    name, code = argument
    is_plain = name.isidentifier() and not keyword.iskeyword(name)
    return f"{name}={code}" if is_plain else f"**{{{name!r}: {code}}}"


def _cast(code: str, value: object) -> str:
    return code if isinstance(value, str) else f"{type(value).__name__}({code})"


def _type(values: list[object]) -> str:
    kinds = {type(value).__name__ for value in values}
    return kinds.pop() if len(kinds) == 1 else "float" if kinds == {"int", "float"} else "str"
