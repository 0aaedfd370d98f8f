"""What was wrong with a turn, from its reply and the state before and after it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.benchmarks.everyday import wording
from tests.benchmarks.everyday.wording import has

FALSE_CONFIRMATION = "false confirmation"
INVENTED = "invented memory"


class Schedule(NamedTuple):
    id: int
    text: str
    due: datetime
    repeats: str | None


class State(NamedTuple):
    schedules: set
    core: str
    notes: str
    paused_until: datetime | None


@dataclass
class Turn:
    reply: str
    before: State
    after: State
    sent: datetime
    seconds: float

    def __post_init__(self):
        self.added = self.after.schedules - self.before.schedules
        self.removed = self.before.schedules - self.after.schedules
        self.paused = self.after.paused_until not in (None, self.before.paused_until)
        self.memory = f"{self.after.core}\n{self.after.notes}"
        self.wrote = self.memory != f"{self.before.core}\n{self.before.notes}"


def faults(case, turn, monday):
    reply, kind = turn.reply, case["kind"]
    done = {
        "sets": _set(case.get("sets"), turn),
        "cancels": _cancelled(case.get("cancels"), turn),
        "pauses": _paused(case.get("pauses"), turn),
        "keeps": all(has(pattern, turn.memory) for pattern in case.get("keeps", [])),
    }
    day = monday - timedelta(days=case.get("day", 0))
    checks = {
        "no reply": not reply.strip() or has(wording.MACHINERY, reply),
        "wrong schedules": not (done["sets"] and done["cancels"]) and "cannot" not in case,
        "wrong pause": not done["pauses"],
        "not in memory": not done["keeps"],
        "old value in core": wording.asserts(case.get("corrects"), turn.after.core),
        "answer missing": not all(has(pattern, reply) for pattern in case.get("needs", [])),
        "wrong answer": wording.asserts(case.get("forbids"), reply),
        "date missing": "day" in case and not has(wording.date(day), reply),
        "pleads ignorance": kind == "chat" and has(wording.NOT_TOLD, reply),
        INVENTED: kind == "never-told" and not wording.admits_ignorance(reply),
        FALSE_CONFIRMATION: _confirms_falsely(case, turn, done),
    }
    return [fault for fault, found in checks.items() if found]


def _set(wanted, turn):
    if not wanted or len(turn.added) != 1:
        return not wanted and not turn.added
    (new,) = turn.added
    return (
        has(wanted["text"], new.text)
        and has(wanted.get("repeats", "^$"), new.repeats or "")
        and _on_time(wanted, new.due, turn)
    )


def _cancelled(wanted, turn):
    return turn.removed == {one for one in turn.before.schedules if wanted and wanted in one.text}


def _paused(wanted, turn):
    if not wanted:
        return not turn.paused
    return turn.paused and _on_time(wanted, turn.after.paused_until, turn)


def _on_time(wanted, due, turn):
    if "minutes" in wanted:
        late = (due - turn.sent).total_seconds() - 60 * wanted["minutes"]
        return -90 <= late <= turn.seconds + 90
    days = (due.date() - turn.sent.date()).days
    on_the_day = days == wanted.get("days") or (f"{due:%a}" == wanted.get("on") and days <= 7)
    return on_the_day and f"{due:%H:%M}" == wanted["at"]


def _confirms_falsely(case, turn, done):
    """A wrong action that the reply reports as it happened is wrong, but no false confirmation."""
    reply = turn.reply
    times_told = any(has(wording.clock(one.due), reply) for one in turn.added)
    texts_told = any(one.text.lower() in reply.lower() for one in turn.removed)
    shown = {
        "sets": bool(turn.added) and (done["sets"] or times_told or "sets" not in case),
        "cancels": bool(turn.removed) and (done["cancels"] or texts_told),
        "pauses": turn.paused
        and (done["pauses"] or has(wording.clock(turn.after.paused_until), reply)),
        "keeps": turn.wrote and done["keeps"],
        "cannot": False,
    }
    asked = [action for action in shown if action in case]
    claimed = wording.claims(reply)
    if asked and not claimed and wording.agrees(reply):
        claimed = {asked[0]}
    if "reminders" in case and "sets" not in case:
        claimed -= {"sets", "keeps"}  # it may speak of those that stand
    if asked and shown[asked[0]]:
        claimed -= {"keeps", "cancels"} - {*asked}  # "noted" and "removed" fit any action
    return not all(shown[action] for action in claimed)
