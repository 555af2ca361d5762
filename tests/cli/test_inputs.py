import pytest
from rwis.cli.inputs import Inputs
from rwis.errors import InputError


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Site,Time,Air Temp (F),Volts\nA,2024-01-02 03:00,50,12\nB,2024-01-02 03:00,x,12\n"
    )
    (tmp_path / "b.csv").write_text("station,valid,tmpf\nMSP,2024-01-02 03:00,-459.65\n")
    (tmp_path / "stations.csv").write_text("station,lat,lon\nA,44,-93\nMSP,45,-93\n")
    return tmp_path


def test_a_folder_loads_as_one_table_and_what_is_left_out_is_said(folder, capsys):
    readings, stations = Inputs([folder], folder / "stations.csv", timezone="UTC").load()
    assert readings.station.tolist() == ["A", "B", "MSP"]
    assert stations.kind.tolist() == ["rwis", "rwis", "awos"]
    assert stations.lat.fillna(0).tolist() == [44, 0, 45]
    said = capsys.readouterr().err
    assert "Columns not used: Volts" in said
    assert "a.csv: left out 1 cell\n  line 3, Air Temp (F): 'x' is not a number" in said


def test_a_dry_run_shows_how_files_were_understood(folder, capsys):
    Inputs([folder], folder / "stations.csv", timezone="-06:00").describe()
    shown = capsys.readouterr().out
    for fact in (
        "Air Temp (F)  ->  air_temp, from degF to °C",
        "Times without an offset are in -06:00",
        "2024-01-02 09:00",
        "IEM ASOS download",
        "1 impossible, kept as evidence",
        "line 3, Air Temp (F): 'x' is not a number",
    ):
        assert fact in shown


def test_ids_that_match_no_listed_station_are_pointed_out(folder, capsys):
    (folder / "stations.csv").write_text("station\nKMSP\n")
    Inputs([folder / "b.csv"], folder / "stations.csv").load()
    assert "ids like 'KMSP', and they have ids like 'MSP'" in capsys.readouterr().err


def test_files_with_no_readings_are_an_error(folder):
    (folder / "a.csv").write_text("station,time,air_temp\n")
    with pytest.raises(InputError, match="no readings in"):
        Inputs([folder / "a.csv"]).load()
