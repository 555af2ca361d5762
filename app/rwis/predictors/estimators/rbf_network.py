"""A normalised Gaussian radial basis function network (Moody and Darken 1989)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data


class RBFNetwork(RegressorMixin, BaseEstimator):
    """Gaussian units at the k-means centres of the standardised inputs, then a ridge regression.

    The units share one width: the root mean square distance of a sample from its centre.
    """

    def __init__(self, units: int = 30, ridge: float = 1e-3, random_state: int | None = 0):
        self.units = units
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, target = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        self.scaler_ = StandardScaler().fit(matrix)
        scaled = self.scaler_.transform(matrix)
        units = min(self.units, len(np.unique(scaled, axis=0)))
        clusters = KMeans(units, n_init=1, max_iter=30, random_state=self.random_state).fit(scaled)
        self.centres_ = clusters.cluster_centers_
        self.width_ = max(float(np.sqrt(clusters.inertia_ / len(scaled))), 0.1)
        self.output_ = Ridge(self.ridge).fit(self._activations(matrix), target)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64)
        return np.asarray(self.output_.predict(self._activations(matrix)))

    def _activations(self, matrix: NDArray[np.float64]) -> Any:
        squares = cdist(self.scaler_.transform(matrix), self.centres_, "sqeuclidean")
        return softmax(-squares / (2 * self.width_**2), axis=1)
