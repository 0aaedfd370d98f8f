import pytest

from tests.support.daemon import RpcError
from tests.support.provider import call

pytestmark = pytest.mark.anyio


async def block(lucy, name):
    blocks = (await lucy.call("memory.blocks"))["blocks"]
    return next((block for block in blocks if block["name"] == name), None)


async def append(lucy, provider, line):
    provider.script(call("core_memory_append", name="human", content=line), "OK.")
    await lucy.send("Note it.")


async def test_the_owners_edit_shows_in_the_next_request_and_later_in_the_head(
    lucy, provider, clock
):
    await lucy.send("Hello.")
    await lucy.call("memory.set", block="human", text="Is a beekeeper.")
    await lucy.send("And now?")
    before, after = provider.turns
    assert after.system == before.system
    assert "Is a beekeeper." in after.text
    clock.advance(minutes=1)
    await lucy.settle()
    await lucy.send("And later?")
    assert "Is a beekeeper." in provider.turns[-1].system


async def test_history_says_who_changed_a_block_and_why(lucy, provider):
    await append(lucy, provider, "Tall.")
    await lucy.call("memory.set", block="Human", text="Short.", reason="measured")
    changes = (await lucy.call("memory.history", item="human"))["changes"]
    assert [(c["author"], c["reason"], c["before"], c["after"]) for c in changes] == [
        ("owner", "measured", "Tall.", "Short."),
        ("agent", "core_memory_append", "", "Tall."),
        ("lucy", "created", "", ""),
    ]


async def test_undoing_an_old_edit_keeps_the_later_ones(lucy):
    await lucy.call("memory.set", block="human", text="a\nb")
    change = await lucy.call("memory.set", block="human", text="a\nB\nc")
    await lucy.call("memory.set", block="human", text="z\na\nB\nc\nd")
    await lucy.call("memory.undo", change=change["id"])
    assert (await block(lucy, "human"))["text"] == "z\na\nb\nd"
    with pytest.raises(RpcError, match="overtaken"):
        await lucy.call("memory.undo", change=change["id"])


async def test_a_removed_block_or_note_comes_back_by_undo(lucy):
    await lucy.call("memory.set", block="rules", text="No flights.")
    note = (await lucy.call("memory.add", text="Bins go out on Monday."))["item"]
    removals = [await lucy.call("memory.remove", item=item) for item in ("rules", note)]
    assert (await block(lucy, "rules"), await lucy.search("bins")) == (None, [])
    for change in removals:
        await lucy.call("memory.undo", change=change["id"])
    assert (await block(lucy, "rules"))["text"] == "No flights."
    assert await lucy.search("bins") == ["Bins go out on Monday."]


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"block": "human", "text": "word " * 50, "limit": 10}, "limit"),
        ({"block": "human", "text": "word " * 9000, "limit": 99999}, "room"),
        ({"block": "human", "text": "x", "expected": "stale"}, "changed since"),
        ({"block": "</human>", "text": "x"}, "cannot name"),
    ],
)
async def test_a_bad_edit_is_refused_and_changes_nothing(lucy, params, reason):
    before = await lucy.call("memory.blocks")
    with pytest.raises(RpcError, match=reason):
        await lucy.call("memory.set", **params)
    assert await lucy.call("memory.blocks") == before


async def test_tidying_a_full_core_spares_the_owners_text_and_can_be_undone(lucy, provider, clock):
    rules = "Never book flights without asking first."
    await lucy.call("memory.set", block="rules", text=rules, limit=8, read_only=True)
    await lucy.call("memory.set", block="human", text="The owner wrote this rather long line here.")
    await append(lucy, provider, "Name: Ines.")
    await append(lucy, provider, "Once cycled from Bergen to Oslo in the rain.")
    full = await block(lucy, "human")
    agent = await lucy.agent()
    human = agent.deps.memory.core.block("human")
    human.token_limit = full["tokens"]
    agent.deps.store.blocks.save(human)
    clock.advance(minutes=1)
    await lucy.settle()

    assert (await block(lucy, "rules"))["text"] == rules
    assert (await block(lucy, "human"))["text"].splitlines() == full["text"].splitlines()[:2]
    assert "Bergen" in (await lucy.search("cycled"))[0]
    (tidying,) = (await lucy.call("memory.history", item="human", limit=1))["changes"]
    await lucy.call("memory.undo", change=tidying["id"])
    clock.advance(minutes=1)
    await lucy.settle()
    assert (await block(lucy, "human"))["text"] == full["text"]
