"""The forms that the owner's rules ask for, where their words leave no doubt.

To enforce the opposite of a rule is worse than to leave it to the model. So a clause counts only
if every word of it is known here.
"""

import re
from collections.abc import Iterator, Sequence

from lucy.agent.rules import wording
from lucy.agent.rules.style.forms import FORMS, MENTIONS, WEIGHS, WITH, forms_in, matters_in
from lucy.memory.search.time_words import NUMBER, number
from lucy.store.sqlite.folding import fold

_DATE_MARK = re.compile(r"\b(?:dd|mm|day|month)([./-])(?:dd|mm|day|month)\1y")
_SENTENCES = re.compile(
    rf"\b(?:(?:no|never|not)(?: go)? (?:more than|over) )?([1-9]|{NUMBER}|a single) sentences?\b"
)
_NEUTRAL_WORDS = """
    i i'm im i'd i've me my you u your you're we it it's them they they're that this those these the
    a an any all every each everything and or of to in into as with for on by from at is are be do
    does can could would will should must please pls plz thanks ok okay actually just really only
    always ever again anymore more now today future forward going time when whenever remember keep
    kept let's lets use using give giving show showing tell telling say saying write writing written
    put putting add adding ask asking send sending quote quoting report answer answers answering
    reply replies response responses message messages prefer want like need expect rather have stick
    switch go goes back said told think know understand read picture get work make default system
    units unit measurements measurement distance distances speed speeds length lengths height
    heights weight weights temperature temperatures temp temps degrees times clock date dates format
    style marks mark points faces max maximum most tops limit stuff things nonsense damn bloody w
    here out everywhere permanently good thx ta cheers kindly already one mention see type hear grew
    up learned learnt came come house rule rules plain sticking switching keeping nor plenty it'd
    appreciate btw oh hey lucy
"""
_NEUTRAL = frozenset(_NEUTRAL_WORDS.split())
_REFUSES = re.compile(
    r"\b(?:(?:do|ca|wo)n'?t(?: stand)?|no|not|never|stop|quit|cannot|without|hate|dislike|zero"
    r"|(?:sick|tired) of|enough(?= with| of)|drop|ditch|lose|skip|avoid|cut(?: out)?|spare|lay off"
    r"|leave (?:them )?o(?:ut|ff)|neither|none|means? nothing|meaningless|useless|gibberish"
    r"|confus\w+|annoy\w+|too much|get\w* on my nerves|drives? me (?:mad|crazy|nuts|up the wall))\b"
)
# Other ways to say "not this", which are put into that one.
_RESPELLED = (
    (r"(\d) (?=miles?|k[gm]|kilo|feet|inch|met|pounds|lb)", r"\1"),  # "over 5 miles" names no form
    (r"\bwhy (?:don'?t|not|can'?t)\b|^no (?=use|give|always|just|i\b)|(?:in|you) mind", ""),
    (r" (?:because|where) [^,.;]*", ""),
    (r"\b(prefer .*?) (?:to|over) (?!use|have|see|get)", r"\1, not "),
    (r"\b(?:convert|change|switch(?: \w+)? from) (?!it )(.+?) (?:in)?to ", r"not \1, "),
    (r"\bswap (.+?) for |\breplace (.+?) with ", r"not \1\2, "),
    (r" (?:instead of|rather than|and not)\b", ", not"),
    (r" (?:and|but) (?=use|give|keep|stick|no\b|never|don|stop|always|i\b)", ", "),
)
_CLAUSE_END = re.compile(r"(?<!\b[ap])[.](?!\w)|[,;:!?()]| [-\u2013\u2014] | so ")
# A complaint or a release, such as "you keep using miles", names a form and does not ask for it.
_ASKS_NOTHING = re.compile(
    r"(?<!can )(?<!ld )(?<!will )\b(?:you|u)(?:'re| keep| always| are| said| never)|^\S+ again$"
    r"|(?:n'?t|not|no) (?:have|need) to"
)
_SAYS_MORE = re.compile(
    r"\b(?:both|as well|also|too(?! much)|alongside|brackets|parenthes\w+|kelvin|stones?|unless"
    r"|except|but|otherwise|sometimes|either|least|min(?:imum)?|this once|when(?:ever)? i)\b"
    r"|(?:^\S+|really|seriously)\?"
)
_IT = re.compile(
    r"(?:(?<=use )|(?<=using )|(?<=skip )|(?<=drop )|(?<=without ))(?:it|them|those)\b"
)
_CONDITION = re.compile(r"(?:only )?(?:for|when\w*|if|in|on|at|with|about|during|while)\b")


