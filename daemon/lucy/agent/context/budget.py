"""How a model's token budget is shared among the sections of a context."""

from collections.abc import Iterable, Sequence

from lucy.agent.guided.choices import choices_for
from lucy.errors import LucyError
from lucy.model.gateway import Gateway
from lucy.model.messages import Request, ToolSpec
from lucy.model.tokens import both_ends, clip, count
from lucy.prompts import Prompts
from lucy.store.rows import Block

LEAST_ROOM = 500
SLOW_HISTORY = 400


class TokenBudget:
    def __init__(self, model: Gateway, tools: Sequence[ToolSpec], prompts: Prompts) -> None:
        """`tools` are those that are always listed."""
        profile = model.profile
        self.prompts = prompts
        self.dialect = model.dialect
        self.small = profile.small
        self.instructions = longest = prompts("system", guided=profile.small)
        if profile.small:
            tools = choices_for(guest=prompts.for_guests)
            longest = max(self.instructions, prompts("guided/choose"), key=count)
        self.tools = tools
        self.tools_cost = model.dialect.tools_cost(tools)

        # The instructions and the tools take `fixed` tokens, and the rest share the room left.
        self.fixed = model.cost(Request(instructions=longest, messages=(), tools=tools))
        self.least_budget = self.fixed + LEAST_ROOM
        self.room = room = model.nominal_budget - self.fixed
        if room < LEAST_ROOM:
            enough = round(1.25 * self.least_budget + 50, -2)
            raise LucyError(
                f"A window of {profile.window} tokens, {profile.reply_tokens} of them kept for the "
                f"reply, is too small for the fixed prompt of {self.fixed}. "
                f"Raise model.context_window to at least {enough:.0f}."
            )
        # Earlier messages. A slow model must read them all again whenever it has been unloaded.
        self.history = SLOW_HISTORY if profile.slow else room
        self.core = room // 3
        self.summary = min(1000, room // 8)
        self.recalled = min(1000, room // 8)
        # For a question. Idle compaction keeps a fifth of the window free, so this evicts nothing.
        self.most_recalled = min(6000, room // 5)
        self.lessons = min(1500, room // 6)  # recalled beside an event; guidelines get half as much
        # The owner's; the rest are shown where they apply. A small model reads them for each reply.
        self.rules = min(120 if profile.small else 1500, room // 10)
        self.example = room // 3  # acted out for a small model, in place of those
        self.notes = min(1500, room // 6)  # a task's
        self.agenda = min(400, room // 16)  # each list of what the agent has on
        self.tool_share = room // 4
        self.skill_share = room // 8
        self.hint_share = min(800, self.skill_share)  # skills beside an event, which no cache holds
        self.message = min(16000, room // 3)  # a longer message or result is shown as an excerpt

    def request_limit(self, model: Gateway) -> int:
        """The most tokens in one request, as things stand with that model."""
        return max(model.budget, self.least_budget)

    def block_limit(self, block: Block) -> int:
        return block.token_limit or min(2000, self.room // 8)

    def misfit(self, block: Block, text: str, blocks: Iterable[Block] = ()) -> str | None:
        """Why the owner cannot give the block that text, beside the others."""
        size, most = count(text), self.block_limit(block)
        total = size + sum(count(other.text) for other in blocks if other.name != block.name)
        if size > most:
            return (
                f"That is {size} tokens, and the limit of {block.name} is {most}. "
                "Shorten it, or raise the limit."
            )
        if total > self.core:
            return (
                f"Core memory would be {total} tokens, and this window has room for {self.core}. "
                "Shorten it, or raise model.context_window."
            )
        return None

    def excerpt(self, text: str, limit: int, record_id: int | None = None) -> str:
        if clip(text, limit) == text:
            return text
        notice = self.prompts("excerpt", id=record_id)
        if count(notice) + 4 > limit:
            return notice
        return both_ends(text, limit, f"\n{notice}\n")
