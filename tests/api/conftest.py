from contextlib import contextmanager

import pytest
from rwis.services.context import Service
from rwis.settings import Settings

from tests.api.network import ADMIN, Api, Network, serving


@contextmanager
def opened(url, folder):
    """Reading is public, so that only the tests of access need to sign in."""
    settings = Settings.only(
        database_url=url, model_dir=folder / "models", admin_token=ADMIN, public_read=True
    )
    with settings.database() as database:
        yield Service(settings, database)


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """One server for all tests. Each puts its own service behind it."""
    folder = tmp_path_factory.mktemp("unused")
    with opened(f"sqlite:///{folder}/rwis.db", folder) as service, serving(service) as running:
        yield running


@pytest.fixture
def api(client):
    return Api(client)


@pytest.fixture
def empty(api, database_url, tmp_path):
    with opened(database_url, tmp_path) as service:
        api.use(service)
        yield service


@pytest.fixture
def network(empty):
    """A network of its own, for a test that changes it."""
    return Network(empty).score()


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def _scored_once(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    on_file = request.param == "sqlite"
    url = f"sqlite:///{folder}/rwis.db" if on_file else request.getfixturevalue("cluster").create()
    with opened(url, folder) as service:
        yield Network(service).score()


@pytest.fixture
def fixed(api, _scored_once):
    """A network that many tests share, and none may change."""
    api.use(_scored_once.service)
    return _scored_once
