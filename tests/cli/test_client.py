from concurrent.futures import ThreadPoolExecutor

import pytest

from lucy import Client, LucyError, QueuedError
from tests.support.provider import Fail, Reply


def test_a_subscription_hears_the_turn_and_ends_with_the_client(cli):
    cli.provider.script("A reply that comes in pieces.")
    with cli.client() as client:
        events = client.subscribe()
        assert client.send("Hello.") == ["A reply that comes in pieces."]
    heard = [event for event in events if event["type"] != "done"]
    assert "".join(e["text"] for e in heard if e["type"] == "text") == heard[-1]["text"]
    assert heard[-1]["type"] == "reply"


def test_cancel_works_from_another_thread_while_send_blocks(cli):
    client = cli.client()
    cli.provider.script(Reply("Too late.", hang=True))
    with ThreadPoolExecutor() as threads:
        sending = threads.submit(client.send, "Take your time.")
        cli.until(lambda: "Take your time." in cli.provider.turns[-1].text)
        assert client.cancel()
        assert sending.result() == []
    assert not client.cancel()


def test_a_queued_message_can_be_asked_for_again_by_its_id(cli):
    client, cli.provider.outage = cli.client(), Fail(401)
    with pytest.raises(QueuedError) as queued:
        client.send("Hello.")
    cli.provider.outage = None
    assert client.send("Hello.", id=queued.value.id) == ["OK."]
    assert client.status()["agent"]["messages"] == 2


def test_refusals_carry_the_protocols_code(cli):
    with pytest.raises(LucyError, match="Did you mean search") as refusal:
        cli.client().call("serch")
    assert refusal.value.code == -32601
    with pytest.raises(LucyError, match="16 MiB"):
        cli.client().send("x" * 17 * 1024 * 1024)


def test_the_default_socket_is_lucy_socket_or_else_the_homes(home, monkeypatch):
    monkeypatch.setenv("LUCY_HOME", str(home.path))
    assert Client().socket == home.socket
    monkeypatch.setenv("LUCY_SOCKET", str(home.path / "other.sock"))
    with pytest.raises(LucyError, match=r"No daemon .*other\.sock"):
        Client().status()
