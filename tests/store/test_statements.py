from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from sqlmodel import func, select, update

from lucy.store.rows import Block, Entry, Lesson, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.statements import among, param

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def db(tmp_path):
    with closing(AgentStore(tmp_path / "agent")) as store:
        yield store.database


def lesson(**columns):
    return Lesson(**{"kind": "insight", "title": "Tea", "text": "Warm it.", "time": NOON} | columns)


def test_a_row_comes_back_as_it_was_saved(db):
    in_tokyo = NOON.astimezone(timezone(timedelta(hours=9)))
    saved = db.save(lesson(details={"é": [1]}, pinned=True, time=in_tokyo))
    found = db.get(Lesson, saved.id)
    assert found.model_dump() == saved.model_dump()
    assert found.pinned is True and found.time.tzinfo == UTC
    assert db.first("SELECT time, details FROM lesson") == (
        "2030-01-01 12:00:00.000000",
        '{"é": [1]}',
    )
    assert db.get(Lesson, saved.id + 1) is None


def test_saving_keeps_what_was_changed_meanwhile(db):
    ours = db.save(lesson())
    theirs = db.get(Lesson, ours.id)
    theirs.pinned, ours.state = True, "trusted"
    ours.details["skill"] = "tea"
    db.save(theirs)
    db.save(ours)
    found = db.get(Lesson, ours.id)
    assert (found.pinned, found.state, found.details) == (True, "trusted", {"skill": "tea"})


def test_saving_does_not_bring_back_what_was_removed(db):
    row = db.save(lesson())
    db.remove(Lesson, [row.id])
    row.text = "Changed."
    with pytest.raises(LookupError):
        db.save(row)
    assert db.all(select(Lesson)) == []


def test_what_was_rolled_back_can_be_saved_again(db):
    old, new = db.save(lesson()), lesson(title="New")
    old.title = "Changed"
    with pytest.raises(KeyError), db.transaction():
        db.save(old)
        db.save(new)
        raise KeyError
    db.save(lesson(title="Between"))
    db.save(old)
    db.save(new)
    assert db.all(select(Lesson.title)) == ["Changed", "Between", "New"]


def test_a_statement_is_run_again_with_other_values(db):
    for hour in range(3):
        db.save(lesson(time=NOON + timedelta(hours=hour)))
    later = select(Lesson.id).where(Lesson.time > param("time"), among(Lesson.id, param("ids")))
    assert db.all(later, time=NOON, ids=range(100_000)) == [2, 3]
    assert db.all(later, time=NOON, ids={1, 3}) == [3]
    db.write(update(Lesson).where(among(Lesson.id, [1, 2])).values(pinned=True))
    assert db.one(select(func.count()).where(Lesson.pinned)) == 2


def test_rows_and_columns_can_be_selected_together(db):
    record = db.save(Record(kind="note", text="Hello.", time=NOON))
    db.save(Entry(role="user", text="With", record_id=record.id))
    db.save(Entry(role="user", text="Without"))
    query = select(Entry.calls, Record).outerjoin(Record, Record.id == Entry.record_id)
    found = [(calls, said and said.time) for calls, said in db.all(query)]
    assert found == [([], NOON), ([], None)]


def test_put_replaces_the_row_with_that_key(db):
    for text in ("One", "Two"):
        db.put(Block(name="notes", position=0, text=text, shown=""))
    assert db.all(select(Block.name, Block.text)) == [("notes", "Two")]
