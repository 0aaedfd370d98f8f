"""What a queue and a webhook both do with a message whose sender does not wait for the answer."""

import secrets

from lucy.agent.agent import Agent
from lucy.service.daemon import Daemon
from lucy.store.rows import InboxEvent
from lucy.store.sqlite.mail import REUSED


def accept(daemon: Daemon, agent: Agent, event: InboxEvent) -> None:
    """Other words under a used id are a new message, since their sender would miss an error."""
    inbox = agent.deps.store.inbox
    if not inbox.holds(event):
        if inbox.state_of(event.key):
            event.key += REUSED + secrets.token_hex(4)
        agent.take(event)
    retry_now(daemon, agent)


def retry_now(daemon: Daemon, agent: Agent) -> None:
    """A message is a reason to try a failing model again, but it lifts no spend cap."""
    if not (agent.stall and agent.stall.capped):
        agent.retry_now()
    daemon.pool.wake(agent.name)
