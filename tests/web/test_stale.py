"""What has stopped never looks healthy."""

from datetime import UTC, datetime, timedelta

import numpy as np
from playwright.sync_api import expect
from rwis.store import heartbeats

from tests.fixtures.service import wait_for

GREENS = """() => {
    const green = (r, g, b) => g > r + 30 && g > b + 15;
    const marks = [...document.querySelectorAll("main :is(.ok, .dot):not(.health *)")];
    const styles = marks.map((one) => getComputedStyle(one)).flatMap((s) => [s.color, s.backgroundColor]);
    let pixels = 0;
    for (const canvas of document.querySelectorAll("#map canvas")) {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        for (let at = 0; at < data.length; at += 4)
            pixels += data[at + 3] > 200 && green(...data.slice(at, at + 3));
    }
    return [styles.some((colour) => green(...colour.match(/\\d+/g).map(Number))), pixels > 0];
}"""


def test_nothing_stale_is_green(site, page, url):
    page.clock.install()
    page.goto(f"{url}/ui/stations")
    assert page.evaluate(GREENS) == [False, False]
    page.goto(url)
    page.wait_for_selector("#map canvas")
    assert page.evaluate(GREENS) == [False, False]
    site.go_on()
    page.clock.fast_forward("01:01")
    expect(page.locator("#stale")).to_have_count(0)
    wait_for(lambda: all(page.evaluate(GREENS)))


def test_a_feed_that_stops_for_all_but_a_few_stations_is_an_outage(site, page, url, api):
    assert api.get("/readyz")["checks"]["stations"]["state"] == "ok"
    left = site.stations["station"].iloc[-2:]
    site.grid.values[~np.isin(site.grid.sensors.stations, left), -12:] = np.nan
    site.go_on()
    check = api.get("/readyz")["checks"]["stations"]
    assert (check["state"], "outage" in check["detail"]) == ("warning", True)
    page.goto(url)
    expect(page.locator("#notices .outage")).to_contain_text(f"of {len(site.stations)} stations sent nothing")


def test_one_feed_of_two_that_stops_is_named_on_every_page(site, page, url, api, tmp_path):
    api.configure(feeds=[{"type": "folder", "name": name, "path": tmp_path} for name in ("north", "south")])
    now = datetime.now(UTC)
    with site.database.write() as connection:
        for name, hours in (("north", 0), ("south", 5)):
            heartbeats.record_pull(connection, name, now, None)
            heartbeats.update_feed(connection, name, newest_reading=now - timedelta(hours=hours))
    for path in ("/", "/ui/stations"):
        page.goto(url + path)
        expect(page.locator("#notices .feed")).to_contain_text("The feed south has stopped")
