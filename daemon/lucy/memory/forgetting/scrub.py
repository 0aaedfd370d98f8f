"""Rewriting an agent's files, in which erased rows linger."""

import shutil
from functools import partial

from lucy.memory.mind import Mind
from lucy.store.database import StorageError
from lucy.store.erasure import Erasure


async def scrub(mind: Mind, patience: float = 0) -> None:
    """Does nothing unless a scrub is owed. It waits so long for other programs' reads to end."""
    if not mind.store.state().scrubbing:
        return
    database, erasure = mind.store.database, Erasure(mind.store.database)
    await database.writable()
    mind.skills.sync()
    mind.discard_drafts()
    # These two come first, so that a try which cannot succeed costs nothing.
    await database.alone(partial(erasure.empty_log, patience))
    if shutil.disk_usage(database.path).free < database.path.stat().st_size:
        raise StorageError(f"The disk has no room to rewrite {database.path}. Free some.")
    await mind.index.discard_chroma()
    await database.alone(partial(erasure.scrub, patience))
    await database.writable()
    mind.store.set_state(scrubbing=False)
