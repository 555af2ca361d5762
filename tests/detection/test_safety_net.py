"""Small seeded trials that fail when detection as a whole gets worse.

The bounds leave room for chance: rounding differences alone retrain the fault classifier into one
that catches a few faults more or fewer. When detection improves, tighten them.
"""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.evaluation.faults import seed_faults
from rwis.evaluation.trial.scoring import Truth, alert_table
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors

from benchmarks.detection import networks, plans

DAYS = 28


def trial(network):
    """The share of faults that is caught, the share caught within a day, and false alerts per sensor-year."""
    cut = network.cut
    kept = slice(cut - 24 * DAYS - network.grid.start, cut + 24 * DAYS - network.grid.start)
    grid = network.grid.between(cut - 24 * DAYS, cut + 24 * DAYS)
    network = replace(network, grid=grid, doubtful=network.doubtful[:, kept])
    faults = plans.mixed(network, np.random.default_rng(1))
    seeded = seed_faults(grid, faults, 1)
    model = train(grid.between(grid.start, cut), network.stations, Tuning())
    alerts = score(model, None, seeded.between(cut, grid.stop), network.stations, Tuning()).alerts
    truth, table = Truth.of(network, seeded, faults), alert_table(alerts, seeded)
    found = truth.catches(table)
    found = found[network.monitored[found["row"]]]
    assert len(found) >= 100
    false = truth.false_alerts(table).sum() / truth.years[network.monitored].sum()
    return found["caught"].mean(), (found["raised"] - found["start"] < 24).mean(), false


def test_simulated_mountains():
    columns = ("air_temp", "dew_point", "road_temp", "pressure", "wind_speed", "precip_type")
    caught, soon, false = trial(
        networks.simulated("mountains", 40, datetime(2025, 3, 1, tzinfo=UTC), 1, columns)
    )
    assert caught >= 0.95 and soon >= 0.7 and false <= 1.0


def test_a_third_of_lithuania_in_winter(shared):
    whole = networks.real(shared / "data" / "lithuania", datetime(2021, 12, 1, tzinfo=UTC))
    grid, rows = whole.grid, np.flatnonzero(whole.grid.sensors.station_codes % 3 == 0)
    sensors = Sensors(grid.sensors.ids[row] for row in rows)
    third = Grid(sensors, grid.start, grid.values[rows])
    caught, soon, false = trial(replace(whole, grid=third, doubtful=whole.doubtful[rows]))
    assert caught >= 0.89 and soon >= 0.41 and false <= 3.2
