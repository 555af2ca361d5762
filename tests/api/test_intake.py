import socket
from datetime import UTC, datetime, timedelta

from rwis.server.gate import MOST_BODY_BYTES
from rwis.sources.limits import BATCH_READINGS, BODY_BYTES
from rwis.store import heartbeats

from tests.api.network import ADMIN, bearer

READING = {"station": "A", "time": "2025-01-02T03:00Z", "air_temp": -1.5}


def test_a_batch_is_stored_once_and_a_bad_cell_costs_only_itself(api, empty):
    batch = {"readings": [READING, READING | {"station": "B", "humidity": "damp", "colour": 3}]}
    receipt = api.post("/readings", batch)
    assert (receipt["new"], receipt["skipped_cells"]) == (2, 1)
    assert [(one["line"], one["column"]) for one in receipt["problems"]] == [(2, "humidity")]
    assert receipt["unused"] == ["colour"]
    again = api.post("/readings", batch)
    assert (again["new"], again["changed"], again["unchanged"]) == (0, 0, 2)
    status = api.status("B.air_temp")
    assert (status["status"], status["reason"]) == ("unchecked", "The sensor has not been scored yet.")


def test_ntcip_s_depth_and_friction_reach_the_stored_station_whatever_its_letter_case(api, empty):
    api.post("/readings", {"readings": [READING]})
    raw = {"essSubSurfaceTemperature.2": 15, "essSubSurfaceSensorDepth.2": 46, "essSubSurfaceTemperature": 5,
           "essSubSurfaceSensorDepth": 1001, "pavementSensorFrictionCoefficient": 82,
           "pavementSensorFrictionCoefficient.2": 101}  # fmt: skip
    api.post("/readings", {"readings": [{"station": "a", "time": READING["time"]} | raw]})
    assert {sensor["id"]: sensor["depth"] for sensor in api.items("/sensors")} == {
        "A.air_temp": None, "A.grip": None, "A.subsurface_temp": None, "A.subsurface_temp_2": 0.46,
    }  # fmt: skip


def test_a_csv_body(api, empty):
    body = "station,time,air_temp\nA,2025-01-02T03:00Z,-1.5\n"
    answer = api.client.post("/readings", content=body, headers=bearer() | {"content-type": "text/csv"})
    assert answer.json()["new"] == 1


def test_too_many_readings_are_refused_and_none_is_stored(api, empty):
    api.post("/readings", {"readings": [READING] * (BATCH_READINGS + 1)}, status=413)
    assert api.items("/stations") == []


def test_a_body_that_is_announced_as_too_long_is_refused_unread(api, fixed):
    head = f"POST /readings HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN}\r\n"
    with socket.create_connection(("127.0.0.1", api.client.base_url.port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: {BODY_BYTES + 1}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_chunked_body_is_cut_off_at_its_limit(api, fixed):
    for path, most in (("/readings", BODY_BYTES), ("/maintenance", MOST_BODY_BYTES)):
        headers = bearer() | {"content-type": "application/json"}
        answer = api.client.post(path, content=iter([b" " * most, b" "]), headers=headers)
        assert (answer.status_code, f"{most:,} bytes" in answer.text) == (413, True)


def test_bodies_that_are_not_what_they_claim(api, fixed):
    def post(content, kind="application/json"):
        return api.client.post("/maintenance", content=content, headers=bearer() | {"content-type": kind})

    for content in (b"[" * 100_000, b"\xff\xfe{", b'{"station": "\\ud800"}', b'{"\\ud800": NaN}'):
        assert post(content).status_code in (400, 422)
    assert "application/json" in post(b'{"station": "A"}', "application/x-www-form-urlencoded").text


def test_feeds_show_last_success_lag_and_error(api, empty):
    api.configure(state="MN", iem_url=str(api.client.base_url))
    assert [feed["state"] for feed in api.items("/feeds")] == ["waiting", "waiting"]
    now = datetime.now(UTC)
    with empty.database.write() as connection:
        heartbeats.update_feed(connection, "MN_RWIS", newest_reading=now - timedelta(minutes=20))
        heartbeats.record_pull(connection, "MN_RWIS", now, None)
        heartbeats.record_pull(connection, "MN_ASOS", now, "It answered 503.")
    road, airports = api.items("/feeds")
    assert (road["state"], road["error"], road["last_success"] is None) == ("ok", None, False)
    assert 1200 <= road["lag_seconds"] < 1500
    assert (airports["state"], airports["error"]) == ("failing", "It answered 503.")
    assert 'rwis_feed_up{feed="MN_ASOS"} 0.0' in api.client.get("/metrics").text
