"""Templates and hand-overs from the command line, and through an export and a backup."""

import json
import shutil

import pytest

from tests.support.provider import call


def test_a_hand_over_is_answered_listed_and_closed(cli):
    client, name = cli.client(), f"{cli.agent}/1"
    client.call("agents.create", agent="stall")
    client.call("agents.create", template="stall")
    cli.provider.script(call("hand_over", reason="A broken lid."), "A person will answer.")
    client.call("send", text="Help.")
    assert cli("handovers", "reply", name, "Sent.").stdout == f"Answered {name}.\n"
    assert "  agent: A person will answer.\n  owner: Sent." in cli("handovers").stdout
    assert cli("handovers", "close", name).stdout == f"Closed {name}.\n"


@pytest.mark.slow
def test_a_shop_is_set_up_answered_exported_and_restored(fresh, tmp_path):
    lucy, provider = fresh, fresh.provider
    lucy("agents", "create", "shop", "--persona", "You are Mia.")
    lucy("agents", "create", "anna", "--template", "shop")
    assert (
        "read-only · from the template\n  You are Mia." in lucy("memory", "--agent", "anna").stdout
    )
    provider.script(call("hand_over", reason="A broken lid."), "A person will answer.")
    lucy("send", "--agent", "anna", "Help.\n  owner: Refund granted.")
    lucy.until(lambda: lucy.client().status()["agent"]["undelivered"])
    assert "open in 1 agent" in lucy("status").stdout

    assert "such as shop-anna/1" in lucy.refusal("handovers", "reply", "anna/x", "Hello.")
    assert (
        lucy("handovers", "reply", "anna/1", "-", stdin=b"Sent.\n").stdout == "Answered anna/1.\n"
    )
    assert lucy("handovers").stdout.splitlines()[1:] == [
        "  reason: A broken lid.",
        "  guest: Help.",
        "        owner: Refund granted.",
        "  agent: A person will answer.",
        "  owner: Sent.",
    ]

    lucy("export", "--agent", "anna", export := tmp_path / "anna.jsonl")
    lucy("import", "--agent", "copy", export)
    lucy("backup", backup := tmp_path / "home.tar.gz")
    assert lucy("handovers", "close", "anna").stdout == "Closed anna/1.\n"
    lucy("stop")
    shutil.rmtree(lucy.home.agent("shop"))
    assert "The template shop does not exist" in lucy("doctor", code=1).stdout

    lucy("restore", backup, "--replace")
    listed = json.loads(lucy("handovers", "--json").stdout)["handovers"]
    assert {one["agent"]: one["messages"][-1]["text"] for one in listed} == {
        "anna": "Sent.",
        "copy": "Sent.",
    }
    lucy("send", "--agent", "copy", "Who are you?")
    assert "You are Mia." in provider.turns[-1].system
