"""An unprompted message is delivered when someone has taken it, and not before."""

import json
import socket
from contextlib import contextmanager

import anyio
import pytest
from anyio.to_thread import run_sync

from lucy import Client
from tests.support.daemon import until
from tests.support.provider import Fail

pytestmark = pytest.mark.anyio


@pytest.fixture
def remind(provider, clock):
    async def remind(lucy, text, agent="main"):
        provider.script(text)
        await lucy.call("schedule.add", when="in 1m", text="Remind me.", agent=agent)
        clock.advance(minutes=1)
        await lucy.settle(agent)

    return remind


@pytest.fixture
def notified(tmp_path, configure, monkeypatch):
    """The lines that the command has been given. It fails on those in the file `refused`."""
    monkeypatch.setattr("lucy.service.notifier.PAUSES", (0.05,))
    heard, refused = tmp_path / "heard", tmp_path / "refused"
    heard.touch()
    refused.touch()
    configure(notify__command=f"grep -vxFf {refused} >> {heard}")
    return lambda: heard.read_text().splitlines()


@contextmanager
def never_reading(home):
    with socket.socket(socket.AF_UNIX) as stalled:
        stalled.connect(str(home.socket))
        stalled.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "subscribe"}).encode())
        stalled.sendall(b"\n")
        yield


async def next_chat(lucy):
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        return (await wire.event("message"))["text"]


async def test_a_subscriber_that_has_stopped_reading_takes_nothing(
    notified, lucy, home, remind, monkeypatch
):
    monkeypatch.setattr("lucy.service.delivery.GRACE", 0.1)
    with never_reading(home):
        await remind(lucy, "The bread!")
        await until(notified)
        assert await next_chat(lucy) == "The bread!"
        assert (await lucy.status())["undelivered"] == 0
    assert notified() == ["The bread!"]


async def test_a_subscriber_that_closes_with_a_message_unread_has_not_taken_it(lucy, home, remind):
    with never_reading(home):
        await remind(lucy, "The bread!")
        await lucy.status()
    await anyio.sleep(0.3)  # for the daemon to look at the closed connection
    assert await next_chat(lucy) == "The bread!"


async def test_a_subscriber_that_reads_takes_it_from_notify_and_the_next_chat(
    notified, lucy, remind, monkeypatch
):
    monkeypatch.setattr("lucy.service.delivery.GRACE", 600)
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        await remind(lucy, "The bread!")
        await wire.event("message")
    assert (await lucy.status())["undelivered"] == 0
    await remind(lucy, "The milk!")
    await until(notified)
    assert notified() == [await next_chat(lucy)] == ["The milk!"]


async def test_a_subscriber_that_acknowledges_has_taken_only_what_it_acknowledged(lucy, remind):
    async with lucy.connect() as wire:
        await wire.call("subscribe", acknowledge=True)
        for text in ("The bread!", "The milk!"):
            await remind(lucy, text)
        await wire.event("message", 2)
        await wire.call("acknowledge", id=wire.heard("message")[0]["id"])
        assert len(wire.heard("message")) == 2
    assert await next_chat(lucy) == "The milk!"


async def test_the_client_takes_a_message_as_it_yields_it(lucy, home, remind):
    for text in ("The bread!", "The milk!"):
        await remind(lucy, text)
    with Client(home.socket) as client:
        events = await run_sync(client.subscribe)
        assert (await run_sync(next, events))["text"] == "The bread!"
        assert await next_chat(lucy) == "The milk!"


async def test_a_failing_command_is_retried_and_holds_up_no_other_message(
    notified, lucy, remind, tmp_path
):
    (tmp_path / "refused").write_text("The bread!\n")
    for text in ("The bread!", "The milk!"):
        await remind(lucy, text)
    await until(notified)
    (tmp_path / "refused").write_text("")
    await until(lambda: notified() == ["The milk!", "The bread!"])


async def test_what_any_agent_owes_the_command_is_sent_at_the_next_start(
    notified, start, remind, tmp_path, clock
):
    (tmp_path / "refused").write_text("The bread!\n")
    async with start() as lucy:
        await remind(lucy, "The bread!", "ann")
        clock.advance(days=1)
        await lucy.settle("ann")
    (tmp_path / "refused").write_text("")
    async with start() as lucy:
        lucy.daemon.pool.timers.check()
        await until(lambda: notified() == ["The bread!"])


async def test_a_reminder_whose_turn_is_parked_still_reaches_the_owner(lucy, provider, clock):
    await lucy.call("schedule.add", when="in 1m", text="Take the bread out.")
    provider.script(*[Fail(400)] * 3)
    clock.advance(minutes=1)
    assert "Take the bread out." in await next_chat(lucy)
    assert (await lucy.status())["parked"] == 1
