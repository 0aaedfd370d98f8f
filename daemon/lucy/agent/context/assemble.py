"""Context assembly: a pure function from what is stored to a request that fits the budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from lucy.agent.context.budget import TokenBudget
from lucy.agent.context.exchanges import Exchange, exchanges
from lucy.agent.context.tool_listing import ToolListing
from lucy.model.messages import Message, Picture, Request
from lucy.model.tokens import both_ends, clip, count, within
from lucy.store.rows import Block, Entry
from lucy.toolbox.toolbox import unwrapped


@dataclass(frozen=True, kw_only=True)
class Parts:
    blocks: Sequence[Block]
    summary: str
    entries: Sequence[Entry]
    pictures: Mapping[int, Picture | None] = field(default_factory=dict)  # None is not shown
    guidelines: Sequence[str] = ()
    rules: str = ""  # the owner's; a small model follows them only if they come after the message
    listing: ToolListing | None = None
    asking: int | None = None  # the record of the message being answered
    preamble: str = ""  # shown before that message
    example: Sequence[Message] = ()  # and before the preamble


@dataclass(frozen=True, kw_only=True)
class Context:
    request: Request
    sections: dict[str, int]
    budget: int
    overflow: int  # the tokens that had to be left out
    movable: list[tuple[Exchange, int]]  # what may be evicted, oldest first, with its cost

    @property
    def tokens(self) -> int:
        return sum(self.sections.values())

    @property
    def usage(self) -> list[dict[str, str | int]]:
        return [{"name": name, "tokens": tokens} for name, tokens in self.sections.items()]

    @property
    def older(self) -> list[tuple[Exchange, int]]:
        """The turns before the last two, which a follow-up may need whole."""
        turns = [one.first.event_id for one, _ in self.movable]
        recent = list(dict.fromkeys(turns))[-2:]
        return [pair for pair, turn in zip(self.movable, turns, strict=True) if turn not in recent]

    @property
    def history(self) -> int:
        return sum(cost for _, cost in self.older)

    @property
    def pressure(self) -> float:
        return (self.tokens + self.overflow) / self.budget


@dataclass(eq=False)
class _Shown:
    exchange: Exchange
    messages: list[Message]
    cost: int
    is_request: bool


def assemble(parts: Parts, budget: TokenBudget, limit: int) -> Context:
    """Fits whatever it is given. Compaction keeps the fitting from being needed."""
    listing = parts.listing
    if not listing or listing.cost > (limit - budget.fixed) * 2 // 3:  # the budget has shrunk
        listing = ToolListing(tools=budget.tools)
    room = limit - budget.fixed - listing.cost
    memory, summary_cost = _memory(parts, budget, room * 2 // 3)
    room -= count(memory)
    shown = _show(parts, budget)
    asked = next((s for s in shown if s.is_request), None)
    latest_step = shown[-1] if asked and shown[-1] is not asked else None
    movable = [s for s in shown if s is not asked and s is not latest_step]
    skills = _skills_in_use(movable, asked, room * 2 // 3) if asked else []
    movable = [s for s in movable if s not in skills]
    overflow = excess = max(0, sum(s.cost for s in shown) - room)

    left_out = set()
    for old in movable:
        if excess <= 0:
            break
        left_out.add(id(old))
        excess -= old.cost
    messages = [message for s in shown if id(s) not in left_out for message in s.messages]
    if asked and excess > 0:
        spare = room - sum(s.cost for s in skills)
        messages = _squeeze(asked, latest_step, parts.preamble, budget, spare)
        messages[1:1] = [message for s in skills for message in s.messages]
    while messages and messages[0].role != "user":  # some providers insist on it
        del messages[0]

    total = sum(map(budget.dialect.cost, messages))
    index = count(listing.index)
    event = min(asked.cost, total) if asked else 0
    return Context(
        request=Request(
            instructions="\n".join(
                filter(None, [budget.instructions, listing.index, listing.names])
            ),
            memory=memory,
            blocks=[block.name for block in parts.blocks],
            messages=messages,
            tools=listing.tools,
            hinted=listing.hinted,
        ),
        sections={
            "instructions": budget.fixed - budget.tools_cost,
            "tools": budget.tools_cost + listing.cost - index,
            "skills": index,
            "core": count(memory) - summary_cost,
            "summary": summary_cost,
            "messages": total - event,
            "event": event,
        },
        budget=limit,
        overflow=overflow,
        movable=[(s.exchange, s.cost) for s in movable],
    )


def _skills_in_use(shown: list[_Shown], asked: _Shown, room: int) -> list[_Shown]:
    """What this turn has read of skills stays until it ends. The earliest reads come first."""
    kept, turn = [], asked.exchange.first.event_id
    for one in (one for one in shown if one.exchange.first.event_id == turn):
        reads = (unwrapped(call).name == "skill_view" for call in one.exchange.calls)
        if any(reads) and one.cost <= room:
            kept.append(one)
            room -= one.cost
    return kept


def _memory(parts: Parts, budget: TokenBudget, most: int) -> tuple[str, int]:
    """Blocks written under a larger window are cut here, the longest first."""
    limit = _fair_limit([count(block.shown) for block in parts.blocks], budget.core)
    blocks = [
        {"name": b.name, "read_only": b.read_only, "text": budget.excerpt(b.shown, limit)}
        for b in parts.blocks
    ]
    summary = clip(parts.summary, budget.summary)
    guidelines = within(budget.lessons // 2, parts.guidelines)
    text = budget.prompts("memory", blocks=blocks, guidelines=guidelines, summary=summary)
    # Apart from the template, so that they are cut last, and an override of it cannot lose them.
    rules = "" if budget.small else clip(parts.rules, most // 2)
    text = f"{clip(text, most - count(rules) - 1)}\n{rules}" if rules else clip(text, most)
    return text, min(count(summary), count(text))


def _fair_limit(sizes: list[int], total: int) -> int:
    """The largest cap on each size that keeps their sum within the total."""
    for rank, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - rank) > total:
            return total // (len(sizes) - rank)
        total -= size
    return max(sizes, default=0)


def _show(parts: Parts, budget: TokenBudget) -> list[_Shown]:
    missing = budget.prompts("results/interrupted")
    shown = []
    for exchange in exchanges(_with_whole_request(parts)):
        messages, first = exchange.messages(missing), exchange.first
        if is_request := parts.asking is not None and first.record_id == parts.asking:
            rules = f"\n{parts.rules}" if parts.rules and budget.small else ""
            messages = [*parts.example, _introduced(parts.preamble, messages[0].text + rules)]
        if parts.pictures and (is_request or first.file_id):
            ids = [e.file_id for e in parts.entries if e.event_id == first.event_id]
            ids = ids if is_request else [first.file_id]
            own = [parts.pictures[id] for id in ids if id and id in parts.pictures]
            messages[-1] = _with_pictures(messages[-1], own, budget)
        cost = sum(map(budget.dialect.cost, messages))
        shown.append(_Shown(exchange, messages, cost, is_request))
    return shown


def _with_pictures(
    message: Message, pictures: Sequence[Picture | None], budget: TokenBudget
) -> Message:
    note = "" if all(pictures) else f"\n{budget.prompts('files/unseen')}"
    return replace(message, text=message.text + note, pictures=tuple(filter(None, pictures)))


def _pictures_within(asked: _Shown, budget: TokenBudget, room: int) -> list[Picture | None]:
    pictures: list[Picture | None] = []
    for picture in asked.messages[-1].pictures:
        room -= budget.dialect.cost(Message("user", "", pictures=(picture,)))
        pictures.append(picture if room >= 0 else None)
    return pictures


def _with_whole_request(parts: Parts) -> list[Entry]:
    """Messages that are read together are shown as one, so that none of them is left out."""
    entries: list[Entry] = []
    for entry in parts.entries:
        last = entries[-1] if entries else None
        if last and parts.asking and last.record_id == parts.asking and _continues(last, entry):
            entries[-1] = Entry(**last.model_dump())
            entries[-1].text += f"\n{entry.text}"
        else:
            entries.append(entry)
    return entries


def _continues(request: Entry, entry: Entry) -> bool:
    is_said = entry.role == "user" and bool(entry.record_id or entry.id is None)  # not a notice
    return (is_said or bool(entry.file_id)) and entry.event_id == request.event_id


def _introduced(preamble: str, text: str) -> Message:
    return Message("user", f"{preamble}\n{text}" if preamble else text)


def _squeeze(
    asked: _Shown, step: _Shown | None, preamble: str, budget: TokenBudget, room: int
) -> list[Message]:
    """The request and the latest step alone are too large: shorten them until they fit."""
    request = asked.exchange.first
    records = {id: e.record_id for id, e in step.exchange.results.items()} if step else {}
    limit, steps = room, step.messages if step else []
    pictures = _pictures_within(asked, budget, room // 2)
    while True:
        text = budget.excerpt(request.text, max(limit, room // 3), request.record_id)
        messages = [_introduced(clip(preamble, min(limit, room // 4)), text)]
        messages[0] = _with_pictures(messages[0], pictures, budget)
        for message in steps:
            calls = tuple(
                call if count(call.arguments) <= limit else replace(call, arguments="{}")
                for call in message.calls
            )
            text = budget.excerpt(message.text, limit, records.get(message.call_id or ""))
            state = message.reasoning_state  # it is signed, so it goes whole or not at all
            state = (
                state if state and state.tokens <= max(limit, room // 2 if limit else 0) else None
            )
            messages.append(replace(message, text=text, calls=calls, reasoning_state=state))
        if sum(map(budget.dialect.cost, messages)) <= room:
            return messages
        if limit:
            limit = limit * 3 // 4
        elif steps:
            limit, steps = room, []
        else:
            return [Message("user", both_ends(request.text, room // 4))]
