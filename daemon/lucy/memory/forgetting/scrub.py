"""Rewriting an agent's files, in which erased rows linger."""

import shutil
from functools import partial

from lucy.memory.agent_memory import AgentMemory
from lucy.store.sqlite.database import StorageError
from lucy.store.sqlite.erasure import Erasure


async def scrub(memory: AgentMemory, patience: float = 0) -> None:
    """Does nothing unless a scrub is owed. It waits `patience` seconds for other readers."""
    if not memory.store.state().scrubbing:
        return
    database, erasure = memory.store.database, Erasure(memory.store.database)
    await database.writable()
    memory.skills.sync()
    memory.discard_drafts()
    # These two come first, so that a try which cannot succeed costs nothing.
    await database.alone(partial(erasure.empty_log, patience))
    if shutil.disk_usage(database.path).free < database.path.stat().st_size:
        raise StorageError(f"The disk has no room to rewrite {database.path}. Free some.")
    await memory.index.discard_chroma()
    await database.alone(partial(erasure.scrub, patience))
    await database.writable()
    memory.store.set_state(scrubbing=False)
