import numpy as np
import pytest
from rwis.snow.examples import labelled
from rwis.snow.features import PREDICTORS, layer_predictors
from rwis.snow.inversion import invert
from rwis.snow.layers import Layer
from rwis.snow.options import Method, PredictorSet, Rule
from rwis.snow.profile import Profile
from rwis.snow.survey import soundings

from tests.snow.signals import SPACING, pack

PROFILE = Profile("a", pack([("RG", 120), ("FC", 90)], air_mm=0, offset=0), SPACING)


def test_sizes_of_the_predictor_sets():
    assert [len(set(PREDICTORS[name])) for name in PredictorSet] == [78, 13, 26, 26, 27, 3, 22]


@pytest.mark.parametrize(("rule", "trim"), [(Rule.PIT, 15), (Rule.PICKED, 12)])
def test_statistics_of_the_windows_inside_the_trimmed_layer(rule, trim):
    row = layer_predictors(PROFILE, [Layer(0, 120)], Method(rule)).iloc[0]
    force = invert(PROFILE.force, SPACING, 0.014).values[trim : 111 - trim, 0]
    low, median, high = np.percentile(force, [25, 50, 75])
    mean, sd = force.mean(), force.std(ddof=1)
    assert list(row.filter(regex="^F_")) == pytest.approx(
        [mean, median, sd, high - low, sd / mean, (high - low) / median]
    )


@pytest.mark.parametrize(
    ("rule", "kept"), [(Rule.PIT, [True, False, False]), (Rule.PICKED, [True, False, True])]
)
def test_thin_layers_are_not_measured(rule, kept):
    layers = [Layer(0, 111.3), Layer(111.3, 131.3), Layer(131.3, 210)]
    assert list(layer_predictors(PROFILE, layers, Method(rule)).notna().any(axis=1)) == kept


def test_weissfluhjoch_medians_match_an_independent_inversion(shared):
    method = Method(classes=("PP", "RG", "FC", "DH"))
    examples, _ = labelled(soundings([shared / "data/snow/rhossa-wfj-2016"]), method, "site")
    columns = [f"{name}_median" for name in ("L", "f", "Nm", "sigma", "F", "delta")]
    found = examples.groupby("label")[columns].median()
    assert list(found.loc["RG"]) == pytest.approx([0.81, 0.151, 29.2, 0.278, 1.10, 0.16], rel=0.1)
    assert list(found.loc["FC"]) == pytest.approx([0.90, 0.167, 22.6, 0.199, 0.44, 0.11], rel=0.1)
    assert list(found.loc["DH"]) == pytest.approx([1.13, 0.188, 12.6, 0.146, 0.28, 0.09], rel=0.1)
    # The reference keeps the air offset, which is much of new snow's force and so of its deflection.
    assert list(found.loc["PP"])[:4] == pytest.approx([1.89, 0.045, 2.9, 0.013], rel=0.1)
