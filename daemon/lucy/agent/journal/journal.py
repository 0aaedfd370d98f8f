"""A turn's progress on disk. Each method is one commit, and the turn can resume after any."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace

from lucy.agent.call_context import CallContext
from lucy.agent.context.exchanges import Exchange, exchanges
from lucy.agent.deps import AgentDeps
from lucy.agent.files.pictures import blame_withheld
from lucy.agent.journal.ending import note_stop, report_on_task, set_aside, take_back
from lucy.agent.journal.opening import remember, remember_with_files, take_in_fragments, tell_of
from lucy.agent.journal.writer import Writer
from lucy.agent.silence import is_silence
from lucy.agent.tasks.checks import Verdict
from lucy.events import ToolUse
from lucy.messages import TurnState
from lucy.model.messages import SPEAK, Completion, ToolCall
from lucy.store.rows import WEB, Approval
from lucy.toolbox.functions import THOUGHT
from lucy.toolbox.permissions import Doubt
from lucy.toolbox.toolbox import Result, unwrapped, without_thought

_MOST_RETRIES = 2  # of output that is cut off


class Journal:
    def __init__(self, deps: AgentDeps, turn: TurnState) -> None:
        self._deps = deps
        self._turn = turn
        self._writer = Writer(deps, turn)
        self._is_beat = turn.message.kind == "heartbeat"
        self._is_task = bool(turn.message.task_id)

    def park_others(self) -> None:
        """Other unfinished turns leave the context until they go on, or this would answer them."""
        store = self._deps.store
        with store.transaction():
            for id in store.inbox.begun():
                if id != self._turn.id and store.window.of_event(id):
                    store.window.park(id)

    def open(self) -> None:
        """Move the message into recall and the context, unless that was done before."""
        turn, store = self._turn, self._deps.store
        if turn.record_id and store.records.get(turn.record_id):
            store.window.bring_forward(turn.id)
            if self._deps.memory.template:
                # Results from a template are not stored, so the same call may be made again.
                turn.last_calls = None
            return
        with self._writer.commit():
            if not turn.message.files_digest:
                turn.record_id = remember(self._writer, turn.message).id
            elif not remember_with_files(self._writer):
                self._close()

    def give_up_pictures(self) -> None:
        """The model has answered, now that those are left out."""
        with self._writer.commit():
            tell_of(self._writer, blame_withheld(self._deps.store, self._turn))

    def tell(self, text: str) -> None:
        """The daemon's own words, ahead of the answer."""
        with self._writer.commit():
            self._writer.send(self._writer.notice(text))

    def step(self, output: Completion, recalled: Mapping[int, float] | None = None) -> None:
        """Store what the model said and the calls it made, before any of them runs."""
        deps, turn = self._deps, self._turn
        text = output.text.strip()
        if text and output.cut_off and not (output.calls or self._is_private(output)):
            text = deps.prompts("notices/unfinished", text=text)
        with self._writer.commit():
            take_in_fragments(self._writer)
            turn.steps += 1
            turn.attempts = 1
            deps.progress.note_step(turn, output.usage)
            if recalled and turn.record_id:
                deps.store.transcript.note_recalled(turn.record_id, recalled)
            self._writer.think(output.reasoning)
            record = None
            if text:
                record = (
                    self._writer.think(text) if self._is_private(output) else self._writer.say(text)
                )
            calls = self._with_ids(output.calls)
            for call in map(unwrapped, calls):
                self._writer.think(str((call.parsed() or {}).get(THOUGHT) or ""))
                searchable = deps.toolbox.is_searchable(call.name)
                written = f"{call.name} {call.arguments}"
                kept_as = deps.memory.keep("call", written, searchable=searchable, event_id=turn.id)
                deps.store.calls.begin(kept_as.id, turn.id, runs=not output.cut_off)
            runnable = [] if output.cut_off else calls
            if record or runnable:
                shown = self._writer.excerpt(record) if record else ""
                made, state = [asdict(call) for call in runnable], output.reasoning_state
                kept = asdict(state) if state and runnable else None
                self._writer.show("assistant", shown, record, calls=made, reasoning_state=kept)
            if text and not calls:
                self._finish()
                return
            if not (calls or output.cut_off):
                self._after_empty_answer()
                return
            if output.cut_off:
                self._writer.show("user", deps.prompts("notices/cut_off"), None)
            self._note_repetition(runnable)
            if output.cut_off and turn.repeats >= _MOST_RETRIES:
                self.close(deps.prompts("notices/too_long"))

    def steps(self) -> list[Exchange]:
        """Those of this turn that made calls, with their results."""
        return [e for e in exchanges(self._deps.store.window.of_event(self._turn.id)) if e.calls]

    def unanswered(self) -> list[ToolCall]:
        steps = self.steps()
        return (
            [call for call in steps[-1].calls if call.id not in steps[-1].results] if steps else []
        )

    def intend(self, call: ToolCall) -> None:
        with self._writer.commit():
            self._turn.running_call, self._turn.acted = call.id, True
            self._use_up_approval()

    def ask_owner(self, call: ToolCall, doubt: Doubt | None) -> None:
        deps, turn = self._deps, self._turn
        arguments = json.dumps(call.parsed(), ensure_ascii=False)  # as the tool will read them
        with self._writer.commit():
            if not (approval := deps.approvals.request(turn, call.name, arguments)):
                self.result(call, deps.toolbox.failure("too_many_waiting"))
                return
            about = approval.model_dump() | {"agent": deps.name, "source": turn.message.rights}
            about |= {"task": turn.message.task_id, "doubt": doubt}
            question = self._writer.notice(deps.prompts("notices/approval", **about))
            if turn.message.rights == "owner":
                self._writer.announce(deps.outbox.reply(turn, question, approval=approval.id))
            else:
                self._writer.announce(deps.outbox.to_owner(question, approval=approval.id))
            waits = turn.message.reply_to or turn.message.rights == "agent"
            if waits and not self._is_task and turn.message.rights != "owner":
                delay = self._writer.notice(deps.prompts("notices/awaiting"))
                self._writer.announce(deps.outbox.reply(turn, delay, interim=True))
            turn.acted = True
            deps.store.calls.end(turn.id, "waiting", approval_id=approval.id, doubt=doubt)
            awaiting = Result(deps.prompts("results/awaiting"), ends_turn=True)
            self.result(call, awaiting, state="waiting")

    def resume_allowed_call(self) -> None:
        if approval := self._approval():
            self.step(Completion(calls=(ToolCall("", approval.tool, approval.arguments),)))

    def was_allowed(self, call: ToolCall) -> bool:
        approval = self._approval()
        return bool(approval and (approval.tool, approval.arguments) == (call.name, call.arguments))

    def result(
        self, call: ToolCall, result: Result, context: CallContext | None = None, state: str = ""
    ) -> None:
        """Store a call's result together with its edits to memory. `state` is for one that has
        not run to its end."""
        deps, turn = self._deps, self._turn
        with self._writer.commit():
            if context and not result.failed:
                turn.acted |= context.commit(call.name)
                for text in context.said:
                    self._pass_on(text)
                for file in context.files:
                    self._writer.send_file(file)
            deps.progress.note_result(turn, call, result)
            searchable = deps.toolbox.is_searchable(call.name)
            stored = result
            if context and context.has_read_template and not searchable:
                stored = replace(
                    result, text=deps.prompts("results/not_kept", failed=result.failed)
                )
            source = None
            if context and context.has_read_web:
                source = WEB
                deps.store.set_state(read_web=True)
            record = deps.memory.keep(
                "result", stored.text, searchable=searchable, event_id=turn.id, source=source
            )
            if state != "waiting":
                state = state or ("failed" if result.failed else "done")
                deps.store.calls.end(turn.id, state, result_id=record.id)
            if stored is not result:
                turn.borrowed[record.id] = deps.budget.excerpt(result.text, deps.budget.message)
            self._writer.show("tool", self._writer.excerpt(record), record, call_id=call.id)
            arguments = json.dumps(without_thought(call), ensure_ascii=False)
            self._writer.announce(ToolUse(call.name, arguments, result.text[:500], result.failed))
            if tool := deps.toolbox.get(call.name):
                deps.episodes.note_step(turn, tool, call, stored)
            self._use_up_approval()
            turn.running_call = None
            turn.failed |= result.failed
            turn.ending |= result.ends_turn

    def suspend(self) -> None:
        """A task's turn makes way, and goes on when nothing else is waiting."""
        with self._writer.commit():
            self._turn.attempts = 0

    def close(self, explanation: str = "", verdict: Verdict | None = None) -> None:
        """`verdict` is that of the task's check."""
        with self._writer.commit():
            take_in_fragments(self._writer)
            if self._is_task:
                report_on_task(self._writer, verdict)
            elif explanation and not self._is_beat:
                record = self._writer.notice(explanation)
                self._writer.send(record)
                self._writer.show("assistant", explanation, record)
            self._close()

    def stop(self, draft: str = "") -> None:
        """The owner has stopped the turn that the model was working on. What it had said stays."""
        if not self._turn.record_id:
            self.withdraw()
            return
        with self._writer.commit():
            take_in_fragments(self._writer)
            note_stop(self._writer, draft)
            self._close()

    def withdraw(self) -> None:
        """The owner has taken a message back. It stays in recall, and out of the context."""
        with self._writer.commit():
            take_back(self._writer)
            self._use_up_approval()

    def park(self) -> None:
        with self._writer.commit():
            if self._is_task:  # `lucy task resume` tries it again
                self._give_up(self._deps.prompts("tasks/parked", reason=self._turn.error))
            else:
                set_aside(self._writer)

    def refuse(self, reason: str) -> None:
        """The provider would refuse every later request that held this turn, so none will."""
        deps, turn = self._deps, self._turn
        with self._writer.commit():
            if self._is_task:
                self._give_up(reason)
                return
            scheduled = turn.message.text if turn.message.kind == "schedule" else ""
            self.close(deps.prompts("notices/refused", reason=reason, scheduled=scheduled))
            deps.store.window.park(turn.id)
            deps.memory.core.refresh_head()
            deps.store.facts.mark_read([one.id for one in deps.store.records.of_event(turn.id)])
            if episode := deps.store.episodes.of_event(turn.id):
                deps.store.episodes.remove([episode.id])

    def _give_up(self, reason: str) -> None:
        self._deps.store.window.remove_event(self._turn.id)
        self._deps.progress.give_up(self._turn, reason)
        self.close()

    def _finish(self) -> None:
        """A task's check has yet to run, so its turn is only marked as ending."""
        if self._is_task:
            self._turn.ending, self._turn.failed = True, False
        else:
            self.close()

    def _is_private(self, output: Completion) -> bool:
        """A reminder's turn may yet find that there is no news, so only its last words are sent."""
        if self._turn.message.kind != "schedule":
            return self._is_beat or self._is_task
        tools = (self._deps.toolbox.get(unwrapped(call).name) for call in output.calls)
        return is_silence(output.text) or any(tool and tool.origin != "memory" for tool in tools)

    def _pass_on(self, text: str) -> None:
        if self._turn.message.kind != "message" and is_silence(text):
            return
        if self._is_task:
            self._deps.progress.note_words(self._turn, text)
        else:
            self._writer.say(text)

    def _after_empty_answer(self) -> None:
        """It is silence if nobody waits, or if the step before it gave the reply."""
        deps, turn = self._deps, self._turn
        steps = exchanges(deps.store.window.of_event(turn.id))
        calls = steps[-1].calls if steps else ()
        last = unwrapped(calls[-1]).name if calls else None
        has_replied = not turn.failed and last in (SPEAK, "send_file")
        if turn.message.kind in ("heartbeat", "schedule") or self._is_task or has_replied:
            self._finish()
        elif calls:
            self._writer.show("user", deps.prompts("notices/reply_now"), None)
        else:
            self.close(deps.prompts("notices/empty", after_calls=any(s.calls for s in steps)))

    def _close(self) -> None:
        deps, turn = self._deps, self._turn
        turn.state, turn.error = "done", None
        deps.store.window.drop_reasoning()
        self._use_up_approval()
        deps.episodes.note_end(turn)
        if self._is_beat:
            idle_beats = deps.store.state().idle_beats + (not turn.acted)
            deps.store.set_state(last_woken=deps.memory.clock(), idle_beats=idle_beats)
        elif not self._is_task and (turn.message.kind != "schedule" or turn.acted):
            deps.store.set_state(last_woken=deps.memory.clock(), idle_beats=0)
        if (self._is_beat or self._is_task) and not turn.acted:
            deps.store.window.remove_event(turn.id)
            deps.memory.drop([record.id for record in deps.store.records.of_event(turn.id)])

    def _note_repetition(self, calls: list[ToolCall]) -> None:
        """Trying again after a failure is reasonable; repeating a success is a loop."""
        turn = self._turn
        same = [(c.name, {**(c.parsed() or {"": c.arguments}), THOUGHT: ""}) for c in calls]
        digest = hashlib.sha256(
            repr([(n, sorted(a.items())) for n, a in same]).encode()
        ).hexdigest()
        turn.repeats = turn.repeats + 1 if digest == turn.last_calls else 0
        refuse = turn.repeats > 1 or (turn.repeats == 1 and not turn.failed)
        turn.last_calls, turn.failed, turn.ending = digest, False, False
        for call in calls if refuse else ():
            self.result(
                unwrapped(call), Result(self._deps.prompts("results/repeated"), failed=True)
            )

    def _with_ids(self, calls: tuple[ToolCall, ...]) -> list[ToolCall]:
        """Some servers give no ids, or the same one every time."""
        entries = self._deps.store.window.entries() if calls else []
        taken = {"", *(call["id"] for entry in entries for call in entry.calls)}
        named = []
        for call in calls:
            named.append(replace(call, id=secrets.token_hex(5)[:9]) if call.id in taken else call)
            taken.add(named[-1].id)
        return named

    def _approval(self) -> Approval | None:
        allowed = self._turn.message.kind == "allowed"
        return self._deps.store.approvals.answered_by(self._turn.id) if allowed else None

    def _use_up_approval(self) -> None:
        if approval := self._approval():
            self._deps.store.approvals.remove([approval.id])
