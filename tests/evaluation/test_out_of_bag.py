import numpy as np
import pytest
from rwis.evaluation.out_of_bag import enough_trees, error_curve, importance
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

X = np.random.default_rng(0).normal(size=(300, 5))
VALUES = X[:, 1] + 0.5 * X[:, 3]
LABELS = np.where(VALUES > 0, "up", "down")


def test_a_classifier_ends_at_scikit_learns_out_of_bag_error():
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, LABELS)
    curve = error_curve(forest, X, LABELS)
    assert curve[-1] == pytest.approx(1 - forest.oob_score_)
    assert curve[0] > curve[-1]
    assert list(np.argsort(-importance(forest, X, LABELS))[:2]) == [1, 3]


def test_a_regressor_ends_at_scikit_learns_out_of_bag_error():
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, VALUES)
    assert error_curve(forest, X, VALUES)[-1] == pytest.approx(np.abs(forest.oob_prediction_ - VALUES).mean())
    assert list(np.argsort(-importance(forest, X, VALUES))[:2]) == [1, 3]


def test_enough_trees_is_where_the_error_stops_falling():
    assert enough_trees(np.array([0.5, 0.4, 0.3, 0.204, 0.21, 0.2, 0.2, 0.2])) == 4
