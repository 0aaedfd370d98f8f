"""A turn's progress on disk. Each method is one commit, and the turn can resume after any."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from lucy.agent import approvals, episodes
from lucy.agent.call_context import CallContext
from lucy.agent.context.exchanges import Exchange, exchanges
from lucy.agent.deps import AgentDeps
from lucy.agent.speech import post, post_to_owner
from lucy.events import Event, Thought, ToolUse
from lucy.model.messages import SPEAK, Completion, ToolCall
from lucy.store.rows import Approval, Entry, InboxEvent, Record
from lucy.toolbox.signature import THOUGHT
from lucy.toolbox.toolbox import Result, unwrapped

# A message that follows a longer silence is shown with its time.
_GAP = timedelta(hours=1)
_MOST_RETRIES = 2  # of output that is cut off


class Journal:
    def __init__(self, deps: AgentDeps, event: InboxEvent) -> None:
        self._deps = deps
        self._event = event
        self._news: list[Event] = []
        self._is_beat = event.kind == "heartbeat"

    def open(self) -> Record:
        """Move the event's text into recall and the context, unless that was done before."""
        deps, event = self._deps, self._event
        if record := event.record_id and deps.store.records.get(event.record_id):
            deps.store.window.bring_forward(event.id)
            return record
        with self._commit():
            previous = deps.store.records.by_time(["message"], None, None, 1)
            if event.kind != "message":
                text = event.text or deps.prompts("heartbeat")
                record = deps.memory.keep("notice", text, event_id=event.id)
            else:
                record = deps.memory.keep_message(
                    "user", event.text, time=event.time, source_id=event.key, event_id=event.id
                )
                if deps.settings.background.facts and event.source != "agent":
                    deps.store.facts.queue([record.id])
            text = self._excerpt(record)
            if previous and record.time - previous[0].time > _GAP:
                text = f"{deps.prompts('notices/gap', time=record.time.astimezone())}\n{text}"
            self._show("user", text, record)
            event.record_id, event.text = record.id, ""
        return record

    def step(self, output: Completion, recalled: Mapping[int, float] | None = None) -> None:
        """Store what the model said and the calls it made, before any of them runs."""
        deps, event = self._deps, self._event
        text = output.text.strip()
        if text and output.cut_off and not (output.calls or self._is_beat):
            text = deps.prompts("notices/unfinished", text=text)
        with self._commit():
            event.steps += 1
            event.attempts = 1
            if recalled and event.record_id:
                deps.store.transcript.note_recalled(event.record_id, recalled)
            self._think(output.reasoning)
            record = None
            if text:
                record = self._think(text) if self._is_beat else self._say(text)
            calls = self._with_ids(output.calls)
            for call in map(unwrapped, calls):
                self._think(str((call.parsed() or {}).get(THOUGHT) or ""))
                searchable = deps.toolbox.is_searchable(call.name)
                written = f"{call.name} {call.arguments}"
                deps.memory.keep("call", written, searchable=searchable, event_id=event.id)
            runnable = [] if output.cut_off else calls
            if record or runnable:
                shown = self._excerpt(record) if record else ""
                made, state = [asdict(call) for call in runnable], output.reasoning_state
                kept = asdict(state) if state and runnable else None
                self._show("assistant", shown, record, calls=made, reasoning_state=kept)
            if text and not calls:
                self.close()
                return
            if not (calls or output.cut_off):
                self._after_empty_answer()
                return
            if output.cut_off:
                self._show("user", deps.prompts("notices/cut_off"), None)
            self._note_repetition(runnable)
            if output.cut_off and event.repeats >= _MOST_RETRIES:
                self.close(deps.prompts("notices/too_long"))

    def steps(self) -> list[Exchange]:
        """Those of this turn that made calls, with their results."""
        return [e for e in exchanges(self._deps.store.window.of_event(self._event.id)) if e.calls]

    def unanswered(self) -> list[ToolCall]:
        steps = self.steps()
        return (
            [call for call in steps[-1].calls if call.id not in steps[-1].results] if steps else []
        )

    def intend(self, call: ToolCall) -> None:
        with self._commit():
            self._event.running_call, self._event.acted = call.id, True
            self._use_up_approval()

    def ask_owner(self, call: ToolCall) -> None:
        deps, event = self._deps, self._event
        arguments = json.dumps(call.parsed(), ensure_ascii=False)  # as the tool will read them
        with self._commit():
            if not (approval := approvals.request(deps, event, call.name, arguments)):
                self.result(call, deps.toolbox.failure("too_many_waiting"))
                return
            about = approval.model_dump() | {"agent": deps.name, "source": event.source}
            question = self._notice(deps.prompts("notices/approval", **about))
            if event.source == "owner":
                self._send(question)
            else:
                self._news.append(post_to_owner(deps, question))
            if event.route or event.source == "agent":
                delay = self._notice(deps.prompts("notices/awaiting"))
                self._news.append(post(deps, event, delay, interim=True))
            event.acted = True
            self.result(call, Result(deps.prompts("results/awaiting"), ends_turn=True))

    def resume_allowed_call(self) -> None:
        if approval := self._approval():
            self.step(Completion(calls=(ToolCall("", approval.tool, approval.arguments),)))

    def was_allowed(self, call: ToolCall) -> bool:
        approval = self._approval()
        return bool(approval and (approval.tool, approval.arguments) == (call.name, call.arguments))

    def result(self, call: ToolCall, result: Result, context: CallContext | None = None) -> None:
        """Store a call's result together with its edits to memory."""
        deps, event = self._deps, self._event
        with self._commit():
            if context and not result.failed:
                event.acted |= context.commit(call.name)
                for text in context.said:
                    self._say(text)
            searchable = deps.toolbox.is_searchable(call.name)
            record = deps.memory.keep(
                "result", result.text, searchable=searchable, event_id=event.id
            )
            self._show("tool", self._excerpt(record), record, call_id=call.id)
            arguments = _without_thought(call)
            self._news.append(ToolUse(call.name, arguments, result.text[:500], result.failed))
            episodes.note_step(deps, event, call, result)
            self._use_up_approval()
            event.running_call = None
            event.failed |= result.failed
            event.ending |= result.ends_turn

    def close(self, explanation: str = "") -> None:
        with self._commit():
            if explanation and not self._is_beat:
                record = self._notice(explanation)
                self._send(record)
                self._show("assistant", explanation, record)
            self._close()

    def park(self) -> None:
        """Its entries leave the context, where they might spoil every later request too."""
        with self._commit():
            self._deps.store.window.park(self._event.id)
            self._deps.store.window.drop_reasoning()
            self._deps.memory.core.refresh_head()
            self._event.state = "parked"
            if self._event.kind == "schedule":  # no sender waits to be told
                self._tell_of_parking()

    def refuse(self, reason: str) -> None:
        """The provider would refuse every later request that held this turn, so none will."""
        deps, event = self._deps, self._event
        with self._commit():
            request = deps.store.records.get(event.record_id or 0)
            scheduled = request.text if request and event.kind == "schedule" else ""
            self.close(deps.prompts("notices/refused", reason=reason, scheduled=scheduled))
            deps.store.window.park(event.id)
            deps.memory.core.refresh_head()
            deps.store.facts.mark_read([event.record_id or 0])
            if episode := deps.store.episodes.of_event(event.id):
                deps.store.episodes.remove([episode.id])

    def _tell_of_parking(self) -> None:
        deps = self._deps
        opened = deps.store.records.get(self._event.record_id or 0)
        text = opened.text if opened else self._event.text
        notice = self._notice(deps.prompts("notices/parked", text=text, agent=deps.name))
        self._news.append(post_to_owner(deps, notice))

    def _after_empty_answer(self) -> None:
        """It is silence if nobody waits, or if the step before it gave the reply."""
        deps, event = self._deps, self._event
        steps = exchanges(deps.store.window.of_event(event.id))
        calls = steps[-1].calls if steps else ()
        has_replied = not event.failed and bool(calls) and unwrapped(calls[-1]).name == SPEAK
        if event.kind in ("heartbeat", "schedule") or has_replied:
            self.close()
        elif calls:
            self._show("user", deps.prompts("notices/reply_now"), None)
        else:
            self.close(deps.prompts("notices/empty", after_calls=any(s.calls for s in steps)))

    def _close(self) -> None:
        deps, event = self._deps, self._event
        event.state, event.text, event.error = "done", "", None
        deps.store.window.drop_reasoning()
        self._use_up_approval()
        episodes.note_end(deps, event)
        idle_beats = deps.store.state().idle_beats + (not event.acted) if self._is_beat else 0
        deps.store.set_state(last_woken=deps.memory.clock(), idle_beats=idle_beats)
        if self._is_beat and not event.acted:
            deps.store.window.remove_event(event.id)
            deps.memory.drop([record.id for record in deps.store.records.of_event(event.id)])

    def _note_repetition(self, calls: list[ToolCall]) -> None:
        """Trying again after a failure is reasonable; repeating a success is a loop."""
        event = self._event
        same = [(c.name, {**(c.parsed() or {"": c.arguments}), THOUGHT: ""}) for c in calls]
        digest = hashlib.sha256(
            repr([(n, sorted(a.items())) for n, a in same]).encode()
        ).hexdigest()
        event.repeats = event.repeats + 1 if digest == event.last_calls else 0
        refuse = event.repeats > 1 or (event.repeats == 1 and not event.failed)
        event.last_calls, event.failed, event.ending = digest, False, False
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
        allowed = self._event.kind == "allowed"
        return self._deps.store.approvals.answered_by(self._event.id) if allowed else None

    def _use_up_approval(self) -> None:
        if approval := self._approval():
            self._deps.store.approvals.remove([approval.id])

    def _notice(self, text: str) -> Record:
        return self._deps.memory.keep("notice", text, event_id=self._event.id)

    def _think(self, text: str) -> Record | None:
        if not text.strip():
            return None
        self._news.append(Thought(text))
        return self._deps.memory.keep("thought", text, event_id=self._event.id)

    def _say(self, text: str) -> Record:
        record = self._deps.memory.keep_message("assistant", text, event_id=self._event.id)
        self._event.acted = True
        self._send(record)
        return record

    def _send(self, record: Record) -> None:
        self._news.append(post(self._deps, self._event, record))

    def _excerpt(self, record: Record) -> str:
        return self._deps.budget.excerpt(record.text, self._deps.budget.message, record.id)

    def _show(self, role: str, text: str, record: Record | None, **details: Any) -> None:
        record_id = record.id if record else None
        entry = Entry(event_id=self._event.id, record_id=record_id, role=role, text=text, **details)
        self._deps.store.window.add(entry)

    @contextmanager
    def _commit(self) -> Iterator[None]:
        """Watchers hear of things only once they are on disk."""
        store = self._deps.store
        nested = store.database.in_transaction
        with store.transaction():
            yield
            store.inbox.save(self._event)
        while self._news and not nested:
            self._deps.publish(self._news.pop(0))


def _without_thought(call: ToolCall) -> str:
    arguments = {name: value for name, value in (call.parsed() or {}).items() if name != THOUGHT}
    return json.dumps(arguments, ensure_ascii=False)
