"""The last days of a candidate's history with faults seeded in, for two model versions to score alike."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rwis.detection.checks.table import CHECKS
from rwis.detection.engine import score
from rwis.detection.model import Model
from rwis.predictors.interface import TRUSTED
from rwis.predictors.neighbours.baseline import Layout
from rwis.weather.grid import Grid
from rwis.weather.instruments import instrument_id
from rwis.weather.sensors import Mask, Rows

HOURS = 72
_ONSET = 18
"""The column in which the faults begin."""
_BROKEN_SHARE = 0.25
_TOLERANCES = 0.7, 3
"""The least and the largest error: small, since even the dullest version finds gross ones."""
_ABOUT_READINGS = {cause.name for check in CHECKS if check.discredits for cause in check.causes}


@dataclass
class Rehearsal:
    grid: Grid
    stations: pd.DataFrame
    instruments: Rows
    """Of each sensor, as a place in the next two."""
    broken: Mask
    sound: Mask

    @classmethod
    def seeded(cls, model: Model, stations: pd.DataFrame) -> "Rehearsal":
        """Offsets, drifts, noise and flat lines, in instruments that the model's training found healthy."""
        sensors, rng, last = model.sensors, np.random.default_rng(model.stop), np.s_[:, -HOURS:]
        values = model.window.observed[last].copy()
        instruments, names = pd.factorize(np.array([instrument_id(sensor) for sensor in sensors.ids]))
        doubtful = ((model.window.standing[last] != TRUSTED) & ~np.isnan(values)).any(axis=1)
        values[doubtful] = np.nan
        sound = np.bincount(instruments, doubtful) == 0
        sound[instruments[np.isin(sensors.stations, stations["station"][stations["kind"] == "awos"])]] = False

        able = ~sensors.compared_by("events") & (np.isnan(values).mean(axis=1) < 0.5)
        rows = rng.permutation(np.flatnonzero(able & sound[instruments]))
        rows = rows[np.unique(instruments[rows], return_index=True)[1]]
        rows = rows[rng.random(len(rows)) < _BROKEN_SHARE]
        true = values[rows, _ONSET:]
        least, most = np.log(_TOLERANCES)
        size = rng.choice([-1, 1], len(rows)) * np.exp(rng.uniform(least, most, len(rows)))
        size = (size * sensors.fact("tolerance")[rows])[:, None]
        shapes = (
            true + size,
            true + size * np.linspace(0, 2, true.shape[1]),
            true + size * rng.normal(size=true.shape) / 2,
            true * 0 + np.nanmean(true, axis=1, keepdims=True),
        )
        wrong = np.choose(rng.integers(len(shapes), size=(len(rows), 1)), shapes).astype(np.float32)
        highest = np.fmin(sensors.fact("ceiling"), sensors.fact("high"))[rows, None]
        values[rows, _ONSET:] = np.clip(
            Layout(sensors).readable(wrong, rows), sensors.fact("low")[rows, None], highest
        )
        broken = np.isin(np.arange(len(names)), instruments[rows])
        return cls(Grid(sensors, model.stop - HOURS, values), stations, instruments, broken, sound & ~broken)

    def alerted(self, model: Model) -> Mask:
        """The instruments whose readings this version raises an alert on."""
        # As if it had been trained as late as the other, so that neither starts with a past in view.
        unprimed = replace(model, stop=self.grid.stop, primed={})
        alerts = score(unprimed, None, self.grid, self.stations, model.tuning).alerts
        rows = self.grid.sensors.rows(alert.sensor for alert in alerts if alert.cause in _ABOUT_READINGS)
        return np.isin(np.arange(len(self.sound)), self.instruments[rows[rows >= 0]])
