import numpy as np
import pytest
from rwis.predictors.neighbours.inputs import INPUTS
from rwis.predictors.neighbours.ridge import PENALTY, products, solve
from sklearn.linear_model import Ridge


@pytest.mark.parametrize("sensors", [1, 33])
def test_running_sums_give_scikit_learn_s_ridge(sensors):
    rng = np.random.default_rng(sensors)
    x = (rng.normal(size=(sensors, 200, INPUTS)) + rng.normal(0, 3, (sensors, 200, 1))).astype(np.float32)
    target = x @ rng.normal(size=INPUTS).astype(np.float32)
    target[rng.random(target.shape) < 0.2] = np.nan
    weight = rng.uniform(0.2, 1.5, target.shape).astype(np.float32)
    sums = sum(products(x[:, part], target[:, part], weight[:, part]) for part in np.s_[:70, 70:])

    lighter = np.r_[20**0.5, np.ones(INPUTS - 1)]  # The constant has a twentieth of the penalty.
    for own, y, w, found in zip(x, target, weight, solve(sums), strict=True):
        known = ~np.isnan(y)
        fit = Ridge(PENALTY, fit_intercept=False).fit(own[known] * lighter, y[known], w[known])
        assert found == pytest.approx(fit.coef_ * lighter, abs=1e-3)
