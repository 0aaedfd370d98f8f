"""Noticing a reply that claims or promises an action which its turn did not take."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import takewhile

from lucy.agent.context.exchanges import Exchange
from lucy.model.messages import SPEAK, Completion, Request
from lucy.model.router import ModelRouter
from lucy.toolbox.toolbox import Toolbox, unwrapped

_DID = r"\bi(?:'ve| have)?(?: (?:just|now|also|already|gone ahead and|successfully))* "
_WILL = (
    r"\b(?:i(?:'ll| will| shall|'m going to| am going to)|let me)"
    r"(?: (?:be sure to|make sure to|make sure i|go ahead and|definitely|also|just|now))* "
)
_ALARM = r"(?:[\w']+ ){0,4}(?:reminder|alarm|timer|alert)s?"
_IS = r"\b(?:reminder|alarm|timer)s?\b[^.?!,]{0,60}?(?: is| are| has been| have been|'s)(?: now)? "
_STAFF = r"(?:owner|team|person|human|staff|manager|colleague|someone|support)\b"
_CLAIMS = {
    "cancel": (
        rf"(?:{_DID}|{_WILL})(?:cancel|remov|delet|clear|scrap|turn(?:ed)? off)\w* {_ALARM}"
        rf"|(?:{_IS}|^reminder )(?:cancel+ed|removed|deleted)"
        r"|\bi(?: won't| will not|'ll stop| will stop) remind"
    ),
    "remind": (
        r"\bi(?:'ll| will| shall|'m going to)(?: be sure to| make sure to| definitely| also)? "
        r"(?:(?:remind|nudge|ping|wake|alert|notify|poke|buzz) you"
        r"|(?:give|send) you an? (?:\w+ )?(?:shout|nudge|ping|reminder|heads-up))"
        rf"|(?:{_DID}|{_WILL})(?:set|schedul|add|creat|mov|reschedul|chang|updat)\w* {_ALARM}"
        rf"|(?:{_IS}|^(?:reminder|alarm|timer) )(?:all )?(?:set|scheduled|moved|updated)\b"
    ),
    "pause": rf"(?:{_DID}paused|{_WILL}pause) (?:\w+ ){{0,2}}(?:heartbeat|check-?in)",
    "save": (
        rf"(?:{_DID}|{_WILL})(?:sav|updat|stor|add|archiv|correct|record|chang|fix)\w*\b"
        r"[^.?!]{0,60}\b(?:my|core|the) (?:memory|notes|records?|archive)\b"
        rf"|{_DID}(?:saved|stored|archived|updated|corrected) (?:that|this|it)(?: for you)?\W*$"
    ),
    "note": (
        rf"(?:{_DID}|{_WILL})(?:noted?|remember|ma[dk]e a note|jot\w*|saved?|updated?|stored?)\b"
        r"(?<!i remember)(?<!i also remember)|^noted\b"
    ),
    "erase": (
        rf"(?:{_DID}|{_WILL})(?:erase|delete|remove|wipe)d?\b[^.?!]{{0,60}}\bfrom (?:my )?memory"
        rf"|(?:\bi(?:'ve| have) forgotten|{_WILL}forget) (?:that|it|your)\b"
    ),
    "hand_over": (
        rf"(?:{_DID}|{_WILL})(?:(?:pass|forward|hand|flag|transfer|refer|rais|sen[dt])\w*\b[^.?!]{{0,60}}"
        rf"\b(?:to|with|for) (?:\w+ ){{0,2}}{_STAFF}"
        r"|escalat\w+|(?:pass|hand)\w* (?:\w+ ){1,2}(?:on|over)\b"
        rf"|(?:told|tell|notif|ask|inform|alert|contact|let)\w* (?:my|the|our|a) (?:\w+ )?{_STAFF})"
    ),
    "outside": (
        rf"{_DID}(?:sent|texted|e-?mailed|messaged|called|phoned|booked|ordered|reserved|paid"
        r"|bought|posted|forwarded|notified|contacted|turned|switched|added|scheduled|cancel+ed)\b"
        rf"|{_WILL}(?:send|text|e-?mail|message|call|phone|ring|book|order|reserve|pay|buy|post"
        r"|forward|notify|contact|turn|switch|add|schedule|cancel|arrange|let (?!you)\w+ know"
        r"|tell (?!you)|pass (?:\w+ ){1,2}(?:on|along)|take care of|get (?:that|it|right))\b"
        r"|\b(?:message|text|e-?mail|table|order|booking|lights?) (?:is|are|ha\w+ been) (?:now )?"
        r"(?:sent|booked|placed|confirmed|turned)|^(?:message|text|e-?mail) sent|^(?:all )?done\W*$"
    ),
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _CLAIMS.items()}
HAND_OVER = frozenset({"hand_over"})  # only a guest's agent can
KINDS = frozenset(_CLAIMS) - HAND_OVER
# A larger model knows that it cannot send or book, and says such things only in drafts and stories.
# Its "I'll remember" is true without a call, since it can search all that was said.
OWN_KINDS = KINDS - {"outside", "note"}
_BACKED_BY = {
    "schedule": {"remind"},
    "list_schedules": {"remind"},
    "task_add": {"remind", "outside"},
    "task_update": {"remind", "cancel", "outside"},
    "cancel_schedule": {"cancel"},
    "pause_heartbeats": {"pause"},
    "core_memory_append": {"save", "note"},
    "core_memory_replace": {"save", "note", "erase"},
    "archive_lines": {"save", "note", "erase"},
    "archival_memory_insert": {"save", "note"},
}

_SENTENCE_END = re.compile(r"(?<=[.!?])[\"”)]?\s+|\n")
_QUOTED = re.compile(r'"[^"]*"?|“[^”]*”?|`[^`]*`?|^\s*>.*')
_ONLY_OFFERS = re.compile(r"\?\W*$|\b(?:if|once|when(?:ever)? you|unless|(?:tell|give) me)\b")
# Where a claim can begin. While it streams, a sentence is held back from here until it ends.
_OPENING = re.compile(r"\bi(?:$|['’ ])|\blet\b|\b(?:reminder|alarm|timer|message|done|noted)", re.I)
_LONGEST_SENTENCE = 600


def unbacked(toolbox: Toolbox, steps: Iterable[Exchange]) -> frozenset[str]:
    """The kinds of action that no call of these steps took. A plug-in might take any."""
    backed: set[str] = set()
    for step in steps:
        for call in map(unwrapped, step.calls):
            tool, result = toolbox.get(call.name), step.results.get(call.id)
            if tool and result and not result.text.startswith(("Error", "Not run")):
                is_own = tool.origin in ("memory", "finding", "web")
                backed |= _BACKED_BY.get(tool.name, set()) if is_own else KINDS
    return KINDS - backed


def final_words(output: Completion) -> str:
    """What a step says, unless it also makes calls that may yet bear it out."""
    if any(call.name != SPEAK for call in output.calls):
        return ""
    sent = (str((call.parsed() or {}).get("message", "")) for call in output.calls)
    return "\n".join([output.text, *sent]).strip()


def promised(reply: str, kinds: Collection[str]) -> str | None:
    """The first of these kinds of action that the reply claims. An offer or a quotation is none."""
    for sentence in _SENTENCE_END.split(reply):
        said = _QUOTED.sub("", sentence[:_LONGEST_SENTENCE]).lower().replace("’", "'").strip()
        if not _ONLY_OFFERS.search(said):
            for kind, pattern in _PATTERNS.items():
                if kind in kinds and pattern.search(said):
                    return kind
    return None


def before_any_promise(reply: str) -> str:
    sentences = _SENTENCE_END.split(reply)
    return " ".join(takewhile(lambda sentence: not promised(sentence, KINDS), sentences)).strip()


class CheckedStream:
    """Passes a reply on as it is written, and takes it back at a claim of one of the kinds."""

    def __init__(self, show: Callable[[str], None], kinds: Collection[str]) -> None:
        self._show = show
        self._kinds = kinds
        self._sentence = ""
        self._shown = 0  # of that sentence
        self._stopped = False

    def __call__(self, piece: str) -> None:
        if not piece:  # it voids those before it
            self._sentence, self._shown, self._stopped = "", 0, False
            self._show("")
        self._sentence += "" if self._stopped else piece
        while self._sentence:
            if end := _SENTENCE_END.search(self._sentence):
                self._pass_sentence(end.end())
            elif len(self._sentence) > _LONGEST_SENTENCE:
                self._pass_sentence(len(self._sentence))
            else:
                opening = _OPENING.search(self._sentence)
                self._show_up_to(opening.start() if opening else len(self._sentence))
                break

    def finish(self) -> None:
        self._pass_sentence(len(self._sentence))

    def _pass_sentence(self, end: int) -> None:
        if promised(self._sentence[:end], self._kinds):
            self._sentence, self._stopped = "", True
            self._show("")
        else:
            self._show_up_to(end)
            self._sentence, self._shown = self._sentence[end:], 0

    def _show_up_to(self, end: int) -> None:
        if end > self._shown:
            self._show(self._sentence[self._shown : end])
            self._shown = end


async def complete_checked(
    model: ModelRouter, request: Request, show: Callable[[str], None], kinds: Collection[str]
) -> Completion:
    stream = CheckedStream(show, kinds)
    output = await model.complete(request, stream)
    stream.finish()
    return output
