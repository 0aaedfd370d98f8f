"""The one table of methods that every channel calls."""

from lucy.service.methods import (
    conversation,
    curation,
    forgetting,
    importing,
    inspection,
    memory,
    transfer,
)
from lucy.service.methods.table import Call, Peer, invoke

__all__ = [
    "Call",
    "Peer",
    "conversation",
    "curation",
    "forgetting",
    "importing",
    "inspection",
    "invoke",
    "memory",
    "transfer",
]
