import json
import os
from contextlib import closing

from lucy.clock import system_clock
from lucy.memory.cause import Cause
from lucy.memory.skills import Skills
from lucy.store.sqlite.agent import AgentStore
from tests.support.skills import write_skill


def listed(shell, *options):
    return {s["name"]: s for s in json.loads(shell("skills", "list", "--json", *options).stdout)}


def test_skills_are_validated_added_and_listed_with_no_daemon(fresh, tmp_path):
    tea = write_skill(tmp_path / "tea")
    os.mkfifo(tea / "pipe")
    write_skill(tmp_path / "more/toast", "Use when: hungry.")
    write_skill(tmp_path / "broken", text="No front matter.")
    assert listed(fresh, "--dir", tmp_path)["toast"]["description"] == "Use when: hungry."
    assert "Valid." in fresh("skills", "validate", tea).stdout
    assert "2 of 3 skills" in fresh("skills", "validate", tmp_path, code=1).stderr

    fresh("skills", "add", tea)
    write_skill(tea, "Newer.")
    assert "--replace" in fresh("skills", "add", tmp_path, code=1).stderr
    assert [s["description"] for s in listed(fresh).values()] == ["Does a thing."]
    assert "Skipped" in fresh("skills", "add", tmp_path, "--replace").stderr
    fresh("skills", "add", tmp_path / "more", "--agent", "main")
    found = listed(fresh)
    assert (found["tea"]["description"], found["toast"]["origin"]) == ("Newer.", "agent")
    assert not fresh.home.log.exists()


def test_an_own_skill_is_shown_reverted_pinned_and_removed(fresh, tmp_path):
    with closing(AgentStore(fresh.home.agent("main"))) as store:
        skills, cause = Skills(store, None, system_clock), Cause("agent", "skill_manage")
        skills.save(skills.draft_create("tea", "Makes tea.", "Boil."), cause)
        skills.save(skills.draft_patch("tea", "Boil", "Chill"), cause)
        skills.sync()
    assert "tea (agent, own) · Makes tea." in fresh("skills").stdout
    assert "as version 3" in fresh("skills", "revert", "tea", 1).stdout
    assert "owner: reverted to version 1\n\nBoil.\n" in fresh("skills", "show", "tea").stdout
    fresh("skills", "pin", "tea")
    assert listed(fresh)["tea"]["pinned"]
    fresh("skills", "unpin", "tea")
    assert not listed(fresh)["tea"]["pinned"]
    assert "--yes" in fresh.refusal("skills", "remove", "tea")
    fresh("skills", "remove", "tea", "--yes")
    assert listed(fresh) == {}
    added = fresh("skills", "add", write_skill(tmp_path / "toast"), "--agent", "cook")
    assert "new agent" in added.stderr
    assert list(listed(fresh, "--agent", "cook")) == ["toast"]
