"""A small model's tasks. The daemon reads, compares and waits, and the model takes each step."""
