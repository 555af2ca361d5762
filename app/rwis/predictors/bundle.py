"""Something fitted, taken apart into what can be stored without a pickle."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass
class Bundle:
    facts: dict[str, Any] = field(default_factory=dict)
    """Plain JSON values."""
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Numeric arrays."""
    estimators: dict[str, Any] = field(default_factory=dict)
    """scikit-learn estimators, ours included."""

    def add(self, name: str, part: "Bundle") -> None:
        """Keep another bundle inside this one."""
        self.facts[name] = part.facts
        self.arrays |= {f"{name}.{key}": array for key, array in part.arrays.items()}
        self.estimators |= {f"{name}.{key}": estimator for key, estimator in part.estimators.items()}

    def part(self, name: str) -> "Bundle":
        def inside(items: dict[str, Any]) -> dict[str, Any]:
            return {key[len(name) + 1 :]: item for key, item in items.items() if key.startswith(f"{name}.")}

        return Bundle(self.facts[name], inside(self.arrays), inside(self.estimators))


@dataclass
class PerSensor:
    """A base for dataclasses whose every field is an array with one row per sensor."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def copy(self) -> Self:
        return type(self)(**{name: array.copy() for name, array in self.arrays().items()})

    def followed_by(self, more: Self) -> Self:
        added = more.arrays()
        return type(self)(
            **{name: np.concatenate([array, added[name]]) for name, array in self.arrays().items()}
        )

    def put(self, rows: NDArray[np.intp], part: Self) -> None:
        """Write in the rows of `part`."""
        for name, array in part.arrays().items():
            getattr(self, name)[rows] = array

    def take(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.arrays().items()})

    def restored(self, saved: dict[str, NDArray[Any]]) -> Self:
        """With the saved arrays in place of its own. One that is missing, or of another shape, stays."""
        fitting = {
            n: saved[n] for n, own in self.arrays().items() if n in saved and saved[n].shape == own.shape
        }
        return replace(self, **fitting)
