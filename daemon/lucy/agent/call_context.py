"""The ToolContext of one call. Its writes wait, to be committed with the call's result."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from lucy.agent.context.looking_back import digests_for
from lucy.agent.deps import AgentDeps
from lucy.agent.people import speaker_of
from lucy.agent.schedules.reminders import as_wake_up
from lucy.agent.schedules.when import AmbiguousTimeError, UnclearTimeError
from lucy.errors import InvalidInputError
from lucy.memory.answers import with_answers
from lucy.memory.archive import Corrects
from lucy.memory.cause import Cause
from lucy.memory.importing import ImportWriter
from lucy.memory.search import Hit
from lucy.memory.skills import Draft
from lucy.memory.subjects import facts_about
from lucy.memory.superseded import remarks, with_updates
from lucy.messages import File, TurnState
from lucy.model import tokens
from lucy.store.rows import ARCHIVE_KINDS, CONVERSATION_KINDS, INHERITED, Block, Record, Schedule
from lucy.tool_api import Memory, ToolContext, ToolError, WakeUp
from lucy.toolbox.permissions import is_granted
from lucy.toolbox.sandbox.bubblewrap import skill_place


class CallContext(ToolContext):
    def __init__(self, deps: AgentDeps, turn: TurnState) -> None:
        self.deps = deps
        self.turn = turn
        self.rights = deps.rights(turn.message.rights)
        self._edits: dict[str, str] = {}
        self._writes: list[Callable[[Cause], object]] = []
        self._pause: timedelta | None = None
        self._handing_over: str | None = None  # the reason
        self.has_read_template = False
        self.has_read_web = False
        self.said: list[str] = []
        self.files: list[File] = []  # to be sent
        self.failed_commands: list[tuple[str, int]] = []  # each with its exit code

    @property
    def page_tokens(self) -> int:
        return self.deps.budget.message

    @property
    def workspace(self) -> Path:
        return self.deps.workspace

    @property
    def folders(self) -> tuple[Path, ...]:
        return self.deps.folders(self.rights.source)

    async def run(self, command: str) -> str:
        """Only the skills that it names are mounted, since there may be thousands."""
        deps = self.deps
        skills = {
            s.name: s.folder for s in deps.memory.skills.all() if skill_place(s.name) in command
        }
        outcome = await deps.sandbox.run(command, self.workspace, skills, folders=self.folders)
        if outcome.code:
            self.failed_commands.append((command, outcome.code))
        seconds = deps.settings.workspace.timeout.total_seconds()
        return deps.prompts(
            "results/command",
            outcome=outcome,
            seconds=seconds,
            is_offline=deps.sandbox.kept_offline(command, outcome),
            can_read=deps.settings.web.read,
        )

    def pages(self, text: str, tokens_each: int, /) -> list[str]:
        return list(tokens.pages(text, tokens_each))

    def read_block(self, name: str) -> str:
        block = self._block(name)
        self.has_read_template |= block.name in self.deps.memory.core.inherited()
        return self._edits.get(block.name, block.text)

    def write_block(self, name: str, text: str) -> None:
        block = self._block(name)
        size, limit = tokens.count(text), self.deps.budget.block_limit(block)
        is_barred = block.name == "persona" and not self._is_trusted_with("core_memory_replace")
        if block.read_only or is_barred:
            raise ToolError(self.deps.prompts("results/read_only", name=name))
        if size > max(limit, tokens.count(block.text)):  # an overfull block may still shrink
            reason = self.deps.prompts("results/block_full", name=name, tokens=size, limit=limit)
            raise ToolError(reason)
        if text != self.read_block(name):
            self._edits[block.name] = text

    def archive(self, text: str) -> None:
        is_informant = self.rights.role == "informant"  # what it notes is not the user's word
        speaker = speaker_of(self.turn.message, self.rights) if is_informant else None
        deps = self.deps

        def save(cause: Cause) -> None:
            # Old lines correct nothing, and neither does what a web page or a file said.
            store, turn = deps.store, self.turn.id
            is_hearsay = store.web.was_read_in(turn) or store.files.informed(turn)
            if cause.reason == "archive_lines" or is_hearsay:
                deps.memory.archive.add_note(text, cause, speaker)
                return
            # Guests read only the owner's notes in a template, and would be left with neither.
            is_template = any(entry.template == deps.name for entry in deps.settings.channels)
            is_trusted = self.rights.source == "owner" and not is_template
            corrects: Corrects = "any" if is_trusted else "agents"
            saved = deps.memory.archive.add_note(text, cause, speaker, corrects)
            if saved.record_id and deps.settings.background.facts:
                deps.store.facts.queue([saved.record_id])

        self._writes.append(save)

    def archive_document(self, passages: list[Record]) -> None:
        """They take the place of any other version from the same source."""
        memory = self.deps.memory
        if passages:
            self._writes.append(lambda _: ImportWriter(memory, (), asked=False).replace(passages))

    async def search(
        self,
        query: str | None,
        *,
        within: Literal["conversation", "archive"],
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        good_only: bool = False,
    ) -> list[Memory]:
        memory = self.deps.memory
        parked = memory.store.window.parked_record_ids()  # they may spoil a request
        digests = [self._shown(hit) for hit in digests_for(self.deps, query or "", since, until)]
        if not query or not query.strip():
            kinds = ARCHIVE_KINDS if within == "archive" else ("message",)
            records = memory.store.records.by_time(kinds, since, until, limit)
            found = [_memory(record) for record in records if record.id not in parked]
            return [*digests, *found][:limit]
        unwanted = [self.turn.record_id or 0, *parked]  # the question is not its own answer
        hits = await memory.search(
            query,
            limit=limit,
            kinds=ARCHIVE_KINDS if within == "archive" else CONVERSATION_KINDS,
            since=since,
            until=until,
            exclude=unwanted,
            good_only=good_only,
        )
        hits = [
            hit
            for hit in with_updates(memory, with_answers(memory.store.records, hits))
            if hit.record.id not in unwanted
            and not (hit.question and hit.question.id in parked)
            and (since or hit.record.time) <= hit.record.time
            and not (until and until <= hit.record.time)
        ][:limit]
        self.has_read_template |= any(hit.record.id > INHERITED for hit in hits)
        return [*digests, *map(self._shown, hits)][:limit]

    def facts(self, subject: str) -> list[Memory]:
        memory = self.deps.memory
        records = (memory.record(fact.id) for fact in facts_about(memory.store.facts, subject))
        hits = [Hit(record, 0, record.text, {}) for record in records if record]
        return [self._shown(hit) for hit in with_updates(memory, hits)]

    def memory(self, id: int) -> Memory | None:
        """A notice that the model was never shown is for the owner alone."""
        record = self.deps.memory.record(id)
        if not record or (
            record.kind == "notice" and id not in self.deps.store.window.record_ids()
        ):
            return None
        self.has_read_template |= id > INHERITED
        return _memory(record)

    def message(self, role: Literal["user", "assistant"], position: int) -> Memory | None:
        record = self.deps.store.records.nth_message(role, position, self.turn.record_id or 0)
        return _memory(record) if record else None

    def say(self, text: str) -> None:
        self.said.append(text)

    def pause_heartbeats(self, duration: timedelta) -> None:
        self._pause = duration

    def schedule(self, when: str, text: str, zone: str | None = None) -> WakeUp:
        try:
            drafted = self.deps.reminders.draft(when, text, zone, Cause("agent", "", self.turn.id))
        except UnclearTimeError as doubt:
            asks = isinstance(doubt, AmbiguousTimeError)
            advice = self.deps.prompts("results/unclear_time", doubt=str(doubt), is_question=asks)
            raise ToolError(advice) from None
        except InvalidInputError as error:
            raise ToolError(str(error)) from None
        is_limited = self.rights.role == "informant" and not self._is_trusted_with("schedule")
        if is_limited and drafted.repeats:
            raise ToolError(self.deps.prompts("results/not_repeating"))
        drafted.source, drafted.conversation = self.rights.source, self.turn.message.conversation
        self._writes.append(lambda _: self.deps.store.schedules.save(drafted))
        return as_wake_up(drafted, self.deps.memory.clock())

    def schedules(self) -> list[WakeUp]:
        """Anyone but the owner reaches only what was set in their own conversation."""
        here = (self.rights.source, self.turn.message.conversation)
        return [
            as_wake_up(one, self.deps.memory.clock())
            for one in self.deps.store.schedules.soonest()
            if self.rights.source in ("owner", "heartbeat")
            or (one.source, one.conversation or self._set_through(one)) == here
        ]

    def cancel_schedule(self, id: int) -> None:
        if any(one.id == id for one in self.schedules()):
            self._writes.append(lambda _: self.deps.store.schedules.remove([id]))

    def write(self, change: Callable[[Cause], object]) -> None:
        self._writes.append(change)

    def save_skill(self, draft: Draft) -> None:
        self._writes.append(lambda cause: self.deps.memory.skills.save(draft, cause))

    def hand_over(self, reason: str) -> None:
        self._handing_over = reason

    def commit(self, tool: str) -> bool:
        """Apply the writes, inside the caller's transaction. True if memory changed."""
        memory, cause = self.deps.memory, Cause("agent", tool, self.turn.id)
        for name, text in self._edits.items():
            memory.core.write(self._block(name), text, cause)
        for write in self._writes:
            write(cause)
        if self._pause and (task := self.deps.tasks.of(self.turn)) and task.state == "open":
            self.deps.tasks.wait(task, "time", memory.clock() + self._pause)
        elif self._pause is not None:
            memory.store.set_state(paused_until=memory.clock() + self._pause)
        if self._handing_over is not None:
            self.deps.handovers.raise_in(self.turn, self._handing_over)
        return bool(self._edits or self._writes)

    def _shown(self, hit: Hit) -> Memory:
        said = remarks(self.deps.prompts, hit)
        return replace(_memory(hit.record), text=hit.excerpt, outdated=hit.outdated, remarks=said)

    def _set_through(self, schedule: Schedule) -> str:
        """The conversation of one that was restored from an export which did not name it."""
        turn = self.deps.store.inbox.lookup(schedule.event_id)
        return (turn and turn.message.channel) or schedule.source

    def _is_trusted_with(self, tool: str) -> bool:
        rules = self.deps.settings.permissions
        return self.rights.role == "owner" or is_granted(rules, tool, self.rights)

    def _block(self, name: str) -> Block:
        blocks = self.deps.memory.core.blocks()
        if block := blocks.get(name.strip().lower()):
            return block
        raise ToolError(self.deps.prompts("results/no_block", name=name[:80], names=blocks))


def _memory(record: Record) -> Memory:
    return Memory(**record.model_dump(include={"id", "kind", "text", "speaker", "time", "source"}))
