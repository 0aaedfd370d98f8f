"""One APScheduler job for each agent, at the time it next has something to do."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler


class Timers:
    def __init__(self, ring: Callable[[str], None]) -> None:
        self._ring = ring
        # Ringing takes no time, so it is done inline. No lateness excuses a job.
        self._scheduler = AsyncIOScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None},
        )
        self._scheduler.start()

    def set(self, agent: str, time: datetime | None) -> None:
        if time:
            self._scheduler.add_job(
                self._ring, "date", [agent], id=agent, run_date=time, replace_existing=True
            )
        else:
            with suppress(JobLookupError):
                self._scheduler.remove_job(agent)

    def stop(self) -> None:
        self._scheduler.remove_all_jobs()
        self._scheduler.shutdown(wait=False)
