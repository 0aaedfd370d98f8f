"""What a guest's memory reads of its template's, with both open at once."""

from contextlib import aclosing, closing

import anyio
import pytest

from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.memory.search.reach import BRIEF
from lucy.memory.skills import Draft
from lucy.memory.template import Template
from lucy.store.rows import ARCHIVE_KINDS, INHERITED, Fact
from lucy.store.sqlite.agent import AgentStore
from tests.support.light import LightEmbedder

pytestmark = pytest.mark.anyio

OWNER, MODEL = Cause("owner", "added"), Cause("agent", "saved")


@pytest.fixture
async def shop(tmp_path, clock):
    async with aclosing(AgentMemory(AgentStore(tmp_path / "shop"), LightEmbedder(), clock)) as shop:
        yield shop


@pytest.fixture
async def guest(shop, tmp_path, clock):
    memory = AgentMemory(AgentStore(tmp_path / "guest"), LightEmbedder(), clock)
    with closing(AgentStore(tmp_path / "shop")) as reader:
        memory.inherit(Template(reader, LightEmbedder(), lambda: None))
        async with aclosing(memory):
            yield memory


@pytest.mark.parametrize("embedded", [False, True])
async def test_only_what_the_owner_put_in_the_archive_is_found(shop, guest, clock, embedded):
    said = shop.keep_message("user", "The refund margin is our secret.")
    shop.archive.add_note("A refund note that the model wrote.", MODEL)
    shop.archive.add_note("A refund line moved out of human.", Cause("lucy", "nearly full"))
    fact = Fact(subject="user", attribute="refund", value="secret", message_id=said.id)
    shop.archive.add_fact(fact, "A refund fact.", clock(), OWNER)
    shop.archive.retire(shop.archive.add_note("The old refund rule.", OWNER).record_id, OWNER)
    shop.archive.add_note("A refund takes a week.", OWNER)
    shop.keep("document", "A refund needs a receipt.", searchable=True, source="/home/me/faq.md")
    if embedded:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(shop.index.run)
            await shop.index.settle()
            tasks.cancel_scope.cancel()

    shared = {("A refund takes a week.", None), ("A refund needs a receipt.", "faq.md")}
    for found in (
        [hit.record for hit in await guest.search("refund", [*ARCHIVE_KINDS, "message"])],
        [hit.record for hit in await guest.recall("refund", BRIEF, ())],
        [record for id in range(20) if (record := guest.record(INHERITED + id))],
    ):
        assert {(record.text, record.source) for record in found} == shared
    assert guest.record(said.id) is None
    assert guest.template.archived() == 2


async def test_the_persona_and_read_only_blocks_are_inherited_and_cannot_be_changed(shop, guest):
    for name, read_only in (("persona", 0), ("rules", 1), ("human", 1), ("scratch", 0)):
        block = shop.core.block(name)
        block.read_only = bool(read_only)
        shop.core.write(block, f"The shop's {name}.", OWNER)

    assert [(b.name, b.shown, b.read_only) for b in guest.core.blocks().values()] == [
        ("persona", "The shop's persona.", True),
        ("rules", "The shop's rules.", True),
        ("human", "", False),
    ]
    with pytest.raises(InvalidInputError, match="--agent shop"):
        guest.core.write(guest.core.block("rules"), "None.", OWNER)
    with pytest.raises(InvalidInputError, match="--agent shop"):
        guest.core.remove("rules", OWNER)


async def test_a_skill_that_a_model_wrote_is_shared_only_once_it_is_pinned(shop, guest):
    (folder := shop.store.folder / "skills" / "wrapping").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: wrapping\ndescription: Gifts.\n---\nUse paper.")
    shop.skills.save(Draft("haggling", "Prices.", "The owner goes down to 5."), MODEL)
    shop.skills.sync()
    assert [(one.name, one.origin) for one in guest.skills.all()] == [("wrapping", "template")]

    shop.store.skills.pin("haggling")
    assert "down to 5" in guest.skills.read("haggling")
    with pytest.raises(InvalidInputError):
        guest.skills.draft_patch("haggling", "5", "0")
    with pytest.raises(InvalidInputError, match="template"):
        guest.skills.remove("wrapping")
