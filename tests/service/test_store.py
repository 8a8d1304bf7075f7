import subprocess

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from fairshelf.store import readers, schema, sql
from fairshelf.store.migrations import HEAD


def test_the_migrations_make_the_schema(database):
    with database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "fairshelf_migrations:.")
        command.check(config)
    assert ScriptDirectory.from_config(config).get_current_head() == HEAD


def test_processes_that_start_together_migrate_once(empty):
    processes = [empty.start("models", "list", stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4


def test_a_newer_schema_is_refused(empty, database):
    with database.write() as connection:
        connection.execute(sa.text("UPDATE fairshelf_version SET version_num = '9999'"))
    assert "newer Fairshelf" in empty.run("serve", status=1)


def test_a_failed_transaction_leaves_nothing(database):
    def fail():
        with database.write() as connection:
            readers.enrol(connection, ["ada"])
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with database.write() as connection:
        assert readers.keys_of(connection, ["ada"]) == {}


def test_rows_are_written_by_column_name(database):
    with database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE readers ADD COLUMN added_later INTEGER")
        sql.load(connection, schema.readers, ["change", "user_id", "key"], [(7, "ada", 0)])
        for upsert, key in ((sql.upsert, 1), (sql.upsert_distinct, 2)):
            upsert(connection, schema.readers, ["change", "user_id", "key"], sql.keeping, [(7, f"u{key}", key)])
        assert readers.keys_of(connection, ["ada", "u1", "u2"]) == {"ada": 0, "u1": 1, "u2": 2}
