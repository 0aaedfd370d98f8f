"""Counting the tries at a turn, and deciding whose fault it is when one fails."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from lucy.agent.deps import AgentDeps
from lucy.agent.journal import Journal
from lucy.errors import LucyError, StorageError
from lucy.logs import log
from lucy.messages import TurnState
from lucy.model.failures import (
    CapError,
    ModelError,
    OutageError,
    RefusedError,
    ServerError,
    SilenceError,
)
from lucy.model.tokens import both_ends

MOST_ATTEMPTS = 3


class Attempts:
    def __init__(self, deps: AgentDeps) -> None:
        self._deps = deps
        self._inbox = deps.store.inbox
        # The turn whose last try was not its fault, while a full disk keeps that unwritten.
        self._excused: int | None = None

    async def may_try(self, turn: TurnState) -> bool:
        """A turn that has used up its tries is parked."""
        if self._excused:
            self._take_back(self._excused)
            turn.attempts = self._inbox.get(turn.id).attempts
        if turn.attempts >= MOST_ATTEMPTS:
            log.error("event.parked", attempts=turn.attempts)
            Journal(self._deps, turn).park()
            return False
        await self._deps.model.prepare()
        # A small probe goes before the last try, so that an outage parks nothing. It also goes
        # first after an outage has reset the count, since a failed try would be charged.
        if turn.attempts in (0, MOST_ATTEMPTS - 1) and turn.error:
            await self._rule_out_outage(turn)
        return True

    @asynccontextmanager
    async def counted(self, turn: TurnState) -> AsyncIterator[None]:
        """Raises OutageError or StorageError when the turn should wait and be tried later."""
        turn.attempts += 1  # beforehand, so that a turn which kills the process is counted too
        self._inbox.set_attempts(turn.id, turn.attempts)
        try:
            yield
        except RefusedError as refusal:
            if await self._clear_refused_history(turn):
                self._take_back(turn.id)
            elif not turn.fragments:  # or it is tried alone, as the fault may lie with one of them
                Journal(self._deps, turn).refuse(str(refusal))
        except (ServerError, SilenceError) as error:
            self._inbox.note_error(turn.id, error.summary)
            raise
        except (OutageError, StorageError, anyio.get_cancelled_exc_class()):
            self._excused = turn.id
            with suppress(StorageError):
                self._take_back(turn.id)
            raise
        except Exception as error:
            log.error("turn.failed", exc_info=True)
            unknown = f"An internal error ({type(error).__name__}); the log has its place."
            self._inbox.note_error(turn.id, str(error) if isinstance(error, LucyError) else unknown)

    def _take_back(self, id: int) -> None:
        if turn := self._inbox.lookup(id):
            self._inbox.set_attempts(id, turn.attempts - 1)
        self._excused = None

    async def _rule_out_outage(self, turn: TurnState) -> None:
        try:
            await self._deps.model.probe(self._deps.prompts("probe"))
        except CapError:
            raise
        except OutageError:
            self._inbox.set_attempts(turn.id, 0)
            raise

    async def _clear_refused_history(self, turn: TurnState) -> bool:
        """True if the provider objects to an earlier turn, such as its own last reply.

        Every later message would be refused for it. The summary leaves out the exchange at fault.
        """
        deps = self._deps
        earlier = [entry for entry in deps.store.window.entries() if entry.event_id != turn.id]
        if not earlier:
            return False
        transcript = deps.prompts("summary_line", entries=earlier)
        try:
            await deps.model.ping(deps.prompts("probe"), both_ends(transcript, deps.budget.room))
        except RefusedError:
            deps.compactor.evict(earlier)
            await deps.compactor.summarise()
            return True
        except ModelError as error:
            log.warning("refusal.unexplained", reason=error.summary)
        return False
