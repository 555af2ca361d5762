"""The estimators that settings and the evaluation bench can name, each built from a seed.

To add one: a line here, its name in `choice.py`, and, if the class is ours, its name among the
trusted types of `store/bundles.py`.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rwis.predictors.estimators.bayes_net import TreeAugmentedBayes
from rwis.predictors.estimators.conjunctive_rule import ConjunctiveRule
from rwis.predictors.estimators.least_median import LeastMedianSquares
from rwis.predictors.estimators.m5p import M5P
from rwis.predictors.estimators.pruned_tree import J48, CrossValidatedTree
from rwis.predictors.estimators.rbf_network import RBFNetwork

TREES = 75


def forest(seed: int = 0, trees: int = TREES) -> Any:
    """Havens' random forest: bootstrap samples, and the square root of the predictors tried per split."""
    return RandomForestClassifier(trees, max_features="sqrt", random_state=seed)


def _perceptron(seed: int) -> Any:
    network = MLPRegressor(
        hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs", alpha=10, max_iter=80, random_state=seed
    )
    return TransformedTargetRegressor(make_pipeline(StandardScaler(), network), transformer=StandardScaler())


ESTIMATORS: dict[str, dict[str, Callable[[int], Any]]] = {
    "regression": {
        "linear": lambda seed: LinearRegression(),
        "least_median": lambda seed: LeastMedianSquares(random_state=seed),
        "m5p": lambda seed: M5P(random_state=seed),
        "perceptron": _perceptron,
        "rbf_network": lambda seed: RBFNetwork(random_state=seed),
        "conjunctive_rule": lambda seed: ConjunctiveRule(random_state=seed),
        "forest": lambda seed: RandomForestRegressor(
            TREES, max_features="sqrt", min_samples_leaf=5, random_state=seed
        ),
    },
    "classification": {
        "j48": lambda seed: J48(random_state=seed),
        "cart": lambda seed: CrossValidatedTree(random_state=seed),
        "naive_bayes": lambda seed: GaussianNB(var_smoothing=1e-3),
        "bayes_net": lambda seed: TreeAugmentedBayes(),
        "forest": forest,
    },
}


def fit_estimator(family: str, model: str, inputs: NDArray[Any], target: NDArray[Any], seed: int = 0) -> Any:
    """A fitted pipeline that fills missing inputs with their training medians and then estimates."""
    if model == "naive_bayes" and not (np.fmax.reduce(inputs) > np.fmin.reduce(inputs)).any():
        model = "j48"  # With nothing that varies, naive Bayes divides by zero; a tree gives the class shares.
    pipeline = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), ESTIMATORS[family][model](seed)
    )
    with warnings.catch_warnings():
        # The perceptron's iterations are capped on purpose, as Weka caps its epochs.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return pipeline.fit(inputs, target)
