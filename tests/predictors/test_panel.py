from dataclasses import asdict

import joblib
import numpy as np
import pandas as pd
import pytest
from rwis.evaluation.simulation import simulate
from rwis.predictors.catalogue import ESTIMATORS
from rwis.predictors.choice import PredictorSettings
from rwis.predictors.panel import LOOKBACK, Panel, fit_panel
from rwis.store.bundles import read_bundle, write_bundle
from rwis.weather.grid import hour_of, hourly_grid, possible
from rwis.weather.neighbours import nearest, places
from rwis.weather.stations import station_table

TRAINED = 600
CHOSEN = {
    "regression": {"air_temp": "m5p"},
    "classification": {"air_temp": "j48", "precip_type": "bayes_net"},
    "extra_inputs": {"air_temp": ["wind_speed"]},
}


class Network:
    def __init__(self, stations, columns):
        simulated = simulate(stations, TRAINED + 60, faults=False, columns=columns, awos_share=0)
        self.sensors, self.values = simulated.grid.sensors, simulated.grid.values
        self.neighbours = nearest(self.sensors, places(self.sensors, simulated.stations), 8)

    def fit(self, **settings):
        return fit_panel(
            self.values[:, :TRAINED], self.sensors, self.neighbours, PredictorSettings(**settings)
        )

    def recent(self):
        return self.values[:, TRAINED - LOOKBACK :].copy()


@pytest.fixture(scope="module")
def network():
    return Network(8, ("air_temp", "wind_speed", "precip_type"))


@pytest.fixture(scope="module", params=[{}, CHOSEN], ids=["default", "chosen"])
def panel(request, network):
    return network.fit(**request.param)


def test_votes_are_near_the_readings_and_only_where_they_apply(network, panel):
    votes, actual = panel.vote(network.recent()), network.values[:, TRAINED:]
    air, wind, rain = (network.sensors.measuring(name) for name in ("air_temp", "wind_speed", "precip_type"))
    assert np.nanmean(np.abs(votes.hmm_value - actual)[air]) < 1.5
    assert np.nanmean(np.abs(votes.classification - votes.observed_class)[air]) < 0.5
    assert not np.isnan(votes.hmm[air | rain]).any()
    assert np.nanmean(np.abs(votes.wet - (actual > 0))[rain]) < 0.2
    assert all(np.isnan(array[wind]).all() for array in asdict(votes).values())
    assert np.isnan(votes.regression[air]).all() == (not panel.settings.regression)


def test_any_cut_into_blocks_gives_the_same_votes(network, panel):
    values = network.recent()
    blocks = [asdict(panel.vote(values[:, a : b + LOOKBACK])) for a, b in ((0, 1), (1, 2), (2, 31), (31, 60))]
    joined = {name: np.hstack([block[name] for block in blocks]) for name in blocks[0]}
    np.testing.assert_equal(joined, asdict(panel.vote(values)))


def test_a_sensor_cannot_steer_its_own_class_predictions(network, panel):
    rows = network.sensors.rows(["SIM003.air_temp", "SIM003.precip_type"])
    broken = network.recent()
    broken[rows[0]] += 6
    broken[rows[1]] = 1
    before, after = panel.vote(network.recent()), panel.vote(broken)
    for name in ("classification", "hmm", "hmm_value", "wet"):
        np.testing.assert_equal(getattr(after, name)[rows], getattr(before, name)[rows])
    assert np.nanmean(after.observed_class[rows[0]] - before.observed_class[rows[0]]) > 1


def test_a_distrusted_reading_still_gets_its_class(network, panel):
    values, row = network.recent(), network.sensors.ids.index("SIM003.air_temp")
    masked = values.copy()
    masked[row] = np.nan
    votes = panel.vote(values, masked)
    np.testing.assert_equal(votes.observed_class[row], panel.vote(values).observed_class[row])


@pytest.mark.parametrize(("family", "model"), [(f, name) for f in ESTIMATORS for name in ESTIMATORS[f]])
def test_every_estimator_votes_the_same_after_storage(family, model, tmp_path):
    network = Network(2, ("air_temp",))
    fitted = network.fit(**{family: {"air_temp": model}})
    write_bundle(tmp_path / "panel", fitted.to_bundle())
    votes = Panel.from_bundle(read_bundle(tmp_path / "panel")).vote(network.recent())
    np.testing.assert_equal(asdict(votes), asdict(fitted.vote(network.recent())))
    assert np.isnan(getattr(votes, family)).mean() < 0.2


def test_worker_processes_fit_the_same_panel():
    network = Network(40, ("air_temp",))
    with joblib.parallel_config(backend="loky", n_jobs=2):
        spread = network.fit()
    np.testing.assert_equal(spread.to_bundle().arrays, network.fit().to_bundle().arrays)


def test_a_named_site_set_is_the_only_one_read(network):
    fitted, row = network.fit(sites={"SIM001": ["SIM007", "SIM008", "gone"]}), 0
    values = network.recent()
    values[~np.isin(network.sensors.stations, ["SIM001", "SIM007", "SIM008"])] = np.nan
    alone, whole = asdict(fitted.vote(values)), asdict(fitted.vote(network.recent()))
    assert not np.isnan(alone["classification"][row]).all()
    for name in alone:
        np.testing.assert_equal(alone[name][row], whole[name][row])


@pytest.mark.parametrize("settings", [{}, CHOSEN])
def test_sensors_without_neighbours_or_history_get_no_hmm(network, settings):
    chosen, nobody = PredictorSettings(**settings), np.full_like(network.neighbours, -1)
    for values, neighbours in ((network.values, nobody), (network.values * np.nan, network.neighbours)):
        votes = fit_panel(values, network.sensors, neighbours, chosen).vote(network.recent())
        assert np.isnan(votes.hmm).all()
        assert np.isnan(votes.regression).all()


def test_despite_real_gaps_the_hmm_predicts_95_percent_of_air_readings(shared):
    folder = shared / "data" / "lithuania"
    readings = pd.read_parquet(folder / "hourly.parquet", columns=["station", "time", "air_temp"])
    cut, stop = (hour_of(pd.Timestamp(day, tz="UTC")) for day in ("2021-12-01", "2022-02-01"))
    grid = hourly_grid(readings, stop=stop)
    values, trained = possible(grid.values, grid.sensors), cut - grid.start
    neighbours = nearest(
        grid.sensors, places(grid.sensors, station_table(pd.read_csv(folder / "stations.csv"))), 8
    )
    fitted = fit_panel(values[:, :trained], grid.sensors, neighbours, PredictorSettings())
    votes = fitted.vote(values[:, trained - LOOKBACK :])
    assert (~np.isnan(votes.hmm))[~np.isnan(values[:, trained:])].mean() >= 0.95
