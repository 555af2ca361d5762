"""Numba compilation for the few loops that array operations cannot make fast."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and cache on disk. Division follows NumPy, and threads run side by side."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    """For a hot function that only compiled code calls, and that allocates nothing.

    It skips the reference counting of its arrays. It takes no `fastmath`: with that, a process that
    compiles and one that loads the cache round differently, and train different models.
    """
    options: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
