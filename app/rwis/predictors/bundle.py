"""Something fitted, taken apart into what can be stored without a pickle."""

from dataclasses import dataclass, field
from typing import Any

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
