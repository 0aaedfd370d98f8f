import os
import shutil

import pytest
import skills_ref

from lucy.errors import InvalidInputError
from lucy.memory.skills import Library, discovery, files
from lucy.settings.schema import SkillSettings
from tests.support.skills import write_skill

CLEAN = "---\nname: tea\ndescription: 'Use when: thirsty.'\n---\n\nBoil.\n\n---\nPour.\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (CLEAN, None),
        (CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("'Use when: thirsty.'", ">\n  Use when:\n  thirsty."), None),
        ("\ufeff" + CLEAN, "byte-order mark"),
        ("\n" + CLEAN, "blank space"),
        (CLEAN.replace("'", ""), "Quote"),
        (CLEAN.replace("'", "").replace(" thirsty", "\n  thirsty"), "Quote"),
        (CLEAN.replace("name: tea", "name: tea\nlicense: a: b"), "Quote"),
        (CLEAN.replace("name: tea", "name: Tea"), "read as tea"),
        (CLEAN.replace("name: tea", "name: ../../tea"), "read as tea"),
        (CLEAN.replace("name: tea\n", ""), "no name"),
        (CLEAN.replace("name: tea", "name: x\nname: tea"), "twice"),
        (CLEAN.replace("name: tea", "name: tea\nversion: 2"), "version"),
        (CLEAN.replace("name: tea", "name: tea\nmetadata: {a: b}"), "reference validator"),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved_and_faults_are_reported(
    skills, roots, text, problem
):
    folder = write_skill(roots["home"] / "tea", text=text)
    [skill] = skills.all()
    assert (skill.name, skill.description) == ("tea", "Use when: thirsty.")
    assert skills.read("tea") == "Boil.\n\n---\nPour."
    assert problem in " ".join(skill.problems) if problem else not skill.problems
    assert bool(skills_ref.validate(folder)) == bool(problem)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no front matter"),
        ("---\nname: bad\n", "never ends"),
        ("---\nname: bad\n---\n", "no description"),
        ("---\n- a\n---\n", "no description"),
        ("---\ndescription:\n  a: b\n---\n", "no description"),
        (f"---\n{BOMB}description: *a30\n---\n", "aliases"),
        (f"---\ndescription: {'[' * 500}{']' * 500}\n---\n", "too deeply"),
        (f"---\ndescription: {'a' * 20_000}\n---\n", "Shorten"),
        (CLEAN + "a" * files.LARGEST_FILE, "1 MiB"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
    ids=range(10),
)
def test_an_unreadable_skill_is_reported_and_spoils_no_other(skills, roots, text, problem):
    write_skill(roots["home"] / "bad", text=text)
    write_skill(roots["home"] / "good")
    assert [skill.name for skill in skills.all()] == ["good"]
    [bad] = skills.scan().unreadable
    assert bad.folder.name == "bad"
    assert problem in bad.problem


def test_skills_are_found_in_categories_and_by_their_own_names(skills, roots):
    root = roots["configured"]
    write_skill(root / "a/b/deep", file="skill.md")
    write_skill(root / "a/other-name", text=CLEAN)
    for ignored in ("a/b/c/too-deep", ".git/hidden", "a/other-name/inner"):
        write_skill(root / ignored)
    (root / "loop").symlink_to("loop")
    (root / "README.md").write_text("Ours.")
    assert [(s.name, len(s.problems)) for s in skills.all()] == [("deep", 1), ("tea", 1)]
    assert skills.read("Deep") == "Do it."
    with pytest.raises(InvalidInputError, match="nearest is tea"):
        skills.get("teas")


def test_the_nearest_origin_wins_a_clash_and_says_what_it_hides(skills, roots):
    for root in roots.values():
        write_skill(root / "tea")
    for hidden, (origin, root) in zip((3, 2, 1, 0), roots.items(), strict=True):
        [skill] = skills.all()
        assert (skill.origin, len(skill.problems)) == (origin, hidden)
        shutil.rmtree(root / "tea")
    assert skills.all() == ()


def test_the_shared_folder_can_be_left_out_and_a_missing_configured_one_is_reported(home, roots):
    write_skill(roots["shared"] / "tea")
    [missing] = Library(home, SkillSettings(shared=False, folders=("nowhere",))).scan()
    assert missing.folder == home.path / "nowhere"


def test_an_edit_shows_at_the_next_look_however_soon_it_comes(skills, roots):
    for number in range(10, 40):
        write_skill(roots["home"] / "tea", f"Take {number}.")
        assert skills.get("tea").description == f"Take {number}."


def test_an_unchanged_skill_is_not_read_again(skills, roots, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_TICK", 0)
    write_skill(roots["home"] / "tea")
    first = skills.all()
    monkeypatch.delattr(discovery, "read_skill")
    assert skills.all() is first
    assert len({*first}) == 1


def test_only_text_files_inside_the_folder_can_be_read(skills, roots, tmp_path):
    folder = write_skill(tmp_path / "real/tea")
    (roots["home"] / "tea").symlink_to(folder)
    secret = write_skill(tmp_path / "real/tea-private") / "SKILL.md"
    (folder / "notes").mkdir()
    (folder / "notes/a.md").write_bytes(b"\xef\xbb\xbfOne\r\n")
    (folder / "alias").symlink_to("notes/a.md")
    (folder / "out").symlink_to(secret)
    (folder / "door").symlink_to(secret.parent)
    (folder / "loop").symlink_to("loop")
    (folder / "image").write_bytes(b"\x89PNG")
    (folder / "huge").write_bytes(b"a" * (files.LARGEST_FILE + 1))
    os.mkfifo(folder / "pipe")
    assert skills.files("tea") == ["alias", "huge", "image", "notes/a.md"]
    assert skills.read("tea", "alias") == skills.read("tea", "./notes/a.md") == "One\n"
    for file in ("../tea-private/SKILL.md", str(secret), "out", "door/SKILL.md", "door/../x"):
        with pytest.raises(InvalidInputError, match="outside"):
            skills.read("tea", file)
    for file in (
        "pipe",
        "notes",
        "image",
        "huge",
        "loop",
        "loop/../out",
        "a\0",
        "\ud800",
        "a" * 999,
    ):
        with pytest.raises(InvalidInputError):
            skills.read("tea", file)


def test_a_skill_file_that_is_a_pipe_or_leads_outside_is_refused(skills, roots, tmp_path):
    for name in ("pipe", "link"):
        (roots["home"] / name).mkdir()
    os.mkfifo(roots["home"] / "pipe/SKILL.md")
    (roots["home"] / "link/SKILL.md").symlink_to(write_skill(tmp_path / "link") / "SKILL.md")
    assert skills.all() == ()
    assert len(skills.scan().unreadable) == 2
