"""Tidying in idle time. Only `writing` calls a model, and everything works without it."""
