"""Taking a small model through a worked example, without letting it copy the values."""
