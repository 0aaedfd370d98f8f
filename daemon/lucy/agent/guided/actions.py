"""Carrying out a small model's choice with the real tools, and saying what they did.

The model writes no confirmation. Each is made from the tool's result, so it cannot be false.
"""

import json
import re
from datetime import datetime

from lucy.agent.call_context import CallContext
from lucy.agent.context.exchanges import Exchange
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices, reminders
from lucy.agent.guided.corrections import correction
from lucy.agent.guided.grounding import adds_specifics
from lucy.agent.guided.previous import InContext
from lucy.agent.guided.wording import unframed
from lucy.agent.rules.style.reply import Style
from lucy.agent.schedules.reminders import as_wake_up, when_of
from lucy.agent.schedules.when import UnclearTimeError, When, describe_moment, next_due, read_when
from lucy.agent.schedules.when.moving import moved
from lucy.clock import for_speaker
from lucy.memory.search import english
from lucy.memory.search.dating import with_dates
from lucy.messages import TurnState
from lucy.model.messages import Completion, ToolCall
from lucy.model.tokens import count
from lucy.tool_api import WakeUp
from lucy.toolbox.functions import CONTINUE

MOST_LISTED = 20
DEFAULT_PAUSE = "in 1 day"


class Actions:
    def __init__(self, deps: AgentDeps, turn: TurnState, asked: InContext, style: Style) -> None:
        self._deps = deps
        self._turn = turn
        self._message, self._before = asked.message, asked.before
        self._worded = style.of_time
        self._context = CallContext(deps, turn)

    async def take(self, choice: str, given: dict[str, str]) -> Completion:
        """Calls to make, or a reply that says why there are none."""
        if self._deps.is_guests and choice in (one.name for one in choices.HANDED_OVER):
            reason = self._deps.prompts("guided/hand_over", choice=choice)
            return _calls(_call("hand_over", reason=reason))
        try:
            match choice:
                case choices.SAVE.name:
                    return self._remember(**given)
                case choices.REMIND.name:
                    return self._remind(**given)
                case choices.TASK.name:
                    return _calls(_call("task_add", text=self._message))
                case choices.LIST.name:
                    return _calls(_call("list_schedules"))
                case choices.CANCEL.name:
                    return await self._cancel(**given)
                case choices.MOVE.name:
                    return await self._move(**given)
                case choices.PAUSE.name:
                    return self._pause(**given)
                case choices.RESUME.name:
                    return _calls(_call("pause_heartbeats", minutes=0, **{CONTINUE: True}))
            return self._reply("cannot_erase" if choice == choices.ERASE.name else "cannot")
        except UnclearTimeError as doubt:
            return self._reply("unclear_time", doubt=str(doubt))

    def correct_time(self) -> Completion | None:
        """Moves the reminder that the last turn set, if the message only corrects its time."""
        if not (asked := reminders.corrected_time(self._message, self._now)):
            return None
        store = self._deps.store
        earlier = [one.event_id for one in store.window.entries() if one.event_id != self._turn.id]
        just_set = {one.id for one in store.schedules.soonest() if [one.event_id] == earlier[-1:]}
        found = [one for one in self._context.schedules() if one.id in just_set]
        try:
            if len(found) != 1:
                return None
            return self._moved(found[0], moved(self._when(found[0]), asked, self._now))
        except UnclearTimeError as doubt:
            return self._reply("unclear_time", doubt=str(doubt))

    async def correct(self) -> Completion | None:
        """None if core memory holds nothing to correct."""
        edit = await correction(self._deps, self._message)
        return _calls(_call("core_memory_replace", **edit)) if edit else None

    def confirm(self, step: Exchange) -> Completion:
        if self._turn.failed:
            return self._reply("failed")
        if [call.name for call in step.calls] == ["cancel_schedule", "schedule"]:
            return Completion(text=self._confirmation("moved", step.calls[1], ""))
        lines = [
            self._confirmation(call.name, call, step.results[call.id].text)
            for call in step.calls
            if call.id in step.results
        ]
        return Completion(text="\n".join(lines))

    def _confirmation(self, template: str, call: ToolCall, result: str) -> str:
        store = self._deps.store
        values: dict[str, object] = {"result": result, "given": call.parsed()}
        if call.name == "schedule":
            own = [one for one in store.schedules.soonest() if one.event_id == self._turn.id]
            newest = max(own, key=lambda one: one.id)
            values["when"] = self._worded(as_wake_up(newest, self._now).when)
        elif call.name == "list_schedules":
            values |= self._listing()
        elif call.name == "pause_heartbeats":
            until = store.state().paused_until or self._now
            values["until"] = self._worded(describe_moment(for_speaker(until), self._now))
        return self._deps.prompts(f"replies/{template}", **values)

    def _remember(self, fact: str) -> Completion:
        """What is lasting and about the user goes into core memory, while that has room."""
        deps, text, asked = self._deps, unframed(self._faithful(fact)), self._message.lower()
        dated = with_dates(text, self._now)
        lasting = english.FIRST_PERSON.search(text.lower()) and text == dated
        human = deps.memory.core.block("human")
        fits = count(f"{human.text}\n{text}") <= deps.budget.block_limit(human)
        wanted = "core memory" in asked or (lasting and not re.search(r"\barchiv|\bnote\b", asked))
        if wanted and fits and not human.read_only and self._may("core_memory_append"):
            return _calls(_call("core_memory_append", name=human.name, content=dated))
        return _calls(_call("archival_memory_insert", content=dated))

    def _remind(self, about: str, when: str) -> Completion:
        text = self._faithful(reminders.subject(self._message, about))
        asked = reminders.time_asked(self._message, about, when, self._now)
        if not asked:
            return self._reply("ask_when")
        next_due(asked, self._now)
        return _calls(_call("schedule", when=asked, text=text))

    async def _cancel(self, about: str) -> Completion:
        if not (found := await self._meant(about)):
            return self._ask_which()
        return _calls(*(_call("cancel_schedule", id=one.id) for one in found))

    async def _move(self, about: str, when: str) -> Completion:
        found = await self._meant(about)
        if len(found) != 1:
            return self._ask_which()
        old = self._when(found[0])
        if words := reminders.time_shifted(old, self._message):
            return self._moved(found[0], words)
        if not (asked := reminders.time_asked(self._message, about, when, self._now)):
            return self._reply("ask_when")
        return self._moved(found[0], moved(old, asked, self._now))

    def _moved(self, old: WakeUp, words: str) -> Completion:
        zone = self._when(old).zone
        read_when(words, zone, self._now)
        if not self._may("schedule"):
            return self._reply("failed")
        return _calls(
            _call("cancel_schedule", id=old.id),
            _call("schedule", when=words, text=old.text, zone=zone),
        )

    def _pause(self, duration: str) -> Completion:
        asked = reminders.end_of_pause(self._message, duration, self._now)
        until = next_due(asked or DEFAULT_PAUSE, self._now)
        minutes = round((until - self._now).total_seconds() / 60, 1)
        return _calls(_call("pause_heartbeats", minutes=minutes, **{CONTINUE: True}))

    async def _meant(self, about: str) -> list[WakeUp]:
        if not (every := self._context.schedules()):
            return []
        return await reminders.meant(self._deps.catalogue, every, about, self._message, self._now)

    def _ask_which(self) -> Completion:
        if not self._may("list_schedules"):
            return self._reply("failed")
        return self._reply("ask_which", **self._listing())

    def _listing(self) -> dict[str, object]:
        every = self._context.schedules()
        listed = [(one.text, self._worded(one.when)) for one in every[:MOST_LISTED]]
        return {"reminders": listed, "more": len(every) - len(listed)}

    def _when(self, reminder: WakeUp) -> When:
        if not (schedule := self._deps.store.schedules.get(reminder.id)):
            raise UnclearTimeError("That reminder is no longer set.")
        return when_of(schedule)

    def _faithful(self, text: str) -> str:
        """The model's short version, unless it changed a name, a number, or "I" into "you"."""
        invented = adds_specifics(f"So, {text}", f"{self._before}\n{self._message}")
        turned = re.match(r"(?i)your?\b", text) and text.lower() not in self._message.lower()
        return self._message if invented or turned or not text.strip() else text.strip()

    def _may(self, tool: str) -> bool:
        return any(one.name == tool for one in self._deps.permitted(self._turn.message.rights))

    def _reply(self, template: str, **values: object) -> Completion:
        return Completion(text=self._deps.prompts(f"replies/{template}", **values))

    @property
    def _now(self) -> datetime:
        return for_speaker(self._deps.memory.clock())


def _call(tool: str, /, **arguments: object) -> ToolCall:
    return ToolCall("", tool, json.dumps(arguments, ensure_ascii=False))


def _calls(*calls: ToolCall) -> Completion:
    return Completion(calls=calls)
