"""The dashboard as people use it, in Chromium."""

import io
import re
from datetime import timedelta
from urllib.parse import quote

import pandas as pd
from PIL import Image
from playwright.sync_api import expect
from rwis.store.stations import save_stations
from rwis.weather.grid import time_of

from tests.api.conftest import opened
from tests.api.network import Network
from tests.fixtures.service import Process, wait_for
from tests.sources.loopback import Loopback, serving
from tests.web.browsing import SCRIPT, faults_of_design, sign_in


def test_a_newcomer_goes_from_the_demos_link_to_a_fault_acknowledges_it_and_retrains(page, tmp_path):
    def link():
        assert demo.poll() is None
        return re.search(r"Dashboard +(\S+)\s.*Ctrl-C", demo.log_path.read_text(), re.DOTALL)

    with Process(tmp_path, "sqlite://", "demo", "--port", 0) as demo:
        page.goto(wait_for(link)[1], wait_until="commit")
        expect(page.get_by_role("heading", level=1)).to_contain_text("faults to fix")
        expect(page.get_by_text("Simulated network.")).to_be_visible()
        assert "#" not in page.url

        page.locator(".incident", has_text="Air temperature reads").locator("h3 a").first.click()
        expect(page.get_by_label("Finding")).to_contain_text("Bring a reference thermometer")
        page.get_by_role("link", name="Beside its neighbours").click()
        expect(page.locator(".reason")).to_contain_text(re.compile(r"°C warmer than \d+ neighbours"))
        expect(page.locator(".plot canvas")).to_have_count(2)
        expect(page.locator(".predictors .figure")).to_have_count(3)
        assert faults_of_design(page) == []
        page.get_by_role("link", name="US", exact=True).click()
        expect(page.locator(".reason")).to_contain_text("°F warmer")
        expect(page.locator(".plot .key")).to_contain_text("°F")

        page.get_by_role("textbox", name="Note").fill("Ada goes on Monday")
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_role("status")).to_contain_text("Acknowledged")
        expect(page.locator(".trail")).to_contain_text("Ada goes on Monday")
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_text("Acknowledged by admin")).to_have_count(1)
        expect(page.locator("#incidents")).to_contain_text("°F warmer")

        page.get_by_role("link", name="Models").click()
        page.get_by_role("button", name="Retrain now").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_role("rowheader", name="Version 2")).to_be_visible()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        # The new version is live unless it did worse, and then an admin may still choose it.
        for button in page.get_by_role("button", name="Make live version 2").all():
            button.click()
        expect(page.get_by_role("heading", name="Version 2 is live")).to_be_visible()
        page.get_by_role("button", name="Roll back").click()
        expect(page.get_by_role("heading", name="Version 1 is live")).to_be_visible()
        assert faults_of_design(page) == []
        page.get_by_role("button", name="Release").click()
        expect(page.get_by_role("status")).to_contain_text("Training may replace")
        page.goto("about:blank")
        assert demo.finish() == 0


def test_every_page_is_accessible_and_users_text_stays_text(site, page, url):
    station = site.broken.partition(".")[0]
    named = site.stations[site.stations["station"] == station].assign(name=SCRIPT, route=SCRIPT)
    with site.database.write() as connection:
        save_stations(connection, named)
    page.goto(f"{url}/ui/sign-in")
    found = faults_of_design(page)
    sign_in(page, url)
    page.goto(f"{url}/ui/sensors/{site.broken}")
    page.get_by_role("textbox", name="Note").fill(f'"><img src=x onerror=alert(2)>{SCRIPT}')
    page.get_by_role("button", name="Add note").click()
    expect(page.locator(".trail")).to_contain_text("<img src=x onerror=alert(2)>")

    pages = {
        f"/?q={quote(SCRIPT)}": ".pin",
        "/ui/stations": "table",
        "/ui/sensors?status=faulty": "table",
        f"/ui/sensors/{site.broken}": ".plot .zoom",
        f"/ui/stations/{station}": "table",
        f"/ui/work-orders/{station}": "table",
        "/ui/report": "table",
        "/": ".pin",
    }
    for path, drawn in pages.items():
        page.goto(url + path)
        page.wait_for_selector(drawn)
        expect(page.get_by_role("main")).to_contain_text(SCRIPT)
        found += faults_of_design(page)
    assert found == []

    page.goto(f"{url}/?q=script")
    page.locator(".pin").hover()
    expect(page.get_by_role("tooltip")).to_have_text(f"{SCRIPT}: faulty")
    page.locator(".pin").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(SCRIPT)


