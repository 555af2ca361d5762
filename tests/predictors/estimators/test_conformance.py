import pytest
from rwis.predictors.estimators.bayes_net import TreeAugmentedBayes
from rwis.predictors.estimators.conjunctive_rule import ConjunctiveRule
from rwis.predictors.estimators.least_median import LeastMedianSquares
from rwis.predictors.estimators.m5p import M5P
from rwis.predictors.estimators.pruned_tree import J48, CrossValidatedTree
from rwis.predictors.estimators.rbf_network import RBFNetwork
from sklearn.utils.estimator_checks import check_estimator

OURS = [
    LeastMedianSquares(),
    M5P(),
    RBFNetwork(),
    ConjunctiveRule(),
    J48(),
    CrossValidatedTree(),
    TreeAugmentedBayes(),
]


@pytest.mark.parametrize("estimator", OURS, ids=repr)
def test_scikit_learn_estimator_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    # scikit-learn runs its array API check only under an experimental switch of SciPy's.
    assert {r["check_name"] for r in results if r["status"] != "passed"} <= {"check_array_api_input"}
    assert len(results) > 40
