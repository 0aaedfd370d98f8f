"""Work that outlives a turn: its states, its progress, its check, and the folders it watches."""
