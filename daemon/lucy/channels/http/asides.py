"""What a front end asks for itself, such as a chat's title. The user never said it, so the model
answers it alone: nothing is recalled for it, and nothing of it is kept."""

import re

from lucy.channels.http.chat_request import Message
from lucy.model import messages as model
from lucy.model.router import ModelRouter
from lucy.model.tokens import both_ends

# Nothing marks these requests, so they are known by how the default prompts open.
_OPENINGS = re.compile(
    r"""\s*(?:
      Your\ task\ is\ to\ reflect\ the\ speaker's\ likely\ facial     # Open WebUI
    | You\ have\ been\ provided\ with\ a\ set\ of\ responses\ from
    | Create\ a\ concise,\ 3-5\ word\ (?:title|phrase)\ with\ an\ emoji
    | Provide\ a\ concise,\ 5-word-or-less\ title                     # LibreChat
    | Please\ generate\ a\ four\ to\ five\ word\ title                # NextChat
    )""",
    re.VERBOSE,
)
_TOOL_CHOICE = "Your task is to choose and return the correct tool(s)"  # Open WebUI's system prompt
_TASK_SUBJECT = re.compile(r"<chat_history>|### Chat History|<context>")


def is_aside(messages: list[Message]) -> bool:
    if not messages:
        return False
    first, last = messages[0], messages[-1].text
    if last.lstrip().startswith("### Task:") and (subject := _TASK_SUBJECT.search(last)):
        return subject[0] != "<context>"  # which holds documents, for the user's own question
    return bool(_OPENINGS.match(last)) or (first.is_instruction and _TOOL_CHOICE in first.text)


async def answer_aside(
    router: ModelRouter, instructions: str, messages: list[Message], limit: int
) -> str:
    *earlier, last = messages
    text = "\n\n".join([*(f"{one.role}: {one.text}" for one in earlier), last.text])
    request = model.Request(
        instructions=instructions,
        messages=[model.Message("user", both_ends(text, limit * 3 // 4))],
        brief=True,
        purpose="aside",
    )
    await router.prepare()
    return (await router.complete(request)).text.strip()
