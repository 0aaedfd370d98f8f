"""Quiet hours, as people write them: "22:00-07:00", "10pm to 7am"."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta

_TIME = r"(\d\d?)(?:[:.]?(\d\d))? *([ap]m)?"
_FORM = 'expected a start and an end, such as "22:00-07:00"'


@dataclass(frozen=True)
class QuietHours:
    """In local time. With the same start and end, there are none."""

    start: time = time()
    end: time = time()

    def __contains__(self, moment: datetime) -> bool:
        if self.start == self.end:
            return False
        now = moment.astimezone().time()
        return (self.start <= now < self.end) or (
            self.end < self.start and not self.end <= now < self.start
        )

    def put_off(self, due: datetime, now: datetime) -> datetime:
        """When something may happen that is due then, or is overdue."""
        if (moment := max(due, now)) not in self:
            return due
        local = moment.astimezone()
        day = local.date() + timedelta(days=local.time() >= self.end)
        return datetime.combine(day, self.end.replace(fold=1)).astimezone()


def parse_quiet_hours(value: object) -> QuietHours:
    if isinstance(value, QuietHours):
        return value
    if (text := str(value).strip().lower()) in ("", "off", "false", "none"):
        return QuietHours()
    if not (found := re.fullmatch(rf"{_TIME} *(?:[-–—]|to|until) *{_TIME}", text)):
        raise ValueError(_FORM)
    hours = QuietHours(_time(*found.groups()[:3]), _time(*found.groups()[3:]))
    if hours.start == hours.end:
        raise ValueError('it ends when it starts. For no heartbeats, set heartbeat.every = "off"')
    if bool(found[3]) != bool(found[6]) and int(found[4 if found[3] else 1]) <= 12:
        raise ValueError("give am or pm for both times, or for neither")
    return hours


def _time(hour: str, minute: str | None, half: str | None) -> time:
    if int(hour) > (12 if half else 24) or int(minute or 0) > 59:
        raise ValueError(_FORM)
    return time(int(hour) % 12 + 12 * (half == "pm") if half else int(hour) % 24, int(minute or 0))