def wishes_in(rules: Sequence[str]) -> dict[str, str]:
    """A form for each matter, from rules that are newest first.

    There is none if a rule on the matter is unclear or makes an exception, as "miles for running".
    """
    found: dict[str, str] = {}
    for rule in reversed(rules):
        for matter, form in _wishes_of(rule):
            found[matter] = form if found.get(matter, "any") else ""
    return {matter: form for matter, form in found.items() if form}


def only_matters_of(rule: str) -> set[str]:
    """Those on which it has a wish. None if it asks for anything else too, as "no nuts" does."""
    wishes = wishes_in([rule])
    others = (one for one in _clauses(rule) if not (_is_known(one) or matters_in(one)))
    asks_more = any(wording.orders(one) or _REFUSES.search(one) for one in others)
    return set() if asks_more or WITH in wishes.values() else set(wishes)


def _wishes_of(rule: str) -> Iterator[tuple[str, str]]:
    """Each matter that it speaks of, with an empty form where that is in doubt."""
    clauses = _clauses(rule)
    text = ", ".join(clauses)
    known = [clause for clause in clauses if _is_known(clause) and not _ASKS_NOTHING.search(clause)]
    is_limited = any(_CONDITION.match(clause) for clause in clauses if clause not in known)
    known = [] if is_limited or _SAYS_MORE.search(fold(rule).replace(" but keep", "")) else known
    for matter in FORMS:
        if named := forms_in(text, matter):
            meant = MENTIONS[matter].findall(text) if len(named) == 1 else ()
            spelled = [_IT.sub("".join(meant[0]), one) for one in known] if meant else known
            yield matter, _form_wanted(spelled, matter)
    if known and (mark := _DATE_MARK.search(text)):
        yield "date_mark", mark[1]
    for clause in known:
        if (most := _SENTENCES.search(clause)) and not _REFUSES.search(_SENTENCES.sub("", clause)):
            yield "sentences", "1" if most[1] == "a single" else str(number(most[1]))


def _clauses(rule: str) -> list[str]:
    text = fold(rule).replace("\u2019", "'")
    if not re.search(f"{WEIGHS}|miles|feet", text):
        text = text.replace("pounds", "sterling")
    for pattern, spelling in _RESPELLED:
        text = re.sub(pattern, spelling, text)
    return [clause.strip() for clause in _CLAUSE_END.split(text)]


def _form_wanted(clauses: Sequence[str], matter: str) -> str:
    wanted, refused = set[str](), set[str]()
    for clause in clauses:
        for part in re.split(r" (?=not )", clause) if _opens_with_form(clause) else [clause]:
            if (refusals := len(_REFUSES.findall(part))) > 1 and forms_in(part, matter):
                return ""
            (refused if refusals else wanted).update(forms_in(part, matter))
    left = wanted or (set(FORMS[matter]) - refused if refused else set())
    return left.pop() if len(left) == 1 and not left & refused else ""


def _opens_with_form(clause: str) -> bool:
    """In "miles not km", the refusal is of the second alone."""
    return bool(matters_in(clause.partition(" not ")[0]))


def _is_known(clause: str) -> bool:
    for pattern in (*MENTIONS.values(), _SENTENCES, _REFUSES):
        clause = pattern.sub(" ", clause)
    return _NEUTRAL.issuperset(re.findall(r"[\w']+", clause))
