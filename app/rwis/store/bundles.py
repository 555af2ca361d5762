"""Bundles on disk: a folder of NumPy arrays, JSON and skops, with a format number and checksums.

Nothing here reads or writes a pickle, so loading a model folder runs no code from it.

A bundle may be written as the changes since an earlier one. Its array files are then hard links to that
one's, with patches beside them. So each folder is whole by itself, and either may be deleted or copied.
"""

import json
import os
import shutil
import uuid
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rwis.errors import DamagedModelError
from rwis.predictors.bundle import Bundle
from rwis.store.patches import blocks_of, can_patch, patch_for, patch_in_place

FORMAT = 2
"""The files of format 1 are the same, but its model versions and checkpoints hold other things."""
MANIFEST = "bundle.json"
ESTIMATORS = "estimators.skops"
_PATCH = ".patch"

TRUSTED_TYPES = (
    "rwis.predictors.estimators.bayes_net.TreeAugmentedBayes",
    "rwis.predictors.estimators.conjunctive_rule.ConjunctiveRule",
    "rwis.predictors.estimators.least_median.LeastMedianSquares",
    "rwis.predictors.estimators.m5p.M5P",
    "rwis.predictors.estimators.pruned_tree.CrossValidatedTree",
    "rwis.predictors.estimators.pruned_tree.J48",
    "rwis.predictors.estimators.rbf_network.RBFNetwork",
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
)
"""What a skops file may hold besides the scikit-learn and NumPy types that skops itself trusts."""


@dataclass(frozen=True)
class Earlier:
    """A bundle on disk that a new one is much like. If it is not, or is damaged, that only costs room."""

    folder: Path
    shifts: Mapping[str, int]
    """By array: how many columns have dropped off its start since."""


class _Base(NamedTuple):
    """An earlier bundle's file, for an array to be patched onto."""

    path: Path
    shift: int
    """How many columns it lags behind."""
    checksum: int | None
    """Of the file's own array, if the earlier bundle took that as it is."""


