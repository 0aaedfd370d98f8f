"""Repeated notes merge, and a correction supersedes."""

import json

import pytest

from lucy.memory.cause import Cause
from lucy.memory.notes import corrected_by
from lucy.store.rows import Record
from tests.support.provider import call

pytestmark = pytest.mark.anyio
OLD, NEW = "We deploy on Tuesdays.", "Correction: we deploy on Thursdays."


async def notes(lucy):
    return [one["text"] for one in (await lucy.call("memory.list", kinds=["note"]))["items"]][::-1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, NEW),
        (OLD, "We now deploy on Thursdays."),
        (OLD, "We deploy on Thursdays, not Tuesdays."),
        (OLD, "We no longer deploy on Tuesdays."),
        (NEW, "Actually, we deploy on Fridays."),
        ("The wifi password is hunter2.", "The wifi password is tulip9."),
        ("The wifi password is tulip.", "The new wifi password is daisy."),
        ("The staging port is 5432", "The staging port has changed to 6543"),
        ("Ana lives in Porto.", "Ana lives in Faro."),
        ("The project uses npm.", "The project uses pnpm instead of npm."),
        ("The project uses npm.", "Correction: the project uses pnpm."),
        ("Dentist on 3 May at 10:00", "Dentist moved to 9 June at 10:00"),
        ("The repo uses Python 3.11.", "The repo now uses Python 3.13."),
        ("Standup is at 9:30.", "Standup moved from 9:30 to 10:00."),
    ],
)
def test_a_correction_is_recognised(old, new):
    assert corrected_by(new, [Record(text=old)])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The project uses Postgres.", "The project now uses pnpm."),
        ("The port for app1 is 80.", "The port for app2 is 80."),
        ("Dentist for Ana on 3 May", "Correction: dentist for Ben on 9 June"),
        ("The repo uses Python 3.11.", "The repo uses Python 3.13."),
        ("The repo uses Python 3.11.", "The repo now uses Node 22."),
        ("Tulip bed 1.", "Tulip bed 2."),
        ("User likes tea.", "User now likes jazz."),
        ("Ana is a doctor.", "Ana is now vegan."),
        ("Ana lives in Porto.", "Ben now lives in Porto."),
        ("Ana lives in Porto.", "Correction: Ana likes jazz."),
        ("Ana lives in Porto and keeps bees.", "Ana now lives in Faro."),
        ("Ana lives in Porto. She is a vet.", "Ana lives in Faro."),
        ("Ana is allergic to latex.", "Ana is now allergic to nuts."),
        (OLD, "We now also deploy on Thursdays."),
        (OLD, "We no longer deploy on Fridays."),
        ("Dentist on 3 May", "Dentist on 9 September"),
        ("Blood pressure is 120/80", "Blood pressure is 130/85"),
        ("The wifi password is hunter2.", "The wifi password is on the fridge."),
        ("The office wifi password is a1.", "The home wifi password is b2."),
        ("The port is 5432 for Postgres", "The port is 6379 for Redis"),
        ("The deadline is 3 May for taxes", "The deadline is 9 June for the thesis"),
        ("My birthday is 3 May", "Her birthday is 9 June"),
        ("I live in Lisbon", "They live in Porto"),
        ("The password for Gmail is a1.", "The password for Slack is b2."),
        ("The address of flat 1 is Elm Street.", "The address of flat 2 is Elm Street."),
    ],
)
def test_notes_that_can_both_be_true_are_kept(old, new):
    assert not corrected_by(new, [Record(text=old)])


async def test_a_note_saved_twice_is_one_and_its_correction_replaces_it(lucy, provider):
    first = await lucy.call("memory.add", text=OLD)
    assert await lucy.call("memory.add", text=" we deploy on  Tuesdays") == first
    for text in (OLD, NEW):
        provider.script(call("archival_memory_insert", content=text))
        await lucy.send("Note it.")
        assert await notes(lucy) == [text]
    assert OLD not in await lucy.search("When do we deploy? Tuesdays?")
    change = (await lucy.call("memory.history", item=first["item"]))["changes"][0]
    assert (change["action"], change["before"], change["after"]) == ("update", OLD, NEW)
    await lucy.call("memory.undo", change=change["id"])
    assert await notes(lucy) == [OLD]


async def test_copies_that_an_earlier_release_kept_are_one_hit_and_retire_together(lucy):
    memory = (await lucy.agent()).memory
    for _ in range(2):
        memory.keep("note", OLD, searchable=True)
    assert await lucy.search("deploy") == [OLD]
    await lucy.call("memory.add", text=NEW)
    assert await notes(lucy) == [NEW]


async def test_nobody_else_retires_the_owner_s_note_or_keeps_it_from_guests(lucy):
    memory, agent = (await lucy.agent()).memory, Cause("agent", "archival_memory_insert")
    memory.archive.add_note(OLD, agent)
    added = await lucy.call("memory.add", text=OLD)
    assert memory.store.records.shared(added["item"])
    memory.archive.add_note(NEW, agent, "webhook", corrects="any")
    memory.archive.add_note("We now deploy on Fridays.", agent, corrects="agents")
    assert await notes(lucy) == [OLD, NEW, "We now deploy on Fridays."]


async def test_a_large_model_judges_the_notes_that_no_rule_settles(start, provider, clock):
    async with start(background__facts=True) as lucy:
        provider.aside = json.dumps({"corrects": [1, 2]})
        said = ["Wir liefern dienstags aus.", "Der Kessel ist neu.", "Wir liefern freitags aus."]
        for text in said:
            await lucy.call("memory.add", text=text)
        clock.advance(minutes=1)
        await lucy.settle()
        assert await notes(lucy) == said[1:]
        assert len(provider.asides) == 1
        provider.aside = json.dumps({"corrects": [3]})
        await lucy.call("memory.add", text="Wir liefern montags aus.", replaces=2)
        clock.advance(minutes=1)
        await lucy.settle()
        assert await notes(lucy) == ["Wir liefern montags aus."]
