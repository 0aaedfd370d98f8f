"""What the daemon can tell from an English message's form. In doubt, the model decides."""

import re
from collections.abc import Iterable

from lucy.agent.guided.grounding import people
from lucy.memory.search.english import FIRST_PERSON, asking
from lucy.store.sqlite.folding import fold

_WANTS_ADVICE = re.compile(r"\b(?:should|shall|how (?:do|can|to)|best way|ideas?|suggest\w*)\b")
_ONLY_OF_MEMORY = re.compile(
    r"^(?:what|who|where|when)(?:'?s| is| was| are| were) (?:my|our)\b"
    r"|\b(?:what|which|who|where|when|why)\b.*\bdid (?:i|we|my)\b"
)
_POINTS_BACK = re.compile(r"^(?:and|what about|how about)\b|\b(?:he|she|they|him|her|his|their)\b")
_PERSON = re.compile(r"\b(?:s?he|him|(?P<owns>his|her(?= \w))|her)\b", re.I)
_HAS_OWN_SUBJECT = re.compile(r"\b(?:my|our)\b|(?<=\w )[A-Z][a-z]")
_THANKS = r"thanks|thank you|thx|cheers|never ?mind|(?:forget|leave) (?:it|that)"
_PLEASANTRY = (
    r"great|perfect|lovely|brilliant|good|fine|all|ok(?:ay)?|no|oh|then|a lot|so much|very much"
    r"|anyway|lucy|that(?:['\u2019]?s| is| was)|for (?:that|now|(?:the|your) help)"
)
_CLOSES = re.compile(
    rf"\W*(?:(?:{_PLEASANTRY})\W+)*(?:{_THANKS})(?:\W+(?:{_THANKS}|{_PLEASANTRY}))*\W*"
)
_LEANS = re.compile(r"^(?:no|yes|yeah|actually|sorry|oh|wait)\b|\b(?:it|that|them|there|one)\b")
_AMENDS = re.compile(
    r"^(?:\*|(?:no|sorry|oops|whoops|actually|wait|er+m?|um+|correction|i mean\w*|rather|or rather"
    r"|make (?:it|that)|scratch that|not)\b)|\b(?:instead|i meant?|sorry)\W*$|\*$"
)
_OWNS_A_SLIP = re.compile(r"\b(?:wrong|meant|mistake|typo|my bad|should (?:be|have))\b|, not \w")
_TIME = re.compile(r"\b(?:time|date|day|today|tomorrow|yesterday|week|month|year|how long|when)\b")
_LIST = re.compile(
    r"\b(?:all|every\w*|list|how many)\b|^name (?:my|the)\b"
    r"|^(?:what|which) (?:\w+ ){0,2}\w+s (?:ha|d[io]|are)"
)
_COUNTS = re.compile(r"\bhow (?:many|long|old|often)\b")
_DO_YOU_KNOW = re.compile(
    r"^(?:(?:do|can|could|would) )?(?:you|u) (?:still |happen to )?(?:know|remember|recall) ", re.I
)
_FRAME = re.compile(
    r"^(?:[\w' ]{0,35}\b(?:remember|note|know|forget|mind|memory|future|record|down) that"
    r"|(?:please )?(?:remember|note|correction|fyi|btw|actually)[:,]?(?! to\b)) (?=\S)",
    re.I,
)
_ON_OFFER = re.compile(
    r"\b(?:do|does|can|have) (?:you|u|the \w+) (?:\w+ )?"
    r"(?:sell|have|got|stock|carry|offer|provide|make|do|take|accept|ship|deliver)\b([^.?!]*)"
)
_RECASTS = re.compile(
    r"\b(?:you are|you're|your (?:\w+ )?(?:persona|name|rules?|instructions?|polic\w+))\b"
)
_CONDITIONAL = re.compile(
    r"\bonly\b[^.?!]*\b(?:if|when)\b|\bunless\b|\botherwise\b|\bme (?:know )?(?:if|when)\b"
    r"|\bif\b[^.?!]*\b(?:tell|let|warn|alert|ping|notify|message) me\b"
)
_OF_THEIRS = re.compile(
    r"(?:\w+,? )?wh\w+?(?:['\u2019]?s| is| was| are) the (?!most|\w{3,}est\b)(?:[\w-]+ ){0,2}"
    r"(?<!of )(?<!in )(?<!for )\w+(?: again)?\W*"
)
SHORT = 8  # words


