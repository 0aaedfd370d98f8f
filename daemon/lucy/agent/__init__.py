"""One agent at work: the loop, its context, compaction and heartbeats."""
