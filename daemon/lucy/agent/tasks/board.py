"""An agent's tasks, and the changes of their states. One that is due becomes a turn in the inbox.

An open task is being worked on, or waits for a time, a folder or its side work. A blocked one waits
for a person: for an answer, for an approval, or to be resumed.
"""

import secrets
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from anyio.to_thread import run_sync

from lucy.agent.episodes import EpisodeLog
from lucy.agent.loops import FREE_DEPTH, HEARTBEATS
from lucy.agent.people import one_line
from lucy.agent.tasks import folders
from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import AgentMemory
from lucy.messages import Incoming, Text, TurnState
from lucy.model.tokens import both_ends
from lucy.prompts import Prompts
from lucy.settings.quiet import QuietHours
from lucy.store.rows import Approval, Entry, Task
from lucy.tool_api import ToolError

MOST_UNENDED = 50
MOST_FROM_BEATS = 3  # in a day
KEPT_TURNS = 2  # before the running one, in a fresh context
LONGEST_TEXT = 10_000
LONGEST_NEWS = 1000  # tokens
LOOK_EVERY = timedelta(seconds=5)  # in a watched folder


class Tasks:
    def __init__(
        self,
        memory: AgentMemory,
        prompts: Prompts,
        episodes: EpisodeLog,
        quiet: QuietHours,
        locate: Callable[[str], Path],
    ) -> None:
        self._store = memory.store
        self._rows = memory.store.tasks
        self._now = memory.clock
        self._prompts = prompts
        self._episodes = episodes
        self._quiet = quiet
        self._locate = locate
        self._last_look = self._now() - LOOK_EVERY

    def of(self, turn: TurnState) -> Task | None:
        return self._rows.get(turn.message.task_id)

    def visible_to(self, message: Incoming) -> list[Task]:
        """The unended ones. Anyone but the owner reaches only those of their own conversation."""
        here, sees_all = (message.rights, message.conversation), ("owner", "heartbeat")
        return [
            task
            for task in self._rows.unended()
            if message.rights in sees_all or (task.source, task.conversation) == here
        ]

    def draft(self, text: str, turn: TurnState | None = None) -> Task:
        """Checked, but not yet saved. It will run with the rights of the turn that sets it."""
        if not 0 < len(text := text.strip()) <= LONGEST_TEXT:
            raise InvalidInputError(f"A task's text must have 1 to {LONGEST_TEXT:,} characters.")
        if len(self._rows.unended()) >= MOST_UNENDED:
            raise InvalidInputError(f"There can be {MOST_UNENDED} open tasks. Cancel one first.")
        now = self._now()
        task = Task(id=self._rows.reserve_id(), text=text, time=now, due=now)
        if turn:
            task.event_id, task.parent_id = turn.id, turn.message.task_id
            task.source, task.conversation = turn.message.rights, turn.message.conversation
        return task

    def has_had_enough_from_beats(self, text: str) -> bool:
        """Each task that a heartbeat starts keeps the next heartbeat from backing off."""
        since = self._now() - timedelta(days=1)
        lately = [t for t in self._rows.newest(100) if t.source == "heartbeat" and t.time > since]
        return len(lately) >= MOST_FROM_BEATS or any(t.text == text.strip() for t in lately)

    def add(self, task: Task) -> Task:
        """Side work runs in a fresh context, and its parent waits for it."""
        with self._store.transaction():
            if parent := self._rows.get(task.parent_id):
                task.fresh, task.allowed = True, parent.allowed
                self.wait(parent, "side work")
            return self._rows.save(task)

    def wait(self, task: Task, cause: str, until: datetime | None = None) -> None:
        needs_a_person = cause in ("answer", "approval", "resume")
        task.state, task.waits_for = "blocked" if needs_a_person else "open", cause
        task.due = until
        self._rows.save(task)

    def wake(self, task: Task, news: str = "") -> None:
        """It goes on at once, and is told the news."""
        task.news = both_ends(f"{task.news}\n{news}".strip(), LONGEST_NEWS)
        task.state, task.waits_for, task.due = "open", None, self._now()
        task.stalls = 0
        self._rows.save(task)

    def resume(self, task: Task, answer: str = "") -> None:
        """One that has failed or was cancelled gets a new budget."""
        if task.state == "done":
            raise InvalidInputError(f"Task {task.id} is done. Add a new one.")
        if waiting := self.approvals(task):
            raise InvalidInputError(f"Task {task.id} waits for approval {waiting[0].id}.")
        if task.has_ended:
            task.steps = task.tokens = 0
        if task.state != "open":
            task.report, task.owes_report = "", False
        self.wake(task, answer and self._prompts("tasks/answered", text=answer))

    def hear(self, message: Incoming) -> None:
        """The first message after a task's question is likely to be the answer."""
        for task in self._rows.unended():
            if task.source in ("owner", "heartbeat"):
                is_asked = message.rights == "owner"
            else:
                is_asked = (task.source, task.conversation) == (
                    message.rights,
                    message.conversation,
                )
            if task.waits_for == "answer" and is_asked:
                asked, task.report = task.report, ""
                self.wake(task, self._prompts("tasks/heard", text=message.text, asked=asked))

    def end(self, task: Task, state: str) -> None:
        """Its side work ends with it. If it is side work itself, its report goes to its parent."""
        with self._store.transaction():
            task.state, task.waits_for, task.due = state, None, None
            task.folder, task.files, task.results, task.news = None, {}, {}, ""
            task.arrived = []
            for turn in self.earlier_turns(task):
                self._store.window.remove_event(turn)
            self._rows.save(task)
            self._episodes.note_outcome(task)
            self._store.approvals.remove([one.id for one in self.approvals(task)])
            for side in self._side_work(task):
                self.end(side, "cancelled")
            if (parent := self._rows.get(task.parent_id)) and not parent.has_ended:
                task.owes_report = False
                self._rows.save(task)
                self.wake(parent, self._prompts("tasks/handed_back", task=task))
                if self._side_work(parent):
                    self.wait(parent, "side work")

    def cancel(self, task: Task) -> None:
        """For the owner. The model is told, or it would take the task to be running still."""
        with self._store.transaction():
            self.end(task, "cancelled")
            notice = self._prompts("tasks/cancelled", id=task.id)
            self._store.window.save(Entry(role="user", text=notice))

    def approvals(self, task: Task) -> list[Approval]:
        pending, inbox = self._store.approvals.pending(), self._store.inbox
        return [one for one in pending if inbox.get(one.event_id).message.task_id == task.id]

    def earlier_turns(self, task: Task) -> list[int]:
        """Those that a fresh context keeps, out of the conversation's sight."""
        last = self._store.inbox.lookup(self._rows.last_turn(task.id))
        turns = self._rows.turns(task.id) if task.fresh else []
        return (turns[:-1] if last and last.state == "pending" else turns)[-KEPT_TURNS:]

    def put_away(self, turn: TurnState) -> None:
        """Takes an ending turn out of the conversation, and keeps it if its task will see it."""
        task, window = self.of(turn), self._store.window
        if not (task and task.fresh and turn.acted) or task.has_ended:
            window.remove_event(turn.id)
            return
        window.park(turn.id)
        for oldest in self._rows.turns(task.id)[-KEPT_TURNS - 1 : -KEPT_TURNS]:
            window.remove_event(oldest)

    def start_of(self, task: Task) -> datetime | None:
        return self._quiet.put_off(task.due, self._now()) if task.due else None

    def next_due(self) -> datetime | None:
        if not (unended := self._rows.unended()):
            return None
        times = [task.due for task in unended if task.due]
        if any(task.waits_for == "folder" for task in unended):
            times.append(min(self._last_look, self._now()) + LOOK_EVERY)
        return self._quiet.put_off(min(times), self._now()) if times else None

    async def find_due(self) -> Task | None:
        """Tasks take turns, since each goes to the back when its turn ends."""
        if self._now() in self._quiet:
            return None
        if not self._last_look <= self._now() < self._last_look + LOOK_EVERY:
            await self._look_in_folders()
        due = [(t.due, t) for t in self._rows.unended() if t.due and t.due <= self._now()]
        return min(due, key=lambda pair: pair[0])[1] if due else None

    async def start_soonest(self) -> None:
        if not (task := await self.find_due()) or self._store.inbox.has_pending():
            return
        with self._store.transaction():
            self._store.inbox.add(self._message(task))
            task.news, task.waits_for = "", None
            self._rows.save(task)

    async def _look_in_folders(self) -> None:
        self._last_look = self._now()
        for watched in (task for task in self._rows.unended() if task.waits_for == "folder"):
            path, after, arrived = watched.folder or "", watched.files, list[str]()
            try:
                found = await run_sync(folders.changes, self._locate(path), watched.files)
                news, after = self._describe(path, found) if found else "", found.after
                arrived = [str(Path(path, name)) for name in (*found.added, *found.changed)]
            except ToolError as error:
                news = self._prompts("tasks/folder_lost", reason=error)
            if news and (task := self._rows.get(watched.id)) and task.waits_for == "folder":
                task.files, task.arrived = after, arrived
                self.wake(task, news)

    def _describe(self, folder: str, found: folders.Changes) -> str:
        added, changed = (
            [one_line(str(Path(folder, name))) for name in some]
            for some in (found.added, found.changed)
        )
        return self._prompts(
            "tasks/folder_changed", added=added, changed=changed, removed=found.removed
        )

    def _side_work(self, task: Task) -> list[Task]:
        return [one for one in self._rows.unended() if one.parent_id == task.id]

    def _message(self, task: Task) -> Incoming:
        """What it says goes where the replies of the turn that set it went."""
        own = Incoming(
            key=f"task-{task.id}-{secrets.token_hex(8)}",
            kind="task",
            parts=(Text(self._prompts("tasks/event", task=task)),),
            time=self._now(),
            rights=task.source,
            conversation=task.conversation,
            task_id=task.id,
        )
        if not (turn := self._store.inbox.lookup(task.event_id)):
            return own
        asker = turn.message
        if asker.kind == "heartbeat":
            asker = replace(asker, depth=FREE_DEPTH, origin=HEARTBEATS)
        kept = ("sender", "channel", "reply_to", "hops", "depth", "origin", "zone")
        return replace(own, **{name: getattr(asker, name) for name in kept})
