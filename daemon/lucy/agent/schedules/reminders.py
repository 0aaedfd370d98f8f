"""Wake-ups set by the agent or its owner. One that falls due becomes a message in the inbox."""

import secrets
from datetime import datetime, timedelta

from lucy.agent.loops import LoopGuard
from lucy.agent.outbox import Outbox
from lucy.agent.schedules.when import Rule, When, describe, describe_repeat, next_after, read_when
from lucy.clock import was_set_back, zone_named
from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.messages import Incoming, Text
from lucy.prompts import Prompts
from lucy.store.rows import Schedule
from lucy.tool_api import WakeUp

MOST_SCHEDULES = 1000
SHORTEST_INTERVAL = {"owner": 1, "agent": 60}
LATE_AFTER = timedelta(minutes=1)
LONGEST_SILENCE = timedelta(minutes=1)  # after a schedule falls due, while the model is out


class Reminders:
    def __init__(
        self, memory: AgentMemory, prompts: Prompts, outbox: Outbox, loops: LoopGuard
    ) -> None:
        self._store = memory.store
        self._now = memory.clock
        self._prompts = prompts
        self._outbox = outbox
        self._loops = loops

    def draft(self, when: str, text: str, zone: str | None, cause: Cause) -> Schedule:
        """Checked, but not yet saved."""
        read = read_when(when, zone, now := self._now())
        if read.every and read.every < (shortest := SHORTEST_INTERVAL[cause.author]):
            raise InvalidInputError(f"The shortest interval is {shortest} s.")
        if self._store.schedules.count() >= MOST_SCHEDULES:
            raise InvalidInputError(f"There can be {MOST_SCHEDULES} schedules. Cancel one first.")
        schedule = Schedule(
            id=self._store.schedules.reserve_id(),
            text=text,
            author=cause.author,
            event_id=cause.event_id,
            due=read.due,
            zone=read.zone,
            every=read.every,
            cron=read.cron,
            rule=read.rule.to_json() if read.rule else None,
            until=read.until,
        )
        if next_after(read, now) == read.due:  # it has no later start
            schedule.reckoned = now
        return schedule

    def next_due(self) -> datetime | None:
        return next((schedule.due for schedule in self._store.schedules.soonest(1)), None)

    def fire_soonest(self) -> None:
        """The message and the next time are one commit, so a run is neither lost nor doubled."""
        store, now = self._store, self._now()
        with store.transaction():
            (schedule,) = store.schedules.soonest(1)
            message = self._message(schedule, late=now - schedule.due > LATE_AFTER)
            is_loop = self._loops.add_to_inbox(message).state == "parked"
            if is_loop or not self._move_to_next_run(schedule, now):
                store.schedules.remove([schedule.id])
        if is_loop:
            self._loops.tell_owner("schedules")

    def tell_of_delays(self, next_try: datetime) -> None:
        """The owner's reminders that must wait for the model are sent once, in their own words."""
        store, now = self._store, self._now()
        waiting = [turn.message for turn in store.inbox.waiting_reminders()] + [
            self._message(schedule, late=False)
            for schedule in store.schedules.soonest()
            if schedule.due <= now
        ]
        for message in waiting:
            is_owners = message.rights == "owner" or not message.reply_to
            if next_try - message.time > LONGEST_SILENCE and is_owners:
                since = now - message.time
                self._outbox.tell_owner(
                    "notices/delayed", unless_within=since, about=message, text=message.text
                )

    def follow_clock(self) -> None:
        """A next run that was worked out while the clock was ahead is worked out again."""
        now = self._now()
        for schedule in self._store.schedules.reckoned_after(now):
            if was_set_back(schedule.reckoned, now):
                self._move_to_next_run(schedule, now)

    def _message(self, schedule: Schedule, *, late: bool) -> Incoming:
        """It has the rights of the turn that set it, and its reply goes where that turn's went."""
        turn = self._store.inbox.lookup(schedule.event_id)
        parent = turn.message if turn else None
        zone = schedule.zone if parent and parent.zone else None
        text = self._prompts(
            "schedule",
            id=schedule.id,
            text=schedule.text,
            due=schedule.due.astimezone(zone_named(zone) if zone else None),
            late=late,
            repeats=schedule.repeats,
            again=next_after(when_of(schedule), self._now()) is not None,
        )
        message = Incoming(
            key=f"schedule-{schedule.id}-{secrets.token_hex(8)}",  # a clock set back repeats a time
            kind="schedule",
            parts=(Text(text),),
            time=min(schedule.due, self._now()),
            rights=schedule.source,
            conversation=schedule.conversation,
            sender=parent.sender if parent else None,
            channel=parent.channel if parent else None,
            reply_to=parent.reply_to if parent else None,
            zone=zone,
        )
        return self._loops.descended(message, schedule, parent)

    def _move_to_next_run(self, schedule: Schedule, now: datetime) -> bool:
        if again := next_after(when_of(schedule), now):
            schedule.due, schedule.reckoned = again, now
            self._store.schedules.save(schedule)
        return again is not None


def when_of(schedule: Schedule) -> When:
    rule = Rule.from_json(schedule.rule) if schedule.rule else None
    return When(schedule.due, schedule.zone, schedule.every, schedule.cron, rule, schedule.until)


def as_wake_up(schedule: Schedule, now: datetime) -> WakeUp:
    when, due = when_of(schedule), schedule.due.astimezone(zone_named(schedule.zone))
    return WakeUp(
        id=schedule.id,
        text=schedule.text,
        due=due,
        repeats=describe_repeat(when),
        when=describe(when, now),
    )
