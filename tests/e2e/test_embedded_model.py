"""The default model for real, in the smallest window that Lucy promises to work in."""

import time

import pytest

from tests.benchmarks import hands
from tests.benchmarks.conversation import fill_memory, quiz, talking, timings
from tests.benchmarks.harness import serving, wait_until_idle

pytestmark = [pytest.mark.model, pytest.mark.timeout(3000)]

WINDOW = 2560


def test_it_remembers_past_its_window_and_a_restart_and_uses_its_tools(home):
    home.create()
    with talking(home.path, WINDOW) as talk:
        fill_memory(talk)
        print(timings(talk.seconds))

    with talking(home.path, WINDOW) as talk:
        remembered = quiz(talk)
        print(f"{remembered} of 10 remembered")

        talk.say("Add to your core memory that I play the accordion.")
        talk.say("Please archive this note: the boiler was serviced in May.")
        talk.say("Pause your heartbeats for 45 minutes.")
        wait_until_idle(talk.client)

        assert remembered >= 8
        core = talk.context().partition("<persona>")[2].partition("</human>")[0]
        assert "accordion" in core.lower()
        notes = [hit["text"] for hit in talk.client.search("boiler") if hit["kind"] == "note"]
        assert any("boiler" in note.lower() for note in notes)
        assert talk.client.status()["agent"]["paused_until"]


def test_it_answers_from_a_plug_in_and_an_mcp_server_and_follows_a_skill(home):
    assert hands.passes(home, hands.CASES[:3]) == [True] * 3


def test_it_is_unloaded_when_idle_and_loaded_again_for_a_message(home):
    home.create()
    quiet = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_BACKGROUND__FACTS": "false"}
    with serving(home.path, **quiet, LUCY_EMBEDDED__UNLOAD_AFTER="10s") as client:
        client.send("My cat is called Biscuit.")
        while "embedded.unloaded" not in (home.path / "lucy.log").read_text():
            time.sleep(1)
        assert "Biscuit" in " ".join(client.send("What is my cat called?"))


LEASE = """# Tenancy agreement

This agreement lets the flat at 4 Harbour Lane to Noor Haddad from 1 March, for two years.

## Rent

The rent is 940 euros a month, due on the third of each month.

## Notice

Either side may end the tenancy with four months' notice in writing.

## Pets

One cat is allowed. Dogs are not.
"""


def test_it_reads_a_file_answers_from_it_later_and_sends_it_back(home):
    home.create()
    quiet = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_BACKGROUND__FACTS": "false"}
    with serving(home.path, **quiet) as client:

        def ask(text, **options):
            replies = client.send(text, **options)
            print(text, replies)
            return " ".join(replies).lower()

        assert "harbour" in ask("Summarise this.", files=[("lease.md", LEASE.encode())])
        assert "940" in ask("How much is the rent?")
        for number in range(5):  # later files, after which the lease is only in the archive
            client.send(files=[(f"list{number}.txt", b"Buy oats and lemons.")])
        assert "four months" in ask("How much notice do I have to give on my flat?")
        sent = client.send("Send me lease.md.")
        assert [file["name"] for file in sent.files] == ["lease.md"], sent
