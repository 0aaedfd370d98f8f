"""When an agent wakes with no message: reminders, and the heartbeat."""
