"""All that is shown just before the message being answered, and dropped when its turn ends:
the time, the agenda, the tools and skills that bear on it, what was recalled for it, and lessons.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from lucy.agent.context.agenda import agenda
from lucy.agent.context.looking_back import asked_about, recounted
from lucy.agent.context.shown_lessons import ShownLessons, lessons_for
from lucy.agent.context.tool_listing import (
    LIKELY,
    ToolListing,
    likely_tools,
    ranked,
    skill_line,
)
from lucy.agent.context.tool_notes import tool_notes
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.examples.resuming import Resumed, resumed
from lucy.agent.guided.hints import hints_for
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
from lucy.model.messages import ToolCall
from lucy.model.tokens import clip, count, within
from lucy.store.rows import INHERITED, Record
from lucy.toolbox.toolbox import unwrapped
from lucy.toolbox.web.addresses import links_in

# A small model is misled by a crowd of notes, and reads each one slowly.
MOST_RECALLED_SMALL = 2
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
    lessons: ShownLessons = field(default_factory=ShownLessons)
    correction: str = ""  # of a reply that was sent back
    resumed: Resumed | None = None  # the job that the message goes on with

    @property
    def text(self) -> str:
        lines = [self.situation, self.agenda, self.warning, self.tools, *self.recalled.lines]
        return "\n".join(filter(None, [*lines, *self.lessons.lines, self.correction]))

    def drop_memories(self) -> bool:
        """Whether there were any."""
        had_some = bool(self.recalled.lines or self.lessons.lines)
        self.recalled, self.lessons = Recollection(), ShownLessons()
        return had_some


async def prepare(deps: AgentDeps, turn: TurnState, question: str) -> Preamble:
    listing = deps.listing(turn.message.rights)
    if task := deps.tasks.of(turn):
        question, listing = task.text, listing.for_task(deps.budget)
    job = None
    if deps.budget.small and turn.message.kind == "message":
        job = resumed(deps, turn.id, question)
    question = job.request if job else question
    preamble = Preamble(question, listing, _situation(deps), agenda(deps, turn), resumed=job)
    if turn.message.kind != "heartbeat":
        query = read_query(clean(question), deps.memory.clock(), ())
        tools = Tools({tool.name for tool in deps.permitted(turn.message.rights)})
        if deps.budget.small:
            preamble.lessons, preamble.listing, preamble.tools = await hints_for(
                deps, question, query, listing, tools, is_begun=bool(job and job.steps)
            )
        else:
            preamble.lessons = await lessons_for(query, deps.experience, deps.budget, tools)
            await _list_tools(deps, turn, preamble, query)
        stored = [one.id for one in preamble.lessons.lessons if one.id]  # a skill's example is not
        deps.episodes.note_lessons(turn, stored)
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
