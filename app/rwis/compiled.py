"""Numba compilation for the few loops that array operations cannot make fast."""

import hashlib
import inspect
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
LANES = 64
"""Series that a loop takes side by side. With them innermost, the processor steps eight at once."""
_FROZEN = (int, float, tuple, np.generic, np.ndarray, np.dtype)
"""The kinds of global that Numba builds into a function."""
_config: Any = numba.config  # Its settings are made at run time, unknown to mypy.
_fingerprints: dict[str, str] = {}


def compiled(function: Function) -> Function:
    """Compile on first use. Division follows NumPy, and threads run side by side.

    The result is cached on disk, if any folder can be written. It takes no `fastmath`: with that, a
    process that compiles and one that loads the cache round differently, and train different models.
    """
    folder, setting, fingerprint = _cache_folder(), _config.CACHE_DIR, _fingerprint(function)
    _config.CACHE_DIR = str(folder / fingerprint) if folder else setting
    try:
        return cast(Function, numba.njit(cache=bool(folder), nogil=True, error_model="numpy")(function))
    finally:
        _config.CACHE_DIR = setting


def _fingerprint(function: Callable[..., Any]) -> str:
    """Of the function's file, and of the constants, compiled functions and modules of ours that it imports.

    Numba itself watches only the one file, and would run the old code of the others.
    """
    module = function.__module__
    if module not in _fingerprints:
        digest = hashlib.sha256(Path(inspect.getfile(function)).read_bytes())
        for name, value in function.__globals__.items():
            if is_jitted(value):
                digest.update(_fingerprint(value.py_func).encode())
            elif inspect.ismodule(value) and value.__name__.startswith("rwis."):
                digest.update(Path(inspect.getfile(value)).read_bytes())
            elif isinstance(value, _FROZEN) and " at 0x" not in repr(value):  # Not a tuple of objects.
                digest.update(f"{name}={value!r}".encode())
        _fingerprints[module] = digest.hexdigest()[:16]
    return _fingerprints[module]


@cache
def _cache_folder() -> Path | None:
    """The first that can be written: `NUMBA_CACHE_DIR`, beside the code, or the user's."""
    named = [Path(_config.CACHE_DIR)] if _config.CACHE_DIR else []
    for folder in (*named, Path(__file__).parent / "__pycache__", user_cache_path("rwis")):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


@compiled
def clipped(value: np.float32, limit: np.float32) -> np.float32:
    """To within `limit` of 0. Unlike `min` and `max`, this is two instructions, and keeps a NaN."""
    value = limit if value > limit else value
    return -limit if value < -limit else value


@compiled
def pick(condition: bool, then: np.float32, otherwise: np.float32) -> np.float32:
    """For a value that is stored where one of the two came from.

    Without the added 0, LLVM makes that a masked store, which is slow on AMD's processors.
    """
    return (then if condition else otherwise) + np.float32(0)
