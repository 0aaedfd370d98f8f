"""Sending files from the command line and from Python, and getting them back."""

import pytest

from lucy.cli.files import path_and_text
from tests.support.provider import call


@pytest.mark.parametrize("typed", ["'my lease.pdf' Sum up.", r"my\ lease.pdf Sum up."])
def test_a_file_may_be_dropped_on_the_terminal(typed):
    assert path_and_text(typed) == ("my lease.pdf", "Sum up.")


@pytest.mark.slow
def test_files_go_in_and_one_that_comes_back_replaces_nothing(cli, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(f"This is {name}.")
    back = call("use_tool", name="send_file", arguments={"path": "received/000002.txt"})
    cli.provider.script(back)
    cli("send", "--file", tmp_path / "a.txt", "--file", tmp_path / "b.txt", "--save-to", tmp_path)
    assert "This is a.txt." in cli.provider.turns[-1].text
    assert (tmp_path / "b (2).txt").read_text() == "This is b.txt."
    assert "Cannot read" in cli.refusal("send", "--file", tmp_path / "none.txt")

    cli("chat", stdin=f"/file {tmp_path}/b.txt What is it?".encode())
    assert (
        "What is it?" in cli.provider.turns[-1].last and "is b.txt" in cli.provider.turns[-1].last
    )

    cli.provider.script(back)
    replies = cli.client().send("Again.", files=[("c.txt", b"This is c.")])
    assert cli.client().file(replies.files[0]["id"]) == b"This is b.txt."
    assert "the file a.txt" in cli("forget", "--source", tmp_path / "a.txt", "--yes").stdout
    assert cli("forget", "--source", "b.txt", "--yes").stdout.count("the file b.txt") == 2
    cli.client().send("Another.", files=[("c.txt", b"This is not the same.")])
    assert "one of those paths" in cli.refusal("forget", "--source", "c.txt", "--yes")
