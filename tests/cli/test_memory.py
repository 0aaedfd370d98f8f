import json
import re
import sys


def test_a_block_is_edited_in_an_editor_shown_in_history_and_undone(cli, tmp_path):
    cli("memory", "set", "human", "Keeps bees.")
    editor = tmp_path / "editor.py"
    editor.write_text("import sys; open(sys.argv[1], 'a').write('Rows on Sundays.\\r\\n')")
    edited = cli("memory", "edit", "human", VISUAL=f"{sys.executable} {editor}")

    assert cli("memory", "show", "human").stdout == "Keeps bees.\nRows on Sundays.\n"
    history = cli("memory", "history", "human").stdout
    assert re.search(r"owner: edited\n  \+ Rows on Sundays\.", history)
    cli("memory", "undo", edited.stdout.split()[-1])
    assert "  Keeps bees.\n" in cli("memory").stdout
    assert "Rows" not in cli("memory").stdout


def test_notes_are_listed_and_a_removed_one_only_with_all(cli):
    id = cli("memory", "add", "Bins go out on Monday.").stdout.split()[1].strip(".")
    id = cli("memory", "correct", id, "Bins go out on Friday.").stdout.split()[1].strip(".")
    assert "Why: It has “Friday”." in cli("search", "--why", "friday").stdout
    assert "Bins go out" in cli("memory", "archive").stdout
    cli("memory", "remove", id)
    assert cli("memory", "archive").stdout == ""
    item, _ = json.loads(cli("memory", "archive", "--all", "--json").stdout)["items"]
    assert item["current"] is False


def test_forget_only_previews_without_yes_and_then_reports_the_bytes(cli):
    cli("send", "My PIN is Okapi-5150.")
    preview = cli("forget", "okapi-5150", code=1)
    assert "My PIN is Okapi-5150." in preview.stdout
    assert "--yes" in preview.stderr
    assert "Okapi" in cli("search", "PIN").stdout
    assert "no trace is left" in cli("forget", "okapi-5150", "--yes").stdout
    assert cli("search", "PIN").stdout == ""


def test_forget_in_a_piped_chat_is_a_command_and_never_a_message(cli):
    done = cli("chat", stdin=b"My PIN is Tapir-8080.\n/forget tapir-8080\n/forget yes\n")
    assert done.stdout == "OK.\n"
    assert "no trace is left" in done.stderr
    assert not any("/forget tapir" in request.text for request in cli.provider.requests)
