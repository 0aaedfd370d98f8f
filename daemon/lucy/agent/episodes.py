"""Writing a turn down as an episode. Talk alone makes none, unless a lesson was used in it."""

from collections.abc import Sequence

from lucy.agent.fragments import whole_text
from lucy.memory.experience import Experience
from lucy.memory.lessons import LessonMemory
from lucy.messages import TurnState
from lucy.model.messages import ToolCall
from lucy.store.rows import Episode, Step, Task
from lucy.store.sqlite.agent import AgentStore
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.toolbox import Result, without_thought

LONGEST = 4000  # characters of a task, a result or an answer; the whole is in recall
MOST_STEPS = 60  # of a long task, the first ones and the last


class EpisodeLog:
    def __init__(self, store: AgentStore, experience: Experience, *, is_on: bool) -> None:
        self._store = store
        self._experience = experience
        self._is_on = is_on

    def note_lessons(self, turn: TurnState, lessons: Sequence[int]) -> None:
        if lessons and self._is_kept(turn):
            episode = self.episode_of(turn)
            episode.shown = sorted({*episode.shown, *lessons})
            self._store.episodes.save(episode)

    def note_step(self, turn: TurnState, tool: BoundTool, call: ToolCall, result: Result) -> None:
        arguments = without_thought(call)
        if not self._is_kept(turn):
            return
        name = arguments.get("name") if call.name == "skill_view" else call.name
        if not result.failed:
            learned = [*self._experience.lessons.in_use("workflow", "title")]
            learned += self._experience.lessons.in_use("code", "title")
            self.note_lessons(turn, [id for id, title in learned if title == name])
        if tool.origin not in ("memory", "finding", "skills"):
            episode, text = self.episode_of(turn), result.text[:LONGEST]
            step = Step(tool=call.name, arguments=arguments, result=text, failed=result.failed)
            episode.steps = [*episode.steps[: MOST_STEPS - 1], step]
            self._store.episodes.save(episode)

    def note_end(self, turn: TurnState) -> None:
        """A turn that was cancelled, or that waits for approval, has no outcome to learn from."""
        if not turn.message.task_id and (episode := self._store.episodes.of_event(turn.id)):
            episode.answer, episode.stage = self.answer_of(turn), "ended"
            if episode.answer and not (turn.stopped or self._store.approvals.holds_up(turn.id)):
                self._store.episodes.save(episode)
            else:
                self._store.episodes.remove([episode.id])

    def note_outcome(self, task: Task) -> None:
        """Of a task that has ended. Its check, or its stopping unfinished, is a verdict."""
        for episode in self._store.episodes.among(self._store.tasks.turns(task.id)[:1], "event_id"):
            if task.state == "cancelled":
                self._store.episodes.remove([episode.id])
                continue
            episode.answer, episode.stage = (task.report or task.state)[:LONGEST], "ended"
            episode.verdict = episode.judge = None  # it may have failed once, and been resumed
            if task.check or task.state == "failed":
                episode.verdict = "success" if task.state == "done" else "failure"
                episode.judge = "checker" if task.check else "model"
            self._store.episodes.save(episode)

    def note_failed_check(self, turn: TurnState, note: str) -> None:
        """What the check said is often all that shows what was wrong."""
        if self._is_kept(turn):
            episode = self.episode_of(turn)
            episode.note = note
            self._store.episodes.save(episode)

    def note_complaint(self, turn: TurnState, words: str, lessons: LessonMemory) -> None:
        """As `lucy feedback bad` does. A check's verdict stands, and a task must have ended."""
        episode = self.episode_of(turn)
        is_open = turn.message.task_id and episode.stage == "running"
        if episode.task and episode.judge != "checker" and not is_open:
            episode.answer = episode.answer or self.answer_of(turn)
            lessons.give_feedback(episode, "failure", words)

    def episode_of(self, turn: TurnState) -> Episode:
        """All the turns of a task make one episode, which is kept under the first."""
        task = self._store.tasks.get(turn.message.task_id)
        event_id = self._store.tasks.turns(task.id)[0] if task else turn.id
        if episode := self._store.episodes.of_event(event_id):
            return episode
        return Episode(
            event_id=event_id,
            time=turn.message.time,
            source=turn.message.rights,
            task=(task.text if task else whole_text(turn, self._store.records))[:LONGEST],
            shown=[id for id, _ in self._experience.guidelines()],
        )

    def answer_of(self, turn: TurnState) -> str:
        replies = self._store.outbox.of_turn(turn.id)
        return replies[-1].text[:LONGEST] if replies else ""

    def _is_kept(self, turn: TurnState) -> bool:
        message = turn.message
        return self._is_on and (message.kind in ("message", "schedule") or bool(message.task_id))
