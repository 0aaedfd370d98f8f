"""How a model's token budget is shared among the sections of a context."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lucy.agent.guided.choices import choices_for
from lucy.errors import LucyError
from lucy.model.gateway import Gateway
from lucy.model.messages import Dialect, Request, ToolSpec
from lucy.model.tokens import both_ends, clip, count
from lucy.prompts import Prompts
from lucy.store.rows import Block

LEAST_ROOM = 500
SLOW_HISTORY = 400


@dataclass(frozen=True, kw_only=True, eq=False)
class TokenBudget:
    prompts: Prompts
    dialect: Dialect
    small: bool
    slow: bool
    instructions: str
    tools: Sequence[ToolSpec]  # those that are always listed
    fixed: int  # the tokens of the instructions and the tools
    room: int  # what the budget leaves after those
    tools_cost: int

    @classmethod
    def plan(cls, model: Gateway, tools: Sequence[ToolSpec], prompts: Prompts) -> "TokenBudget":
        profile = model.profile
        instructions = prompts("system", guided=profile.small)
        longest = instructions
        if profile.small:
            tools = choices_for(guest=prompts.for_guests)
            longest = max(instructions, prompts("guided/choose"), key=count)
        fixed = model.cost(Request(instructions=longest, messages=(), tools=tools))
        if model.nominal_budget - fixed < LEAST_ROOM:
            enough = round(1.25 * (fixed + LEAST_ROOM) + 50, -2)
            raise LucyError(
                f"A window of {profile.window} tokens, {profile.reply_tokens} of them kept for the "
                f"reply, is too small for the fixed prompt of {fixed}. "
                f"Raise model.context_window to at least {enough:.0f}."
            )
        return cls(
            prompts=prompts,
            dialect=model.dialect,
            small=profile.small,
            slow=profile.slow,
            instructions=instructions,
            tools=tools,
            fixed=fixed,
            tools_cost=model.dialect.tools_cost(tools),
            room=model.nominal_budget - fixed,
        )

    @property
    def least_budget(self) -> int:
        return self.fixed + LEAST_ROOM

    def request_limit(self, model: Gateway) -> int:
        """The most tokens in one request, as things stand with that model."""
        return max(model.budget, self.least_budget)

    @property
    def history(self) -> int:
        """Earlier messages. A slow model must read them all again whenever it has been unloaded."""
        return SLOW_HISTORY if self.slow else self.room

    @property
    def core(self) -> int:
        return self.room // 3

    @property
    def summary(self) -> int:
        return min(1000, self.room // 8)

    @property
    def recalled(self) -> int:
        return min(1000, self.room // 8)

    @property
    def lessons(self) -> int:
        """For the lessons recalled beside an event. Guidelines get half as much."""
        return min(1500, self.room // 6)

    @property
    def tool_share(self) -> int:
        return self.room // 4

    @property
    def skill_share(self) -> int:
        return self.room // 8

    @property
    def hint_share(self) -> int:
        """For skills shown beside an event, where no cache holds them."""
        return min(800, self.skill_share)

    @property
    def message(self) -> int:
        """A longer message or result is shown as an excerpt."""
        return min(16000, self.room // 3)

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
