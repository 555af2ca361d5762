"""Nothing is cut off or drawn over something else, at any width."""

import numpy as np
from playwright.sync_api import expect
from rwis.store.stations import correct_station

from tests.web.browsing import DESKTOP, PHONE

CUT_FILTERS = """() => [...document.querySelectorAll(".filters select, .filters input")].filter((field) => {
    const ruler = document.createElement("canvas").getContext("2d");
    ruler.font = getComputedStyle(field).font;
    const text = field.selectedOptions?.[0].text ?? field.value;
    const { width, right } = field.getBoundingClientRect();
    return ruler.measureText(text).width + 36 > width || right > innerWidth;
}).map((field) => field.name)"""
OVERLAPS = """([one, other]) => {
    const boxes = (all) => [...document.querySelectorAll(all)].map((e) => [e, e.getBoundingClientRect()]);
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > 1;
    return boxes(one).flatMap(([element, a]) => boxes(other)
        .filter(([second, b]) => second !== element)
        .filter(([, b]) => shared(a, b, "left", "right") && shared(a, b, "top", "bottom"))
        .map(() => element.textContent));
}"""


def test_a_phone_shows_each_filters_choice_whole(site, page, url):
    page.set_viewport_size(PHONE)
    for path in ("/", "/ui/stations", "/ui/sensors", "/ui/incidents"):
        page.goto(f"{url}{path}?variable=precip_type&district=Northwestern+coast")
        assert page.evaluate(CUT_FILTERS) == []


def test_names_on_a_crowded_map_cover_no_mark_and_no_other_name(site, page, url):
    random = np.random.default_rng(0)
    for _ in range(4):
        lat, lon = random.normal(0, 0.2, (2, len(site.stations)))
        names = [f"Šiaulių ąžuolė {'w' * (number % 3)}" for number in range(len(lat))]
        with site.database.write() as connection:
            for station, name, *place in zip(
                site.stations["station"], names, 55 + lat, 24 + lon, strict=True
            ):
                correct_station(connection, station, {"name": name, "lat": place[0], "lon": place[1]})
        for viewport in (PHONE, DESKTOP):
            page.set_viewport_size(viewport)
            page.goto(url)
            page.evaluate("document.fonts.ready")
            expect(page.locator(".place-name").first).to_be_attached()
            assert page.evaluate(OVERLAPS, [".place-name span", ".place-name span, .pin"]) == []
