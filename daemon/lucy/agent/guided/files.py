"""A message about a file that was sent. The daemon picks the passages, and the model reads them."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePath

from lucy.agent import promises
from lucy.agent.context.preamble import Recollection
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices, wording
from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.guided.reading import gives_up
from lucy.agent.guided.requests import LONGEST_ANSWER, to_talk
from lucy.memory.received import without_repeats
from lucy.memory.search.english import asking
from lucy.memory.search.query import clean, read_query
from lucy.messages import TurnState
from lucy.model.messages import Completion, Message, Request, ToolCall, ToolSpec
from lucy.model.tokens import clip, count
from lucy.store.rows import FileRow, Record
from lucy.store.sqlite.keywords import Shortlist
from lucy.toolbox.web.addresses import links_in
from lucy_tools.files import exists, root_of

MOST_READ = 550  # tokens, for a model that reads a dozen a second
LONGEST_REQUEST = 150
LONGEST_FOLLOW_UP = 40  # a longer message brings its own text to work on
STILL_AT_HAND = 4  # turns after the one that a file came with
MOST_CONSIDERED = 50  # of the latest files

_KIND = r"(?:file|doc|document|pdf|attachment|spreadsheet|slides)s?"
_SUMS_UP = re.compile(
    r"(?i)\b(?:summar\w+|sum (?:\w+ )?up|gist|tl;?dr|overview|(?:main|key) points)\b"
    rf"|\bwhat(?:'s| is| does) (?:in )?(?:it|this|that|the \S+)(?: {_KIND})? ?(?:about|say)\W*$"
    rf"|\bwhat(?:'s| is) (?:in )?(?:it|this|that|the {_KIND})(?: {_KIND})?\W*$"
)
_ORDERS = re.compile(
    r"(?i)(?:^|[.,] |please |you )(?:list|tell|explain|translate|find|give|show|extract|describe)\b"
)
_NAMES_ONE = re.compile(rf"(?i)\b(?:the|this|that|my) {_KIND}\b")
_POINTS = re.compile(r"(?i)\b(?:it|this|that)\b|^\W*(?:please )?\S+(?: please)?\W*$")
_IS_FOR_A_TOOL = re.compile(
    r"(?i)\bremind\w*|\bsend\b|(?:^|and |then |please )(?:move|copy|rename|run|write|append)\b"
)
_LACKS = re.compile(r"(?i)(?:n't|\bnot) (?:\w+ )?(?:contain|hold|includ|have|state)")
_WANTS_ONE = re.compile(
    r"(?i)(?:(?:hey|ok|please|now|and|(?:can|could|would|will) you)\W+)*"
    r"(?:(?:send|give) (?:me|us|back)\b|attach\b|send \S+ (?:back|to me)\b)"
)
_NEED_NO_FILE = (choices.REMIND, choices.PAUSE, choices.CORRECT)


def sending(deps: AgentDeps, turn: TurnState, message: str) -> Completion | None:
    """The call for "send me report.csv", if there is such a file. It needs no model."""
    source = turn.message.rights
    if not _WANTS_ONE.match(message) or not any(
        tool.name == "send_file" for tool in deps.permitted(source)
    ):
        return None
    typed = (word.rstrip(".?!") for word in re.findall(r"[^\s\"'`,]+", message))
    paths = [word for word in typed if re.search(r"\w\.\w+$", word)]
    received = reversed(deps.store.files.received())
    paths += [
        one.path for one in received if "." in one.name and one.name.lower() in message.lower()
    ]
    for path in paths:
        if exists(*root_of(deps.workspace, deps.folders(source), path)):
            return Completion(calls=(ToolCall("", "send_file", json.dumps({"path": path})),))
    return None


async def answer(
    deps: AgentDeps, turn: TurnState, message: str, likeliest: ToolSpec
) -> tuple[Completion, Recollection] | None:
    """None if the message is about something else."""
    own = deps.store.files.of_event(turn.id) if turn.message.files_digest else []
    is_bare = message == "\n".join(file.name for file in own)
    own = [file for file in own if file.state != "heard"]
    is_request = not is_bare and bool(
        asking(message) or _SUMS_UP.search(message) or _ORDERS.search(message)
    )
    if not is_bare and _IS_FOR_A_TOOL.search(message):
        return None
    if not own:
        return await _of_earlier_file(deps, turn, message) if is_request else None
    if not (is_bare or is_request) and likeliest in _NEED_NO_FILE:
        return None
    if any(file.state == "shown" for file in own):
        request = to_talk(deps, deps.context(turn=turn, alone=True).request)
        return await deps.model.complete(request), Recollection()
    read = [file for file in own if file.state == "read"]
    if read and is_request:
        return await _read(deps, read, message)
    if not (read or is_request) and likeliest is choices.SAVE:
        return None
    text = deps.prompts("replies/filed", names=[file.name for file in read])
    return Completion(text=text), Recollection()


async def _of_earlier_file(
    deps: AgentDeps, turn: TurnState, message: str
) -> tuple[Completion, Recollection] | None:
    """Any other question finds a file's passages in the archive, as it would an import's."""
    if count(message) > LONGEST_FOLLOW_UP or links_in(message):
        return None
    if not (files := deps.store.files.latest_read(MOST_CONSIDERED)):
        return None
    said, latest, sums_up = message.lower(), files[0], _SUMS_UP.search(message)
    for file in files:
        words = subject_words(re.sub(r"[_-]", " ", PurePath(file.name).stem))
        if ("." in file.name and file.name.lower() in said) or (
            sums_up and words and not absent(words, message)
        ):
            return await _read(deps, [file], message)
    is_at_hand = turn.id - latest.event_id <= STILL_AT_HAND
    if is_at_hand and (_NAMES_ONE.search(message) or (sums_up and _POINTS.search(message))):
        return await _read(deps, [latest], message)
    if sums_up and _NAMES_ONE.search(message):
        return await _read(deps, [latest], message)
    if is_at_hand and not wording.is_personal(message) and (asked := subject_words(message)):
        best = "\n".join(one.text for one in _chosen(deps, latest, message, MOST_READ))
        if 2 * len(absent(asked, best)) < len(asked):
            found = await _read(deps, [latest], message)
            text = found[0].text
            return None if gives_up(text) or _LACKS.search(text) else found
    return None


async def _read(
    deps: AgentDeps, files: Sequence[FileRow], message: str
) -> tuple[Completion, Recollection]:
    """The reader is given no tools and no memory, so a file's own orders can do nothing."""
    room = min(MOST_READ, deps.budget.message) // len(files)
    chosen = [(file, _chosen(deps, file, message, room)) for file in files]
    texts = [(file.name, clip("\n".join(without_repeats(some)), room)) for file, some in chosen]
    question = deps.budget.excerpt(message, LONGEST_REQUEST)
    asked = deps.prompts("guided/file_question", texts=texts, question=question)
    request = Request(
        instructions=deps.prompts("guided/file"),
        messages=[Message("user", asked)],
        max_tokens=min(LONGEST_ANSWER * 3 // 2, deps.model.profile.reply_tokens),
        track="read",
    )
    said = promises.before_any_promise((await deps.model.complete(request)).text)
    said = said or deps.prompts("replies/cannot")
    if _SUMS_UP.search(message) and any(
        len(deps.store.files.passages(file, len(some) + 1)) > len(some) for file, some in chosen
    ):
        said = deps.prompts("replies/only_the_start", reply=said)
    scores = {one.id: 0.0 for _, some in chosen for one in some}
    return Completion(text=said), Recollection(scores=scores)


def _chosen(deps: AgentDeps, file: FileRow, message: str, room: int) -> list[Record]:
    """Those that fit, in their order: the start for a summary, and else the best matches."""
    passages = deps.store.files.passages(file)
    terms = read_query(clean(message), deps.memory.clock(), ()).terms
    scores = {} if _SUMS_UP.search(message) else Shortlist([p.text for p in passages]).scores(terms)
    places: list[int] = []
    for at in sorted(scores, key=lambda at: -scores[at]) or range(len(passages)):
        if (room := room - count(passages[at].text)) < 0 and places:
            break
        places.append(at)
    return [passages[at] for at in sorted(places)]
