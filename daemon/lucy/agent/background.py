"""Asking the model for something that is stored, and so is of use only if it is whole."""

from dataclasses import replace
from math import inf

from lucy.agent.desk import Desk
from lucy.model.messages import Completion, Request
from lucy.model.tokens import both_ends, count


async def complete_whole(desk: Desk, request: Request, most: float = inf) -> Completion:
    """An answer that is cut off, or has over `most` tokens, is asked for once more, shorter.

    The second answer is returned as it comes.
    """
    output = await desk.model.complete(request)
    if not output.cut_off and count(output.text.strip()) <= most:
        return output
    *earlier, last = request.messages
    spare = desk.budget - desk.model.main.cost(request) - count(desk.prompts("shorter", text=""))
    text = both_ends(last.text, count(last.text) + min(spare - 2, 0))
    shorter = replace(last, text=desk.prompts("shorter", text=text))
    return await desk.model.complete(replace(request, messages=[*earlier, shorter]))
