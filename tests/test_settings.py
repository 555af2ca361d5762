import re
from pathlib import Path

import pytest
from rwis.errors import InputError
from rwis.settings import Channel, Retention, Settings, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    def loading(text="", **variables):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "rwis.toml").write_text(text, "utf-8-sig")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return loading


def test_the_defaults_are_safe(load):
    settings = load(RWIS_ADMIN_TOKEN="")
    assert (settings.host, settings.admin_token, settings.public_read) == ("127.0.0.1", None, False)
    assert set(settings.retention.model_dump().values()) == {None}


def test_a_variable_outranks_the_file_key_by_key(load):
    text = "port = 1\nunits = 'us'\n[channels.north]\ndistricts = ['1']"
    settings = load(text, RWIS_PORT="2", RWIS_CHANNELS__NORTH__URL="json://127.0.0.1/secret")
    assert (settings.port, settings.units, settings.channels["north"].districts) == (2, "us", ("1",))
    assert "secret" not in repr(settings)
    assert Settings.only().port == 8000


def test_a_state_stands_for_its_two_feeds(load):
    assert [feed.name for feed in load('state = "mn"').all_feeds] == ["MN_RWIS", "MN_ASOS"]


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("timezon = 'hunter2'", {}, "timezon: no such setting; did you mean timezone"),
        ("", {"RWIS_DATABSE_URL": "hunter2"}, "did you mean RWIS_DATABASE_URL"),
        ("[detection]\nretrain = 3", {}, "detection.retrain: no such setting"),
        ("", {"RWIS_DETECTION__RETRAIN": "3"}, "detection.retrain: no such setting"),
        ("[channels.a]\nulr = 'hunter2'", {}, "channels.a.ulr: no such setting"),
        ("admin_token = ['hunter2']", {}, "admin_token: "),
        ("admin_token = hunter2", {}, "Cannot read rwis.toml.*line 1"),
        ("timezone = 'Central'", {}, "timezone: not a time zone"),
        ("", {"RWIS_FEEDS": "a,b"}, "written as JSON"),
        ("", {"RWIS_ALLOWED_HOSTS": '["a"]'}, "RWIS_ALLOWED_HOSTS: removed"),
        ('allowed_hosts = ["a"]', {}, "allowed_hosts: removed"),
        ("", {"RWIS_CONFIG": "absent.toml"}, "Cannot read absent.toml"),
        ("state = 'MN'\n[[feeds]]\ntype = 'iem_rwis'\nnetwork = 'MN_RWIS'", {}, "two feeds are named"),
        ("[retention]\nreadings_days = 5", {}, "must be at least 90"),
    ],
)
def test_mistakes_are_named_and_values_are_not(load, text, variables, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(text, **variables)
    assert "hunter2" not in str(refusal.value)


def test_the_docs_name_every_setting_and_their_examples_load(load):
    docs = Path(__file__).parents[1] / "docs"
    text = (docs / "settings.md").read_text() + (docs / "notifications.md").read_text()
    names = [name for model in (Settings, Channel, Retention) for name in model.model_fields]
    assert [name for name in names if not re.search(rf"`\[*{name}\b", text)] == []
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        load(example)
