"""The gross-error check: a sensor whose residuals stay huge, whatever the fault classifier makes of them."""

import numpy as np

from rwis.detection.checks.evidence import Evidence
from rwis.detection.checks.protocol import Check, Hour
from rwis.detection.checks.residuals.causes import CAUSES, CODE, maybe_windstorm, named
from rwis.detection.checks.residuals.check import DOUBT, PatternCheck
from rwis.detection.checks.residuals.features import RECENT_ERROR, RECENT_LEVEL
from rwis.detection.checks.residuals.patterns import RECENT_READINGS
from rwis.detection.checks.residuals.scanning import SIZE
from rwis.detection.checks.residuals.series import OFFSET
from rwis.predictors.bundle import PerSensor

# The typical recent residual that raises an alert: in deviations, with a classifier for the variable
# and without one; and in tolerances, since less is not worth a visit.
_GROSS_DEVIATIONS, _UNCLASSIFIED_DEVIATIONS = 5.0, 3.0
_LEAST_TOLERANCES = 1.5
_STEADY_SHARE = 0.8
"""Residuals whose median is this much of their median size lie on one side: an offset."""
_LAPSED = 0.9
"""The most strength while the latest reading itself is within half the limit, or may be weather."""


class GrossErrorCheck(Check[PerSensor]):
    name, causes, doubts_from = "gross", CAUSES, DOUBT

    def step(self, now: Hour) -> Evidence:
        scan, layout = self.scene.peer(PatternCheck), self.scene.layout
        rows, typical, level = scan.rows, scan.features[:, RECENT_ERROR], scan.features[:, RECENT_LEVEL]
        sigma = now.sigma[rows]
        steady, amount, size = np.abs(level) > _STEADY_SHARE * typical, typical * sigma, level * sigma
        # Deviations of quieter hours, times this hour's sigma, would overstate the offset.
        fitted = scan.fits[:, OFFSET, SIZE]
        size = np.where((fitted * size > 0) & (np.abs(fitted) < np.abs(size)), fitted, size)
        limit = np.where(np.isnan(scan.evidence.strength[rows]), _UNCLASSIFIED_DEVIATIONS, _GROSS_DEVIATIONS)
        strength = np.minimum(typical / limit, amount / (_LEAST_TOLERANCES * layout.tolerance[rows]))
        sound = (typical > 0) & (strength < DOUBT)
        lapsed = np.abs(now.residual[rows]) < sigma * limit / 2
        lapsed |= maybe_windstorm(scan.fits, scan.series, rows)
        strength = np.where(lapsed, np.minimum(strength, _LAPSED), strength)
        cause = np.where(steady, named(np.full(len(rows), OFFSET), size, scan.series, rows), CODE["erratic"])
        age = np.where(steady, scan.fits[:, OFFSET, 0], RECENT_READINGS - 1)
        evidence = Evidence.none(len(now.values))
        evidence.put(rows, Evidence.of(strength, cause, age, np.where(steady, size, amount), sound))
        return evidence
