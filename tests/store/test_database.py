import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from rwis.errors import ConflictError, InputError, UnavailableError
from rwis.store import heartbeats
from rwis.store.database import REVISION, Database, alembic_config


def test_the_migrations_build_the_declared_tables(database):
    with database.write() as connection:
        config = alembic_config(connection)
        command.check(config)
    assert ScriptDirectory.from_config(config).get_current_head() == REVISION


def test_processes_that_start_together_upgrade_once(database_url):
    code = "import sys, rwis.store.database as d; d.Database(sys.argv[1]).upgrade()"
    processes = [subprocess.Popen([sys.executable, "-c", code, database_url]) for _ in range(3)]
    assert [process.wait(300) for process in processes] == [0, 0, 0]


def test_a_database_of_a_newer_release_is_refused(database, database_url):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with Database(database_url) as older, pytest.raises(ConflictError, match="newer release"):
        older.upgrade()


def test_a_transaction_that_raises_leaves_nothing(database):
    with pytest.raises(KeyError), database.write() as connection:
        heartbeats.update_feed(connection, "a", error="x")
        raise KeyError
    with database.read() as connection:
        assert heartbeats.feed_states(connection) == {}


def test_times_come_back_exact_and_in_utc(database):
    time = datetime(2024, 11, 3, 1, 30, 0, 7, timezone(timedelta(hours=-6)))
    with database.write() as connection:
        heartbeats.update_feed(connection, "a", watermark=time)
        stored = heartbeats.feed_states(connection)["a"].watermark
    assert (stored, stored.tzinfo) == (time, UTC)


def test_a_lock_has_one_holder(database):
    def can_take(name):
        with database.lock(name) as held:
            return held

    with ThreadPoolExecutor(1) as other:
        with database.lock("score") as held:
            assert held
            assert list(other.map(can_take, ["score", "pull"])) == [False, True]
        assert other.submit(can_take, "score").result()


@pytest.mark.parametrize(
    "url", ["mysql://a:hunter2@b/c", "hunter2", "sqlite://", "postgresql://a:hunter2@b:x/c"]
)
def test_an_unusable_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="database_url must be like") as refusal:
        Database(url)
    assert "hunter2" not in str(refusal.value)


def test_a_file_that_is_no_database_is_reported_and_left_alone(tmp_path):
    path = tmp_path / "notes.db"
    path.write_text("station,time\n" * 100)
    with Database(f"sqlite:///{path}") as database, pytest.raises(UnavailableError, match="not a database"):
        database.upgrade()
    assert path.read_text() == "station,time\n" * 100


def test_an_absent_server_is_reported_without_the_password(tmp_path):
    with pytest.raises(UnavailableError, match="not available") as outage:
        Database(f"postgresql://rwis:hunter2@/rwis?host={tmp_path}").upgrade()
    assert "hunter2" not in str(outage.value)
