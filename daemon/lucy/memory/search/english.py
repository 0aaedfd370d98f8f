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
    morning afternoon evening night welcome lot see later sounds got going today
    tell told say said mention mentioned remember recall remind know talk talked discuss discussed
    kind type sort thing things something anything
""")

FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine|we|our)\b")
ASSISTANT_SAID = re.compile(
    r"\b(?:did you|you (?:said|told|gave|wrote|made|\w+ed)\b|your (?:advice|suggestion|answer))"
)
ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|day|date|time))\b")
TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|last|next|since"
    r"|(?:week|weekend|month|year)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d)\b"
)
