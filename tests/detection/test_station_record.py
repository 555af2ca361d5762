"""Records that the readings contradict, on a simulated network. It supports no accuracy claim."""

import pytest
from rwis.detection.alerts.incidents import group_alerts
from rwis.detection.alerts.sentences import explain
from rwis.detection.checks.station_record.doubts import doubt_records
from rwis.detection.engine import score
from rwis.detection.relocation import records_changed
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.detection.verdicts import OperatorAction
from rwis.evaluation.simulation import simulate

from tests.detection.networks import changed, said

COLUMNS = ("air_temp", "dew_point", "road_temp", "pressure")
LIFTED, MOVED = "SIM003", "SIM010"


def edited(stations, station, **shifts):
    table = stations.copy()
    for fact, shift in shifts.items():
        table.loc[table.station == station, fact] += shift
    return table


@pytest.fixture(scope="module")
def site():
    """Lifted by 600 m and moved by 300 km on paper, with a model trained so, and its first day's scoring."""
    site = simulate(16, 24 * 24, seed=3, faults=False, columns=COLUMNS, awos_share=0)
    site.wrong = edited(edited(site.stations, LIFTED, elevation=600), MOVED, lat=2.7)
    site.cut = site.grid.stop - 72
    site.model = train(site.grid.between(site.grid.start, site.cut), site.wrong, Tuning())
    site.first_day = score(site.model, None, site.grid.between(site.cut, site.cut + 24), site.wrong, Tuning())
    return site


def carry_on(site, stations, actions=()):
    rest = site.grid.between(site.cut + 24, site.grid.stop)
    return score(site.model, site.first_day.state, rest, stations, Tuning(), actions)


def own(scored):
    return [alert for alert in scored.alerts if alert.station in (LIFTED, MOVED)]


def test_each_wrong_record_is_one_incident_that_says_what_fits(site):
    found = group_alerts(own(carry_on(site, site.wrong)), site.grid.stop)
    assert [(one.subject.station, one.latest.kind) for one in found] == [
        (LIFTED, "station_record"),
        (MOVED, "station_record"),
    ]
    true, (height, place) = site.stations.set_index("station"), site.model.doubts
    assert height.fitting[2] == pytest.approx(true.elevation[LIFTED], abs=30)
    assert place.fitting[:2] == pytest.approx([true.lat[MOVED], true.lon[MOVED]], abs=0.4)
    assert f"not the recorded {true.elevation[LIFTED] + 600:.0f} m" in explain(found[0].latest.lead)
    # Its sensors are still compared, with the stations among which it seems to stand.
    assert said(site.first_day.verdicts, f"{MOVED}.air_temp", site.cut + 12)[0] == "ok"


def test_a_corrected_record_withdraws_its_alert_and_asks_for_a_new_model(site):
    scored = carry_on(site, site.stations)
    assert [(alert.kind, alert.withdrawn) for alert in own(scored)] == [("station_record", True)] * 2
    assert not records_changed(site.model, site.wrong) and records_changed(site.model, site.stations)


def test_a_dismissed_doubt_stays_quiet(site):
    alert = own(site.first_day)[0]
    scored = carry_on(
        site, site.wrong, [OperatorAction("dismissed", alert.station, alert.column, site.cut + 24)]
    )
    assert [one.station for one in own(scored) if one.cleared_at is None] == [MOVED]


def test_right_records_and_single_broken_instruments_are_not_doubted(site):
    def break_two(series):
        series("SIM004.pressure")[:] -= 60
        series("SIM006.air_temp")[:] += 5

    assert not doubt_records(changed(site.grid, break_two), site.stations)


def test_without_barometers_the_probe_and_the_pavement_sensor_tell_the_height(site):
    def unplug(series):
        for station in site.stations.station:
            series(f"{station}.pressure")[:] = float("nan")

    [doubt] = doubt_records(changed(site.grid, unplug), edited(site.stations, LIFTED, elevation=800))
    assert (doubt.station, doubt.recorded[2] - doubt.fitting[2]) == (LIFTED, pytest.approx(800, abs=200))


def test_a_corrected_height_withdraws_what_it_caused_and_leaves_a_real_fault():
    """With one instrument a station, nothing tells a wrong height from a probe that is off."""
    simulated = simulate(12, 12 * 24, seed=3, faults=False, columns=("air_temp",), awos_share=0)
    cut, wrong = simulated.grid.stop - 96, simulated.stations

    def edit(series):
        series(f"{MOVED}.air_temp", cut)[:] -= 8
        series(f"{LIFTED}.air_temp")[:] -= 6.5 * 1.2

    grid = changed(simulated.grid, edit)
    right = edited(edited(wrong, LIFTED, elevation=1200), MOVED, elevation=100)
    model = train(grid.between(grid.start, cut), wrong, Tuning())
    before = score(model, None, grid.between(cut, cut + 72), wrong, Tuning())
    after = score(model, before.state, grid.between(cut + 72, grid.stop), right, Tuning())
    assert {alert.station: alert.withdrawn for alert in own(after)} == {LIFTED: True, MOVED: False}
