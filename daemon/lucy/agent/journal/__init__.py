"""A turn's commits, and what they write."""

from lucy.agent.journal.journal import Journal

__all__ = ["Journal"]
