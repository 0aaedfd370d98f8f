"""What the daemon can tell from a task's words."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from lucy.toolbox.web.addresses import links_in

_LATER = re.compile(
    r"\b(?:watch\w*|wait\w*|monitor\w*|poll\w*|eye (?:on|out)|look ?out|listen|whenever|when|once"
    r"|as soon as|the moment|(?:every|each|any|next) time|from now on|arriv\w+|lands?|appears?"
    r"|(?:turns?|shows?|comes?|pops?) (?:up|in)|drop\w*|later|going to|will|expect\w*"
    r"|new|incoming)\b"
)
_AGAIN = re.compile(
    r"\b(?:every|hourly|daily|weekly|nightly|regularly|periodically|now and (?:then|again)|until"
    r"|watch|monitor|poll|eye on|tabs on|keep (?:\w+ing)|whenever|as soon as|the moment|each time"
    r"|(?:when|once|if)\b[^.?!]*\b(?:changes?|back|drops?|goes|opens?|up|appears?|becomes?))\b"
)
_FOR_GOOD = re.compile(
    r"\b(?:whenever|(?:every|each|any) time|from now on|ongoing|indefinitely|until i\b|don't stop"
    r"|(?:keep|carry on|continue) (?:on )?(?:watching|going|it up|doing)|always"
    r"|(?:each|every|any|all) (?:new|incoming)|(?:each|every) (?:one|file|change)|as they)\b"
)
_JUST_ONCE = re.compile(
    r"\b(?:one-off|then (?:you can )?stop|that's (?:it|all)|just (?:the )?once)\b"
)
_CHANGES_FILES = re.compile(
    r"\b(?:write|save|add|append|put|move|rename|copy|log|record|create|make|store|stick|jot|note"
    r"|file (?:it|them)|sort|combine|merge|replace|change|fix|update|remove|delete"
    r"|into|to \S+\.\w+)\b"
)
_MOVES = re.compile(r"\b(?:move|rename|shift|file (?:it|them)|archive)\b")
_ADDS = re.compile(r"\b(?:add|append|bottom|end of|keep\w* (?:the|what|every)|log)\b")
_TELLS = re.compile(r"\b(?:(?:tell|send|message|ping|text|notify|alert|give) me|me know|report)\b")
_RUNS = re.compile(r"\b(?:run|execute|command|script|shell|python)\b")
_EACH = re.compile(r"\b(?:each|every) (?:\w+ )?(?:file|one|note|document|of)\b")
_FILE = re.compile(r"(?<![\w@./-])[\w./~-]*[\w-]\.[a-z][a-z0-9]{1,4}\b(?![@/])", re.IGNORECASE)


class Orders:
    def __init__(self, text: str) -> None:
        self.links = links_in(text)
        for link in self.links:
            text = text.replace(link, "the page")
        self.words = text
        self.files = list(dict.fromkeys(_FILE.findall(text)))
        plain = text.lower().replace("’", "'")
        self.may_wait = bool(_LATER.search(plain))
        self.watches_page = bool(self.links and _AGAIN.search(plain))
        self.is_for_good = bool(_FOR_GOOD.search(plain)) and not _JUST_ONCE.search(plain)
        self.starts_later = bool(re.match(r"(?:at|in \d|on|tomorrow|tonight|wait|after)\b", plain))
        self.moves = bool(_MOVES.search(plain))
        self.changes_files = self.moves or bool(self.files and _CHANGES_FILES.search(plain))
        self.adds = bool(_ADDS.search(plain))
        self.tells = bool(_TELLS.search(plain))
        self.runs = bool(_RUNS.search(plain))
        self.is_for_each = bool(_EACH.search(plain))


def named_in(text: str, paths: Iterable[str]) -> list[str]:
    """Those that the text gives whole or by their last part, in its order."""

    def place(path: str) -> int:
        forms = "|".join(map(re.escape, (path, PurePosixPath(path).name)))
        found = re.search(rf"(?i)(?<![\w.-])(?:{forms})(?![\w-]|\.\w)", text)
        return found.start() if found else -1

    return sorted((path for path in paths if place(path) >= 0), key=place)
