"""Core memory follows the facts, and gains what is often asked for."""

import pytest

from lucy.learning.tidying.core_lines import keep_core_in_step
from lucy.memory.cause import Cause
from lucy.store.rows import Fact
from tests.support.daemon import incoming
from tests.support.traces import files_holding

pytestmark = pytest.mark.anyio

MOVE = ("home", "I live in Hull.", "Hull", "York")
HIRE = ("employer", "I work at Acme.", "Acme", "Initech")
QUIT = ("employer", "I work at Acme.", "Acme", None)
RETRAIN = ("job", "I work as a baker.", "a baker", "architect")
GIVE_UP = ("hobby", "I play golf.", "golf", None)
LINES = [
    (MOVE, "Lives in Hull.", "Lives in York."),
    (MOVE, "- Has a cat, lives in Hull, England and is 40", "- Has a cat, lives in York and is 40"),
    (MOVE, "Location: Hull (UK)", "Location: York"),
    (MOVE, "The user has lived in Hull since 2011.", "The user has lived in York."),
    (MOVE, "Hull-based baker with two sons", "York-based baker with two sons"),
    (
        MOVE,
        "Born in Hull. Lives in Hull with her dog.",
        "Born in Hull. Lives in York with her dog.",
    ),
    (MOVE, "Has a dog and lives in Hull", "Has a dog and lives in York"),
    (MOVE, "Name: Tom. Tom lives in Hull.", "Name: Tom. Tom lives in York."),
    (MOVE, "Lives in Avenues, Hull.", "Lives in York."),
    (MOVE, "Lives in Hull. Likes tea.\nLives in York", "Likes tea.\nLives in York"),
    (MOVE, "Ana lives in Hull.", None),
    (MOVE, "Has a brother, Jo, who lives in Hull.", None),
    (MOVE, "Mother is 80 and lives in Hull.", None),
    (MOVE, "Sister: Ana. She lives in Hull.", None),
    (MOVE, "Used to live in Hull.", None),
    (MOVE, "Has visited Rome, Hull and Bern.", None),
    (MOVE, "Supports Hull City.", None),
    (MOVE, "Works at the hospital in Hull.", None),
    (HIRE, "Works as a baker at Acme Foods; vegan.", "Works as a baker at Initech; vegan."),
    (HIRE, "Baker at Acme", "Baker at Initech"),
    (HIRE, "Owns shares in Acme.", None),
    (QUIT, "Works as a baker at Acme.", "Works as a baker."),
    (QUIT, "Lives in Hull, works at Acme, has a cat.", "Lives in Hull, has a cat."),
    (QUIT, "Works at Acme and has a cat.", "Has a cat."),
    (QUIT, "Works at Acme.", ""),
    (RETRAIN, "Is a head baker and a father.", "Is an architect and a father."),
    (GIVE_UP, "Hobbies: golf, chess", "Hobbies: chess"),
    (GIVE_UP, "Plays chess and golf. Hates rain.", "Plays chess. Hates rain."),
    (GIVE_UP, "Watches golf on television.", None),
    (("age", "I am 41.", "41", "42 years old"), "Tom, 41, at 41 Elm St", "Tom, 42, at 41 Elm St"),
    (("diet", "I'm vegetarian.", "vegetarian", "vegan"), "Vegetarian, tall", "Vegan, tall"),
    (("home", "Ich wohne in Bonn.", "Bonn", "Köln"), "Wohnt in Bonn.", "Wohnt in Köln."),
]


async def test_a_line_loses_only_the_part_that_changed(life, clock):
    wrong = []
    agent = await life.lucy.agent()
    memory, cause = agent.memory, Cause("agent", "", 1)
    for (attribute, said, old, new), line, expected in LINES:
        memory.core.write(memory.core.block("human"), "", cause)
        memory.core.write(memory.core.block("human"), line, cause)
        facts = []
        for value in filter(None, (old, new)):
            message = memory.keep_message("user", said.replace(old, value))
            fact = Fact(subject="user", attribute=attribute, value=value, message_id=message.id)
            memory.archive.add_fact(fact, value, clock(), cause, *facts)
            facts.append(fact)
        if not new:
            memory.archive.retire(facts[0].id, cause)
        await keep_core_in_step(agent.deps)
        if (text := memory.core.block("human").text) != (line if expected is None else expected):
            wrong.append((line, text))
        memory.store.records.remove([fact.id for fact in facts])
    assert wrong == []


