from types import SimpleNamespace

import pytest
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.evaluation.simulation import simulate


@pytest.fixture(scope="session")
def network():
    """Five healthy simulated weeks, a model trained on the first four, and a way to score the last."""
    simulated = simulate(stations=24, hours=35 * 24, seed=3, faults=False)
    grid, stations = simulated.grid, simulated.stations
    cut = grid.stop - 7 * 24
    model = train(grid.between(grid.start, cut), stations, Tuning())

    def run(other=grid, orders=(), sites=stations):
        return score(model, None, other.between(cut, other.stop), sites, Tuning(), orders)

    roadside = stations["station"][stations["kind"] == "rwis"].tolist()
    airports = stations["station"][stations["kind"] == "awos"].tolist()
    return SimpleNamespace(
        grid=grid, stations=stations, cut=cut, model=model, run=run, roadside=roadside, airports=airports
    )
