"""Message queues: one channel for each `[[queues]]` entry, and one module for each broker."""
