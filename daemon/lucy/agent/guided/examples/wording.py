"""What a message's wording says of whether an example applies to it, and how far."""

import re
from collections.abc import Sequence
from itertools import takewhile

from lucy.agent.guided import choices
from lucy.agent.guided.grounding import absent, people, subject_words
from lucy.agent.values import as_text, holds
from lucy.memory.search.languages import language_of
from lucy.model.messages import ToolSpec
from lucy.store.rows import Step

_FORBIDS = re.compile(
    r"(?i)\W*(?:(?:please|no|actually|but|and|ok)\W+)*"
    r"(?:don['\u2019]?t(?! forget)|do not(?! forget)|never|no need|hold off|wait (?:with|before))\b"
)
INQUIRES = re.compile(
    r"(?i)\W*(?:(?:wh\w+|how|is|are|was|were|did|does|has|should|any)\b(?:[^.!?]|\.\w)*\?"
    r"|(?:what|which|who|where|how)(?:['\u2019]?s| is| are| many| much)\b[^.!?,;:]*"
    r"|\w.{0,200}\b(?:hop(?:es|ing)|wonder(?:s|ing)|ask\w* (?:if|whether|when)|wants? to know)\b"
    r"(?!.*\byou\b| to\b)[^.!?,;:]*[.?]?)\s*$"
)
_SUGGESTS = re.compile(r"(?i)\W*(?:(?:how|what) about|why (?:not|don)|any chance|is it possible)")
_TO_KEEP = re.compile(r"(?i)\W*(?:please\W+)?(?:remind me|(?:remember|note)(?: that\b|:))")
_STATES = re.compile(
    r"(?i)(?:i['\u2019]?m|(?:i|we|(?:my|our|the|(?:\w+ )?\w+['\u2019]s)(?: \w+){1,3})"
    r" (?:am|is|are|was|were|has))\b"
)
_OF_ONESELF = re.compile(r"(?i)\b(?:i|my|we|our)\b")
_WANTS = re.compile(
    r"(?i)\b(?:please|need|needs|want|wants|would like|can you|could you|have to|must|so)\b"
    r"|[.,;:] \w"  # a second clause
)
DO_NOT = r"\b(?:don['\u2019]?t|do not|never|without|no need to|not to|hold off(?: on)?)"
_HEDGES = re.compile(
    rf"(?i)(?:{DO_NOT}|n['\u2019]t)\b|\b(?:not|if|unless|when|once|only|just|except|until|before"
    r"|yet|but|whether|keep|leave|other than|apart from|status|(?:give|get|send) me)\b"
)
_COMPARES = re.compile(
    r"(?i)\b(?:after|instead|over|under|above|below|than|least|most|first|second|third|last|next"
    r"|\w{3,}est)\b"
)
POLITELY = re.compile(r"(?i)^\W*(?:(?:hi|hey|lucy|please|(?:can|could|would) you)\W+)*")
_MORE = re.compile(
    r"(?i)\b(?:also|then|too|as well|both|each|all|same for|tell me|let me know|remind"
    r"|what|which|who|where|how)\b"
)
_AND = re.compile(r"(?i)\band\b|&")
_LOOKING = {"find", "look", "search", "list", "show", "check", "tell", "track", "see", "view"}
_CHANGING = re.compile(
    r"(?:approve|archive|assign|book|buy|cancel|charge|close|create|delete|deploy|disable|enable"
    r"|erase|issue|kill|lock|mark|move|order|pay|publish|reboot|refund|remove|rename|renew|reserve"
    r"|reset|restart|revoke|sell|send|set|ship|stop|transfer|turn|unlock|update|wipe)s?"
)
_NO_JOB = {one.name for one in (*choices.TELLING, choices.PERSONAL)}


def may_order(message: str, example: str, intents: Sequence[str]) -> bool:
    """Whether the message could ask for the job that the example's task did.

    It cannot if it forbids it, only asks about it, is to be remembered, or is one remark on the
    speaker's own life.
    """
    forms = (_FORBIDS, INQUIRES, _TO_KEEP)
    if any(form.match(message) and not form.match(example) for form in forms):
        return False
    is_remark = _OF_ONESELF.search(message) and not _WANTS.search(message)
    is_question = message.rstrip().endswith("?")
    return is_question or not (is_remark and intents and set(intents) <= _NO_JOB)


def only_states(message: str) -> bool:
    """One sentence of the form "My daughter is called Ines", which asks for nothing."""
    is_a_statement = _STATES.match(message) and not ("?" in message or INQUIRES.match(message))
    return bool(is_a_statement) and not _WANTS.search(message)


def goes_beyond_asking(message: str, tool: ToolSpec) -> bool:
    """As cancel_order does, for "Was the order cancelled?". A name alone may be order_status."""
    verb = verb_of(tool.description or tool.name)
    return bool(
        _CHANGING.fullmatch(verb) and INQUIRES.match(message) and not _SUGGESTS.match(message)
    )


def looks_up(message: str, tool: str, tools: Sequence[str]) -> bool:
    """Whether it is a question about the example's job, which its opening lookups may answer."""
    return bool(INQUIRES.match(message)) and tool in tools[1:] and len(lookups(tools)) > 1


def is_plain_order(message: str, example: str, earlier: Sequence[ToolSpec]) -> bool:
    """Whether it asks for the whole job, as the example's task did, and sets no condition.

    It may want only a part if it opens as a search does, or as one of the `earlier` tools.
    """
    verbs = {verb_of(text) for tool in earlier for text in (tool.name, tool.description)}
    verbs |= _LOOKING
    opening = opening_of(message)
    return (opening not in verbs or holds(example, opening)) and not is_hedged(message)


def is_hedged(message: str) -> bool:
    """In another language, there is no telling."""
    return language_of(message).english is False or bool(_HEDGES.search(message))


def only_describes(message: str) -> bool:
    """Whether an item that has its words is the one that it wants, unlike in "after 10:30"."""
    return not (compares(message) or is_hedged(message))


def compares(message: str) -> bool:
    return bool({word.lower() for word in _COMPARES.findall(message)} - {"guest", "request"})


def asks_for_more(message: str, example: str, made: Sequence[Step]) -> bool:
    """Whether it has a question, or something that the calls have not dealt with."""
    values = [as_text(value) for step in made for value in step["arguments"].values()]
    dealt_with = "\n".join([*values, *(step["result"] for step in made)])
    return bool(
        _MORE.search(message)
        or len(_AND.findall(message)) > len(_AND.findall(example))
        or absent(subject_words(" ".join(people(message))), dealt_with)
    )


def lookups(tools: Sequence[str]) -> list[str]:
    return [*takewhile(lambda tool: verb_of(tool) in {*_LOOKING, "get", "lookup"}, tools)]


def opening_of(message: str) -> str:
    return verb_of(POLITELY.sub("", message, count=1))


def verb_of(text: str) -> str:
    return "".join(words_of(text)[:1])


def words_of(text: str) -> list[str]:
    """A tool of an MCP server has the server's name in front."""
    return re.findall(r"[a-z]+", text.rpartition("__")[2].lower())