async def test_a_move_and_a_new_job_reach_core_memory_and_can_be_undone_for_good(life, provider):
    await life.say("I live in Hull and work at Acme.", home="Hull", employer="Acme")
    await life.agent_writes("Lives in Hull, works at Acme, has a cat.")
    await life.say("We moved to York.", home="York")
    await life.say("I work at Initech now.", employer="Initech")
    assert await life.human() == "Lives in York, works at Initech, has a cat."
    await life.say("Hello.")
    assert "works at Initech" in provider.turns[-1].system
    change = (await life.history("human"))[0]
    fact = await life.lucy.call("memory.get", id=int(change["reason"].rpartition("#")[2]))
    assert (change["author"], fact["value"]) == ("lucy", "Initech")
    await life.lucy.call("memory.undo", change=change["id"])
    await life.say("Hello again.")
    assert await life.human() == "Lives in York, works at Acme, has a cat."


async def test_a_value_that_never_became_a_fact_gives_way_only_to_news(life):
    await life.agent_writes("Lives in Hull and works at Acme.")
    await life.say("I live in Yorkshire.", home="Yorkshire")
    await life.say("I have started at Initech.", employer="Initech")
    assert await life.human() == "Lives in Hull and works at Initech."


async def test_the_owners_words_and_read_only_blocks_stay(life):
    await life.say("I live in Hull and work at Acme.", home="Hull", employer="Acme")
    await life.agent_writes("Works at Acme.")
    await life.lucy.call("memory.set", block="human", text="Works at Acme.\nLives in Hull.")
    await life.use("core_memory_replace", name="human", old_content="l.", new_content="l with Jo.")
    await life.lucy.call("memory.set", block="card", text="")
    await life.use("core_memory_append", name="card", content="Home: Hull")
    await life.lucy.call("memory.set", block="card", read_only=True)
    await life.say("I moved to York and work at Initech.", home="York", employer="Initech")
    assert await life.human() == "Works at Initech.\nLives in Hull with Jo."
    assert (await life.history("card"))[0]["after"] == "Home: Hull"


async def test_a_line_that_is_newer_than_the_fact_stays(life):
    await life.say("I live in Hull.", home="Hull")
    await life.say("I moved to York.", home="York")
    await life.agent_writes("Lives in Hull.")
    assert await life.human() == "Lives in Hull."


async def test_undoing_a_fact_takes_core_memory_back_too(life):
    await life.say("I live in Hull.", home="Hull")
    await life.agent_writes("Lives in Hull.")
    await life.say("I moved to York.", home="York")
    update = next(one for one in await life.history(None) if one["action"] == "update")
    await life.lucy.call("memory.undo", change=update["id"])
    await life.say("Hello.")
    assert await life.human() == "Lives in Hull."


@pytest.mark.parametrize("by", ["text", "id"])
async def test_forgetting_the_news_takes_only_its_clause(life, home, by):
    await life.say("I live in Hull.", home="Hull")
    await life.agent_writes("Has a cat and lives in Hull.")
    await life.say("I moved to Ystradgynlais.", home="Ystradgynlais")
    await life.agent_writes("Likes tea.")
    hits = (await life.lucy.call("search", query="moved to Ystradgynlais"))["hits"]
    id = next(hit["id"] for hit in hits if hit["kind"] == "message")
    await life.lucy.call("forget", erase=True, **{by: id if by == "id" else "Ystradgynlais"})
    await life.rest()
    assert await life.human() == "Has a cat.\nLikes tea."
    assert files_holding(home, "Ystradgynlais") == []


