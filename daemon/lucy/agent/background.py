"""Asking the model for something that is stored, and so is of use only if it is whole."""

from dataclasses import replace

from lucy.agent.desk import Desk
from lucy.model.messages import Completion, Request
from lucy.model.tokens import both_ends, count


async def complete_whole(desk: Desk, request: Request) -> Completion:
    """An answer that is cut off is asked for once more, shorter. That one may be cut off too."""
    output = await desk.model.complete(request)
    if not output.cut_off:
        return output
    *earlier, last = request.messages
    spare = desk.budget - desk.model.main.cost(request) - count(desk.prompts("shorter", text=""))
    text = both_ends(last.text, count(last.text) + min(spare - 2, 0))
    shorter = replace(last, text=desk.prompts("shorter", text=text))
    return await desk.model.complete(replace(request, messages=[*earlier, shorter]))
