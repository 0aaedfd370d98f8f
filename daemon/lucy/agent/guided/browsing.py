"""A message that asks what a page says, or for a search. The daemon calls, and the model reads."""

import json
import re
from collections.abc import Sequence

from lucy.agent import promises
from lucy.agent.context.exchanges import Exchange
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.requests import LONGEST_ANSWER
from lucy.memory.search.english import asking
from lucy.messages import TurnState
from lucy.model.messages import Completion, Json, Message, Request, ToolCall
from lucy.toolbox.web.addresses import links_in

MOST_PAGES = 2
_LOOKING = r"read|open|check|look|see|fetch|get|visit|go|summar\w+|tell|give|find|explain|archive"
_LOOKS = re.compile(rf"(?i)^\W*$|\b(?:{_LOOKING}|gist|tl;?dr)\b")
_IS_FOR_MEMORY = re.compile(
    r"(?i)\b(?:remind\w*|remember|forget|note that|keep an eye|did (?:i|we))\b"
    r"|\b(?:watch|monitor) (?:$|\s|for\b)|\b(?:tell me|let me know) (?:when it|if it changes)"
    r"|\bcheck\b[^?]*\b(?:every|each|daily|tomorrow|tonight|later)\b[^?]*$"
)
_GOES_ON = re.compile(r"(?i)\b(?:and|then) (?:save|write|put|add|append|copy|store|send|run)\b")
# Only an order is taken for one, since its words leave the machine.
_SEARCH = re.compile(
    r"(?i)(?:(?:hey|ok|please|now|just|(?:can|could|would|will) you)\W+)*"
    r"(?:(?<=[ue] )google\b|google (?=(?:how|what|who|where|when|why|the)\b)"
    r"|(?:search|check|look on) (?:the (?:web|internet)|online)(?: for\b)?"
    r"|(?:do an? )?(?:web|internet) search(?: for\b)?"
    r"|(?:look up|search for|find(?: out)?)\b(.*)\b(?:online|on the (?:web|internet))\b)"
)
# They say how to treat the page, and not which part of it is wanted.
_NOT_THE_SUBJECT = re.compile(rf"(?i)\b(?:{_LOOKING}|says?|page|site|link|article|according)\b")


def first_step(
    deps: AgentDeps, turn: TurnState, message: str, *, has_other_tool: bool
) -> Completion | None:
    """None if the message is not such a request."""
    links, words = links_in(message), _without_links(message)
    if _IS_FOR_MEMORY.search(words):
        return None
    calls: list[Json]
    if links and (asking(words) or _LOOKS.search(words)):
        about = " ".join(_NOT_THE_SUBJECT.sub("", words).split())
        keep: Json = {"archive": True} if re.search(r"(?i)\barchive\b", words) else {}
        tool, calls = "read_url", [{"url": one, "about": about} | keep for one in links]
    elif asked := _SEARCH.match(message):
        query = f"{asked[1] or ''} {message[asked.end() :]}".strip(" :,.?!") or message
        tool, calls = "web_search", [{"query": " ".join(query.split())}]
    else:
        return None
    if any(one.name == tool for one in deps.permitted(turn.message.rights)):
        made = (ToolCall("", tool, json.dumps(one, ensure_ascii=False)) for one in calls)
        return Completion(calls=tuple(made)[:MOST_PAGES])
    if has_other_tool or turn.message.rights != "owner" or deps.toolbox.get(tool):
        return None
    return Completion(text=deps.prompts("replies/web_off", tool=tool))


def look(deps: AgentDeps, turn: TurnState, text: str) -> Completion | None:
    """Reads the pages that a reminder names, if it may."""
    calls = [ToolCall("", "read_url", json.dumps({"url": link})) for link in links_in(text)]
    may_read = any(one.name == "read_url" for one in deps.permitted(turn.message.rights))
    return Completion(calls=tuple(calls[:MOST_PAGES])) if calls and may_read else None


async def answer(deps: AgentDeps, message: str, steps: Sequence[Exchange]) -> Completion | None:
    """None unless the web was all that the request needed. The reader is given no tools."""
    calls = [(call.name, step.results.get(call.id)) for step in steps for call in step.calls]
    results = [one.text for name, one in calls if one and name in ("read_url", "web_search")]
    if not calls or len(results) < len(calls) or _GOES_ON.search(message):
        return None
    texts = [text for text in results if text.startswith("[")]
    problems = [text.removeprefix("Error: ") for text in results if text not in texts]
    lines = [text[:1].upper() + text[1:] for text in problems]
    if texts:
        room = deps.budget.message // len(texts)
        request = Request(
            instructions=deps.prompts("guided/page"),
            messages=[
                Message(
                    "user",
                    deps.prompts(
                        "guided/page_question",
                        texts=[deps.budget.excerpt(text, room) for text in texts],
                        question=message,
                    ),
                )
            ],
            max_tokens=min(LONGEST_ANSWER, deps.model.profile.reply_tokens),
            track="read",
        )
        said = promises.before_any_promise((await deps.model.complete(request)).text)
        lines.insert(0, said or deps.prompts("replies/cannot"))
    return Completion(text="\n".join(lines))


def _without_links(message: str) -> str:
    for link in links_in(message):
        message = message.replace(link, "")
    return message
