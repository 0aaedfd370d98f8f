"""Facts that stay current: extract claims, decide what each changes, apply it."""
