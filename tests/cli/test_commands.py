import json
import re

import pytest

from lucy.cli import lucy
from tests.support.provider import Fail, Reply, call


def test_send_prints_the_reply_and_the_same_id_runs_no_second_turn(cli):
    cli.provider.script("First.")
    assert cli("send", "--id", "a", "Hello.").stdout == "First.\n"
    assert cli("send", "--id", "a", "Hello.").stdout == "First.\n"


def test_a_dash_sends_all_of_stdin_as_one_message(cli):
    cli("send", "-", stdin="\ufeffCafé\r\nau lait\r\n".encode())
    assert "Café\nau lait" in [hit["text"] for hit in cli.client().search("lait")]
    assert "UTF-8" in cli.refusal("send", "-", stdin="Café".encode("utf-16"))


def test_a_new_agent_is_announced_once_with_the_nearest_name(cli):
    assert re.search("new agent, mian.*is main", cli("send", "Hi.", "--agent", "mian").stderr)
    assert cli("send", "Hi.", "--agent", "mian").stderr == ""


def test_reading_from_an_unknown_agent_does_not_create_it(cli):
    assert "no agent" in cli.refusal("search", "anything")
    assert "does not exist" in cli("status").stdout


def test_status_and_context_show_the_agent(cli):
    cli("send", "My sister lives in Porto.")
    assert json.loads(cli("status", "--json").stdout)["agent"]["messages"] == 2
    assert "openai/stand-in" in cli("status").stdout
    context, table = json.loads(cli("context", "--json").stdout), cli("context").stdout
    for section in context["sections"]:
        assert re.search(f"{section['name']} +{section['tokens']:,}", table)
    assert "Porto" not in table and "Porto" in cli("context", "--full").stdout


def test_an_import_is_searchable_at_once_and_adds_nothing_twice(cli, tmp_path):
    rows = [{"id": n, "speaker": "Ana", "text": f"Note {n}."} for n in range(120)]
    rows.append({"id": "last", "speaker": "Ana", "text": "The spare key is under the fern."})
    path = tmp_path / "talk.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    assert "121 messages added" in cli("import", path).stdout
    [hit] = json.loads(cli("search", "spare key", "--limit", 1, "--json").stdout)["hits"]
    assert (hit["source_id"], hit["speaker"]) == ("last", "Ana")
    assert "under the fern" in cli("search", "spare", "key").stdout
    again = cli("import", path.rename(tmp_path / "renamed.jsonl"))
    assert "0 messages added, 121 already known" in again.stdout


def test_a_bad_file_is_skipped_whole_and_the_others_are_imported(cli, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"speaker": "Ana", "text": "One."}\n{"speaker"')
    (tmp_path / "good.jsonl").write_text('{"speaker": "Ana", "text": "Two."}')
    done = cli("import", tmp_path / "bad.jsonl", tmp_path / "good.jsonl", code=1)
    assert "bad.jsonl, line 2" in done.stderr
    assert cli.client().status()["agent"]["messages"] == 1


def test_piped_chat_prints_only_replies_whatever_the_line_endings(cli):
    cli.provider.script(
        Reply(calls=[call("archival_memory_insert", content="A note.")], reasoning="Hmm."),
        "First.",
        "Second.",
    )
    done = cli("chat", "--thoughts", stdin=b"\xef\xbb\xbfOne.\r\n\r\n  \nTwo.")
    assert done.stdout == "First.\nSecond.\n"
    assert "Hmm." in done.stderr


def test_lines_piped_in_an_outage_are_all_kept_and_their_replies_wait_for_the_next_chat(cli):
    cli.provider.outage = Fail(401)
    done = cli("chat", stdin=b"One.\nTwo.\nThree.\n", code=1)
    assert done.stdout == "" and done.stderr.count("is kept") == 3

    cli.provider.outage = None
    cli.provider.script("1", "2", "3", "4")
    assert cli("send", "Four.").stdout == "4\n"
    assert cli("chat").stdout == "1\n2\n3\n"
    assert cli("chat").stdout == ""


@pytest.mark.parametrize("arguments", [["status"], ["send", "Hi."], ["search", "hi"], ["chat"]])
def test_client_commands_import_nothing_heavy(shared_daemon, arguments):
    trace = shared_daemon(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = set(re.findall(r"\| +(\w+)", trace))
    assert "click" in imported
    assert not imported & {"litellm", "chromadb", "pydantic", "rich", "prompt_toolkit", "anyio"}


@pytest.mark.parametrize("name", lucy.commands)
def test_every_command_has_an_example_in_its_help(name):
    assert "Example" in lucy.commands[name].help


def test_commands_show_times_in_the_owners_zone(cli):
    cli("send", "I like plums.")
    shown = cli("search", "plums", LUCY_USER__ZONE="Pacific/Kiritimati").stdout
    elsewhere = cli("search", "plums", LUCY_USER__ZONE="Pacific/Niue").stdout
    assert "plums" in shown
    assert shown != elsewhere
