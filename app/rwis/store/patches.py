"""An array as its difference from another of the same shape, exact to the bit.

Columns of hours are first moved `shift` places towards the start, which lines a window up with a later one.
A patch is Zstandard over the exclusive or of the two arrays' bits, so what is the same packs into nothing.
It begins at the first column that differs: for a window, that is where the new hours do.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_CODEC = pa.Codec("zstd")
_BYTES_PER_BLOCK = 1 << 20
"""What is made from so little stays in the processor's cache."""


def blocks_of(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A few rows at a time."""
    array = np.atleast_1d(array)
    step = max(_BYTES_PER_BLOCK * len(array) // max(array.nbytes, 1), 1)
    return (array[first : first + step] for first in range(0, len(array), step))


def patch_for(array: NDArray[Any], base: NDArray[Any], shift: int) -> tuple[int, bytes]:
    """The first column that the patch covers, and the patch, which is empty if nothing differs."""
    ours, theirs = _bits(array), _bits(base)[..., shift:]
    first = kept = theirs.shape[-1]
    for own, other in zip(blocks_of(ours[..., :kept]), blocks_of(theirs), strict=True):
        if (differs := own[..., :first] != other[..., :first]).any():
            first = int(differs.any(axis=tuple(range(ours.ndim - 1))).argmax())
    changes = np.array(ours[..., first:], order="C")
    changes[..., : kept - first] ^= theirs[..., first:]
    return first, _CODEC.compress(changes.ravel().data, asbytes=True) if changes.size else b""


def patch_in_place(base: NDArray[Any], shift: int, first: int, patch: bytes) -> None:
    bits = _bits(base)
    for block in blocks_of(bits) if shift else ():
        block[..., :-shift] = block[..., shift:]
        block[..., -shift:] = 0
    if patch:
        rest = bits[..., first:]
        rest ^= np.frombuffer(_CODEC.decompress(patch, rest.nbytes), bits.dtype).reshape(rest.shape)


def can_patch(array: NDArray[Any], base: NDArray[Any]) -> bool:
    alike = (base.shape, base.dtype) == (array.shape, array.dtype)
    return alike and array.ndim > 0 and array.itemsize in (1, 2, 4, 8)


def _bits(array: NDArray[Any]) -> NDArray[np.unsignedinteger[Any]]:
    """With rows and columns: a vector is one row."""
    return np.atleast_2d(array).view(f"u{array.itemsize}")
