from zoneinfo import ZoneInfo

import pandas as pd
from playwright.sync_api import expect
from rwis.detection.alerts.ledger import ledger
from rwis.detection.coverage import gaps
from rwis.detection.replay import replay
from rwis.detection.settings import Tuning
from rwis.evaluation.simulation import simulate
from rwis.weather.grid import hourly_grid
from rwis.weather.stations import station_table
from rwis.web import check_report
from rwis.web.check_report import write_check_report

from tests.web.browsing import DESKTOP, PHONE, SCRIPT, faults_of_design


def write(path, stations=None, broken=("SIM001.air_temp", "SIM004.road_temp")):
    network = simulate(8, 48, faults=False, columns=("air_temp", "road_temp"), awos_share=0)
    network.grid.values[network.grid.sensors.rows(broken), -10:] = 997
    stations = network.stations.assign(name=[SCRIPT, *"BCDEFGH"]) if stations is None else stations
    result = replay(hourly_grid(network.readings), stations, Tuning())
    unchecked = gaps(result, result.verdicts, stations)
    findings = (
        result.verdicts,
        ledger(result.alerts, result.verdicts, stations),
        unchecked,
        result.state.all_neighbours(),
    )
    write_check_report(path, *findings, stations, "us", ZoneInfo("America/Chicago"))
    return path


def test_the_report_draws_its_plots_from_one_file(watched, tmp_path):
    page, report = watched.page, write(tmp_path / "report.html")
    page.goto(report.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text("2 faults to fix at 2 stations")
    road, air = page.locator("details.finding").all()[:2]
    expect(road).to_contain_text("road temperature")
    expect(road.locator(".key")).to_contain_text("Reading, °F")
    expect(air).to_contain_text(f"{SCRIPT}: air temperature")
    expect(air.locator("canvas")).to_have_count(0)
    air.locator("summary").click()
    expect(air.locator(".zoom")).to_be_visible()
    assert faults_of_design(page) == []

    page.get_by_label("Find").fill("road temp")
    expect(air).to_be_hidden()
    page.locator(".pin").first.click()
    expect(air).to_be_visible()
    expect(road).to_be_hidden()
    assert set(watched.requests) <= {report.as_uri()}


def test_a_run_without_positions_is_no_clean_bill_of_health(page, tmp_path):
    page.goto(write(tmp_path / "report.html", station_table(pd.DataFrame({"station": []})), ()).as_uri())
    expect(page.get_by_text("No incident was opened.")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_contain_text("100 % of the readings could not be fully")
    expect(page.locator("#gaps")).to_contain_text("Nothing was compared with neighbours at any station")
    expect(page.locator("#gaps")).to_contain_text("The trained predictors did not run at all")
    expect(page.locator("#gaps")).to_contain_text("Slow drift was not looked for")
    expect(page.locator("#map")).to_have_count(0)


def test_a_report_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(check_report, "MOST_LISTED", 1)
    text = write(tmp_path / "report.html").read_text("utf-8")
    assert text.count("data-plot='") == 1
    assert "Only incidents.csv lists the other 1." in text


WRITTEN = """{
    window.written = [];
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
        written.push({ text, cut: x - left < 0 || x + right > this.canvas.width });
        fillText.call(this, text, x, y);
    };
}"""


def test_a_plot_is_whole_on_a_phone_and_on_paper_and_gives_what_is_off_its_scale(page, tmp_path):
    page.add_init_script(WRITTEN)
    report = write(tmp_path / "report.html").as_uri()
    for viewport in (PHONE, DESKTOP):
        page.set_viewport_size(viewport)
        page.goto(report)
        expect(page.locator(".zoom")).to_be_visible()
        written = page.evaluate("written")
        assert "Off the scale: 1,826.6" in [one["text"] for one in written]
        assert [one["text"] for one in written if one["cut"]] == []
    # Printing lays the page out anew, and runs no script before it paints.
    on_paper = """(canvas) => {
        document.body.style.width = "680px";
        return canvas.getBoundingClientRect().right;
    }"""
    assert page.locator(".plot canvas").first.evaluate(on_paper) < 680
