import json

import pytest

from lucy.learning.asking import json_in
from tests.support.provider import Fail, call

pytestmark = [pytest.mark.anyio, pytest.mark.meaning]


@pytest.fixture
async def lucy(start):
    async with start(window=4096, background__facts=True) as lucy:
        yield lucy


@pytest.fixture
def tell(lucy, provider, clock):
    async def tell(text, verdict=None, **claim):
        def answer(request):
            if "lasting facts" in request.system:
                return json.dumps([claim] if claim else [])
            return json.dumps([verdict]) if "Known facts" in request.last else "They talked."

        provider.aside = answer
        await lucy.send(text)
        clock.advance(minutes=1)
        await lucy.settle()

    return tell


async def facts(lucy):
    return (await lucy.call("memory.list", kinds=["fact"], past=True))["items"][::-1]


async def standing(lucy):
    return {fact["value"]: fact["current"] for fact in await facts(lucy)}


async def test_a_new_name_is_current_and_the_old_one_is_history(lucy, tell):
    await tell("My name is Anna.", attribute="name", value="Anna")
    await tell("My name is Beatrix.", attribute="Full name", value="Beatrix")
    old, new = await facts(lucy)
    assert (old["current"], new["current"]) == (False, True)
    assert (old["until"], old["replaced_by"]) == (new["time"], new["id"])
    assert (await lucy.call("memory.get", id=new["message_id"]))["text"] == "My name is Beatrix."
    assert old["text"] not in await lucy.search("name Anna")


@pytest.mark.parametrize("sentences", [100, 1000])
async def test_what_is_said_at_the_end_of_a_long_message_is_read(lucy, tell, provider, sentences):
    await tell(
        "The week was long. " * sentences + "I live in Hull.", attribute="home", value="Hull"
    )
    assert any("facts" in one.system and "in Hull." in one.last for one in provider.asides)
    assert await standing(lucy) == {"Hull": True}


async def test_a_replacement_can_be_undone_and_redone(lucy, tell):
    await tell("I live in Leeds.", attribute="home", value="Leeds")
    await tell("I live in Cardiff.", attribute="city", value="Cardiff")
    update, _ = (await lucy.call("memory.history", item=(await facts(lucy))[0]["id"]))["changes"]
    assert (update["action"], update["author"]) == ("update", "lucy")
    undone = await lucy.call("memory.undo", change=update["id"])
    assert await standing(lucy) == {"Leeds": True, "Cardiff": False}
    await lucy.call("memory.undo", change=undone["id"])
    assert await standing(lucy) == {"Leeds": False, "Cardiff": True}


@pytest.mark.parametrize("verdict", [{"action": "ADD"}, {"action": "UPDATE", "id": 999}, "eh"])
async def test_two_facts_that_can_both_be_true_stay_current(lucy, tell, verdict):
    await tell("I'm allergic to peanuts.", attribute="allergy", value="peanuts")
    await tell("I'm allergic to latex.", verdict, attribute="allergy", value="latex")
    assert await standing(lucy) == {"peanuts": True, "latex": True}


async def test_a_large_model_judges_what_the_rules_leave_open(lucy, tell):
    await tell("I drive a Fiat.", attribute="car", value="Fiat")
    verdict = {"action": "UPDATE", "id": (await facts(lucy))[0]["id"]}
    await tell("Traded it for a Skoda.", verdict, attribute="car", value="Skoda")
    assert await standing(lucy) == {"Fiat": False, "Skoda": True}


async def test_a_fact_that_ended_becomes_history(lucy, tell):
    await tell("I play squash.", attribute="hobby", value="squash")
    await tell("I no longer play squash.", attribute="sport", value="squash")
    assert await standing(lucy) == {"squash": False}


async def test_an_invented_fact_is_dropped(lucy, tell):
    await tell("I had a quiet day at home.", attribute="home", value="Lyon")
    assert await facts(lucy) == []


