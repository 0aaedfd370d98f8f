"""Wake-ups set by the agent or its owner. One that falls due becomes an event in the inbox."""

import secrets
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from lucy.agent import loops
from lucy.agent.deps import AgentDeps
from lucy.agent.schedules.when import When, next_after, read_when
from lucy.agent.speech import post_to_owner
from lucy.clock import was_set_back
from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.store.rows import InboxEvent, Schedule
from lucy.tool_api import WakeUp

MOST_SCHEDULES = 1000
SHORTEST_INTERVAL = {"owner": 1, "agent": 60}
LATE_AFTER = timedelta(minutes=1)
LONGEST_SILENCE = timedelta(minutes=1)  # after a schedule falls due, while the model is out


def draft(deps: AgentDeps, when: str, text: str, zone: str | None, cause: Cause) -> Schedule:
    """Checked, but not yet saved."""
    read = read_when(when, zone, now := deps.memory.clock())
    if read.every and read.every < (shortest := SHORTEST_INTERVAL[cause.author]):
        raise InvalidInputError(f"The shortest interval is {shortest} s.")
    if deps.store.schedules.count() >= MOST_SCHEDULES:
        raise InvalidInputError(f"There can be {MOST_SCHEDULES} schedules. Cancel one first.")
    schedule = Schedule(text=text, author=cause.author, event_id=cause.event_id, **vars(read))
    if (first := next_after(read, now)) and first.astimezone(UTC) == read.due:  # no later start
        schedule.reckoned = now
    return schedule


def as_wake_up(schedule: Schedule) -> WakeUp:
    every = schedule.every and f"every {timedelta(seconds=schedule.every)}"
    due = schedule.due.astimezone(ZoneInfo(schedule.zone))
    return WakeUp(id=schedule.id, text=schedule.text, due=due, repeats=every or schedule.cron)


def next_due(deps: AgentDeps) -> datetime | None:
    return next((schedule.due for schedule in deps.store.schedules.soonest(1)), None)


def fire_soonest(deps: AgentDeps) -> None:
    """The event and the next time are one commit, so a run is neither lost nor doubled."""
    store, now = deps.store, deps.memory.clock()
    with store.transaction():
        (schedule,) = store.schedules.soonest(1)
        text = _announcement(deps, schedule, late=now - schedule.due > LATE_AFTER)
        key = f"schedule-{schedule.id}-{secrets.token_hex(8)}"  # a clock set back repeats a time
        event = InboxEvent(key=key, kind="schedule", text=text, time=now, source=schedule.source)
        loops.inherit(deps, event, schedule)
        is_loop = loops.park_if_looping(deps, event)
        store.inbox.save(event)
        if is_loop or not _move_to_next_run(deps, schedule, now):
            store.schedules.remove([schedule.id])
    if is_loop:
        loops.tell_owner(deps, "schedules")


def tell_of_delays(deps: AgentDeps, next_try: datetime) -> None:
    """What is due and must wait for the model is sent to the owner, once, in its own words."""
    store, now = deps.store, deps.memory.clock()
    waiting = store.inbox.waiting_reminders() + [
        (schedule.due, _announcement(deps, schedule, late=False))
        for schedule in store.schedules.soonest()
        if schedule.due <= now
    ]
    for due, reminder in waiting:
        text = deps.prompts("notices/delayed", text=reminder, agent=deps.name)
        if next_try - due > LONGEST_SILENCE and not store.records.has_notice(text, since=due):
            with store.transaction():
                notice = post_to_owner(deps, deps.memory.keep("notice", text))
            deps.publish(notice)


def follow_clock(deps: AgentDeps) -> None:
    """A next run that was worked out while the clock was ahead is worked out again."""
    now = deps.memory.clock()
    for schedule in deps.store.schedules.reckoned_after(now):
        if was_set_back(schedule.reckoned, now):
            _move_to_next_run(deps, schedule, now)


def _announcement(deps: AgentDeps, schedule: Schedule, *, late: bool) -> str:
    return deps.prompts("schedule", text=schedule.text, due=as_wake_up(schedule).due, late=late)


def _move_to_next_run(deps: AgentDeps, schedule: Schedule, now: datetime) -> bool:
    if again := next_after(When(schedule.due, schedule.zone, schedule.every, schedule.cron), now):
        schedule.due, schedule.reckoned = again.astimezone(UTC), now
        deps.store.schedules.save(schedule)
    return again is not None
