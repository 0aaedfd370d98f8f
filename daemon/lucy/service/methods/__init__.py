"""The one table of methods that every channel calls."""

from lucy.service.methods import conversation, inspection, memory
from lucy.service.methods.table import Call, Peer, invoke

__all__ = ["Call", "Peer", "conversation", "inspection", "invoke", "memory"]