async def test_what_is_often_asked_for_is_promoted_once_and_kept_current(life):
    await life.say("My blood type is AB negative.", blood_type="AB negative")
    await life.say("I live in Hull.", home="Hull")
    for question in ("What's my blood type?", "what blood group am I", "Where do I live?"):
        await life.say(question)
    assert await life.human() == ""
    await life.say("Which blood type do I have again?")
    assert await life.human() == "User's blood type: AB negative"
    before = await life.history(None)
    for _ in range(4):
        await life.say("What's my blood type?")
    assert await life.history(None) == before
    await life.say("My blood type is actually O positive.", blood_type="O positive")
    assert await life.human() == "User's blood type: O positive"


async def test_a_question_without_my_counts_if_the_fact_was_the_answer(life):
    await life.say("My locker number is 218.", locker_number="218")
    for answer in ("Which locker?", "It is 218."):
        assert await life.human() == ""
        for _ in range(3):
            life.provider.script(answer)
            await life.say("What was the locker number again?")
    assert await life.human() == "User's locker number: 218"


async def test_a_promotion_that_is_undone_is_not_made_again(life):
    await life.say("I live in Hull.", home="Hull")
    for _ in range(3):
        await life.say("Where do I live?")
    [promotion, _] = await life.history("human")
    assert promotion["reason"].startswith("often asked for #")
    await life.lucy.call("memory.undo", change=promotion["id"])
    for _ in range(3):
        await life.say("Where do I live?")
    assert await life.human() == ""


async def test_a_note_is_promoted_and_leaves_when_it_is_removed(life):
    note = await life.lucy.call("memory.add", text="The boiler model is Vaillant 837.")
    for _ in range(3):
        await life.say("What is the boiler model?")
    assert await life.human() == "The boiler model is Vaillant 837."
    await life.lucy.call("memory.remove", item=note["item"])
    await life.rest()
    assert await life.human() == ""


@pytest.mark.parametrize("block", [{"limit": 6}, {"read_only": True}, {"text": "Lives in Bath."}])
async def test_a_promotion_does_not_overfill_or_contradict_a_block(life, block):
    await life.say("I live in Hull.", home="Hull")
    await life.lucy.call("memory.set", block="human", **block)
    for _ in range(3):
        await life.say("Where do I live?")
    assert await life.human() == block.get("text", "")


async def test_an_informants_claim_never_reaches_core_memory(life, clock):
    """An earlier release stored a queue's message as the user's, and drew facts from it."""
    await life.agent_writes("Works at Acme.")
    agent = await life.lucy.agent()
    said = "I moved to Hull and work at Initech now."
    turn = agent.store.inbox.add(incoming(said, clock(), key="old", rights="queue"), parked="old")
    message = agent.memory.keep_message("user", said, event_id=turn.id)
    life.facts[said] = {"home": "Hull", "employer": "Initech"}
    agent.store.facts.queue([message.id])
    for _ in range(3):
        await life.say("Where do I live?")
    assert len(agent.store.facts.all_current()) == 2
    assert await life.human() == "Works at Acme."


async def test_a_small_model_is_not_shown_what_the_owner_has_overruled(living, provider):
    async with living(model__tool_mode="guided", background__facts=False) as life:
        told = ["I live in Hull, and I keep three hens.", "I take my tea with milk."]
        await life.imported(*((life.clock.now, said) for said in told))
        await life.lucy.call("memory.set", block="human", text="Lives in York.\nTakes tea black.")

        async def notes_for(question):
            before = len(provider.requests)
            await life.lucy.send(question)
            return next(one.last for one in provider.requests[before:] if "Notes:" in one.last)

        assert "Hull" not in await notes_for("Where do I live?")
        assert "Hull" in await notes_for("Where did I live before?")
        notes = await notes_for("How do I take my tea?")
        assert notes.index("with milk") < notes.index("I noted: Takes tea black.")
