"""Backups of a home or one agent. They run in the command's process, never in the daemon's."""
