import errno
import os

import pytest

from lucy import ToolError
from lucy.model import tokens
from lucy_tools import files
from lucy_tools.workspace import (
    append_file,
    edit_file,
    list_files,
    move_file,
    read_file,
    run_command,
    write_file,
)


class Agent:
    page_tokens = 100
    folders = ()

    def __init__(self, workspace):
        self.workspace = workspace

    def pages(self, text, size):
        return list(tokens.pages(text, size))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "workspace2").mkdir()
    (tmp_path / "workspace2/secret").write_text("private")
    return tmp_path / "workspace2"


@pytest.fixture
def agent(folder):
    return Agent(folder)


def test_a_written_file_is_found_by_every_spelling_of_its_path(agent, folder):
    write_file(agent, "/workspace/a/b.txt", "héllo\n")
    (folder / "near").symlink_to("a/b.txt")
    (folder / "a/far").symlink_to("/workspace/a")
    for path in ("a/b.txt", "./a//../a/b.txt", f"{folder}/a/b.txt", "near", "a/far/far/b.txt"):
        assert read_file(agent, path) == "héllo\n"
    assert list_files(agent, "/workspace") == list_files(agent) == "a/\nnear (link)"
    assert list_files(agent, "a") == "b.txt (7 bytes)\nfar (link)"
    write_file(agent, "near", "through")
    assert (folder / "a/b.txt").read_text() == "through"


@pytest.mark.parametrize(
    "path",
    [
        "../workspace2/secret",
        "new/../../workspace2/secret",
        "/workspace/../workspace2/secret",
        "/workspace2/secret",
        "{outside}/secret",
        "file",
        "folder/secret",
        "folder/new/file",
        "up/workspace2/secret",
        "chain",
        "dangling",
    ],
)
def test_no_path_or_link_leads_out(agent, folder, outside, path):
    links = {"file": outside / "secret", "folder": outside, "dangling": outside / "new"}
    for name, target in {**links, "up": "..", "chain": "file"}.items():
        (folder / name).symlink_to(target)
    path = path.format(outside=outside)
    for use, *more in ((read_file,), (list_files,), (write_file, "x"), (edit_file, "priv", "x")):
        with pytest.raises(ToolError, match="outside the workspace"):
            use(agent, path, *more)
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"secret": "private"}


@pytest.mark.parametrize("path", ["folder/secret", "file"])
def test_a_link_made_after_the_check_is_not_followed(agent, folder, outside, monkeypatch, path):
    resolve = files._resolve
    link = folder / path.partition("/")[0]

    def resolve_then_link(root, path):
        link.unlink(missing_ok=True)
        names = resolve(root, path)
        link.symlink_to(outside / "secret" if path == "file" else outside)
        return names

    monkeypatch.setattr(files, "_resolve", resolve_then_link)
    for use, *more in ((read_file,), (write_file, "x")):
        with pytest.raises(ToolError):
            use(agent, path, *more)
    assert (outside / "secret").read_text() == "private"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("fifo", "not a regular file"),
        ("fifo/x", "Not a directory"),
        ("loop", "too many links"),
        ("a/" * 100 + "b", "too many links or folders"),
        ("", "is a folder"),
        ("a\0b", "not a valid path"),
        ("x" * 300, "too long"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_what_is_no_file_is_refused_without_blocking(agent, folder, path, reason):
    os.mkfifo(folder / "fifo")
    (folder / "loop").symlink_to("loop")
    for use, *more in ((read_file,), (write_file, "x")):
        with pytest.raises(ToolError, match=reason):
            use(agent, path, *more)
    assert list_files(agent) == "fifo (special)\nloop (link)"


@pytest.mark.parametrize(
    ("data", "reason"),
    [(b"a\0", "binary"), (b"caf\xe9", "not UTF-8"), (b"a" * (2**20 + 1), "over 1 MiB")],
    ids=["binary", "latin-1", "huge"],
)
def test_binary_and_huge_files_are_refused(agent, folder, data, reason):
    (folder / "f").write_bytes(data)
    for use, *more in ((read_file,), (edit_file, "a", "b")):
        with pytest.raises(ToolError, match=reason):
            use(agent, "f", *more)


def test_the_pages_of_a_long_file_fit_and_join_up(agent):
    text = "".join(f"line {number}\n" for number in range(200))
    write_file(agent, "f", text)
    count = int(read_file(agent, "f").partition(":")[0].split()[-1])
    pages = [read_file(agent, "f", page) for page in range(1, count + 1)]
    assert max(map(tokens.count, pages)) <= agent.page_tokens
    assert "".join(page.partition("\n")[2] for page in pages) == text
    with pytest.raises(ToolError, match=f"last page is {count}"):
        read_file(agent, "f", count + 1)


def test_an_edit_keeps_the_bom_the_line_endings_and_the_mode(agent, folder):
    (folder / "f").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nodd\nend\r\n")
    (folder / "f").chmod(0o750)
    assert read_file(agent, "f") == "one\ntwo\nodd\nend\n"
    edit_file(agent, "f", "\ntwo", "\n\\1\n2")
    assert (folder / "f").read_bytes() == b"\xef\xbb\xbfone\r\n\\1\r\n2\r\nodd\nend\r\n"
    assert (folder / "f").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(("old", "reason"), [("aa", "more than"), ("a.", "not in"), ("", "empty")])
def test_an_edit_needs_exactly_one_match(agent, old, reason):
    write_file(agent, "f", "aaa")
    with pytest.raises(ToolError, match=reason):
        edit_file(agent, "f", old, "b")
    assert read_file(agent, "f") == "aaa"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(agent, folder, monkeypatch):
    def full(handle):
        raise OSError(28, "No space left on device")

    write_file(agent, "f", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space"):
        write_file(agent, "f", "new")
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"f": "old"}


def test_a_name_cannot_pass_for_two_entries(agent, folder):
    (folder / "a\nb").touch()
    assert list_files(agent) == r"'a\nb' (0 bytes)"


@pytest.mark.anyio
async def test_an_empty_command_is_refused(agent):
    with pytest.raises(ToolError, match="empty"):
        await run_command(agent, " ")


def test_appending_adds_whole_lines_with_the_files_own_endings(agent, folder):
    (folder / "log").write_bytes(b"a\r\nb")
    for path in ("log", "new/log"):
        append_file(agent, path, "c\nd\n")
    assert (folder / "log").read_bytes() == b"a\r\nb\r\nc\r\nd\r\n"
    assert (folder / "new/log").read_bytes() == b"c\nd\n"


def test_a_file_moves_between_disks_but_not_out_of_reach(agent, folder, outside, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    (folder / "photo").write_bytes(b"\0\1")
    (folder / "done").mkdir()
    (folder / "away").symlink_to(outside)
    for path, to in (("photo", "away"), ("away/secret", "here"), (".", "done"), ("none", "a/b")):
        with pytest.raises(ToolError):
            move_file(agent, path, to)
    monkeypatch.setattr(os, "rename", refuse)
    assert move_file(agent, "photo", "done") == "Moved to done/photo."
    assert (folder / "done/photo").read_bytes() == b"\0\1"
    assert sorted(one.name for one in folder.iterdir()) == ["away", "done"]
