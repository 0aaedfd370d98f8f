"""All that is shown just before the message being answered, and dropped when its turn ends:
the time, the agenda, the tools and skills that bear on it, what was recalled for it, and lessons.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from lucy.agent.context.agenda import agenda
from lucy.agent.context.exchanges import exchanges
from lucy.agent.context.looking_back import asked_about, recounted
from lucy.agent.context.shown_lessons import ShownLessons, lessons_for
from lucy.agent.context.tool_listing import (
    LIKELY,
    OWNERS,
    POSSIBLE,
    ToolListing,
    likely_tools,
    ranked,
    skill_line,
)
from lucy.agent.context.tool_notes import tool_notes
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.examples import may_order
from lucy.agent.guided.intents import likely_intents
from lucy.agent.people import USER, without_notes
from lucy.clock import for_speaker
from lucy.events import Activity
from lucy.logs import log
from lucy.memory.answers import asked_in
from lucy.memory.experience import Tools
from lucy.memory.overruled import not_overruled, owners_clauses
from lucy.memory.search import Hit
from lucy.memory.search.dating import with_dates
from lucy.memory.search.query import Query, clean, read_query
from lucy.memory.search.reach import BRIEF, reach_for
from lucy.memory.superseded import cited, in_own_words, remarks, still_true, with_updates
from lucy.messages import TurnState
from lucy.model.messages import Message, ToolCall
from lucy.model.tokens import clip, count, within
from lucy.store.rows import INHERITED, Lesson, Record
from lucy.toolbox.toolbox import unwrapped
from lucy.toolbox.web.addresses import links_in

# A small model is misled by a crowd of notes, and reads each one slowly.
MOST_RECALLED_SMALL = MOST_LIKELY_SMALL = 2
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
    acted: Lesson | None = None  # that lesson
    likely_tools: list[str] = field(default_factory=list)  # which are offered beside its own
    withheld: set[str] = field(default_factory=set)  # tools, from a small model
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
        shown = await _lessons(deps, turn, preamble, query)
        preamble.lessons, preamble.example = shown.lines, shown.example
        preamble.acted = shown.lessons[0] if shown.example else None
        deps.episodes.note_lessons(turn, [lesson.id for lesson in shown.lessons])
        if deps.budget.small:
            await _point_out_tool(deps, preamble, query, shown)
        else:
            await _list_tools(deps, turn, preamble, query)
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


async def _lessons(
    deps: AgentDeps, turn: TurnState, preamble: Preamble, query: Query
) -> ShownLessons:
    """A small model needs steps to follow, and follows them whether or not they apply."""
    budget, message = deps.budget, preamble.question
    tools = Tools({tool.name for tool in deps.permitted(turn.message.rights)})
    if not (budget.small and deps.experience.has_lessons()):
        return await lessons_for(query, deps.experience, budget, tools, lambda _: True)
    likely = await ranked(deps.catalogue, query, preamble.listing.optional_tools, LIKELY)
    preamble.likely_tools = [tool.name for tool in likely[:MOST_LIKELY_SMALL]]
    tools = replace(tools, likeliest=next(iter(preamble.likely_tools), None))
    intents = await likely_intents(deps.memory.index.embedder, message, guest=deps.is_guests)
    if not may_order(message, "", intents):  # a code skill always changes something
        preamble.withheld = {t.name for t in preamble.listing.optional_tools if t.origin == "code"}
    return await lessons_for(
        query, deps.experience, budget, tools, lambda one: may_order(message, one.task, intents)
    )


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


async def _point_out_tool(
    deps: AgentDeps, preamble: Preamble, query: Query, shown: ShownLessons
) -> None:
    """A small model overlooks a list, so it is told the one best match, listed or not."""
    listing, catalogue = preamble.listing, deps.catalogue
    offered = [tool for tool in listing.optional_tools if tool.name not in preamble.withheld]
    best = (await ranked(catalogue, query, offered, LIKELY_SMALL))[:1]
    lessons = deps.experience.lessons
    cues = dict(lessons.in_use("workflow", "cue"))  # an old one has none, and is only a skill
    workflows = {name for id, name in lessons.in_use("workflow", "title") if cues[id]}
    skills = [skill for skill in listing.skills if skill.name not in workflows]  # those are lessons
    names = [skill.name for skill in await ranked(catalogue, query, skills, LIKELY_SMALL)][:1]
    # Steps say which tool comes first, and a pointer might say otherwise.
    tools = [] if shown.has_steps else [tool.spec for tool in best]
    preamble.tools = deps.prompts("guided/hints", tools=tools, skills=names)
    listing = replace(listing, likely_skill=next(iter(names), None))
    latest = exchanges(deps.store.window.entries()[-8:])  # a follow-up may resemble no description
    used = (unwrapped(call).name for exchange in latest for call in exchange.calls)
    named = [*(lesson.text for lesson in shown.lessons), *(tool.name for tool in best), *used]
    named += ["read_url"] if links_in(query.text) else []
    hinted = listing.unlisted_in("\n".join(named))
    if best and best[0].origin in OWNERS:  # its arguments may have to come from other tools
        others = [tool for tool in listing.unlisted_tools if tool.origin in OWNERS]
        hinted += [tool.spec for tool in await ranked(catalogue, query, others, POSSIBLE)]
    preamble.listing = listing.hinting(hinted, deps.budget)
