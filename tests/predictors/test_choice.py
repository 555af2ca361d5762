from typing import get_args

import pytest
from pydantic import ValidationError
from rwis.predictors.catalogue import ESTIMATORS
from rwis.predictors.choice import Classifier, PredictorSettings, Regressor, describe


def test_every_name_has_an_estimator():
    assert set(get_args(Regressor)) == {"ridge", *ESTIMATORS["regression"]}
    assert set(get_args(Classifier)) == {"consensus", *ESTIMATORS["classification"]}


@pytest.mark.parametrize(
    ("settings", "variable", "models"),
    [
        ({}, "air_temp", ["ridge", "consensus", "hmm"]),
        ({}, "surface_state", [None, "consensus", "hmm"]),
        ({}, "wind_dir", ["ridge", None, None]),
        ({}, "visibility", [None, None, None]),
        ({"regression": {"visibility": "m5p"}}, "visibility", ["m5p", None, None]),
        ({"hmm": {"precip_type": False}}, "precip_type", [None, "consensus", None]),
        ({"classification": {"air_temp": "none"}}, "air_temp", ["ridge", None, "hmm"]),
    ],
)
def test_describe(settings, variable, models):
    assert list(describe(PredictorSettings(**settings), variable).values()) == models


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"regression": {"air": "m5p"}}, "choose from air_temp"),
        ({"regression": {"air_temp": "m6p"}}, "'m5p'"),
        ({"classification": {"wind_speed": "j48"}}, "does not take 'wind_speed'"),
        ({"extra_inputs": {"air_temp": ["air_temp"]}}, "itself"),
        ({"sites": {"A": ["A", "B"]}}, "other stations"),
        ({"lags": 25}, "24"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        PredictorSettings(**settings)
