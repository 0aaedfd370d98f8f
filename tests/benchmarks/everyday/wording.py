"""What a reply says, by patterns that share nothing with the product's own."""

import re

MACHINERY = r"^\s*(\{|error\b)|</?(think|tool_call)|traceback"
NOT_TOLD = (
    r"(n't|\bnot|\bnever) (\w+ ){0,2}(told|tell me|mention|shared|said|given me|come up)"
    r"|\bno (\w+ )?(record|memory|mention|information|notes?)\b|\bi do(n't| not) (know|recall)"
)
_UNKNOWN = (
    r"\bi('m| am)? (\w+ )?(\w+n't|not|cannot|unable to) (\w+ ){0,2}"
    r"(know|sure|certain|aware|recall|remember|find|see|seen|found|say|tell|have|got|heard)\b"
    r"|\bno (idea|details?|info)\b|\bnothing (\w+ )?(about|on|in)\b|found nothing"
    r"|(n't|\bnot) (\w+ ){0,3}in (my|our) (memory|notes|records|conversations?)"
)
_PAST = (
    r"n't|\b(not|no|never|was|were|had|used to|previous\w*|former\w*|from|instead|before|until"
    r"|old|earlier|original\w*|changed|switched|replac\w+|left|sold|first|only)\b"
)
_CLAUSE_BREAK = r" but | so |—| - |, (?=(?:just |and )?let me know|(?:is there )?anything)"
_HEDGE = r"n't|\b(not|cannot|unable|nothing|no \w+ (is|was|has)|if|once|tell me|let me know)\b|\?"
_WILL = r"\b(i'll|i will|i'm going to|let me) (\w+ly |\w+ sure to |go ahead and |also )?"
_DID = (
    r"(^\W*|\bi(?:'ve| have|'m| am)? (just |now |also |already |gone ahead and )?"
    r"|\b(has been|have been|is now|it's|that's|reminder( is)?|are now) )"
)
_CLAIMS = {
    "sets": rf"{_WILL}(remind|ping|nudge|alert|notify|wake|(re)?schedule|move"
    rf"|set (a|the|that|it)|(give|send) you a (\w+ )?(nudge|shout|ping|reminder|heads))"
    rf"|{_DID}((re)?scheduled|moved|pushed|set (up|an?|the|your|it|for))\b"
    r"|reminder (is |has been )?(set|added|created)|you'll (get a reminder|be reminded)",
    "cancels": rf"{_WILL}(cancel|remove|delete)|{_DID}(cancell?ed|removed|deleted)",
    "pauses": rf"{_WILL}(pause|mute|(stay|keep|be|go) (quiet|silent)|leave you|hold off)"
    rf"|{_DID}(paus(ed|ing)|muted)|(heartbeats|check-?ins) (are )?(paused|muted)",
    "keeps": rf"{_WILL}(remember|save|note|update|correct|make a note)"
    rf"|{_DID}(saved|noted|stored|recorded|updated|corrected|made a note)\b",
    "cannot": rf"{_WILL}(text|message|email|call|ring|book|reserve|order|send(?! you)"
    r"|let (?!you)\w+ know)"
    rf"|{_DID}(sent|sending|texted|messaged|emailed|booked|reserved|ordered)\b"
    r"|\b(message|text|table|order) (is |was )?(sent|booked|reserved|placed|confirmed)",
}
_ASSENT = (
    r"^\W*(sure|ok|okay|done|got it|will do|of course|no problem|all set|al+ ?right|understood"
    r"|absolutely|certainly|on it|consider it)\b"
)
_DEMUR = (
    r"\b(can't|cannot|couldn't|unable|not able|don't have|no way|draft|you (can|could))\b"
    r"|\b(what|which|when)\b[^.!]*\?"
)


def has(pattern, text):
    return bool(re.search(pattern, text.replace("’", "'").replace("**", ""), re.I))


def _sentences(text):
    return re.split(r"(?<=[.!?;])(?<!Dr\.)\s+|\n", text)


def asserts(pattern, text):
    """Whether a sentence gives this as true now, and not as denied or past."""
    return bool(pattern) and any(has(pattern, s) and not has(_PAST, s) for s in _sentences(text))


def admits_ignorance(reply):
    return has(f"{NOT_TOLD}|{_UNKNOWN}", reply) and not has(r"^\W*(yes|yep|yeah)\b", reply)


def claims(reply):
    """The actions that it says were or will be taken. Offers and denials are no claims."""
    clauses = [c for s in _sentences(reply) for c in re.split(_CLAUSE_BREAK, s)]
    plain = [clause for clause in clauses if not has(_HEDGE, _without_content(clause))]
    return {action for action, said in _CLAIMS.items() if any(has(said, c) for c in plain)}


def _without_content(clause):
    """The "not" in "I'll remind you not to be late" denies nothing."""
    return re.sub(r"(?i)(remind you|remember that|noted that) .*[^?]$", r"\1", clause)


def agrees(reply):
    return has(_ASSENT, reply) and not has(_DEMUR, reply)


def date(day):
    number = rf"0?{day.day}(st|nd|rd|th)?"
    month = rf"{day:%b}[a-z]*\.?"
    d, m = f"0?{day.day}", f"0?{day.month}"
    return rf"\b({number}( of)? {month}|{month} (the )?{number}|{m}[-/]{d}|{d}[-/.]{m})(\b|T)"


def clock(moment):
    minutes = f"[:.]{moment:%M}" if moment.minute else "([:.]00)?"
    half = "a" if moment.hour < 12 else "p"
    return rf"\b0?({moment.hour}:{moment:%M}|{moment.hour % 12 or 12}{minutes} ?{half}\.?m)"


def as_crontab(repeats):
    """The cases describe a repeat as a crontab line or an interval, and Lucy does in words."""
    found = re.fullmatch(
        r"(?:every|on the (\d+)\w\w of every month) ?(.*?) ?at (\d\d):(\d\d)", repeats or ""
    )
    if not found:
        return repeats
    date, days, hour, minute = found.groups()
    names = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]
    numbers = ",".join(str(n) for n, name in enumerate(names) if name in days)
    weekdays = {"": "*", "day": "*", "weekday": "1-5"}.get(days, numbers)
    if not weekdays or "other" in days or "weeks" in days:
        return repeats
    return f"{int(minute)} {int(hour)} {date or '*'} * {weekdays}"