@pytest.mark.parametrize("times", [10, pytest.param(100, marks=pytest.mark.slow)])
async def test_a_fact_recalled_many_times_does_not_grow_the_store(lucy, tell, provider, times):
    claim = {"attribute": "dog's name", "value": "Biscuit"}
    await tell("My dog is called Biscuit.", **claim)
    store = (await lucy.agent()).deps.store
    store.window.remove([entry.id for entry in store.window.entries()])
    for _ in range(times - 1):
        await lucy.send("What is my dog called?")
    await tell("Tell me about my dog again.", **claim)
    assert "Biscuit" in provider.turns[-1].last
    assert len(await facts(lucy)) == 1
    readings = [request for request in provider.asides if "lasting facts" in request.system]
    assert sum("Biscuit" in request.last for request in readings) == 1


async def test_recall_leads_with_what_replaced_an_old_statement(lucy, tell, provider):
    await tell("I live in Leeds.", attribute="home", value="Leeds")
    await tell("We unpacked in Cardiff at last.", attribute="home", value="Cardiff")
    store = (await lucy.agent()).deps.store
    store.window.remove([entry.id for entry in store.window.entries()])
    await lucy.send("Where do I live?")
    shown = provider.turns[-1].last
    assert shown.index("Cardiff") < shown.index("I live in Leeds.")
    assert 'home has since changed from "Leeds" to "Cardiff"' in shown
    hits = [(h["text"], h["outdated"]) for h in (await lucy.call("search", query="Leeds"))["hits"]]
    assert hits[:2] == [("We unpacked in Cardiff at last.", False), ("I live in Leeds.", True)]


async def test_heartbeats_are_never_read_for_facts(start, provider, clock):
    async with start(background__facts=True, heartbeat__every="1m") as lucy:
        provider.script(call("send_message", message="My name is Lucy and I live in a box."))
        await lucy.settle()
        for _ in range(3):
            clock.advance(minutes=2)
            await lucy.settle()
        assert provider.turns
        assert provider.asides == []


async def test_messages_are_read_in_one_batch_and_a_failing_model_backs_off(lucy, provider, clock):
    for number in range(5):
        await lucy.send(f"My locker number {number} is blue.")
    provider.aside = Fail(500)
    for _ in range(120):
        clock.advance(minutes=1)
        await lucy.settle()
    assert len(provider.asides) <= 7
    provider.aside = "[]"
    clock.advance(days=1)
    await lucy.settle()
    assert provider.asides[-1].last.count("locker") == 5
    assert (await lucy.status())["unread"] == 0


async def test_a_small_model_is_never_asked_to_judge(start, provider, clock):
    async with start(background__facts=True, model__tool_mode="guided") as lucy:
        for text, value in [("I drive a Fiat.", "Fiat"), ("I drive a Skoda now.", "Skoda")]:
            await lucy.send(text)
            provider.script(json.dumps([{"attribute": "car", "value": value}]))
            clock.advance(minutes=1)
            await lucy.settle()
        assert await standing(lucy) == {"Fiat": False, "Skoda": True}
        assert sum(request.last.count("Fiat") > 0 for request in provider.turns) == 1


@pytest.mark.parametrize(
    ("answer", "read"),
    [
        ('Sure:\n```json\n[{"a": "b"}]\n```\nDone [1].', [{"a": "b"}]),
        ('{"facts": [{"a": "b"}]}', [{"a": "b"}]),
        ('[{"a": "b"}, {"a": "c', [{"a": "b"}, {}]),
        ("[]", []),
        ("No facts.", None),
    ],
)
def test_json_is_read_out_of_a_chatty_or_unfinished_answer(answer, read):
    assert json_in(answer) == read


async def test_a_message_that_is_read_as_two_homes_is_not_outdated_by_itself(lucy, provider, clock):
    homes = [{"attribute": "home", "value": value} for value in ("Bergen", "Nordnes")]
    provider.aside = lambda request: json.dumps(homes if "lasting facts" in request.system else [])
    await lucy.send(said := "I live in Bergen, and my flat is in Nordnes.")
    clock.advance(minutes=1)
    await lucy.settle()
    assert not (await standing(lucy))["Bergen"]
    hits = (await lucy.call("search", query="Where do I live?"))["hits"]
    assert [hit["outdated"] for hit in hits if hit["text"] == said] == [False]
