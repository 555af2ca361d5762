"""The panel of predictors that votes on a network's sensors: classifiers, HMMs and chosen regressions."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from joblib import Parallel, delayed

from rwis.predictors.bundle import Bundle
from rwis.predictors.choice import PredictorSettings, describe
from rwis.predictors.interface import KEPT_HOURS, Window
from rwis.predictors.section import LOOKBACK, Section, recipes
from rwis.predictors.sites import extra_rows, site_sets
from rwis.predictors.votes import Votes
from rwis.progress import Progress, quiet
from rwis.weather.sensors import Floats, Rows, Sensors, take_rows
from rwis.weather.variables import VARIABLES

__all__ = ["LOOKBACK", "Panel", "Votes", "fit_panel"]

_TARGETS_PER_TASK = 32
_SENSOR_HOURS_PER_PASS = 500_000


@dataclass
class Panel:
    settings: PredictorSettings
    sections: list[Section]

    def vote(self, values: Floats, start: int, observed: Floats | None = None) -> Votes:
        """Votes on the hours of `values` after the first `LOOKBACK`. Rows are as they were in fitting.

        An hour's votes depend on that hour and the `LOOKBACK` before it, and on nothing else.
        `observed` is the voted hours as they were read, for `observed_class`, if `values` masks some.
        """
        observed = values[:, LOOKBACK:] if observed is None else observed
        hours = values.shape[1] - LOOKBACK
        votes = Votes.none(len(values), hours)
        for section in self.sections:
            step = max(_SENSOR_HOURS_PER_PASS // len(section.sets), 24)
            for first in range(0, hours, step):
                part = section.vote(
                    values[:, first : first + step + LOOKBACK], observed[:, first : first + step]
                )
                for item in fields(votes):
                    getattr(votes, item.name)[section.sets[:, 0], first : first + step] = getattr(
                        part, item.name
                    )
        return votes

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
    """A panel at work on a window whose sensors may be more than it was `fitted` to, in another order."""

    def __init__(self, panel: Panel, fitted: Sensors, sensors: Sensors, window: Window, votes: Votes) -> None:
        self.panel, self.window, self.votes, self.rows = panel, window, votes, sensors.rows(fitted.ids)

    def predict(self, column: int) -> None:
        if column == KEPT_HOURS:
            said = self.panel.vote(self.window.observed[self.rows, column - LOOKBACK :], 0)
            for name, array in vars(said).items():
                getattr(self.votes, name)[self.rows] = array


def fit_panel(
    values: Floats,
    start: int,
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
