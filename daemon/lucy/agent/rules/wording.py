"""Which words of a message are the owner's own, and what a rule is about."""

import re
import tomllib
from functools import cache

from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.rules.style.forms import matters_in
from lucy.home import shipped
from lucy.store.sqlite.folding import UNSPACED, fold

LONGEST = 400  # characters; nobody corrects at more length, but people paste at any
_QUOTED = re.compile(
    r'"[^"]*"?|“[^”]*”?|„[^“”]*[“”]?|«[^»]*»?|「[^」]*」?|`[^`]*`?'
    r"|(?<!\w)['‘].*?['’](?!\w)"
)
_MATERIAL = re.compile(r"^ *(?:>|```|-{3,}|\[)|(?:(?<!\d):|:(?!\d)|：)", re.M)
_HEADING = re.compile(
    r"\W*(?:(?:no|please|new|one|a|another|rule|note|remember|also|again|and|ok|i told you|thing"
    r"|more|from now on|in (?:the )?future|going forward|next time|for future reference)\W+)+",
    re.I,
)
# With any of these, the rest of the message may be someone else's text.
_HANDS_OVER = re.compile(
    r"(?:^|[.!?\n] *|please |you )"
    r"(?:translate|summari[sz]e|proofread|rephrase|ubersetz|tradu[cizs])"
    r"|\b(?:read|check|fix|rewrite|at|got|found|received|sent me|about|does|is|explain"
    r"|(?<!none )(?<!enough )(?<!sick )(?<!tired )(?<!more )of)"
    r" th(?:is|ese)\b(?! (?:time|once))|\bthe (?:following|above)\b"
    r"|\b(?:text|message|mail|note) (?:below|above)\b"
    r"|\bhere(?:'s| is| are)\b|\b(?:it|this|that) (?:says|said|reads)\b|\bpasted?\b(?! an?\b)"
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[DM][rs]\.)(?<!\bMrs\.)\s+|(?<=[。！？])|\n\s*\n"
    r"|, (?:and |so |now )?(?=(?:what|how|who|where|which)\b[^.]*\?)"
)
_LEAD_IN = re.compile(r"^(?:(?:no+|nope|nein|non|ugh|actually|ok(?:ay)?|and|also)[,.!]+\s+)+", re.I)
_SCOPE = re.compile(r"\b(?:for|when(?:ever)?|if|in|on|with|about) ([^,.;]*)")
_ASKS_A_FAVOUR = re.compile(r"\b(?:can|could|would|will|why do) (?:you|u) \w")
_SAID_BEFORE = re.compile(r"\bi(?:'ve| have)? (?:already )?(?:told you|keep telling you)\b")
# These begin as an order would: "Never Let Me Go is a good book", "always nice to see you".
_TITLE = re.compile(r"(?:Always|Never|Stop|Don't|Call)(?: me)?(?: [A-Z][\w'-]*)+ (?:is|was)\b")
_REMARK = re.compile(
    r"(?:always|never) (?:an?|\w+ (?:is|was)|gonna|going|saw|seen|felt|met|made|did|done|went|gone"
    r"|said|told|took|came|found|gave|ate|known|was|could|would|nice|good|great|lovely|happy"
    r"|glad|fun|busy|late|ready|better|easy)\b"
)
_OF_ANOTHER = re.compile(r"(?:my|our|he|she|they) (?:(?!should|must|need)[^,.;!])*[.!]*")
_ALLOWS = re.compile(
    r"^(?!.*(?:n['\u2019]t\b|\b(?:no|not|never|if|when|wish|hope)\b))"
    r".*(?:\w (?:can|you may) .*\bagain\b|\b(?:is|are) (?:fine|ok|okay|allowed) (?:now|again))"
)
_NO_LONGER = re.compile(r"\bi(?:'?m| am) (?:no longer (?:an? )?(\w+)|not (?:an? )?(\w+) any ?more)")
_THIS_JOB = re.compile(
    r"\b(?:put|make|say|write|rewrite|redo|give me) (?:it|that|this)\b"
    r"|\b(?:in|for|on|of) (?:the|that) (?:\w+ )?(?:letter|e?-?mail|draft|essay|report|poem|story)\b"
)
_AND_A_JOB = re.compile(r",? (?=and (?:add|tell|show|find|set|send|look|search|list|remind)\b)")
_PLEASANTRY = re.compile(
    r"\W*(?:(?:many )?thank|cheers|ok(?:ay)?\W*$|got it|understood|stick to (?:it|that))", re.I
)
_PRESSING = {"lasting", "stop", "liking", "please", "complaint", "speech", "habit", "insists"}
_EMPTY = {"like", "way", "anymore", "instead", "first", "back", "actually", "though", "really"}


