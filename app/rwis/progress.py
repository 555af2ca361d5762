"""How long work says where it is, without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the name of the step and the share of it that is done, from 0 to 1."""


def quiet(step: str, done: float) -> None:
    """Tell nobody."""