def write_bundle(folder: Path, bundle: Bundle, earlier: Earlier | None = None) -> None:
    """Make `folder` hold this bundle, durably. A crash never leaves part of a bundle under that name.

    A bundle that is already there is replaced; a crash at that moment may leave neither.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.partial")
    draft = scratch / "new"
    draft.mkdir(parents=True)
    try:
        _write_files(draft, bundle, _bases(earlier) if earlier else {})
        _sync_folder(draft)
        if folder.exists():
            folder.rename(scratch / "old")
        draft.rename(folder)
        _sync_folder(folder.parent)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def read_bundle(folder: Path) -> Bundle:
    """The bundle in `folder`, or a `DamagedModelError` that says what is wrong with it."""
    try:
        manifest = _read_manifest(folder)
        patches = manifest.get("patches", {})
        arrays = {
            name: _read_array(folder / _array_file(place), checksum, patches.get(name))
            for place, (name, checksum) in enumerate(manifest["arrays"].items())
        }
        # An outdated model is trained again, so its estimators need not load.
        wanted = manifest["estimators"] and manifest["format"] == FORMAT
        estimators = _read_estimators(folder, manifest["estimators"]) if wanted else {}
        return Bundle(manifest["facts"], arrays, estimators)
    except Exception as error:  # Each parser fails on damaged bytes in ways of its own.
        raise DamagedModelError(f"{folder} cannot be loaded: {error}") from error


def is_outdated(folder: Path) -> bool:
    """Whether an earlier release wrote it. What is wrong with a damaged one is for `read_bundle` to say."""
    try:
        return bool(json.loads((folder / MANIFEST).read_bytes())["format"] in range(1, FORMAT))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _bases(earlier: Earlier) -> dict[str, _Base]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest, bases = _read_manifest(earlier.folder), {}
        for place, (name, checksum) in enumerate(manifest["arrays"].items()):
            patch = manifest["patches"].get(name, {"shift": 0, "bytes": 0})
            path, shift = earlier.folder / _array_file(place), patch["shift"] + earlier.shifts.get(name, 0)
            bases[name] = _Base(path, shift, None if patch["bytes"] else checksum)
        return bases
    return {}


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"it has format {manifest['format']}, and this release reads up to {FORMAT}")
    if manifest.pop("checksum") != zlib.crc32(json.dumps(manifest).encode()):
        raise ValueError(f"{MANIFEST} fails its checksum")
    return manifest


def _write_files(folder: Path, bundle: Bundle, bases: dict[str, _Base]) -> None:
    checksums, patches = {}, {}
    for place, (name, array) in enumerate(bundle.arrays.items()):
        path, known = folder / _array_file(place), None
        if name in bases and (patch := _write_patch(path, array, bases[name])):
            patches[name], known = patch, None if patch["bytes"] else bases[name].checksum
        else:
            with _durable(path) as file:
                # Given a real file NumPy writes it by itself, and its error then hides the cause.
                np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)
        checksums[name] = _checksum(array) if known is None else known
    estimators = _write_estimators(folder, bundle.estimators) if bundle.estimators else None
    # The checksum is of the manifest as it reads back, with every key a string.
    facts = json.loads(json.dumps(bundle.facts))
    manifest = {"format": FORMAT, "arrays": checksums, "estimators": estimators, "facts": facts}
    manifest["patches"] = patches
    manifest["checksum"] = zlib.crc32(json.dumps(manifest).encode())
    with _durable(folder / MANIFEST) as file:
        file.write(json.dumps(manifest).encode())


def _write_patch(path: Path, array: NDArray[Any], base: _Base) -> dict[str, int] | None:
    """The patch's entry in the manifest; None if the array has to be written whole.

    The patch is made from the file as it now reads, so earlier damage to that is not handed on.
    """
    try:
        stored = np.load(base.path, mmap_mode="r", allow_pickle=False)
        if not can_patch(array, stored):
            return None
        path.hardlink_to(base.path)
    except Exception:  # The file is damaged or gone, or its file system has no hard links.
        return None
    first, patch = patch_for(array, stored, base.shift)
    if patch:
        with _durable(path.with_suffix(_PATCH)) as file:
            file.write(patch)
    return {"shift": base.shift, "first": first, "bytes": len(patch)}


def _array_file(place: int) -> str:
    """Files go by number, because an array's name may hold a station's id."""
    return f"{place}.npy"


def _checksum(array: NDArray[Any]) -> int:
    checksum = zlib.crc32(f"{array.dtype.str}{array.shape}".encode())
    for block in blocks_of(array):
        checksum = zlib.crc32(block.ravel().view(np.uint8).data, checksum)
    return checksum


def _read_array(path: Path, checksum: int, patch: dict[str, int] | None) -> NDArray[Any]:
    array: NDArray[Any] = np.load(path, allow_pickle=False)
    if patch:
        changes = path.with_suffix(_PATCH).read_bytes() if patch["bytes"] else b""
        patch_in_place(array, patch["shift"], patch["first"], changes)
    if _checksum(array) != checksum:
        raise ValueError(f"{path.name} fails its checksum")
    return array


def _write_estimators(folder: Path, estimators: dict[str, Any]) -> dict[str, Any]:
    import skops.io

    data = skops.io.dumps(estimators, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    with _durable(folder / ESTIMATORS) as file:
        file.write(data)
    return {"checksum": zlib.crc32(data), "scikit-learn": version("scikit-learn")}


def _read_estimators(folder: Path, entry: dict[str, Any]) -> dict[str, Any]:
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    installed = version("scikit-learn")
    if entry["scikit-learn"].split(".")[:2] != installed.split(".")[:2]:
        raise ValueError(f"it was fitted with scikit-learn {entry['scikit-learn']}, not {installed}; retrain")
    data = (folder / ESTIMATORS).read_bytes()
    if zlib.crc32(data) != entry["checksum"]:
        raise ValueError(f"{ESTIMATORS} fails its checksum")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # At most a bug-fix release apart.
        return dict(skops.io.loads(data, trusted=list(TRUSTED_TYPES)))


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    with path.open("xb") as file:  # Never into a file that is there: another bundle may share it.
        yield file
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