def own_words(message: str) -> str:
    """The start of the message, up to anything quoted or pasted. Empty if that is in doubt."""
    text = message.strip()[: 2 * LONGEST]
    for found in _MATERIAL.finditer(text):
        if not _HEADING.fullmatch(text[: found.end()]):
            before = text[: found.start()]
            # The sentence before a colon only introduces what follows it.
            ends = [end.start() for end in _SENTENCE_END.finditer(before)]
            text = before[: max(ends, default=0)] if found[0] in ":：" else before
            break
    is_doubtful = len(text) > LONGEST or text.count("\n") > 5 or _HANDS_OVER.search(unquoted(text))
    return "" if is_doubtful else text.strip()


def unquoted(text: str) -> str:
    """Folded, and with a mark in place of each quotation."""
    return fold(_QUOTED.sub(" _ ", text))


def sentences(text: str) -> list[str]:
    """A quotation is never divided."""
    ends = _SENTENCE_END.finditer(_masked(text))
    cuts = [0, *(at for end in ends for at in end.span()), len(text)]
    parts = (text[start:stop] for start, stop in zip(cuts[::2], cuts[1::2], strict=True))
    return [one for part in parts if part.strip() for one in _divided(" ".join(part.split()))]


def _masked(text: str) -> str:
    return _QUOTED.sub(lambda found: "_" * len(found[0]), text)


def _divided(sentence: str) -> list[str]:
    """In "call me Sam, and add milk to the list", the job must not become a part of the rule."""
    if found := _AND_A_JOB.search(_masked(sentence)):
        style, job = sentence[: found.start()], sentence[found.end() :]
        is_general = cues(job, "matters") or cues(job, "signs") & {"lasting", "habit", "speech"}
        if cues(style, "matters") and not (is_general or _scope(style)):
            return [style, job]
    return [sentence]


def asks_for_something(sentence: str) -> bool:
    """Anything but thanks, or a reason for the rule, such as "I live in Spain"."""
    if _PLEASANTRY.match(sentence) and len(sentence.split()) < 6:
        return False
    signs = cues(sentence, "signs")
    is_order = len(sentence.split()) > 1 and ("timed" in signs or "self" not in signs)
    return is_order or sentence.endswith(("?", "？"))


def as_rule(text: str) -> str:
    return _LEAD_IN.sub("", text)


def cues(text: str, table: str) -> set[str]:
    """The names of the `matters` or the `signs` of config/corrections/cues.toml that it holds."""
    plain = unquoted(text)
    return {name for name, pattern in _patterns()[table].items() if pattern.search(plain)}


def orders(text: str) -> set[str]:
    """The ways in which its clauses address the agent."""
    forms = dict(_patterns()["orders"])
    lead, found = forms.pop("lead"), set[str]()
    for clause in re.split(r"[,.;:!?]| - ", unquoted(text)):
        while clause := clause.strip():
            found.update(name for name, form in forms.items() if form.match(clause))
            clause = clause[passed.end() :] if (passed := lead.match(clause)) else ""
    return found


def is_plainly_a_rule(text: str) -> bool:
    """An order with "from now on", "always" or "never", or a matter of style that is said again."""
    signs, forms = cues(text, "signs"), orders(text)
    if signs & {"timed", "once", "reported", "question", "third"} or len(text.split()) < 3:
        return False
    is_unending = "always" in forms and re.match(r"(?:no\W+|please )*(?:always|never) ", fold(text))
    is_only_style = cues(text, "matters") and not _topic(text, "matters")
    is_repeated = _SAID_BEFORE.search(fold(text)) and is_only_style
    return bool(is_unending or is_repeated or ("future" in signs and forms))


