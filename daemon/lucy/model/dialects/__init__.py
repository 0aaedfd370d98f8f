"""The ways of offering tools to a model, and of reading its calls."""
