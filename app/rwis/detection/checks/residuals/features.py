"""The names of what the scans measure, in the order that the fault classifier takes them.

A `ratio` is a log-likelihood ratio, an `onset` counts readings back, and `ended` is the evidence that the
fault has stopped. A `size` or `level` is in tolerances, and a `score` in deviations. Signed features are
turned so that the step points up.
"""

import numpy as np

from rwis.predictors.interface import WEEK

STRETCH_ENDS = np.array([2, 5, 10, 20, 40, 80, WEEK])
"""Readings are summed up in stretches that end this many readings back."""
SPAN_ENDS = np.array([6, 14, 30, 70, WEEK])
"""The same for the scans of particular instruments."""
SPIKE_AGES = np.array([1, 12, 30])
"""`spikes` holds the highest leap, as a score and as a size, before, between and after these."""
_STRETCH = "score level shared roughness movement expected_movement curvature"
_SPAN = """
    headroom expected_headroom share_at_top shortfall_at_top day_over_night
    wind_while_still lowest_wind gust_factor disagreement coherence steadiness
"""
_SCANS = """
    step_ratio step_onset step_size step_ended step_sign step_score step_wobble step_level_before
    step_first step_leap step_raw_size step_jump
    ramp_ratio ramp_onset ramp_size week_slope week_score week_spread
    gain_ratio gain_onset gain_size gain_ended gain_trials trial_onset trial_ended trial_gain
    wild_noise_ratio mild_noise_ratio noise_ended noise_onset noise_autocorrelation jitter
    spikes spike_count spike_recency jumps jumps_lately
    late_ratio early_ratio clock_onset clock_ended shifted_error unshifted_error
    repeats expected_travel expected_span usual_repeats resting flickers flicker_travel flicker_span
    humidity_repeats humidity_excess humidity_most_excess
    sun_ratio sun_onset sun_size sun_ended lag_trials lag_onset lag_ended
    turn_ratio turn_onset turn_size turn_coherence agreement_before
    last_residual last_whitened days autocorrelation recent_error recent_level
"""
_SEVERAL = {
    "lag_trials": ["short_lag_ratio", "long_lag_ratio"],
    "gain_trials": ["seized_ratio", "dragging_ratio", "racing_ratio"],
    "spikes": [f"spike_{what}_from_{age}" for age in (0, *SPIKE_AGES) for what in ("score", "size")],
}

STRETCH = np.dtype([(name, "f4") for name in _STRETCH.split()])
SPAN = np.dtype([(name, "f4") for name in _SPAN.split()])
SCANS = np.dtype(
    [(name, "f4", (len(_SEVERAL[name]),) if name in _SEVERAL else ()) for name in _SCANS.split()]
)
FEATURE_NAMES = [f"{name}_to_{end}" for end in STRETCH_ENDS for name in _STRETCH.split()]
FEATURE_NAMES += [f"{name}_to_{end}" for end in SPAN_ENDS for name in _SPAN.split()]
FEATURE_NAMES += [one for name in _SCANS.split() for one in _SEVERAL.get(name, [name])]
RECENT_ERROR, RECENT_LEVEL = FEATURE_NAMES.index("recent_error"), FEATURE_NAMES.index("recent_level")
