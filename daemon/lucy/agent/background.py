"""Asking the model for something that is stored, and so is of use only if it is whole."""

from dataclasses import replace
from math import inf

from lucy.agent.context.budget import TokenBudget
from lucy.model.messages import Completion, Request
from lucy.model.router import ModelRouter
from lucy.model.tokens import both_ends, count


async def complete_whole(
    model: ModelRouter, budget: TokenBudget, request: Request, most: float = inf
) -> Completion:
    """An answer that is cut off, or has over `most` tokens, is asked for once more, shorter.

    The second answer is returned as it comes.
    """
    output = await model.complete(request)
    if not output.cut_off and count(output.text.strip()) <= most:
        return output
    *earlier, last = request.messages
    spare = budget.request_limit(model.main) - model.main.cost(request)
    spare -= count(budget.prompts("shorter", text=""))
    text = both_ends(last.text, count(last.text) + min(spare - 2, 0))
    shorter = replace(last, text=budget.prompts("shorter", text=text))
    return await model.complete(replace(request, messages=[*earlier, shorter]))
