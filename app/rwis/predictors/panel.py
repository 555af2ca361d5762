"""The panel of predictors that votes on a network's sensors: classifiers, HMMs and chosen regressions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from rwis.predictors.bundle import Bundle
from rwis.predictors.choice import PredictorSettings, describe
from rwis.predictors.interface import KEPT_HOURS, TRUSTED, Window
from rwis.predictors.section import LOOKBACK, Section, recipes
from rwis.predictors.sites import extra_rows, site_sets
from rwis.predictors.votes import Votes
from rwis.progress import Progress, quiet
from rwis.weather.sensors import Floats, Mask, Rows, Sensors, take_rows
from rwis.weather.variables import VARIABLES

__all__ = ["LOOKBACK", "Panel", "Votes", "fit_panel"]

_TARGETS_PER_TASK = 32
_SENSOR_HOURS_PER_PASS = 500_000


@dataclass
class Panel:
    settings: PredictorSettings
    sections: list[Section]

    def vote(self, values: Floats, vouching: Floats | None = None) -> Votes:
        """Votes on the hours of `values` after the first `LOOKBACK`. Rows are as they were in fitting.

        An hour's votes depend on that hour and the `LOOKBACK` before it, and on nothing else. Other
        sensors are read from `vouching`, if given: the values without those that are distrusted.
        """
        hours, vouching = values.shape[1] - LOOKBACK, values if vouching is None else vouching
        votes = Votes.none(len(values), hours)
        for section in self.sections:
            step = max(_SENSOR_HOURS_PER_PASS // len(section.sets), 24)
            for first in range(0, hours, step):
                read = np.s_[:, first : first + step + LOOKBACK]
                for name, part in vars(section.vote(values[read], vouching[read])).items():
                    getattr(votes, name)[section.sets[:, 0], first : first + step] = part
        return votes

    def reading(self, sensors: Mask) -> "Panel":
        """The part of it whose votes rest on any of these sensors."""
        sections = []
        for section in self.sections:
            others = np.hstack([section.sets[:, 1:], section.extra])
            if len(places := np.flatnonzero((sensors[others] & (others >= 0)).any(axis=1))):
                sections.append(section.take(places))
        return Panel(self.settings, sections)

    def to_bundle(self) -> Bundle:
        names = [section.variable.name for section in self.sections]
        bundle = Bundle({"settings": self.settings.model_dump(mode="json"), "variables": names})
        for section in self.sections:
            bundle.add(section.variable.name, section.to_bundle())
        return bundle

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Panel":
        settings = PredictorSettings.model_validate(bundle.facts["settings"])
        return cls._joined(settings, {name: [bundle.part(name)] for name in bundle.facts["variables"]})

    @classmethod
    def _joined(cls, settings: PredictorSettings, parts: dict[str, list[Bundle]]) -> "Panel":
        return cls(settings, [Section.from_bundles(VARIABLES[name], settings, parts[name]) for name in parts])


class PanelPredictor:
    """A panel at work. A sensor that comes under suspicion is left out altogether, for the rest of that day.

    Voting hour by hour would be slow. So the day is voted on ahead, and again for whoever reads a sensor
    that has come under suspicion since. That gives each hour the votes that it would get by itself.
    """

    def __init__(self, panel: Panel, rows: Rows, window: Window, votes: Votes, start: int) -> None:
        """`rows` are the window's, for the sensors that it was fitted to. The votes begin at `start`."""
        self.panel, self.rows, self.window, self.votes, self.start = panel, rows, window, votes, start
        self.suspects = np.zeros(len(rows), bool)

    def predict(self, column: int) -> None:
        window, rows, offset = self.window, self.rows, column - KEPT_HOURS
        today = column - (self.start + offset) % 24
        known, self.suspects = (
            self.suspects,
            (window.standing[rows, today : column + 1] != TRUSTED).any(axis=1),
        )
        panel = self.panel if offset == 0 or column == today else self.panel.reading(self.suspects & ~known)
        if not panel.sections:
            return
        read = np.s_[rows, column - LOOKBACK : today + 24]
        values = window.observed[read]
        aside = (window.standing[read] != TRUSTED) | self.suspects[:, None]
        said = panel.vote(values, np.where(aside, np.float32(np.nan), values))
        targets = np.concatenate([section.sets[:, 0] for section in panel.sections])
        for name, array in vars(said).items():
            getattr(self.votes, name)[rows[targets], offset : offset + array.shape[1]] = array[targets]


def fit_panel(
    values: Floats,
    sensors: Sensors,
    neighbours: Rows,
    settings: PredictorSettings,
    progress: Progress = quiet,
) -> Panel:
    """Fit to sensors by hours, NaN where missing or distrusted. `neighbours` are rows, best first.

    The work fans out as the caller's `joblib.parallel_config` says, with the same result on any backend.
    """
    groups = list(_groups(sensors, neighbours, settings))
    tasks = (
        delayed(group.fit)(take_rows(values, group.sets), take_rows(values, group.extra)) for group in groups
    )
    parts: dict[str, list[Bundle]] = {}
    for done, fitted in enumerate(Parallel(return_as="generator")(tasks), 1):
        parts.setdefault(fitted.variable.name, []).append(fitted.to_bundle())
        progress("Fitting classifiers and HMMs", done / len(groups))
    return Panel._joined(settings, parts)


def _groups(sensors: Sensors, neighbours: Rows, settings: PredictorSettings) -> Iterator[Section]:
    for name, variable in VARIABLES.items():
        models, chosen = describe(settings, name), recipes(settings, variable)
        if not (models["classification"] or models["hmm"] or chosen):
            continue
        sets = site_sets(sensors, np.flatnonzero(sensors.measuring(name)), neighbours, settings)
        extra = extra_rows(sensors, sets, settings.extra_inputs.get(name, ()) if chosen else ())
        for first in range(0, len(sets), _TARGETS_PER_TASK):
            group = np.s_[first : first + _TARGETS_PER_TASK]
            yield Section(variable, settings, sets[group], extra[group])
