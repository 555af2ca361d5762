import pytest
from rwis.cli.main import app
from rwis.errors import ConflictError, InputError, RwisError
from rwis.store import tables
from typer.testing import CliRunner

from tests.fixtures.service import Inbox, rows

READINGS = "station,time,air_temp\nA,2025-01-05T06:00Z,1.5\nA,2025-01-05T07:00Z,1.0\n"


@pytest.fixture
def rwis(database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RWIS_DATABASE_URL", database_url)
    (tmp_path / "readings.csv").write_text(READINGS)

    def run(command):
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_importing_again_changes_nothing(rwis):
    assert "2 new, 0 changed" in rwis("import readings.csv")
    assert "0 new, 0 changed and 2 unchanged" in rwis("import readings.csv")


def test_a_refused_file_leaves_nothing_of_the_import(rwis, database, tmp_path):
    (tmp_path / "local.csv").write_text(READINGS.replace("Z", ""))
    with pytest.raises(InputError, match="zone"):
        rwis("import readings.csv local.csv")
    assert rows(database, tables.readings) == rows(database, tables.stations) == []


def test_retiring_a_station_resolves_its_alerts_at_once(rwis, database, tmp_path):
    (tmp_path / "readings.csv").write_text(READINGS + "A,2025-01-05T08:00Z,997\n")
    rwis("import readings.csv")
    assert "Open alerts: 1" in rwis("score")
    rwis("station retire A")
    assert [(row.state, row.closed_by) for row in rows(database, tables.alerts)] == [
        ("resolved", "command line")
    ]


def test_a_station_is_added_moved_retired_and_restored(rwis, database, tmp_path):
    rwis("station add A --lat 45 --lon -93 --kind awos --district Metro")
    (tmp_path / "stations.csv").write_text("station,name,lat,lon\nA,Bridge,46,-93\n")
    with pytest.raises(ConflictError, match="rwis station move"):
        rwis("import readings.csv --stations stations.csv")
    rwis("station move A --lat 46 --lon -93")
    rwis("station import stations.csv")
    rwis("station retire A")
    [station] = rows(database, tables.stations)
    assert (station.name, station.kind, station.lat, station.district) == ("Bridge", "awos", 46, "Metro")
    assert station.retired_at
    rwis("station restore A")
    assert rows(database, tables.stations)[0].retired_at is None


def test_an_empty_installation_says_what_to_do(rwis):
    assert "no new hour" in rwis("score")
    assert "rwis train" in rwis("model list")
    for command, advice in (
        ("train", "rwis import"),
        ("pull", "rwis.toml"),
        ("model rollback", "no earlier"),
    ):
        with pytest.raises(RwisError, match=advice):
            rwis(command)


def test_a_channel_can_be_tried(rwis, monkeypatch):
    with Inbox() as inbox:
        monkeypatch.setenv("RWIS_CHANNELS__NORTH__URL", inbox.url())
        rwis("notify-test north")
        assert inbox.titles() == ["Test from rwis-monitor"]
