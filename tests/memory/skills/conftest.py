from contextlib import closing

import pytest

from lucy.memory.skills import Library, Skills
from lucy.settings.schema import SkillSettings
from lucy.store.sqlite.agent import AgentStore


@pytest.fixture
def store(home):
    with closing(AgentStore(home.agent("main"))) as store:
        yield store


@pytest.fixture
def roots(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    roots = {
        "agent": home.agent("main") / "skills",
        "home": home.path / "skills",
        "shared": tmp_path / ".agents/skills",
        "configured": tmp_path / "team",
    }
    for root in roots.values():
        root.mkdir(parents=True)
    return roots


@pytest.fixture
def skills(home, store, roots, clock):
    return Skills(store, Library(home, SkillSettings(folders=("~/team",))), clock)
