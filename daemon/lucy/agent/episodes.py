"""Writing a turn down as an episode. Talk alone makes none, unless a lesson was used in it."""

from collections.abc import Sequence

from lucy.agent.deps import AgentDeps
from lucy.agent.fragments import whole_text
from lucy.messages import TurnState
from lucy.model.messages import Json, ToolCall
from lucy.store.rows import Episode, Step
from lucy.toolbox.signature import THOUGHT
from lucy.toolbox.toolbox import Result

LONGEST = 4000  # characters of a task, a result or an answer; the whole is in recall


def note_lessons(deps: AgentDeps, turn: TurnState, lessons: Sequence[int]) -> None:
    if lessons and _is_kept(deps, turn):
        episode = episode_of(deps, turn)
        episode.shown = sorted({*episode.shown, *lessons})
        deps.store.episodes.save(episode)


def note_step(deps: AgentDeps, turn: TurnState, call: ToolCall, result: Result) -> None:
    tool, arguments = deps.toolbox.get(call.name), _own(call)
    if not tool or not _is_kept(deps, turn):
        return
    name = arguments.get("name") if call.name == "skill_view" else call.name
    if not result.failed:
        learned = [*deps.experience.lessons.in_use("workflow", "title")]
        learned += deps.experience.lessons.in_use("code", "title")
        note_lessons(deps, turn, [id for id, title in learned if title == name])
    if tool.origin not in ("memory", "finding", "skills"):
        episode, text = episode_of(deps, turn), result.text[:LONGEST]
        step = Step(tool=call.name, arguments=arguments, result=text, failed=result.failed)
        episode.steps = [*episode.steps, step]
        deps.store.episodes.save(episode)


def note_end(deps: AgentDeps, turn: TurnState) -> None:
    """A task that was cancelled, or that waits for approval, has no outcome to learn from."""
    if episode := deps.store.episodes.of_event(turn.id):
        episode.answer, episode.stage = answer_of(deps, turn), "ended"
        if episode.answer and not deps.store.approvals.holds_up(turn.id):
            deps.store.episodes.save(episode)
        else:
            deps.store.episodes.remove([episode.id])


def episode_of(deps: AgentDeps, turn: TurnState) -> Episode:
    if episode := deps.store.episodes.of_event(turn.id):
        return episode
    return Episode(
        event_id=turn.id,
        time=turn.message.time,
        source=turn.message.rights,
        task=whole_text(turn, deps.store.records)[:LONGEST],
        shown=[id for id, _ in deps.experience.guidelines()],
    )


def answer_of(deps: AgentDeps, turn: TurnState) -> str:
    replies = deps.store.outbox.of_turn(turn.id)
    return replies[-1].text[:LONGEST] if replies else ""


def _is_kept(deps: AgentDeps, turn: TurnState) -> bool:
    return deps.settings.background.learning and turn.message.kind in ("message", "schedule")


def _own(call: ToolCall) -> Json:
    return {name: value for name, value in (call.parsed() or {}).items() if name != THOUGHT}
