"""Practice: tasks that can be reset, run by a throwaway copy of the agent, and checked."""
