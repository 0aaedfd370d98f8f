"""What the daemon can tell from a task's words."""

import re

from lucy.agent.guided.grounding import absent, subject_words
from lucy.toolbox.web.addresses import links_in

_LATER = re.compile(
    r"\b(?:watch\w*|wait\w*|monitor\w*|poll\w*|eye (?:on|out)|look ?out|listen|whenever|when|once"
    r"|as soon as|the moment|(?:every|each|any|next) time|from now on|arriv\w+|lands?|appears?"
    r"|(?:turns?|shows?|comes?|pops?) (?:up|in)|drop\w*|later|going to|will|expect\w*"
    r"|new|incoming)\b"
)
_AGAIN = re.compile(
    r"\b(?:every|hourly|daily|weekly|nightly|regularly|periodically|now and (?:then|again)|until"
    r"|watch|monitor|poll|eye on|tabs on|keep (?:\w+ing)|whenever"
    r"|as soon as|the (?:moment|second|minute)|each time"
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
_A_CHANGE = re.compile(r"\b(?:chang\w+|new|updat\w+|differen\w+|added|mov(?:es|ed))\b")
_ANYTHING = {"page", "site", "anything", "something", "whenever", "time"}
_TELLS = re.compile(r"\b(?:(?:tell|send|message|ping|text|notify|alert|give) me|me know|report)\b")
_EACH = re.compile(r"\b(?:each|every) (?:\w+ )?(?:file|one|note|document|of)\b")
_FILE = re.compile(r"(?<![\w@./-])[\w./~-]*[\w-]\.[a-z][a-z0-9]{1,4}\b(?![@/])", re.IGNORECASE)
_FOLDER = re.compile(
    r"(?<!\S)~?/[\w./-]*\w|(?<![\w/])[\w./-]+/(?!\w)"
    r"|(?<![\w/])(?!(?:the|an?|my|that|this|same|new|right) )[\w-]+(?= (?:folder|directory)\b)"
)
# What must not be done, and a verb that is used as a noun.
_NO_ORDER = re.compile(
    r"\b(?:don't|do not|never|without|no need to)\b[^.,;?!]*"
    r"|\b(?:the|an?|my|our|any|each|this|that|last) (?:log|record|note|change|copy|list|update)\b"
    r"|\b(?:write|text) (?:me|back)\b|\bmake sure\b|\badd (?:\w+ )?up\b"
)
_WRITES = r"write|save|put|copy|create|make|store|stick|jot|combine|merge|collect|list|summari[sz]e"
_ADDS = r"add|append|log|record|note|bottom|end of"
_EDITS = r"fix|correct|replace|change|update|remove|delete|sort|tick|mark|rewrite"
_MOVES = r"move|rename|shift|file (?:it|them|each)|archive"


class Orders:
    def __init__(self, text: str) -> None:
        self.links = links_in(text)
        for link in self.links:
            text = text.replace(link, "the page")
        self.words = text
        self.files = list(dict.fromkeys(_FILE.findall(text)))
        self.folders = list(dict.fromkeys(_FOLDER.findall(_FILE.sub("it", text))))
        plain = _FILE.sub("FILE", text.lower().replace("’", "'"))
        self.may_wait = bool(_LATER.search(plain))
        self.watches_page = bool(self.links and _AGAIN.search(plain))
        self.wants_a_change = bool(_A_CHANGE.search(plain))
        self.is_for_good = bool(_FOR_GOOD.search(plain)) and not _JUST_ONCE.search(plain)
        self.starts_later = bool(re.match(r"(?:at|in \d|on|tomorrow|tonight|wait|after)\b", plain))
        self.is_for_each = bool(_EACH.search(plain))
        self.tells = bool(_TELLS.search(plain))
        self._verbs = _NO_ORDER.sub("", plain)
        self.moves = self._says(_MOVES)
        self.runs = self._says("run|execute")
        self.adds = self._says(_ADDS) and bool(self.files)
        self.edits = self._says(_EDITS) and bool(self.files)
        self.writes = self._says(
            rf"(?:{_WRITES})\b[^.?!]*\b(?:(?:to|in|into|as|called) FILE|a (?:\w+ )?file)"
            r"|(?:write|create|make) FILE"
        )

    def is_met_by_a_change_in(self, lines: str) -> bool:
        """It asks to hear when something changes, and these lines are about that thing."""
        found = re.search(r"(?i)((?:\w+ ){1,3})(?:changes|has changed|is updated)\b", self.words)
        words = subject_words(found[1]) if found else set()
        return bool(found) and (words <= _ANYTHING or absent(words, lines) != words)

    def _says(self, verbs: str) -> bool:
        return bool(re.search(rf"\b(?:{verbs})\b", self._verbs))
