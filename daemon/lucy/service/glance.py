"""An agent at a glance: what waits in it for the owner. The home keeps it, so it holds no text."""

from lucy.agent.agent import Agent
from lucy.model.messages import Json
from lucy.service.delivery import Delivery

_COUNTS = ("messages", "unread", "approvals", "parked", "blocked", "handovers")
UNSEEN: Json = {"guest": False, "last_message": None} | dict.fromkeys(_COUNTS, 0)


def glance_at(delivery: Delivery, agent: Agent) -> Json:
    store, spoken = agent.store, agent.store.transcript.last_spoken()
    return {
        "guest": agent.deps.is_guests,
        "last_message": spoken and spoken.isoformat(),
        "messages": store.records.counts().get("message", 0),
        "unread": len(delivery.unread(agent.name, store)),
        "approvals": len(store.approvals.pending()),
        "parked": store.inbox.count("parked"),
        "blocked": sum(task.state == "blocked" for task in store.tasks.unended()),
        "handovers": sum(one.state == "waiting" for one in store.handovers.open()),
    }
