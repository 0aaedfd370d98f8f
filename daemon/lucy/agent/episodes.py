"""Writing a turn down as an episode. Talk alone makes none, unless a lesson was used in it."""

from collections.abc import Sequence

from lucy.agent.deps import AgentDeps
from lucy.model.messages import Json, ToolCall
from lucy.store.rows import Episode, InboxEvent, Step
from lucy.toolbox.signature import THOUGHT
from lucy.toolbox.toolbox import Result

LONGEST = 4000  # characters of a task, a result or an answer; the whole is in recall


def note_lessons(deps: AgentDeps, event: InboxEvent, lessons: Sequence[int]) -> None:
    if lessons and _is_kept(deps, event):
        episode = episode_of(deps, event)
        episode.shown = sorted({*episode.shown, *lessons})
        deps.store.episodes.save(episode)


def note_step(deps: AgentDeps, event: InboxEvent, call: ToolCall, result: Result) -> None:
    tool, arguments = deps.toolbox.get(call.name), _own(call)
    if not tool or not _is_kept(deps, event):
        return
    name = arguments.get("name") if call.name == "skill_view" else call.name
    if not result.failed:
        learned = [*deps.experience.lessons.in_use("workflow", "title")]
        learned += deps.experience.lessons.in_use("code", "title")
        note_lessons(deps, event, [id for id, title in learned if title == name])
    if tool.origin not in ("memory", "finding", "skills"):
        episode, text = episode_of(deps, event), result.text[:LONGEST]
        step = Step(tool=call.name, arguments=arguments, result=text, failed=result.failed)
        episode.steps = [*episode.steps, step]
        deps.store.episodes.save(episode)


def note_end(deps: AgentDeps, event: InboxEvent) -> None:
    """A task that was cancelled, or that waits for approval, has no outcome to learn from."""
    if episode := deps.store.episodes.of_event(event.id):
        episode.answer, episode.stage = answer_of(deps, event), "ended"
        if episode.answer and not deps.store.approvals.holds_up(event.id):
            deps.store.episodes.save(episode)
        else:
            deps.store.episodes.remove([episode.id])


def episode_of(deps: AgentDeps, event: InboxEvent) -> Episode:
    if episode := deps.store.episodes.of_event(event.id):
        return episode
    request = deps.store.records.get(event.record_id or 0)
    return Episode(
        event_id=event.id,
        time=event.time,
        source=event.source,
        task=request.text[:LONGEST] if request else "",
        shown=[id for id, _ in deps.experience.guidelines()],
    )


def answer_of(deps: AgentDeps, event: InboxEvent) -> str:
    letters = deps.store.outbox.of_event(event.id)
    return letters[-1].text[:LONGEST] if letters else ""


def _is_kept(deps: AgentDeps, event: InboxEvent) -> bool:
    return deps.settings.background.learning and event.kind in ("message", "schedule")


def _own(call: ToolCall) -> Json:
    return {name: value for name, value in (call.parsed() or {}).items() if name != THOUGHT}
