"""The program that runs one skill in the sandbox, on whatever python3 is there.

It reads the code from an inherited socket, sends each tool call there, and prints the result.
"""

import __future__

import builtins
import json
import math
import os
import re
import socket
import sys
from typing import Any

_BUILT_IN = """
    abs all any bool dict divmod enumerate filter float int isinstance iter len list map max min
    next print range repr reversed round set sorted str sum tuple zip
    Exception IndexError KeyError RuntimeError TypeError ValueError
"""
GIVEN = {name: getattr(builtins, name) for name in _BUILT_IN.split()}
_LISTED = re.compile(r"""["']?(?: \([^()]*\))?(?:,? and |,? or |[,;\n])\s*["']?([\w@.:/+#-]*\w)""")


def value_in(text: str, pattern: str) -> str:
    """The pattern's group. With none, or a choice of several, it is not for code to guess."""
    if len(found := values_in(text, pattern)) != 1:
        raise ValueError(f"expected one value for the next call in this result: {text[:400]}")
    return found.pop()


def values_in(text: str, pattern: str) -> "set[str]":  # quoted for Python 3.8
    """With any id of the same form that is listed right after one, as in "Found 41, 42"."""
    values = set()
    for found in re.finditer(pattern, text):
        group = min(found.re.groups, 1)
        values.add(value := found[group] or "")
        listed = _LISTED.match(text, max(found.end(group), 0))
        if listed and re.search(r"[\d@]", value) and _form(listed[1]) == _form(value):
            values.add(listed[1])
    return values


def _form(value: str) -> str:
    return "@" if "@" in value else re.sub(r"\d\w*", "0", value)


GIVEN.update(json=json, math=math, re=re, value_in=value_in)


def _main() -> None:
    daemon = socket.socket(fileno=int(os.environ["LUCY_SOCKET_FD"])).makefile(
        "rw", encoding="utf-8"
    )
    program = json.loads(daemon.readline())

    def tool(name: str) -> Any:
        def call(*positional: object, **named: object) -> Any:
            print(json.dumps([name, positional, named]), file=daemon, flush=True)
            if not (answer := daemon.readline()):
                os._exit(1)  # the call failed, and the skill may not carry on
            return json.loads(answer)

        return call

    names = {**GIVEN, **{name: tool(name) for name in program["calls"]}}
    defined: Any = {}
    try:
        flags = __future__.annotations.compiler_flag
        exec(compile(program["code"], "skill", "exec", flags), names, defined)
        result = defined[program["name"]](**program["arguments"])
        if result is not None:
            print(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    _main()
