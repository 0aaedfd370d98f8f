"""What the sender wrote this time: a mail's text without its quoted history and its signature.

The rules go by shape, not by words, so that they hold in any language. In doubt, text is kept.
"""

import re
from itertools import groupby

CONTEXT = 3  # lines of a quote that stay above an answer written between quotes
LONGEST_SIGNATURE = 30  # lines
_QUOTED = re.compile(r" ?>")
_RULE = re.compile(r"\s*(?:[-_=]{8,}|-{2,} ?[^-]{3,40} ?-{2,})\s*")
_FIELD = re.compile(r"\*?(?:[^\W\d][\w.-]*+\s?){1,3}[:：]\*?\s*\S")
_DATE = re.compile(r"\d[:.h]\d\d|\b20\d\d|\d[/.-]\d\d?[/.-]\d")
_ADDRESS = re.compile(r"\w@\w")
_SENDER = re.compile(r"\*?(?:From|Von|De|Da|Van|Fra|Från|Od|От)\s?:.*\n\*?[^\n]*\d[:.]\d\d")
_WROTE = re.compile(
    r"wrote|writes|schrieb|écrit|escri|scritto|schreef|skrev|kirjoitti|napisa|напис|пишет|写道"
)
_FORWARD_LABEL = re.compile(r"(?:Begin|Anfang|Début|Inicio|Início|Inizio|Начало) .{10,45}:")
_POINTS_BELOW = re.compile(
    r"(?i)\b(?:in-?line|below|in (?:red|blue|bold|caps)|unten|ci-dessous|abajo|abaixo|hieronder)\b"
)
_DEVICE = r"(?:iPhone|iPad|Android|Galaxy|Samsung|Outlook|Proton ?Mail|Yahoo Mail|Mail for \w+)"
_SENT_FROM = re.compile(
    r"(?:(?:Sent (?:from|with|via)|Get(?= Outlook for)|Gesendet (?:von|mit)|Envoyé (?:de|depuis|à)"
    r"|Enviado (?:desde|do|de)|Inviato da|Verstuurd vanaf|Verzonden (?:vanaf|vanuit)|Skickat från"
    rf"|Sendt fra|Wysłane z|Отправлено (?:с|из))(?: \S+){{0,2}} {_DEVICE}(?: [\w-]+){{0,2}}\.?"
    rf"|Von meinem {_DEVICE} gesendet|{_DEVICE}から送信|发自我的 ?{_DEVICE})(?: ?<http\S+>)?"
    r"|.{0,40}<https://aka\.ms/\w+>"
)


def without_history(text: str, own_address: str, subject: str) -> str:
    """A reply's own words, with the end of each quote that they answer in place."""
    lines = text.split("\n")
    if (start := _copy_start(lines, own_address, subject)) is not None:
        above = "\n".join(lines[:start])
        # Outlook marks no quotes, so answers written into its copy cannot be told from it.
        if not (said := without_signature(above)) or _POINTS_BELOW.search(said):
            return "\n".join([said, "", *lines[start:]]).strip()
        lines = lines[:start]
    runs = _runs(lines)
    own = [run for is_quote, run in runs if not is_quote]
    if not own:
        return text.strip()
    is_one_word = len(own) == 1 and len(" ".join(own[0]).split()) == 1
    is_between = len(runs) > 2 and not is_one_word
    kept: list[str] = []
    for is_quote, run in runs[: -1 if runs[-1][0] else None]:
        if not is_quote:
            kept.append("\n".join(run).strip("\n"))
        elif is_between:
            quoted = [line for line in run if line.strip("> ") and not re.match(r" ?> ?>", line)]
            kept.append("\n".join(quoted[-CONTEXT:]))
    return "\n\n".join(filter(None, kept)).strip()


def without_signature(text: str) -> str:
    lines = text.rstrip().split("\n")
    near_the_end = range(max(len(lines) - LONGEST_SIGNATURE, 0), len(lines))
    own = lines[: next((at for at in near_the_end if _starts_signature(lines, at)), None)]
    while own and (not own[-1].strip() or _SENT_FROM.fullmatch(own[-1].strip()[:200])):
        own.pop()
    return "\n".join(own).strip("\n").rstrip()


