"""Guided mode: the daemon leads a small model through a turn, one narrow question at a time."""