def test_an_operator_works_by_keyboard_alone(site, page, url, api):
    def tab_to(target):
        for _ in range(80):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {target}")

    sign_in(page, url, site.token("operator"))
    tab_to(page.get_by_role("link", name="air temperature"))
    expect(page.get_by_label("Finding")).to_contain_text("To do")
    tab_to(page.get_by_role("link", name="Beside its neighbours"))
    page.wait_for_url(re.compile("/ui/sensors/"))
    readout = page.locator(".readout")
    expect(readout).to_contain_text(" to ")
    whole = readout.inner_text()
    tab_to(page.get_by_role("button", name="Zoom in"))
    expect(readout).not_to_have_text(whole)
    tab_to(page.get_by_role("button", name="Zoom out"))
    expect(readout).to_have_text(whole)
    tab_to(page.get_by_text("Put the sensor in maintenance"))
    tab_to(page.get_by_role("button", name="Start maintenance"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Maintenance")
    tab_to(page.get_by_role("button", name="End maintenance"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Faulty")
    tab_to(page.get_by_text("The sensor was replaced"))
    tab_to(page.get_by_role("button", name="Record the replacement"))
    expect(page.get_by_role("status")).to_contain_text("replacement is recorded")
    [alert] = api.items("/alerts", sensor=site.broken)
    assert (alert["state"], alert["closed_by"]) == ("resolved", "the operator")


def test_the_plot_shows_the_numbers_of_the_api_in_the_agencys_zone(site, page, url, api):
    api.configure(units="us", timezone="America/Chicago")
    hours = {
        pd.Timestamp(hour["time"]).tz_localize(None): hour
        for hour in api.items(f"/sensors/{site.healthy}/history")
    }
    page.goto(f"{url}/ui/sensors/{site.healthy}")
    for x in (20, 300, 600):
        page.locator(".u-over").first.hover(position={"x": x, "y": 50})
        expect(page.locator(".readout")).to_contain_text("reading")
        time, shown = re.match(r"(.*): reading (\S+) °F", page.locator(".readout").inner_text()).groups()
        assert abs(float(shown) - hours[pd.Timestamp(time)]["observed"]) < 0.06
    for column in ("wind_dir", "precip_type"):
        page.goto(f"{url}/ui/sensors/{site.dead}.{column}")
        expect(page.locator(".plot .zoom")).to_be_visible()


def test_the_overview_fills_in_keeps_current_and_says_when_it_cannot(watched, api, url, sqlite_url, tmp_path):
    page = watched.page
    page.clock.install()
    with opened(sqlite_url, tmp_path) as service:
        api.use(service)
        page.goto(url)
        expect(page.get_by_role("heading", level=1)).to_have_text("No readings yet")
        expect(page.get_by_role("main")).to_contain_text("rwis import")
        assert faults_of_design(page) == []

        network = Network(service).score()
        with page.expect_event("load"):
            page.clock.fast_forward("01:01")
        expect(page.locator("#stale")).to_contain_text("This data is stale")
        page.get_by_label("District").select_option("Coast")
        page.get_by_role("button", name="Apply").click()
        page.wait_for_url(re.compile("district=Coast"))
        expect(page.locator(".incident")).to_have_count(1)

        page.get_by_label("Station", exact=True).fill("half typed")
        network.go_on()
        page.clock.fast_forward("01:01")
        expect(page.locator("#stale")).to_have_count(0)
        expect(page.get_by_label("Station", exact=True)).to_have_value("half typed")
        expect(page.locator(".incident")).to_have_count(1)

        page.route("**/*", lambda route: route.abort())
        page.clock.fast_forward("01:01")
        expect(page.get_by_role("alert")).to_contain_text("the service has not answered")
        page.unroute("**/*")
        page.clock.fast_forward("01:01")
        expect(page.locator("#offline")).to_be_empty()
        assert watched.problems.pop() == "Failed to load resource: net::ERR_FAILED"


def test_the_map_takes_tiles_from_the_server_in_the_settings(site, page, url, api):
    tile = io.BytesIO()
    Image.new("RGB", (256, 256), "white").save(tile, "PNG")
    tiles = Loopback(lambda request: (200, tile.getvalue(), {"Content-Type": "image/png"}))
    with serving(tiles):
        api.configure(tile_url=tiles.url + "/{z}/{x}/{y}.png", tile_attribution="&copy; <b>Our</b> maps")
        page.goto(url)
        expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
        expect(page.locator(".map figcaption")).to_contain_text("© Our maps")
    assert re.fullmatch(r"/\d+/\d+/\d+\.png", tiles.requests[0].path)


def test_the_plot_marks_a_flagged_reading_between_the_hours(page, url, api, site):
    station, time = site.healthy.removesuffix(".air_temp"), time_of(site.stop - 30) + timedelta(minutes=10)
    wild = float(site.grid.values[site.grid.sensors.ids.index(site.healthy), 18]) + 9
    api.post("/readings", {"readings": [{"station": station, "time": time.isoformat(), "air_temp": wild}]})
    page.goto(f"{url}/ui/sensors/{site.healthy}")
    expect(page.locator(".plot .key")).to_contain_text("Flagged bad")
    plot = page.locator(".plot .u-over").first
    plot.hover(position={"x": plot.bounding_box()["width"] * 18 / 47, "y": 50})
    expect(page.locator(".plot .readout")).to_contain_text(re.compile(r"flagged bad: \S+ °C \(spike\)"))
