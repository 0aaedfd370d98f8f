"""One APScheduler job for each agent, at the time it next has something to do."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import anyio
from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from lucy.clock import Clock, was_set_back

CHECK_EVERY = 15  # seconds


class Timers:
    def __init__(self, ring: Callable[[str], None], clock: Clock) -> None:
        self._ring = ring
        self._clock = clock
        self._latest = clock()
        # Ringing takes no time, so it is done inline. No lateness excuses a job.
        self._scheduler = AsyncIOScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None},
        )
        self._scheduler.start()

    def set(self, agent: str, time: datetime | None) -> None:
        self._latest = max(self._latest, self._clock())
        if time:
            self._scheduler.add_job(
                self._ring, "date", [agent], id=agent, run_date=time, replace_existing=True
            )
        else:
            with suppress(JobLookupError):
                self._scheduler.remove_job(agent)

    async def watch_clock(self) -> None:
        """The scheduler sleeps on a clock that neither jumps nor runs while the machine sleeps."""
        while True:
            await anyio.sleep(CHECK_EVERY)
            self.check()

    def check(self) -> None:
        """If the clock was set back, every agent must work out its time afresh."""
        now = self._clock()
        set_back, self._latest = was_set_back(self._latest, now), now
        for job in self._scheduler.get_jobs():
            if set_back or job.next_run_time <= now:
                job.remove()
                self._ring(job.id)

    def stop(self) -> None:
        self._scheduler.remove_all_jobs()
        self._scheduler.shutdown(wait=False)
