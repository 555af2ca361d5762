"""Numba compilation for the few loops that array operations cannot make fast."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and cache on disk. Division follows NumPy, and threads run side by side."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