def split_forwarded(text: str) -> tuple[str, str]:
    """The sender's own words, and the other mail that follows them with its headers."""
    lines = text.split("\n")
    bare = [re.sub(r"^> ?", "", line) for line in lines]  # Apple Mail quotes what it forwards
    start = next((at for at in range(len(bare)) if _headers_at(bare, at)), None)
    if start is None:
        return text, ""
    above = next((at for at in reversed(range(start)) if bare[at].strip()), start)
    is_label = _RULE.fullmatch(bare[above][:200]) or _FORWARD_LABEL.fullmatch(bare[above].strip())
    other = bare if _QUOTED.match(lines[start]) else lines
    return "\n".join(lines[: above if is_label else start]), "\n".join(other[start:]).strip()


def _starts_signature(lines: list[str], at: int) -> bool:
    """Two dashes and a space. Without the space, people also use them to divide their text."""
    if lines[at].rstrip() != "--" or any(re.match(r"(?i)p\.? ?s\b", one) for one in lines[at:]):
        return False
    if any(_headers_at(lines, below) for below in range(at, len(lines))):  # a pasted mail follows
        return False
    rest = [line for line in lines[at + 1 :] if line.strip()]
    is_brief = len(rest) <= 4 and all(len(one) < 50 and one[-1] not in ".?!" for one in rest)
    return lines[at] != "--" or is_brief


def _headers_at(lines: list[str], at: int) -> str:
    """From, Sent, To and Subject, under whatever names, if they start at this line."""
    if not _FIELD.match(lines[at][:60]):
        return ""
    above = lines[at - 1][:200] if at else ""
    block = "\n".join(lines[at : at + 10]).split("\n\n")[0][:3000]
    fields = sum(bool(_FIELD.match(line[:60])) for line in block.split("\n"))
    # A list such as "Name: Ana", "Born: 2001", "Mail: ana@…" has no address in its first line.
    has_sender = _ADDRESS.search(lines[at][:300]) or _SENDER.match(block) or _is_titled(above)
    return block if fields >= 3 and has_sender and _DATE.search(block) else ""


def _is_titled(line: str) -> bool:
    """As "----- Original message -----" is."""
    return bool(_RULE.fullmatch(line) and line.strip("-_= "))


def _copy_start(lines: list[str], own_address: str, subject: str) -> int | None:
    """Where an unquoted copy of the thread starts. A pasted copy of some other mail is not one."""
    for at in range(len(lines)):
        block = _headers_at(lines, at)
        if own_address in block.lower() or (subject and block.rstrip().endswith(f": {subject}")):
            above = next((n for n in reversed(range(at)) if lines[n].strip()), at)
            return above if _RULE.fullmatch(lines[above][:200]) else at
    return None


def _runs(lines: list[str]) -> list[tuple[bool, list[str]]]:
    """Quotes and the sender's own passages by turns, with no signature or "Ana wrote:"."""
    groups = [
        (is_quote, list(run))
        for is_quote, run in groupby(lines, lambda line: bool(_QUOTED.match(line)))
    ]
    runs: list[tuple[bool, list[str]]] = []
    is_introduced = False
    has_words = (not quoted and without_signature("\n".join(run)) for quoted, run in groups)
    last_own = max((number for number, words in enumerate(has_words) if words), default=-1)
    for number, (is_quote, run) in enumerate(groups):
        if is_quote:
            # Without an introduction, a > may be the sender's own: a shell prompt, or a citation.
            is_introduced = is_introduced or number == 0 or _introduction(run[:2]) > 0
            is_quote = is_introduced or number > last_own
        else:
            if number + 1 < len(groups) and (length := _introduction(run)):
                run, is_introduced = run[:-length], True
            if not (own := without_signature("\n".join(run))):
                continue
            run = own.split("\n")
        if runs and runs[-1][0] == is_quote:
            runs[-1][1].extend(run)
        else:
            runs.append((is_quote, run))
    return runs


def _introduction(run: list[str]) -> int:
    """How many of the last lines only say who wrote the quote beneath them, and when."""
    end = len(run)
    while end and not run[end - 1].strip("> "):
        end -= 1
    last, before = (run[at].strip("> ")[:300] if at >= 0 else "" for at in (end - 1, end - 2))
    if _is_titled(last):
        return len(run) - end + 1
    if not last.endswith((":", "：")):
        return 0
    is_wrapped = not _DATE.search(last) and _DATE.search(before) and len(f"{before} {last}") > 70
    whole = f"{before} {last}" if is_wrapped else last
    signs = sum(bool(sign.search(whole)) for sign in (_DATE, _ADDRESS, _WROTE))
    has_date_and_time = re.search(r"\d[:.]\d\d", whole) and len(re.findall(r"\d+", whole)) >= 4
    return len(run) - end + 1 + bool(is_wrapped) if signs >= 2 or has_date_and_time else 0
