"""One try at an event's turn, and whose fault it is if that fails."""

from contextlib import suppress
from weakref import WeakKeyDictionary

import anyio
import structlog

from lucy.agent import compaction
from lucy.agent.deps import AgentDeps
from lucy.agent.journal import Journal
from lucy.agent.turn import Turn
from lucy.errors import LucyError
from lucy.model.failures import (
    CapError,
    ModelError,
    OutageError,
    RefusedError,
    ServerError,
    SilenceError,
)
from lucy.model.tokens import both_ends
from lucy.store.rows import InboxEvent
from lucy.store.sqlite.database import StorageError
from lucy.store.sqlite.mail import Inbox

log = structlog.get_logger()

MOST_ATTEMPTS = 3

# The event whose last try was not its fault, while a full disk keeps that from being written.
_excused: WeakKeyDictionary[Inbox, int] = WeakKeyDictionary()


async def attempt(deps: AgentDeps, event: InboxEvent) -> None:
    """Raises OutageError or StorageError when the event should wait and be tried later."""
    inbox = deps.store.inbox
    if inbox in _excused:
        _take_back(inbox)
        event = inbox.get(event.id)
    if event.attempts >= MOST_ATTEMPTS:
        log.error("event.parked", attempts=event.attempts)
        Journal(deps, event).park()
        return
    await deps.model.prepare()
    # Before the last try. In an outage too, since a failed try is charged and a probe is small.
    if event.attempts in (0, MOST_ATTEMPTS - 1) and event.error:
        await _rule_out_outage(deps, event)
    # Counted beforehand, so that a turn which kills the process is counted too.
    inbox.count_attempt(event.id, +1)
    event = inbox.get(event.id)
    try:
        await deps.store.database.sync()
        await deps.store.database.writable()
        await Turn(deps, event).run()
    except RefusedError as refusal:
        if await _clear_refused_history(deps, event):
            inbox.count_attempt(event.id, -1)
        else:
            Journal(deps, event).refuse(str(refusal))
    except (ServerError, SilenceError) as error:
        inbox.note_error(event.id, error.summary)
        raise
    except (OutageError, StorageError, anyio.get_cancelled_exc_class()):
        _excused[inbox] = event.id
        with suppress(StorageError):
            _take_back(inbox)
        raise
    except Exception as error:
        log.error("turn.failed", exc_info=True)
        inbox.note_error(event.id, _describe(error))


def _take_back(inbox: Inbox) -> None:
    inbox.count_attempt(_excused[inbox], -1)
    del _excused[inbox]


async def _rule_out_outage(deps: AgentDeps, event: InboxEvent) -> None:
    try:
        await deps.model.probe(deps.prompts("probe"))
    except CapError:
        raise
    except OutageError:
        deps.store.inbox.count_attempt(event.id, -event.attempts)
        raise


async def _clear_refused_history(deps: AgentDeps, event: InboxEvent) -> bool:
    """True if the provider objects to an earlier turn, such as its own last reply.

    Every later message would be refused for it. The summary leaves out the exchange at fault.
    """
    earlier = [entry for entry in deps.store.window.entries() if entry.event_id != event.id]
    if not earlier:
        return False
    transcript = deps.prompts("summary_line", entries=earlier)
    try:
        await deps.model.ping(deps.prompts("probe"), both_ends(transcript, deps.budget.room))
    except RefusedError:
        compaction.evict(deps, earlier)
        await compaction.summarise(deps)
        return True
    except ModelError as error:
        log.warning("refusal.unexplained", reason=error.summary)
    return False


def _describe(error: Exception) -> str:
    if isinstance(error, LucyError):
        return str(error)
    return f"An internal error ({type(error).__name__}); the log has its place."
