"""Routines: what successes have in common, worked out from their calls and with no model."""
