"""The copies of agents that a restore has moved aside. Every function blocks."""

import shutil
from contextlib import closing
from pathlib import Path

from lucy.clock import system_clock
from lucy.home import Home
from lucy.memory.forgetting.erase import erase
from lucy.memory.forgetting.plan import Plan, plan
from lucy.memory.forgetting.target import Target
from lucy.memory.skills import Skills
from lucy.prompts import Prompts
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.inspection import verify
from lucy.store.vectors.chroma_server import ChromaServer


def copies_of(home: Home, name: str | None) -> list[Path]:
    """The copies of one agent, or of all. Links are skipped, as one may lead to a live agent."""
    folders = (
        folder
        for place in home.replaced.glob("*")
        for pattern in ("agents/{}/agent.db", "{}/agent.db")
        for folder in (path.parent for path in place.glob(pattern.format(name or "*")))
    )
    inside = home.replaced.resolve()
    return sorted(one for one in folders if (one / "agent.db").resolve().is_relative_to(inside))


def forget_in_copy(
    home: Home, folder: Path, target: Target, server: ChromaServer | None, *, for_good: bool
) -> Plan:
    verify(folder / "agent.db")
    with closing(AgentStore(folder)) as store:
        planned = plan(store, target)
        if for_good:
            skills = Skills(store, None, system_clock)
            skills.sync()
            if planned:
                erase(store, planned, Prompts(home.prompts))
                skills.sync()
            _discard_derived(folder, server)
            store.erasure.scrub(patience=5)
            store.set_state(scrubbing=False)
    return planned


def discard_memory(folder: Path, server: ChromaServer | None) -> None:
    """Deletes a damaged copy's whole memory, since nothing can be erased from it selectively."""
    _discard_derived(folder, server)
    for path in folder.glob("agent.db*"):
        path.unlink()


def delete_copies(home: Home, name: str, server: ChromaServer | None) -> None:
    for folder in copies_of(home, name):
        _discard_derived(folder, server)
        shutil.rmtree(folder)


def _discard_derived(folder: Path, server: ChromaServer | None) -> None:
    if server:
        server.discard(folder / "chroma")
    for name in ("chroma", "restoring", "practising"):
        shutil.rmtree(folder / name, ignore_errors=True)
