from rwis.store.actions import load_actions


def test_a_station_has_the_worst_status_of_its_sensors(api, fixed):
    [station] = api.items("/stations", district="Coast")
    assert (station["status"], station["counts"]["faulty"], sum(station["counts"].values())) == (
        "faulty",
        1,
        4,
    )
    detail = api.get(f"/stations/{station['id']}")
    assert len(detail.pop("sensors")) == 4
    assert detail == station
    assert api.items("/stations", district="Coast", variable="road_temp")[0]["status"] != "faulty"
    first = api.get("/stations", limit=4)
    assert first["items"] + api.items("/stations", cursor=first["next_cursor"]) == api.items("/stations")
    assert api.client.get("/stations/NOWHERE").status_code == 404


def test_geojson_puts_longitude_first_and_keeps_stations_with_no_position(api, empty):
    api.post("/stations", {"id": "I-35/1", "lat": 45.5, "lon": -93.25}, status=201)
    api.post("/stations", {"id": "Lost"}, status=201)
    answer = api.client.get("/stations.geojson")
    assert answer.headers["content-type"] == "application/geo+json"
    placed, lost = answer.json()["features"]
    assert placed["geometry"] == {"type": "Point", "coordinates": [-93.25, 45.5]}
    assert (lost["geometry"], lost["properties"]["status"]) == (None, "unchecked")
    assert api.get("/stations/I-35/1")["lat"] == 45.5


def test_adding_correcting_and_moving(api, empty):
    def replaced():
        with empty.database.read() as connection:
            return [order.action for order in load_actions(connection)]

    new = {"id": "A", "name": "Pass", "kind": "awos", "lat": 45, "lon": -93, "elevation": 300, "route": "7"}
    assert new.items() <= api.post("/stations", new, status=201).items()
    api.post("/stations", new, status=409)
    api.post("/stations", {"id": "B", "lat": 45}, status=422)
    changed = api.post("/stations/A", {"route": None, "lat": 45.001, "lon": -93}, method="PATCH")
    assert (new | {"route": None, "lat": 45.001}).items() <= changed.items()
    assert replaced() == []
    api.post("/stations/A", {"lat": 46, "lon": -93}, method="PATCH")
    assert replaced() == ["moved"]


def test_a_retired_station_has_no_open_alert_until_it_is_restored(api, network):
    retired = api.post(f"/stations/{network.dead}/retire")
    assert {sensor["reason"] for sensor in retired["sensors"]} == {"The station is retired."}
    network.go_on(2)
    assert api.items("/incidents", station=network.dead) == []
    assert api.post(f"/stations/{network.dead}/restore")["retired_at"] is None
    network.go_on(10)
    assert api.get(f"/stations/{network.dead}")["status"] == "silent"
