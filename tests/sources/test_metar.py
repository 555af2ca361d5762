import pytest
from rwis.errors import InputError
from rwis.sources.columns.metar import precip_type

from tests.sources.tables import rows


@pytest.mark.parametrize(
    ("codes", "kind"),
    [("", "none"), ("BR FZFG", "none"), ("BLSN", "none"), ("VCSH VCTS RERA", "none"), ("-DZ BR", "rain"),
     ("+TSRA", "rain"), ("-SHSN BLSN", "snow"), ("-RASN", "mixed"), ("RAPL", "mixed"), ("-FZRA SN", "mixed"),
     ("-FZDZ", "frozen"), ("-FZRAPL", "frozen"), ("UP", "unidentified")],
)  # fmt: skip
def test_weather_codes(codes, kind):
    assert precip_type(codes) == kind


def test_only_what_a_roadside_station_would_measure_is_kept(read):
    readings = read(
        "station,valid,elevation,drct,sknt,gust,p01i,alti,wxcodes,metar\n"
        "DEN,2024-01-02 00:53,1656,0,0,M,0.10,29.92,-SN,KDEN 020053Z RMK AO2 P0010\n"
        "DEN,2024-01-02 01:20,1656,360,10,20,0.02,M,-SN,KDEN 020120Z RMK AO2 P0002\n"
        "DEN,2024-01-02 01:53,1656,M,4,M,0.00,M,M,KDEN 020153Z RMK AO2\n"
        "DEN,2024-01-02 01:58,1656,M,M,M,0.00,M,M,KDEN 020158Z RMK AO2 PWINO\n"
        "XYZ,2024-01-02 01:55,M,M,M,M,0.00,30.00,M,KXYZ 020155Z RMK AO1\n"
    ).readings
    assert rows(readings.drop(columns=["station", "time"])) == [
        # The standard atmosphere has 829.5 hPa at 1,656 m.
        {
            "wind_speed": 0,
            "precip_rate": 2.54,
            "pressure": pytest.approx(829.5, abs=0.2),
            "precip_type": "snow",
        },
        {"wind_dir": 360, "wind_speed": 5.1444, "wind_gust": 10.2889, "precip_type": "snow"},
        {"wind_speed": 2.0578, "precip_rate": 0, "precip_type": "none"},
        {},
        {},
    ]


def test_a_report_s_text_alone_is_decoded(read):
    readings = read(
        "station,valid,metar\n"
        "A,2024-01-02 00:53,KAAA 020053Z VRB03G15KT 1 1/2SM -SN M02/M05 A2992 RMK AO2 T10221050\n"
        "B,2024-01-02 00:50,UBBB 020050Z 27004MPS 0800 FG 00/M01 Q1001 TEMPO RA\n"
        "C,2024-01-02 00:50,KCCC 020050Z 00000KT M1/4SM 10/\n"
    ).readings
    assert rows(readings.drop(columns=["station", "time"])) == [
        {"air_temp": -2.2, "dew_point": -5, "wind_speed": 1.5433, "wind_gust": 7.7167, "visibility": 2414.016,
         "precip_type": "snow"},
        {"air_temp": 0, "dew_point": -1, "wind_dir": 270, "wind_speed": 4, "visibility": 800,
         "precip_type": "none"},
        {"air_temp": 10, "wind_speed": 0, "visibility": 402.336, "precip_type": "none"},
    ]  # fmt: skip


def test_a_download_in_local_time_is_not_taken_for_utc(read):
    text = "station,valid,tmpf,metar\nMSP,2024-01-01 18:53,20,KMSP 020053Z\n"
    with pytest.raises(InputError, match="--timezone"):
        read(text)
    assert read(text, zone="America/Chicago").readings.time.item().hour == 0
