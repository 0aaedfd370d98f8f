import pytest

from lucy.errors import StorageError
from lucy.store.sqlite.window import Window
from tests.support.daemon import RpcError
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("lucy.model.gateway.QUICK_RETRIES", (0, 0))


async def queued(lucy, text, match):
    with pytest.raises(RpcError, match=match) as refusal:
        await lucy.send(text, id="kept")
    assert refusal.value.data == {"queued": True, "id": "kept"}
    return str(refusal.value)


async def retry(lucy, clock, times=1):
    for _ in range(times):
        clock.advance(days=1)
        await lucy.settle()


async def late_reply(lucy):
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        message = await wire.event("message")
    assert message["in_reply_to"] == "kept"
    return message["text"]


async def test_a_wrong_key_is_said_at_once_and_the_message_answered_once_it_is_fixed(
    start, provider
):
    async with start(model__api_key="wrong-key-123") as lucy:
        assert "wrong-key-123" not in await queued(lucy, "Hello?", "API key")
        assert len(provider.requests) == 1
        assert "API key" in (await lucy.status())["problem"]
    async with start(model__api_key=provider.key) as lucy:
        assert await late_reply(lucy) == "OK."


async def test_an_unreachable_server_is_said_at_once_and_the_message_answered_later(
    lucy, provider, clock
):
    provider.stop()
    await queued(lucy, "Hello?", "Cannot connect")
    await retry(lucy, clock, times=5)
    provider.start()
    await retry(lucy, clock)
    assert await late_reply(lucy) == "OK."
    status = await lucy.call("status")
    assert status["model"]["problem"] is status["agent"]["problem"] is None


async def test_a_passing_rate_limit_goes_unnoticed(lucy, provider):
    provider.script(Fail(429), Fail(500), "Here.")
    assert await lucy.send("Hello?") == ["Here."]


@pytest.mark.parametrize("status", [401, 404, 429, 500, 503])
async def test_an_outage_parks_nothing(lucy, provider, clock, status):
    provider.outage = Fail(status)
    await queued(lucy, "Hello?", "kept")
    await retry(lucy, clock, times=8)
    assert (await lucy.status())["parked"] == 0
    provider.outage = None
    await retry(lucy, clock)
    assert await late_reply(lucy) == "OK."


async def test_a_message_that_is_always_rejected_is_parked_and_spoils_no_other(lucy, provider):
    provider.default = lambda request: Fail(400, "No.") if "poison" in request.text else "Fine."
    with pytest.raises(RpcError, match="parked"):
        await lucy.send("Here is poison.")
    assert len(provider.turns) == 3
    assert await lucy.send("Hello.") == ["Fine."]
    assert (await lucy.status())["parked"] == 1


async def test_a_memory_that_the_provider_rejects_does_not_block_its_topic(lucy, provider):
    provider.default = lambda request: Fail(400, "No.") if "poison" in request.text else "Fine."
    with pytest.raises(RpcError, match="parked"):
        await lucy.send("My cat is called poison.")
    assert await lucy.send("What is my cat called?") == ["Fine."]


@pytest.mark.parametrize("failure", [Reply(hang=True), Fail(500)])
async def test_a_message_that_always_hangs_or_breaks_the_server_is_parked(
    start, provider, clock, failure
):
    provider.default = failure
    async with start(model__timeout="1s") as lucy:
        await queued(lucy, "Hello?", "kept")
        await retry(lucy, clock, times=6)
        status = await lucy.status()
        assert (status["pending"], status["parked"]) == (0, 1)


async def test_a_stream_that_breaks_off_is_not_taken_for_a_reply(lucy, provider, clock):
    provider.script(Reply("Half of an answer, and", dropped=True), "A whole answer.")
    await queued(lucy, "Hello?", "kept")
    await retry(lucy, clock)
    assert await late_reply(lucy) == "A whole answer."


async def test_a_turn_picks_up_after_an_outage_without_redoing_its_steps(lucy, provider, clock):
    provider.script(call("archival_memory_insert", content="Once."), *[Fail(503)] * 3, "Saved.")
    await queued(lucy, "Save it.", "overloaded")
    await retry(lucy, clock)
    assert await late_reply(lucy) == "Saved."
    assert (await lucy.status())["archived"] == 1


async def test_a_full_disk_keeps_the_message_for_later(lucy, clock, monkeypatch):
    def full(*_):
        raise StorageError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Window, "save", full)
        await queued(lucy, "Hello?", "disk is full")
        await retry(lucy, clock, times=4)
    await retry(lucy, clock)
    assert await late_reply(lucy) == "OK."
    assert (await lucy.status())["messages"] == 2


async def test_a_web_page_in_place_of_an_answer_is_an_outage(lucy, provider):
    provider.outage = Fail(200, content_type="text/html")
    with pytest.raises(RpcError, match="web page") as refusal:
        await lucy.send("Hello.")
    assert refusal.value.data["queued"]
