"""An array as its difference from another of the same shape, exact to the bit.

A patch is Zstandard over the exclusive or of the two arrays' bytes, so what is the same packs into nothing.
Columns of hours are first moved `shift` places towards the start, which lines a window up with a later one.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_CODEC = pa.Codec("zstd")


def patch_for(array: NDArray[Any], base: NDArray[Any], shift: int) -> bytes:
    """Empty if nothing differs."""
    ours, theirs = _bits(array), _bits(_shifted(base, shift))
    if np.array_equal(ours, theirs):
        return b""
    packed: bytes = _CODEC.compress((ours ^ theirs).data, asbytes=True)
    return packed


def patched(base: NDArray[Any], shift: int, patch: bytes) -> NDArray[Any]:
    """It may write into `base`."""
    array = np.ascontiguousarray(_shifted(base, shift))
    if patch:
        bits = _bits(array)
        bits ^= np.frombuffer(_CODEC.decompress(patch, array.nbytes), bits.dtype)
    return array


def _shifted(base: NDArray[Any], shift: int) -> NDArray[Any]:
    if not shift:
        return base
    moved, kept = np.zeros(base.shape, base.dtype), base[..., shift:]
    moved[..., : kept.shape[-1]] = kept
    return moved


def _bits(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.ravel().view(np.uint8)
