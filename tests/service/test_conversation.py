import anyio
import pytest

from tests.support.daemon import RpcError, until
from tests.support.provider import Reply, call

pytestmark = pytest.mark.anyio


def echo(request):
    return request.last.splitlines()[-1]


async def test_the_same_id_gives_the_same_replies_and_no_second_turn(start, provider):
    provider.script(Reply("Once.", hang=True))
    async with start() as lucy, lucy.connect() as first, lucy.connect() as second:
        await first.write("send", text="Hello.", id="a")
        await until(lambda: provider.turns)
        await second.write("send", text="Hello.", id="a")
        provider.release()
        assert await first.result() == await second.result() == {"replies": ["Once."]}
    async with start() as lucy:
        assert await lucy.send("Hello.", id="a") == ["Once."]
        assert (await lucy.status())["undelivered"] == 0
    assert len(provider.turns) == 1


async def test_a_used_id_with_other_words_is_refused(lucy, provider):
    await lucy.send("Hello.", id="a")
    with pytest.raises(RpcError, match="used for other words") as refused:
        await lucy.send("Goodbye.", id="a")
    assert (refused.value.code, len(provider.turns)) == (-32602, 1)


async def test_messages_sent_alone_are_answered_in_order_each_to_its_sender(lucy, provider):
    provider.default = echo
    texts = [f"Number {n}." for n in range(8)]
    async with lucy.connect() as wire:
        for text in texts:
            await wire.write("send", text=text, alone=True)
        responses = [await wire.response() for _ in texts]
    assert {r["id"]: r["result"]["replies"] for r in responses} == {
        id: [text] for id, text in enumerate(texts, 1)
    }
    assert list(map(echo, provider.turns)) == texts


async def test_cancel_stops_the_running_turn_and_the_next_one_works(lucy, provider):
    assert await lucy.call("cancel") == {"cancelled": False}
    provider.script(Reply("Too late.", hang=True))
    async with lucy.connect() as wire:
        await wire.write("send", text="Think hard.")
        await until(lambda: provider.turns)
        assert (await lucy.status())["activity"] == "message"
        assert await lucy.call("cancel") == {"cancelled": True}
        assert await wire.result() == {"replies": []}
    assert await lucy.send("Something easier.") == ["OK."]
    assert len(provider.turns) == 2


async def test_a_reply_whose_sender_left_arrives_as_an_unprompted_message(lucy, provider):
    provider.script(Reply("At last.", hang=True))
    async with lucy.connect() as wire:
        await wire.write("send", text="Take your time.", id="slow")
        await until(lambda: provider.turns)
    provider.release()
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        message = await wire.event("message")
    assert (message["text"], message["in_reply_to"]) == ("At last.", "slow")


async def test_one_agent_answers_while_another_is_busy_and_they_share_nothing(lucy, provider):
    provider.script(Reply("For Ann.", hang=True), "For Bob.")
    async with lucy.connect() as wire:
        await wire.write("send", text="My secret is marzipan.", agent="ann")
        await until(lambda: provider.turns)
        assert await lucy.send("Any secrets?", agent="bob") == ["For Bob."]
        provider.release()
        assert await wire.result() == {"replies": ["For Ann."]}
    assert "marzipan" not in provider.turns[1].text
    assert "My secret is marzipan." in await lucy.search("marzipan", agent="ann")
    assert "My secret is marzipan." not in await lucy.search("marzipan", agent="bob")


async def test_many_agents_take_turns_in_a_small_pool(start, provider):
    provider.default = echo
    async with start(agents__max_open=2) as lucy:

        async def talk(name):
            for text in (f"I am {name}.", f"Still {name}."):
                assert await lucy.send(text, agent=name) == [text]
                assert len(lucy.daemon.pool.agents()) <= 2
            assert (await lucy.status(agent=name))["messages"] == 4

        async with anyio.create_task_group() as tasks:
            for number in range(6):
                tasks.start_soon(talk, f"agent{number}")


async def test_reading_creates_no_agent_and_suggests_the_nearest(lucy, home):
    await lucy.send("Hello.", agent="Research")
    with pytest.raises(RpcError, match="Did you mean research"):
        await lucy.search("hello", agent="reserch")
    assert await lucy.status(agent="reserch") is None
    assert home.agents() == ["main", "research"]


async def test_a_damaged_agent_is_reported_and_the_others_carry_on(start, home):
    home.agent("broken").mkdir(parents=True)
    (home.agent("broken") / "agent.db").write_text("This is no database. " * 50)
    async with start() as lucy:
        with pytest.raises(RpcError, match="backup"):
            await lucy.send("Hello.", agent="broken")
        assert await lucy.send("Hello.") == ["OK."]


async def test_a_subscriber_hears_tool_calls_of_its_own_agent_only(lucy, provider):
    provider.script(call("conversation_search"), "OK.", call("archival_memory_insert", content="x"))
    async with lucy.connect() as wire:
        await wire.call("subscribe", agent="ann")
        await lucy.send("Hello.")
        await lucy.send("Hello.", agent="ann")
        event = await wire.event("tool_call")
    assert (event["agent"], event["name"]) == ("ann", "archival_memory_insert")


async def test_an_import_is_searchable_on_return_and_is_not_added_twice(lucy):
    item = {"fingerprint": "f", "source_id": "D1", "speaker": "Ann", "text": "I adopted a puppy."}
    assert await lucy.call("import", items=[item]) == {"added": 1, "known": 0}
    assert await lucy.call("import", items=[item]) == {"added": 0, "known": 1}
    (hit,) = (await lucy.call("search", query="new dog"))["hits"]
    assert {"id", "source_id", "kind", "text", "speaker", "time", "score"} <= set(hit)
    assert (hit["source_id"], hit["speaker"], hit["text"]) == ("D1", "Ann", item["text"])
