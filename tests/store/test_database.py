import sqlite3
from contextlib import closing

import pytest
from sqlmodel import SQLModel

from lucy import LucyError
from lucy.errors import StorageError
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.home import HomeStore


def rows(database, sql):
    with closing(database.connect()) as connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def store(tmp_path):
    with closing(AgentStore(tmp_path / "agent")) as store:
        yield store


@pytest.fixture
def migrate(tmp_path):
    def migrate(*scripts):
        for old in tmp_path.glob("*.sql"):
            old.unlink()
        for number, script in enumerate(scripts, 1):
            (tmp_path / f"{number:04}.sql").write_text(script)
        return Database(tmp_path / "some.db", tmp_path)

    return migrate


def test_the_migrations_create_the_tables_that_the_classes_describe(store, tmp_path):
    with closing(HomeStore(tmp_path / "lucy.db")) as home:
        for name, table in SQLModel.metadata.tables.items():
            query = f"SELECT name, \"notnull\" OR pk FROM pragma_table_info('{name}')"
            found = rows(store.database, query) or rows(home.database, query)
            assert dict(found) == {c.name: not c.nullable for c in table.columns}, name


def test_a_plain_connection_commits_durably(store):
    assert rows(store.database, "PRAGMA journal_mode") == [("wal",)]
    assert rows(store.database, "PRAGMA synchronous") == [(2,)]


def test_an_older_file_gets_only_the_migrations_it_lacks(migrate):
    first = "CREATE TABLE a (x); INSERT INTO a VALUES (1);"
    migrate(first)
    assert rows(migrate(first, "INSERT INTO a VALUES (2);"), "SELECT x FROM a") == [(1,), (2,)]


def test_a_migration_that_fails_changes_nothing(migrate):
    with pytest.raises(sqlite3.Error):
        migrate("CREATE TABLE a (x);", "INSERT INTO a VALUES (1); NONSENSE;")
    assert rows(migrate("CREATE TABLE a (x);"), "SELECT x FROM a") == []


def test_a_newer_format_is_refused(migrate):
    migrate("CREATE TABLE a (x);", "CREATE TABLE b (x);")
    with pytest.raises(LucyError, match="newer Lucy"):
        migrate("CREATE TABLE a (x);")


def test_nested_transactions_commit_together_or_not_at_all(store):
    with pytest.raises(KeyError), store.transaction():
        store.set_state(summary="Half done.")
        raise KeyError
    assert store.state().summary == ""


def test_a_full_disk_is_said_plainly_and_changes_nothing(store):
    with pytest.raises(StorageError, match="disk"), store.transaction():
        store.database.write("PRAGMA max_page_count = 1")
        store.set_state(summary="x" * 1_000_000)
    assert store.state().summary == ""
