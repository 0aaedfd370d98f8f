import itertools
import shutil

import pytest
import skills_ref
from hypothesis import HealthCheck, assume, given, seed, settings
from hypothesis import strategies as st

from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.memory.skills import Skills, mirror
from tests.support.skills import write_skill

AGENT, OWNER = Cause("agent", "skill_manage"), Cause("owner", "reverted")
NASTY = [
    "---",
    "-",
    "\n---\n",
    ": ",
    " #",
    '"',
    "'",
    "\\",
    "\\x2d",
    "{",
    "[",
    "&a",
    "*a",
    "!!",
    "|",
]
NASTY += [
    "...",
    "%",
    "\t",
    "\r",
    "\x85",
    "\u2028",
    "\ufeff",
    "\uffff",
    "\x7f",
    "\x1b",
    "🍵",
    "null",
]
prose = st.lists(st.sampled_from(NASTY) | st.text(max_size=5), min_size=1, max_size=12).map("".join)
names = st.sampled_from(["null", "true", "no", "123", "1e3", "0x1f", "2026-01-01", "a" * 64])
names |= st.from_regex(r"[a-z0-9]{1,5}(-[a-z0-9]{1,5}){0,2}", fullmatch=True) | prose


@pytest.fixture
def tea(skills):
    skills.save(skills.draft_create("tea", "Makes tea.", "Boil.\nPour."), AGENT)
    return skills.get("tea").folder