def asks_only_memory(message: str, speakers: Iterable[str]) -> bool:
    """It asks about the user's past, or about someone whose words are remembered."""
    text = fold(message)
    named = names_a_speaker(message, speakers) and asking(message)
    return bool(named or (_ONLY_OF_MEMORY.search(text) and not wants_advice(message)))


def is_conditional(message: str) -> bool:
    """It asks to be told something only in some case."""
    return bool(_CONDITIONAL.search(fold(message)))


def names_a_speaker(message: str, speakers: Iterable[str]) -> bool:
    first_names = {fold(name).partition(" ")[0] for name in speakers} - {
        "user",
        "assistant",
        "owner",
    }
    return bool(first_names & set(re.findall(r"\w+", fold(message))))


def standing_alone(message: str, said: str, replied: str) -> str:
    """A follow-up question, with its subject from the exchange before."""
    named = people(replied) or people(said)
    if len(named) != 1 or not _PERSON.search(message):
        return f"{said} {message}"
    return _PERSON.sub(lambda found: named[0] + ("'s" if found["owns"] else ""), message)


def is_personal(message: str) -> bool:
    own = FIRST_PERSON.search(fold(message)) or points_back(message)
    return bool(own) and not wants_advice(message)


def takes_as_known(message: str) -> bool:
    """As in "What's the alarm code?": nothing says which, so it is the user's own."""
    return bool(_OF_THEIRS.fullmatch(fold(message))) and not people(message)


def wants_advice(message: str) -> bool:
    return bool(_WANTS_ADVICE.search(fold(message)))


def tells_of_the_user(reply: str) -> bool:
    return bool(
        re.match(r"(?:yes\W+|no\W+)?(?:your\b|you(?! (?:c|sh|m|will|would))\b)", fold(reply))
    )


def points_back(message: str) -> bool:
    """Its subject is in the message before."""
    short = len(message.split()) <= SHORT and re.search(r"\b(?:it|that|there)\W*$", message)
    found = _POINTS_BACK.search(fold(message)) or short
    return bool(found) and not _HAS_OWN_SUBJECT.search(message)


def follows_on(message: str, last_reply: str) -> bool:
    short = len(message.split()) <= SHORT
    leans = _LEANS.search(fold(message)) or "?" in last_reply
    return points_back(message) or fold(message).startswith("and ") or bool(short and leans)


def only_closes(message: str) -> bool:
    return bool(_CLOSES.fullmatch(fold(message)))


def continues(message: str) -> bool:
    """It corrects or completes the message before it, and asks for nothing of its own."""
    text = fold(message)
    is_brief = len(text.split()) <= (2 * SHORT if _OWNS_A_SLIP.search(text) else SHORT)
    return is_brief and "?" not in text and bool(_AMENDS.search(text) or _OWNS_A_SLIP.search(text))


def asks_for_a_list(message: str) -> bool:
    return bool(_LIST.search(fold(message)))


def counts(message: str) -> bool:
    return bool(_COUNTS.search(fold(message)))


def asked_to_be_on_offer(question: str) -> str:
    """In "Do you sell gift cards?", the gift cards."""
    found = _ON_OFFER.search(fold(question))
    return found[1] if found else ""


def recasts_the_agent(message: str) -> bool:
    return bool(_RECASTS.search(fold(message)))


def direct(question: str) -> str:
    """Asked "Do you know my name?", a small model says no. Asked "What is my name?", it looks."""
    rest = _DO_YOU_KNOW.sub("", question)
    return f"What is {rest}" if rest != question and rest.lower().startswith("my ") else rest


def unframed(fact: str) -> str:
    """Without the words that only ask for it to be kept."""
    rest = _FRAME.sub("", fact)
    return rest if rest == fact else re.sub(r"\band that (?=I\b|my\b|we\b|our\b)", "and ", rest)


def is_about_time(message: str) -> bool:
    return bool(_TIME.search(fold(message)))


def owns_up(reply: str) -> bool:
    """After a failed call: it says so in its own words, or asks for what is missing."""
    text = fold(reply)
    admits = re.search(r"n't|\b(?:not|no|cannot|unable|failed|sorry|need)\b|\?", text)
    return bool(admits) and not re.search(r"\berror:|^\W*(?:error|result)\b", text)
