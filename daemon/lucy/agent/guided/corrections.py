"""Finding the words of core memory that a correction overtakes. The rest of their line is kept."""

import re

from lucy.agent.deps import AgentDeps
from lucy.agent.guided.grounding import absent, adds_specifics, subject_words
from lucy.memory.search.query import clean, read_query
from lucy.model.messages import Message, Request, ToolCall
from lucy.model.tokens import clip

ALIKE = 0.3
MOST_CANDIDATES = 3
MOST_REPLACED = 3  # words of substance, beyond those that the user repeats
LONGEST_MESSAGE = 200


async def correction(deps: AgentDeps, message: str) -> dict[str, str] | None:
    """The arguments for core_memory_replace, or None if core memory says nothing of the matter."""
    homes = {
        sentence: block.name
        for block in deps.memory.core.blocks().values()
        if block.name != "persona" and not block.read_only
        for sentence in map(str.strip, re.split(r"\n|(?<=[a-z]{3}[.;]) ", block.text))
        if sentence and block.text.count(sentence) == 1
    }
    if not (candidates := await _nearest(deps, list(homes), message)):
        return None
    answer = await deps.model.complete(_request(deps, candidates, message))
    given = ToolCall("", "", answer.text).parsed() or {}
    wrong, right = (str(given.get(side, "")).strip(" .") for side in ("wrong", "right"))
    place = re.compile(rf"(?<!\w){re.escape(wrong)}(?!\w)", re.I)
    old = next((line for line in candidates if wrong and place.search(line)), None)
    if not old or not _is_faithful(wrong, right, old, message):
        return None
    new = place.sub(lambda _: right, old, count=1)
    return {"name": homes[old], "old_content": old, "new_content": new}


async def _nearest(deps: AgentDeps, lines: list[str], message: str) -> list[str]:
    query = read_query(clean(message), deps.memory.clock(), ())
    likeness = await deps.catalogue.likeness(query, tuple(lines)) if lines else []
    said = subject_words(message)
    ranked = sorted(zip(likeness, lines, strict=True), reverse=True)
    related = [line for score, line in ranked if score >= ALIKE or said & subject_words(line)]
    return related[:MOST_CANDIDATES]


def _is_faithful(wrong: str, right: str, line: str, message: str) -> bool:
    """What comes in is new and the user's own, and little goes that they did not mention."""
    added = absent(subject_words(right), line)
    lost = absent(subject_words(wrong), f"{right} {message}")
    invented = absent(added, message) or adds_specifics(f"So, {right}", f"{line}\n{message}")
    return bool(added) and not invented and len(lost) <= min(MOST_REPLACED, len(added) + 1)


def _request(deps: AgentDeps, candidates: list[str], message: str) -> Request:
    text = deps.prompts(
        "guided/correction", lines=candidates, message=clip(message, LONGEST_MESSAGE)
    )
    properties = {"wrong": {"type": "string"}, "right": {"type": "string"}}
    return Request(
        instructions=deps.prompts("guided/correct"),
        messages=[Message("user", text)],
        answer_schema={
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        },
    )
