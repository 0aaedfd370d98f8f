"""What ranking knows of English. Other languages lose these hints and nothing else."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about above after again all also am an and any are aren as at be because been before being
    below between both but by can could couldn d did didn do does doesn doing don down during each
    ever few for from further had hadn has hasn have haven having he her here hers herself him
    himself his how i if in into is isn it its itself just ll m may me might mine more most much
    must my myself no nor not now of off on once only or other our ours ourselves out over own re s
    same shall she should shouldn so some such t than that the their theirs them themselves then
    there these they this those through to too under until up us ve very was wasn we were weren
    what whats when where which while who whom whose why will with would wouldn you your yours
    yourself yourselves
""")

# Words that frame a request or oil a conversation, and say nothing of its subject.
SMALL_TALK = _words("""
    hi hello hey hiya bye goodbye thanks thank thx cheers please ok okay yes yeah yep nope sure
    great good nice cool fine awesome perfect sorry lol haha wow oh ah hmm well right alright
    morning afternoon evening night welcome lot see later sounds got going today tomorrow
    goodnight help funny
    tell told say said mention mentioned remember recall remind know talk talked discuss discussed
    kind type sort thing things something anything
""")

_CLAUSE_END = re.compile(
    r"(?<=[.!?])\s+|(?<=[。！？\n])|,(?= (?:can|could|will|would|do|did|what|how|right|ok)\b)"
)
# Thai, Chinese and Japanese often ask with a last word alone.
_QUESTION_ENDS = ("?", "？", "؟", "ไหม", "อะไร", "ที่ไหน", "เมื่อไหร่", "吗", "すか", "すか。")
# People often leave the question mark out when they type.
_REQUEST = re.compile(
    r"(?:(?:what|where|who|when|why|how|which)(?:'?s| (?:is|are|was|were|do|does|did|am))"
    r"|(?:what|which|how) (?:\w+ ){1,2}(?:is|are|was|do|does|did|am) (?:i|you|we|my)"
    r"|(?:do|did|can|could) (?:you|i)|(?:tell|remind) me (?:what|where|who|when|about|my))\b"
)
_TELLS_ANYWAY = re.compile(
    r"\b(?:remember|know|note|believe|tell you|mention) that (?:i|my|we|our)\b"
)

SHRUG = re.compile(
    r"\bi (?:don't|do not|can't|cannot) (?:know|recall|remember|have (?:any|that|access))"
    r"|\bi'm not sure|\byou (?:haven't|have not|never) (?:told|said|mentioned)"
)
NAMES_SOMETHING = re.compile(r'[a-z] [A-Z][a-z]|"')
FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine|we|our)\b")
ASSISTANT_SAID = re.compile(
    r"\b(?:did you|you (?:said|told|gave|wrote|made|\w+ed)\b|your (?:advice|suggestion|answer))"
)
LOOKS_BACK = re.compile(
    r"\b(?:our|previous|earlier|last) (?:\w+ ){0,2}(?:chat|conversation|discussion)"
    r"|\bwe (?:\w+ )?(?:talked|discussed|spoke|decided|came up)|\bremind me (?:of|wh|how)"
)
REQUESTS = re.compile(
    r"(?:^|[.,!] |please )(?:list|name|count|summari[sz]e|compare|recap)\b"
    r"|\b(?:tell|give|show|find) me\b|\bi (?:was |am )?wonder|\?"
)
ASKS_MANY = re.compile(
    r"\b(?:all|every\w*|list|both|in common|total|how (?:many|often)|what ha(?:s|ve)|what are)\b"
    r"|\b(?:what|which) (?:[\w+]+[ -]){0,3}(?:\w+[^s'\W]s|people) (?:ha|d[io]|are|were|is)"
)
ASKS_TO_COMPARE = re.compile(
    r"\b(?:how (?:long|much)|between|since|before|after|order|first|most|than|average|compare\w*)\b"
)
ASKS_ADVICE = re.compile(
    r"\b(?:recommend\w*|suggest\w*|advi[cs]e|tips?|ideas?|should (?:i|we)|help me|do you think)\b"
)
ASKS_NAME = re.compile(
    r"\b(?:where|whom?|which|called|cit(?:y|ies)|compan(?:y|ies)|countr(?:y|ies)"
    r"|(?:name|title|place|location|state|town|restaurant|school|brand|team|author|artist|band"
    r"|book|movie|film|game|song|show)s?)\b"
)
ASKS_AMOUNT = re.compile(r"\bhow (?:many|much|long|old|often|far)\b")
TELLS_AMOUNT = re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice)\b")
ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|day|date|time))\b")
TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|last|next|since"
    r"|(?:week|weekend|month|year)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d)\b"
)


def asking(text: str) -> float:
    """The share of the text that asks rather than tells."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(text.lower())]
    asked = sum(
        len(clause)
        for clause in clauses
        if (clause.endswith(_QUESTION_ENDS) or _REQUEST.match(clause))
        and not _TELLS_ANYWAY.search(clause)
    )
    return asked / (sum(map(len, clauses)) or 1)