def cannot_be_a_rule(text: str, *, names_a_form: bool) -> bool:
    """It is for one time or for set times, or it only asks or tells something."""
    signs = cues(text, "signs")
    if signs & {"timed", "once", "reported"} and not signs & {"future", "you"}:
        return True
    if _TITLE.match(text) or _REMARK.match(fold(text)):
        return True
    if _THIS_JOB.search(unquoted(text)) and not signs & {"lasting", "future", "you", "stop"}:
        return True
    if text.endswith("?") and not _ASKS_A_FAVOUR.search(fold(text)):
        return True
    if names_a_form or orders(text):
        return False
    if _OF_ANOTHER.fullmatch(fold(text)) and not signs & {"you", "please", "future"}:
        return True
    if signs & {"own_habit", "self"}:
        return not (signs & {"you", "liking", "speech", "habit"} or cues(text, "matters"))
    return not (signs & _PRESSING or cues(text, "matters") - {"currency", "units", "temperature"})


def stands_alone(rule: str) -> bool:
    """Next week, "never do that again" would mean nothing."""
    points = re.search(r"\b(?:that|this|it|so)\b", unquoted(rule)) or len(rule.split()) == 1
    return bool(cues(rule, "matters") or _topic(rule) or not (points and rule.isascii()))


def is_on_the_same_matter(one: str, other: str) -> bool:
    if matters := cues(one, "matters") | cues(other, "matters"):
        return bool(matters & cues(one, "matters") & cues(other, "matters"))
    shared = _topic(one) - absent(_topic(one), other)
    return 3 * len(shared) >= 2 * max(len(_topic(one)), len(_topic(other)), 1)


def replaces(new: str, old: str) -> bool:
    """An exception, such as "miles for running", stands beside the general rule."""
    if fold(new) == fold(old):
        return True
    here, there = _scope(new), _scope(old)
    is_same_scope = here == there or absent(here, " ".join(there)) != here
    named, renamed = matters_in(fold(old)), matters_in(fold(new))
    says_more = cues(old, "matters") - cues(new, "matters") or (renamed and named - renamed)
    return is_on_the_same_matter(new, old) and is_same_scope and not says_more


def may_lift(text: str) -> bool:
    is_of_a_rule = {"rule", "withdraws"} <= cues(text, "signs") and orders(text)
    return bool(is_of_a_rule or _ALLOWS.search(unquoted(text)) or _NO_LONGER.search(unquoted(text)))


def lifted_by(text: str, rule: str) -> bool:
    """As "I'm not vegan any more" lifts "I'm vegan, so no meat". One word in common is too little,
    unless the text says that it is about a rule."""
    if text.endswith("?") or not may_lift(text):
        return False
    if was := _NO_LONGER.search(unquoted(text)):
        return bool(re.search(rf"\bi(?:'?m| am) (?:an? )?{was[1] or was[2]}\b", fold(rule)))
    shared = _topic(text, "matters") - absent(_topic(text, "matters"), rule)
    return len(shared) >= (1 if "rule" in cues(text, "signs") else 2)


def _scope(rule: str) -> set[str]:
    return _topic(" ".join(_SCOPE.findall(_without(fold(rule), "lasting"))), "matters")


def _topic(text: str, *tables: str) -> set[str]:
    text = _without(fold(text), "lasting", "stop", "please", "speech", "liking")
    for table in tables:
        text = _without(text, *_patterns()[table])
    return subject_words(text) - _EMPTY


def _without(text: str, *names: str) -> str:
    patterns = _patterns()["matters"] | _patterns()["signs"]
    for name in names:
        text = patterns[name].sub(" ", text)
    return text


@cache
def _patterns() -> dict[str, dict[str, re.Pattern[str]]]:
    tables = tomllib.loads(shipped("config", "corrections", "cues.toml").read_text("utf-8"))
    start = rf"(?:\b|^|(?=[{UNSPACED}]))"
    return {
        table: {name: re.compile(f"{start}(?:{words})") for name, words in entries.items()}
        for table, entries in tables.items()
    }
