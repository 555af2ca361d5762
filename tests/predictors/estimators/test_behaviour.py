import numpy as np
import pytest
from rwis.predictors.estimators.bayes_net import TreeAugmentedBayes
from rwis.predictors.estimators.conjunctive_rule import ConjunctiveRule
from rwis.predictors.estimators.least_median import LeastMedianSquares
from rwis.predictors.estimators.m5p import M5P
from rwis.predictors.estimators.pruned_tree import J48, CrossValidatedTree
from rwis.predictors.estimators.rbf_network import RBFNetwork
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def held_out_error(estimator, X, y):
    predicted, actual = estimator.fit(X[::2], y[::2]).predict(X[1::2]), y[1::2]
    return np.mean(predicted != actual if y.dtype == bool else np.abs(predicted - actual))


def test_least_median_recovers_a_line_under_40_percent_outliers(random):
    X = random.uniform(0, 10, (500, 1))
    y = 2 * X[:, 0] + 1 + random.normal(0, 0.2, 500)
    X[:200], y[:200] = random.normal(15, 1, (200, 1)), random.normal(-10, 3, 200)
    line = LeastMedianSquares().fit(X, y)
    assert (line.coef_[0], line.intercept_) == pytest.approx((2, 1), abs=0.1)
    assert LinearRegression().fit(X, y).coef_[0] < 0


def test_m5p_beats_a_line_on_piecewise_linear_data(random):
    X = random.uniform(-5, 5, (2000, 3))
    y = np.where(X[:, 0] < 0, -2 * X[:, 0], 3 * X[:, 0] + X[:, 1]) + random.normal(0, 0.2, 2000)
    assert held_out_error(M5P(), X, y) < held_out_error(LinearRegression(), X, y) / 5


def test_m5p_prunes_a_plane_to_one_linear_model(random):
    X = random.uniform(-5, 5, (1000, 2))
    tree = M5P().fit(X, X @ [3, -2] + 7 + random.normal(0, 0.1, 1000))
    assert tree.n_leaves_ == 1
    assert tree.coef_[0] == pytest.approx([3, -2, 7], abs=0.02)


def test_m5p_blends_a_leaf_with_its_parent():
    X, y = np.arange(20.0)[:, None], np.repeat([0.0, 10.0], 10)
    parent = LinearRegression().fit(X, y).predict(X)
    assert M5P().fit(X, y).predict(X) == pytest.approx((10 * y + 15 * parent) / 25, abs=1e-3)


def test_the_bayesian_network_beats_naive_bayes_on_dependent_inputs(random):
    y, X = random.random(3000) < 0.5, random.normal(size=(3000, 4))
    X[:, 3] = np.where(y, X[:, 1], -X[:, 1]) + random.normal(0, 0.2, 3000)
    network = TreeAugmentedBayes()
    assert held_out_error(network, X, y) < 0.15
    assert held_out_error(GaussianNB(), X, y) > 0.4
    assert network.parents_[3] == 1 or network.parents_[1] == 3


def test_the_rbf_network_follows_a_curve(random):
    X = random.uniform(-6, 6, (1000, 1))
    assert held_out_error(RBFNetwork(), X, np.sin(X[:, 0])) < 0.1


def test_the_rule_finds_a_conjunction(random):
    X = random.uniform(0, 1, (1500, 4))
    rule = ConjunctiveRule().fit(X, 10.0 * ((X[:, 0] > 0.6) & (X[:, 2] <= 0.3)) + random.normal(0, 0.1, 1500))
    assert {(column, sign, round(limit, 1)) for column, sign, limit in rule.conditions_} == {
        (0, -1, -0.6),
        (2, 1, 0.3),
    }
    assert (rule.covered_mean_, rule.other_mean_) == pytest.approx((10, 0), abs=0.3)


@pytest.mark.parametrize("pruned", [J48(), CrossValidatedTree()], ids=repr)
def test_pruning_removes_what_was_fitted_to_noise(pruned, random):
    X = random.uniform(-1, 1, (2000, 5))
    y = ((X[:, 0] > 0) & (X[:, 1] > 0)) ^ (random.random(2000) < 0.1)
    full = DecisionTreeClassifier(random_state=0)
    assert held_out_error(pruned, X, y) < held_out_error(full, X, y) - 0.04
    assert 3 <= pruned.n_leaves_ < full.get_n_leaves() / 3


def test_j48_prunes_a_split_that_saves_no_error():
    """Pure leaves of 6, 9 and 1 expect 3.27 errors, and one leaf with 1 error in 16 expects 2.55."""
    X, y = np.repeat([0, 2, 1], [6, 9, 1])[:, None], np.repeat([0, 0, 1], [6, 9, 1])
    assert J48(min_samples_leaf=1).fit(X, y).n_leaves_ == 1
    assert J48(min_samples_leaf=1, confidence=0.9).fit(X, y).n_leaves_ == 3
