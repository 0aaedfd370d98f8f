"""One ranking for the tools, automatic recall, the command and the socket."""

from lucy.memory.search.ranking import Hit, Revision, recall, search
from lucy.memory.search.reach import Reach
from lucy.memory.search.weights import Weights

__all__ = ["Hit", "Reach", "Revision", "Weights", "recall", "search"]
