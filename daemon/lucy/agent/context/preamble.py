"""All that is shown just before the message being answered, and dropped when its turn ends:
the time, the agenda, the tools and skills that bear on it, what was recalled for it, and lessons.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from lucy.agent.context.agenda import agenda
from lucy.agent.context.exchanges import exchanges
from lucy.agent.context.looking_back import asked_about, recounted
from lucy.agent.context.tool_listing import LIKELY, ToolListing, likely_tools, ranked, skill_line
from lucy.agent.context.tool_notes import tool_notes
from lucy.agent.deps import AgentDeps
from lucy.agent.people import USER, without_notes
from lucy.clock import for_speaker
from lucy.events import Activity
from lucy.logs import log
from lucy.memory.answers import asked_in
from lucy.memory.overruled import not_overruled, owners_clauses
from lucy.memory.search import Hit
from lucy.memory.search.dating import with_dates
from lucy.memory.search.query import Query, clean, read_query
from lucy.memory.search.reach import BRIEF, reach_for
from lucy.memory.skills import Skill
from lucy.memory.superseded import cited, in_own_words, remarks, still_true, with_updates
from lucy.messages import TurnState
from lucy.model.messages import Message, ToolCall
from lucy.model.tokens import clip, count, within
from lucy.prompts import Prompts
from lucy.store.rows import INHERITED, Lesson, Record
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.toolbox import unwrapped
from lucy.toolbox.web.addresses import links_in

# A small model is misled by a crowd of notes, and reads each one slowly.
MOST_RECALLED_SMALL = 2
LIKELY_SMALL = 0.5  # how alike a description must be to be pointed out to a small model
LONGEST_WHOLE = 900  # tokens of a message that is recalled whole
LEADING = 3  # hits, among which the agent's own replies are recalled whole too


@dataclass
class Recollection:
    lines: list[str] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)  # by record


@dataclass
class Preamble:
    question: str
    listing: ToolListing
    situation: str  # the time, and the sizes of memory
    agenda: str = ""
    warning: str = ""  # that the context is nearly full
    tools: str = ""  # those that the listing leaves out, and skills likewise
    recalled: Recollection = field(default_factory=Recollection)
    lessons: list[str] = field(default_factory=list)
    example: list[Message] = field(default_factory=list)  # a lesson, acted out for a small model
    correction: str = ""  # of a reply that was sent back

    @property
    def text(self) -> str:
        lines = [self.situation, self.agenda, self.warning, self.tools, *self.recalled.lines]
        return "\n".join(filter(None, [*lines, *self.lessons, self.correction]))

    def drop_memories(self) -> bool:
        """Whether there were any."""
        had_some = bool(self.recalled.lines or self.lessons)
        self.recalled, self.lessons = Recollection(), []
        return had_some


async def prepare(deps: AgentDeps, turn: TurnState, question: str) -> Preamble:
    listing = deps.listing(turn.message.rights)
    if task := deps.tasks.of(turn):
        question, listing = task.text, listing.for_task(deps.budget)
    preamble = Preamble(question, listing, _situation(deps), agenda(deps, turn))
    if turn.message.kind != "heartbeat":
        query = read_query(clean(question), deps.memory.clock(), ())
        if deps.budget.small:
            await _point_out_tool(deps, preamble, query)
        else:
            await _list_tools(deps, turn, preamble, query)
        deps.episodes.note_lessons(turn, await _add_lessons(deps, preamble, query))
        preamble.recalled = await recall_for(deps, turn, question)
    elif not deps.budget.small:
        preamble.tools = tool_notes(deps, turn, [one.name for one in listing.tools], of_web=False)
    return preamble


async def recall_for(deps: AgentDeps, turn: TurnState, question: str) -> Recollection:
    if turn.message.kind == "heartbeat" or deps.budget.small:  # the guide recalls as it needs to
        return Recollection()
    found = await recollection(deps, question, turn.id)
    if deps.settings.memory.auto_recall and (period := asked_about(deps, question)):
        room = deps.budget.room // 8
        hits = recounted(deps, period.start, period.stop, room)
        more = lines_for(deps, [hit for hit in hits if hit.record.id not in found.scores], 2 * room)
        return Recollection(more.lines + found.lines, more.scores | found.scores)
    return found


async def recollection(deps: AgentDeps, text: str, turn_id: int) -> Recollection:
    """Lines for the best hits from outside the context, within their own budget."""
    if not deps.settings.memory.auto_recall:
        return Recollection()
    budget, memory = deps.budget, deps.memory
    visible = deps.store.window.record_ids()
    reach = BRIEF if budget.small else reach_for(read_query(clean(text), memory.clock(), ()))
    try:
        hits = await memory.recall(text, reach, visible)
    except Exception:  # an answer without recall is better than a parked message
        log.error("recall.failed", exc_info=True)
        return Recollection()
    hits = with_updates(memory, in_own_words(memory, hits))
    fresh = [
        hit
        for hit in (still_true(hits) if budget.small else hits)
        if hit.record.id not in visible
        and not (hit.record.kind == "call" and _is_in_view(deps, hit.record, turn_id))
        and not (budget.small and hit.record.role == "assistant")
    ]
    if budget.small:
        fresh = not_overruled(memory, fresh, owners_clauses(memory)) if fresh else []
        return lines_for(deps, fresh[:MOST_RECALLED_SMALL], budget.recalled)
    if reach is BRIEF:
        return lines_for(deps, fresh[: reach.most], budget.recalled)
    room = max(budget.recalled, int(reach.share * budget.most_recalled))
    return lines_for(deps, _whole(fresh, room), room)


def _whole(hits: Sequence[Hit], room: int) -> Iterator[Hit]:
    """People's messages are shown whole. So are the agent's, which run long, only if they are
    among the best hits, and only within a third of the room."""
    spare = room // 3
    for rank, hit in enumerate(hits):
        record, longest = hit.record, min(LONGEST_WHOLE, room // 3)
        if is_reply := record.role == "assistant":
            longest = min(LONGEST_WHOLE, spare) if rank < LEADING else 0
        is_cut = record.kind == "message" and hit.excerpt != record.text
        if is_cut and longest and clip(record.text, longest) == record.text:
            spare -= count(record.text) * is_reply
            yield replace(hit, excerpt=record.text)
        else:
            yield hit


def _is_in_view(deps: AgentDeps, call: Record, turn_id: int) -> bool:
    """A call has no entry of its own in the context."""
    shown = (
        made for entry in deps.store.window.of_event(call.event_id or 0) for made in entry.calls
    )
    return call.event_id == turn_id or any(
        call.text == f"{one.name} {one.arguments}"
        for one in (unwrapped(ToolCall(**m)) for m in shown)
    )


def lines_for(deps: AgentDeps, hits: Iterable[Hit], room: int) -> Recollection:
    found, longest = Recollection(), room // 2
    for hit in hits:
        record, time = hit.record, hit.record.time.astimezone()
        excerpt = clip(hit.excerpt, longest)
        text = excerpt if excerpt == record.text else f"{excerpt}…"
        if record.event_id and (deps.is_guests or record.speaker not in (None, USER, "assistant")):
            text = without_notes(text)
        if deps.budget.small and record.kind == "message":  # it cannot count back from a date
            text = with_dates(text, time)
        values = vars(record) | {"text": text, "time": time, "outdated": hit.outdated}
        values["asked"] = asked_in(hit.question.text) if hit.question else ""
        values["remarks"] = remarks(deps.prompts, hit)
        form = "recalled_template" if record.id > INHERITED else "recalled"
        line = deps.prompts(form, guided=deps.budget.small, **values)
        if count(line) < room:
            room -= count(line) + 1
            found.lines.append(line)
            found.scores |= dict.fromkeys([record.id, *cited(hit)], hit.score)
    if found.lines:
        deps.publish(Activity("recalled", len(found.lines)))
    return found


def _situation(deps: AgentDeps) -> str:
    budget, memory = deps.budget, deps.memory
    blocks = [(b.name, count(b.text), budget.block_limit(b)) for b in memory.core.blocks().values()]
    now = for_speaker(memory.clock())
    sizes = memory.sizes()
    sizes["archived"] += memory.template.archived() if memory.template else 0
    return deps.prompts("briefing", now=now, blocks=blocks, guided=budget.small, **sizes)


async def _list_tools(deps: AgentDeps, turn: TurnState, preamble: Preamble, query: Query) -> None:
    budget, listing = deps.budget, preamble.listing
    tools = await likely_tools(deps.catalogue, query, budget, listing.unlisted_tools)
    skills = await ranked(deps.catalogue, query, listing.unlisted_skills, LIKELY)
    hints = deps.prompts(
        "offers/hints",
        tools=[*tools.values()],
        skills=within(budget.hint_share, (skill_line(budget, skill) for skill in skills)),
    )
    shown = {*tools, *(one.name for one in listing.tools)}
    notes = tool_notes(deps, turn, shown, of_web=bool(links_in(query.text)))
    preamble.tools = f"{hints}\n{notes}".strip()


async def _point_out_tool(deps: AgentDeps, preamble: Preamble, query: Query) -> None:
    """A small model overlooks a list, so it is told the one best match, listed or not."""
    listing = preamble.listing
    candidates: list[BoundTool | Skill] = [*listing.optional_tools, *listing.skills]
    best = (await ranked(deps.catalogue, query, candidates, LIKELY_SMALL))[:1]
    tools = [item.spec for item in best if isinstance(item, BoundTool)]
    skills = [item.name for item in best if isinstance(item, Skill)]
    preamble.tools = deps.prompts("guided/hints", tools=tools, skills=skills)
    latest = exchanges(deps.store.window.entries()[-8:])  # a follow-up may resemble no description
    used = (unwrapped(call) for exchange in latest for call in exchange.calls)
    wanted = {*(tool.name for tool in tools), *(call.name for call in used)}
    wanted |= {"read_url"} if links_in(query.text) else set()
    hinted = [tool.spec for tool in listing.unlisted_tools if tool.name in wanted]
    listing = replace(listing, likely_skill=next(iter(skills), None))
    preamble.listing = listing.hinting(hinted, deps.budget)


async def _add_lessons(deps: AgentDeps, preamble: Preamble, query: Query) -> list[int]:
    """Those that fit their slice of the budget. Returns their ids."""
    budget, notes, shown = deps.budget, deps.experience.notes, []
    for note in notes:
        text = clip(note, budget.lessons // (len(notes) + 1))
        preamble.lessons.append(deps.prompts("learning/note", text=text))
    rules = await deps.experience.other_rules(query, budget.rules)
    lines = (deps.prompts("rules/beside", rule=rule) for rule in rules)
    preamble.lessons += within(budget.lessons // 2, lines)
    room = budget.lessons - sum(count(line) + 1 for line in preamble.lessons)
    for lesson in await deps.experience.closest(query):
        acted = budget.small and lesson.kind == "example" and not lesson.edited
        messages = _acted_out(deps.prompts, lesson) if acted else []
        line = "" if acted else deps.prompts("learning/lesson", guided=budget.small, lesson=lesson)
        if (cost := count(line) + 1 + sum(map(budget.dialect.cost, messages))) <= room:
            room -= cost
            preamble.example += messages
            preamble.lessons += filter(None, [line])
            shown.append(lesson.id)
    if preamble.example:  # it shows which tool comes first, and a pointer might say otherwise
        preamble.tools = ""
    return shown


def _acted_out(prompts: Prompts, example: Lesson) -> list[Message]:
    """A small model copies earlier turns far better than it follows a description of them."""
    messages = [Message("user", prompts("guided/example", task=example.cue))]
    for step in example.details["steps"]:
        call = ToolCall("", step["tool"], json.dumps(step["arguments"]))
        messages += [Message("assistant", "", (call,)), Message("tool", step["result"])]
    return [*messages, Message("assistant", example.details["answer"])]