@seed(5)
@settings(max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(name=names, description=prose, repeats=st.sampled_from([1, 1, 30]), body=prose)
def test_whatever_is_written_passes_the_reference_validator_and_reads_back(
    skills, name, description, repeats, body
):
    try:
        draft = skills.draft_create(name, description * repeats, body)
    except InvalidInputError:
        assume(False)
    skills.save(draft, AGENT)
    skill, read = skills.get(name), skills.read(name)
    errors, theirs = skills_ref.validate(skill.folder), skills_ref.read_properties(skill.folder)
    skills.remove(name)
    assert (errors, skill.problems, skill.own) == ([], (), True)
    assert theirs.description == skill.description == " ".join((description * repeats).split())
    assert read == draft.body


def test_patches_and_files_are_versions_that_can_be_reverted(skills, store, tea):
    skills.save(skills.draft_patch("tea", "Pour", "Steep"), AGENT)
    skills.save(skills.draft_patch("tea", "Makes", "Brews"), AGENT)
    skills.save(skills.draft_file("tea", "scripts/time.sh", "#!/bin/sh\r\nsleep 1\r\n"), AGENT)
    skills.save(skills.draft_patch("tea", "1", "180", "scripts/time.sh"), AGENT)
    assert (skills.get("tea").description, skills.read("tea")) == ("Brews tea.", "Boil.\nSteep.")
    assert skills.read("tea", "scripts/time.sh") == "#!/bin/sh\nsleep 180\n"
    assert (tea / "scripts/time.sh").stat().st_mode & 0o100
    assert skills.revert("tea", 1, OWNER) == 6
    assert [path.name for path in tea.iterdir()] == ["SKILL.md"]
    assert skills.read("tea") == "Boil.\nPour."
    assert [v.author for v in store.skills.versions("tea")] == ["agent"] * 5 + ["owner"]


def test_a_bad_draft_is_refused(skills, tea):
    skills.save(skills.draft_file("tea", "a/b", "x"), AGENT)
    paths = [
        "../x",
        "/tmp/x",
        "a/../../x",
        ".git/config",
        "skill.md",
        "a",
        "a/b/c",
        "A/B",
        "",
        "x\n",
    ]
    for draft, *arguments in [
        *((skills.draft_file, "tea", path, "x") for path in paths),
        *((skills.draft_create, name, "D.", "B.") for name in ("tea", "../x", "A", "a--b", "a\n")),
        *((skills.draft_create, "x", text, "B.") for text in (" ", "a" * 1025, "\ud800", "\0")),
        *((skills.draft_create, "x", "D.", body) for body in (" ", "a" * 200_001)),
        *((skills.draft_patch, "tea", old, "x") for old in ("", "absent", "o")),
        (skills.draft_patch, "tea", "Makes tea.", ""),
        (skills.draft_patch, "tea", "x", "y", "absent"),
    ]:
        with pytest.raises(InvalidInputError):
            draft(*arguments)


def test_a_save_that_is_rolled_back_reaches_no_folder(skills, store, roots):
    with pytest.raises(KeyError), store.transaction():
        skills.save(skills.draft_create("tea", "Makes tea.", "Boil."), AGENT)
        skills.all()
        raise KeyError
    assert skills.all() == ()
    assert not list(roots["agent"].iterdir())


@pytest.mark.parametrize("origin", ["agent", "home", "shared", "configured"])
def test_a_persons_skill_is_neither_changed_nor_shadowed(skills, roots, origin):
    early = skills.draft_create("tea", "The agent's.", "Boil.")
    write_skill(roots[origin] / "tea", "A person's.")
    with pytest.raises(InvalidInputError, match="exists"):
        skills.draft_create("tea", "Mine.", "Boil.")
    skills.save(early, AGENT)
    assert skills.get("tea").description == "A person's."
    with pytest.raises(InvalidInputError, match="person"):
        skills.draft_patch("tea", "Do", "Undo")


def test_a_pinned_skill_is_not_changed(skills, store, tea):
    store.skills.pin("tea")
    assert skills.get("tea").pinned
    with pytest.raises(InvalidInputError, match="pinned"):
        skills.draft_file("tea", "a", "x")


@pytest.mark.parametrize("edit", ["text", "file", "link"])
def test_a_persons_edit_outlasts_a_draft_until_a_forced_revert(skills, tea, tmp_path, edit):
    early = skills.draft_file("tea", "notes/a.md", "x")
    if edit == "text":
        write_skill(tea, "Mine now.")
    elif edit == "file":
        (tea / "mine.md").write_text("Mine.")
    else:
        (tea / "notes").symlink_to(tmp_path)
    skills.save(early, AGENT)
    assert not skills.get("tea").own
    with pytest.raises(InvalidInputError, match="person"):
        skills.draft_patch("tea", "Boil", "Chill")
    with pytest.raises(InvalidInputError, match="--force"):
        skills.revert("tea", 2, OWNER)
    assert not (tea / "notes/a.md").exists()
    skills.revert("tea", 2, OWNER, force=True)
    assert skills.get("tea").own
    assert skills.files("tea") == ["notes/a.md"]
    assert not (tmp_path / "a.md").exists()


@pytest.mark.parametrize("deleted", [False, True])
def test_a_crash_at_any_write_is_mended_at_the_next_look(
    skills, store, clock, tea, monkeypatch, deleted
):
    skills.save(skills.draft_file("tea", "old/a", "1"), AGENT)
    for point in itertools.count():
        skills.revert("tea", 2, OWNER)
        skills.save(
            skills.version("tea", 1).with_file("old", "2").patched("Boil", "X", None), AGENT
        )
        if deleted:
            shutil.rmtree(tea)
        flushes = iter(range(point))
        with monkeypatch.context() as patch:
            patch.setattr(mirror, "flush", lambda _, left=flushes: next(left))
            try:
                skills.all()
                break
            except StopIteration:
                pass
        restarted = Skills(store, None, clock)
        assert restarted.get("tea").own
        assert (restarted.read("tea"), restarted.files("tea")) == ("X.\nPour.", ["old"])
    assert point > 4


def test_a_folder_that_cannot_be_written_is_reported_and_tried_again(skills, roots):
    draft = skills.draft_create("tea", "Makes tea.", "Boil.")
    roots["agent"].rmdir()
    roots["agent"].write_text("In the way.")
    skills.save(draft, AGENT)
    assert "cannot be written" in skills.scan().unreadable[-1].problem
    roots["agent"].unlink()
    assert skills.get("tea").own


def test_removing_deletes_only_what_is_in_the_home(skills, store, roots, tea, tmp_path):
    write_skill(roots["home"] / "plain")
    (roots["home"] / "linked").symlink_to(write_skill(tmp_path / "linked"))
    (roots["home"] / "category").symlink_to(write_skill(tmp_path / "all/through").parent)
    kept = [write_skill(roots[origin] / origin) for origin in ("shared", "configured")]
    for name in ("tea", "plain", "linked"):
        skills.remove(name)
    for name in ("shared", "configured", "through"):
        with pytest.raises(InvalidInputError, match="only reads"):
            skills.remove(name)
    assert [skill.name for skill in skills.all()] == ["configured", "shared", "through"]
    assert all((folder / "SKILL.md").exists() for folder in [*kept, tmp_path / "linked"])
    assert store.skills.versions() == []
