"""Whatever is wrong with a sensor, the numbers in its alert's sentence agree with its readings."""

import re

import numpy as np
import pytest
from rwis.detection.alerts.sentences import explain
from rwis.detection.alerts.sizes import bears_out
from rwis.detection.checks.table import CAUSES
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.evaluation.faults import SHAPES, Fault, seed_faults
from rwis.weather.variables import VARIABLES

from tests.detection.networks import DAY


def random_faults(network, rng):
    """At each station one or two instruments break, in any shape that fits, until the end."""
    faults = []
    for station in network.roadside:
        for columns in (("air_temp", "humidity", "road_temp", "pressure"), ("wind_speed", "wind_dir")):
            column = rng.choice(columns)
            shape = rng.choice(
                [name for name, one in SHAPES.items() if column in one.variables and name != "silence"]
            )
            start, size = network.cut + rng.integers(12, 3 * DAY), rng.choice([-1, 1]) * rng.uniform(2, 6)
            if f"{station}.{column}" in network.grid.sensors.ids and rng.random() < 0.7:
                faults.append(Fault(f"{station}.{column}", shape, int(start), network.grid.stop, size))
    return faults


def complaint(alert, sentence, read, true):
    """What is untrue of a sentence, given the hours since its onset as read and as they truly were."""
    variable, cause = VARIABLES[alert.column], CAUSES[alert.cause]
    finding = re.sub(r"\d+ neighbours|, since .*", "", sentence)
    said = float(re.search(r"-?\d[\d,]*\.?\d*", finding)[0].replace(",", ""))
    error = (read - true + 180) % 360 - 180 if variable.method == "angle" else read - true
    error, slack = error[~np.isnan(error)], variable.tolerance
    if cause.quantity == "value":
        return None if np.isclose(read, said, atol=variable.resolution).any() else "never read"
    if said <= 0 and not (cause.quantity == "ratio" and variable.method == "speed" and said == 0):
        return "nothing, or less"
    if cause.quantity == "difference" and "{direction}" in cause.sentence:
        said *= -1 if f" {variable.less} " in sentence else 1
        apart = (error - said + 180) % 360 - 180
        return None if apart.min() <= slack and apart.max() >= -slack else "outside all its errors"
    if cause.quantity == "difference":
        return None if said <= max(np.ptp(error), np.abs(error).max()) + slack else "over its largest error"
    if alert.cause == "gain":
        ratio = 100 * np.nansum(read) / np.nansum(true)
        return None if abs(said - ratio) <= 0.35 * max(ratio, 50) else f"the ratio is {ratio:.0f} %"
    return None


@pytest.mark.parametrize("seed", range(2))
def test_the_numbers_of_a_sentence_agree_with_the_readings(network, seed):
    faults = random_faults(network, np.random.default_rng(seed))
    grid, broken = seed_faults(network.grid, faults, seed), {fault.sensor for fault in faults}
    state, seen, wrong = None, {}, []
    for hour in range(network.cut, grid.stop, 6):
        state = score(network.model, state, grid.between(hour, hour + 6), network.stations, Tuning()).state
        for alert in state.alerts:
            sentence = explain(alert)
            if (
                alert.sensor in broken
                and CAUSES[alert.cause].quantity
                and (alert.sensor, sentence) not in seen
            ):
                seen[alert.sensor, sentence] = alert.kind
                cells = (
                    grid.sensors.ids.index(alert.sensor),
                    slice(alert.started_at - grid.start, state.stop - grid.start),
                )
                if untrue := complaint(alert, sentence, grid.values[cells], network.grid.values[cells]):
                    wrong.append(f"{alert.sensor}: {sentence} ({untrue})")
    assert wrong == []
    assert len(seen) > 30
    assert len(set(seen.values())) >= 5


@pytest.mark.parametrize(
    ("cause", "variable", "size", "true"),
    [
        ("swing", "air_temp", -0.73, False),
        ("swing", "air_temp", 0.99, False),
        ("swing", "air_temp", 0.4, True),
        ("spikes", "pressure", 0.04, False),
        ("spikes", "pressure", 3, True),
        ("late", "air_temp", 0, False),
        ("stuck", "air_temp", 4.1, False),
        ("stuck", "air_temp", 4.2, True),
    ],
)
def test_a_size_that_the_readings_do_not_bear_out_is_not_said(cause, variable, size, true):
    readings = np.array([4.1, 4.2, 4.2, np.nan, 4.2], np.float32)
    assert bears_out(CAUSES[cause], size, VARIABLES[variable], readings) == true
