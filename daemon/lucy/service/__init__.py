"""The running daemon: its agents, their timers, and the one set of methods."""
