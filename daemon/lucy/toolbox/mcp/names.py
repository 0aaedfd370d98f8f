"""Names for servers' tools that every provider takes."""

import hashlib
import re
from collections.abc import Iterable

LONGEST = 64
INVALID = re.compile(r"[^A-Za-z0-9_-]")


def tool_names(tools: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A unique name for each (server, tool). In a clash, one that needed no repair comes first."""
    named: dict[str, tuple[str, str]] = {}
    for key in sorted(tools, key=lambda key: (bool(INVALID.search("".join(key))), key)):
        name = INVALID.sub("_", "__".join(key))
        while len(name) > LONGEST or name in named:
            digest = hashlib.sha256(ascii((key, name)).encode()).hexdigest()[:8]
            name = f"{name[: LONGEST - len(digest) - 1]}_{digest}"
        named[name] = key
    return {key: name for name, key in named.items()}
