"""mcp.json, as people paste it from other clients. No message quotes a value: any may be secret."""

import json
import os
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import HttpUrl

from lucy.errors import LucyError
from lucy.model.messages import Json
from lucy.settings.durations import parse_duration

DEFAULT_TIMEOUT = 60
# Some clients count seconds, up to this many, and others milliseconds.
MOST_SECONDS = 3600
VARIABLE = re.compile(r"\$\{(?:(env|input):)?([A-Za-z_][\w.-]*)(?::-([^}]*))?\}")
KINDS = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
# Each client has its own names for these lists.
ONLY_TOOLS = ("includeTools", "enabledTools", "enabled_tools", "allowedTools")
NEVER_TOOLS = ("excludeTools", "disabledTools", "disabled_tools")


@dataclass(frozen=True)
class ToolFilter:
    only: tuple[str, ...] = ("*",)
    never: tuple[str, ...] = ()

    def admits(self, tool: str) -> bool:
        wanted = any(fnmatchcase(tool, name) for name in self.only)
        return wanted and not any(fnmatchcase(tool, name) for name in self.never)


@dataclass(frozen=True, repr=False)
class Program:
    command: str
    args: list[str]
    env: dict[str, str]
    cwd: Path
    timeout: float
    tools: ToolFilter = ToolFilter()


@dataclass(frozen=True, repr=False)
class Remote:
    url: str
    headers: dict[str, str]
    sse: bool
    timeout: float
    tools: ToolFilter = ToolFilter()


Entry = Program | Remote


def read(file: Path) -> dict[str, Entry | str]:
    """Each enabled server, or what is wrong with it. Raises if the whole file is broken."""
    entries: dict[str, Entry | str] = {}
    for name, given in _servers(file).items():
        try:
            if not isinstance(given, dict):
                raise LucyError('Its entry must be an object with a "command" or a "url".')
            if not _flag(given, "disabled", False) and _flag(given, "enabled", True):
                entries[name] = _entry(given, file.parent)
        except LucyError as error:
            entries[name] = str(error)
    return entries


def _servers(file: Path) -> Json:
    try:
        document = json.loads(file.read_bytes(), object_pairs_hook=_object)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise LucyError(f"It cannot be read ({error.strerror}). Make it a readable file.") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            return {}
        raise LucyError(
            f"Line {error.lineno}, column {error.colno} is not JSON ({error.msg}). "
            "Use straight double quotes, and no comments, trailing commas or ``` fences."
        ) from None
    except (ValueError, RecursionError):
        raise LucyError("It is not JSON in UTF-8. Save it again as UTF-8.") from None
    if document == {}:
        return {}
    keys = ("mcpServers", "servers") if isinstance(document, dict) else ()
    sections = [document[key] for key in keys if key in document]
    if not sections or not all(isinstance(section, dict) for section in sections):
        raise LucyError('It lists no servers. Write {"mcpServers": {"name": {...}}}.')
    return _object([pair for section in sections for pair in section.items()])


def _object(pairs: list[tuple[str, Any]]) -> Json:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise LucyError(f"{key[:80]!r} is there twice. Merge the two, or rename one.")
    return dict(pairs)


def _entry(given: Json, folder: Path) -> Entry:
    command = given.get("command")
    url = given.get("url") or given.get("serverUrl") or given.get("httpUrl")
    kind = _kind(given)
    if not kind and bool(command) == bool(url):
        raise LucyError('Give it either a "command" or a "url".')
    if kind == "stdio" or (not kind and command):
        return _program(given, folder)
    address = _text(url or "", "url").strip()
    try:
        path = HttpUrl(address).path or ""
    except ValueError:
        raise LucyError('"url" must be an address that starts with http:// or https://.') from None
    headers = {name: value.strip() for name, value in _texts(given, "headers").items()}
    if not all(re.fullmatch(r"[\w-]+ [ -~]*", f"{n} {v}", re.ASCII) for n, v in headers.items()):
        raise LucyError('"headers" must be plain ASCII, each on one line.')
    sse = kind == "sse" if kind else path.rstrip("/").endswith("/sse")
    return Remote(address, headers, sse, _timeout(given), _filter(given))


def _program(given: Json, folder: Path) -> Program:
    command, args = given.get("command"), given.get("args") or []
    if not isinstance(command, str) or not command.strip():
        raise LucyError('"command" must be the name or path of a program.')
    if not isinstance(args, list):
        raise LucyError('"args" must be a list, such as ["-y", "package"].')
    cwd = folder / _path(given.get("cwd") or "", "cwd")
    words = [command.strip(), *args]
    if not args and not os.path.exists(cwd / _path(words[0], "command")):  # noqa: PTH110
        try:
            words = shlex.split(command)
        except ValueError:
            raise LucyError('"command" has an open quote. Move its arguments to "args".') from None
    program, *arguments = (_path(word, "args") for word in words)
    return Program(program, arguments, _texts(given, "env"), cwd, _timeout(given), _filter(given))


def _kind(given: Json) -> str | None:
    spelled = given.get("type") or given.get("transport") or given.get("transportType")
    if not spelled:
        return None
    if kind := KINDS.get(re.sub(r"[-_ ]", "", str(spelled).lower())):
        return kind
    raise LucyError('"type" must be "stdio", "http" or "sse".')


def _timeout(given: Json) -> float:
    value = given.get("timeout") or DEFAULT_TIMEOUT
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(value)):
        value = f"{value}{'s' if float(value) <= MOST_SECONDS else 'ms'}"
    try:
        return parse_duration(value).total_seconds()
    except ValueError:
        raise LucyError('"timeout" must be a number of seconds, or such as "2m".') from None


def _filter(given: Json) -> ToolFilter:
    only = _names(given, ONLY_TOOLS)
    return ToolFilter(("*",) if only is None else only, _names(given, NEVER_TOOLS) or ())


def _names(given: Json, keys: tuple[str, ...]) -> tuple[str, ...] | None:
    lists = {key: given[key] for key in keys if given.get(key) is not None}
    for key, names in lists.items():
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise LucyError(f'"{key}" must be a list of tools, such as ["delete_file"].')
    return tuple(name for names in lists.values() for name in names) if lists else None


def _flag(given: Json, key: str, default: bool) -> bool:
    value = str(default if given.get(key) is None else given[key]).lower()
    if value not in ("true", "false"):
        raise LucyError(f'"{key}" must be true or false.')
    return value == "true"


def _texts(given: Json, key: str) -> dict[str, str]:
    values = given.get(key) or {}
    if not isinstance(values, dict):
        raise LucyError(f'"{key}" must be an object, such as {{"NAME": "value"}}.')
    return {name: _text(value, key) for name, value in values.items() if value is not None}


def _path(value: object, key: str) -> str:
    return _text(re.sub(r"^~(?=/|$)", "${userHome}", value) if type(value) is str else value, key)


def _text(value: object, key: str) -> str:
    if isinstance(value, int | float):
        return json.dumps(value)
    if not isinstance(value, str):
        raise LucyError(f'"{key}" must hold only text and numbers.')
    return VARIABLE.sub(_variable, value)


def _variable(match: re.Match[str]) -> str:
    source, name, default = match.groups()
    if source == "input":
        raise LucyError(f"Lucy cannot ask for ${{input:{name}}}. Write the value, or ${{VAR}}.")
    value = os.environ.get("HOME" if name == "userHome" else name)
    if default is not None:
        return value or default
    if value is None:
        raise LucyError(
            f"${{{name}}} is not set for the daemon. Set it and restart Lucy, or write the value."
        )
    return value
