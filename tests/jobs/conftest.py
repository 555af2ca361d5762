import shutil
import subprocess
from dataclasses import dataclass

import pytest
from rwis.jobs.score import score_due
from rwis.settings import Settings
from rwis.store.database import Database

from tests.fixtures.service import Inbox, at, store, watch_everything

SCORED_HOURS = 9 * 24


@dataclass
class Site:
    """An installation."""

    settings: Settings
    database: Database

    @property
    def url(self):
        return self.settings.database_url.get_secret_value()

    def score(self, until=None, **options):
        return score_due(self.database, self.settings, until and at(until), **options)

    def configure(self, **changes):
        self.settings = Settings.only(**(dict(self.settings) | changes))


def open_site(url, folder):
    settings = Settings.only(database_url=url, model_dir=folder / "models")
    return Site(settings, settings.database())


def restore_copy(source, cluster, folder, url=None):
    """The backup and the restore of docs/operating.md."""
    dump, copy = folder / "rwis.dump", open_site(url or cluster.create(), folder)
    subprocess.run([cluster.programs / "pg_dump", "--format=custom", "--file", dump, source.url], check=True)
    shutil.copytree(source.settings.model_dir, copy.settings.model_dir)
    subprocess.run([cluster.programs / "pg_restore", "--no-owner", "--dbname", copy.url, dump], check=True)
    return copy


@pytest.fixture(scope="session")
def _first_days(cluster, tmp_path_factory):
    site = open_site(cluster.create(), tmp_path_factory.mktemp("first-days"))
    with site.database:
        watch_everything(site.database)
        store(site.database, stop=SCORED_HOURS)
        site.score()
    return site


@pytest.fixture
def site(_first_days, cluster, tmp_path, postgres_url):
    """On PostgreSQL: trained on the first week, and scored up to where the faults begin."""
    copy = restore_copy(_first_days, cluster, tmp_path, postgres_url)
    with copy.database:
        yield copy


@pytest.fixture(scope="session")
def undisturbed(_first_days, cluster, tmp_path_factory):
    """The same, after all the readings have been scored in one go. Only for reading."""
    copy = restore_copy(_first_days, cluster, tmp_path_factory.mktemp("undisturbed"))
    with copy.database:
        store(copy.database)
        copy.score()
        yield copy


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server
