"""One hour in the engine, with the model and the state loaded, beside titanlib; and the Viterbi."""

import time

import numpy as np
from rwis.detection.engine import score
from rwis.jobs.saved import load_model, newest_state
from rwis.store.readings import load_grid
from rwis.store.stations import load_stations
from rwis.store.versions import live_version
from rwis.weather.grid import possible
from rwis.weather.neighbours import places

from benchmarks import viterbi
from benchmarks.speed import timing

_REPEATS = 3


def one_hour(site):
    """The part `score` leaves checkpoints just before and just after an hour with the daily refit."""
    settings = site.settings
    with settings.database() as database, database.read() as connection:
        model, stations = load_model(database, settings, live_version(connection)), load_stations(connection)
        state = newest_state(database, settings)
        earlier = newest_state(database, settings, state.stop - 1)
        assert earlier.stop % 24 == 0 and state.stop % 24 == 1
        midnight, grid = (load_grid(connection, one.stop, one.stop + 1) for one in (earlier, state))
    ordinary = _warm(lambda: score(model, state, grid, stations, settings.detection))
    refitting = _warm(lambda: score(model, earlier, midnight, stations, settings.detection))
    variables = len(set(state.sensors.variable_codes))
    yield "Engine, a new hour, all variables", ordinary
    yield "Engine, the hour of the daily refit", refitting
    for check, theirs in _titanlib(grid, stations).items():
        yield f"titanlib `{check}`, air temperature", theirs
        for name, ours in (("Engine", ordinary), ("Engine with the refit", refitting)):
            ratios = f"{ours.wall / variables / theirs.wall:.2f} ({ours.cpu / variables / theirs.cpu:.2f})"
            yield f"{name} per variable ÷ `{check}`", ratios + (ours.mark or theirs.mark)


def _titanlib(grid, stations):
    import titanlib

    values = possible(grid.values, grid.sensors)[:, 0]
    rows = np.flatnonzero(grid.sensors.measuring("air_temp") & ~np.isnan(values))
    lat, lon, elevation = np.nan_to_num(places(grid.sensors, stations)[rows]).T
    points, ones = titanlib.Points(lat, lon, elevation), np.ones(len(rows))
    # 5 to 50 neighbours within 50 and 150 km, 2 iterations. The rest suits temperatures in °C.
    settings = 5, 50, 50_000, 150_000, 2, 20, 200, 10_000, 200, 4 * ones, 8 * ones, 0.5 * ones
    # At least 4 buddies within 150 km and 500 m of height, 3 deviations of at least 1 °C, 2 iterations.
    buddies = [150_000], [4], 3, 500, -0.0065, 1, 2
    return {
        "sct": _warm(lambda: titanlib.sct(points, values[rows], *settings)),
        "buddy_check": _warm(lambda: titanlib.buddy_check(points, values[rows], *buddies)),
    }


def _warm(work):
    def once():
        with timing.watching() as cost:
            began = time.process_time()
            work()
            seconds = time.process_time() - began
        cost.cpu = seconds
        return cost

    work()
    return timing.middle(once() for _ in range(_REPEATS))


def decoding(site):
    ours, plain = viterbi.measure(site.size, 1)
    yield "Viterbi, CPU µs per window: ours, hmmlearn", f"{ours:.1f}, {plain:.0f}"
    yield "hmmlearn ÷ ours", f"{plain / ours:.0f}"
