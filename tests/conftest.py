import os
from pathlib import Path

import pytest

from tests.fixtures.postgres import Cluster, find_programs

SHARED = Path(__file__).parents[2] / "shared"


def pytest_configure(config):
    # Apprise imports it.
    config.addinivalue_line("filterwarnings", "ignore:'imghdr' is deprecated:DeprecationWarning")


def pytest_sessionfinish(session):
    """In CI everything is installed, so a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    in_worker = hasattr(session.config, "workerinput")
    if os.environ.get("CI") == "true" and not in_worker and reporter.stats.get("skipped"):
        reporter.write_line("\nSkipped tests fail the run when CI=true.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    """A developer's own RWIS_DATABASE_URL must never reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RWIS_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def cluster():
    """One server for each test process."""
    if find_programs() is None:
        pytest.skip("needs PostgreSQL's initdb and pg_ctl")
    with Cluster() as running:
        yield running


@pytest.fixture
def postgres_url(cluster):
    with cluster.database() as url:
        yield url


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'rwis.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """An empty database of each kind. The migrations build it on first use."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def settings(database_url, tmp_path):
    from rwis.settings import Settings

    return Settings.only(database_url=database_url, model_dir=tmp_path / "models")


@pytest.fixture
def database(database_url):
    from rwis.store.database import Database

    with Database(database_url) as opened:
        yield opened


@pytest.fixture(scope="session")
def _released_files(tmp_path_factory):
    from tests.fixtures.released_site import unpack

    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture
def released_site(request, _released_files, database_url, tmp_path):
    """A site of each kind as the release left it, not migrated yet. Its module says what is in it."""
    from tests.fixtures.released_site import restore

    cluster = None if database_url.startswith("sqlite") else request.getfixturevalue("cluster")
    site = restore(_released_files, database_url, tmp_path, cluster)
    with site.database:
        yield site
