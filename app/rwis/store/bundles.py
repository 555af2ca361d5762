"""Bundles on disk: a folder of NumPy arrays, JSON and skops, with a format number and checksums.

Nothing here reads or writes a pickle, so loading a model folder runs no code from it.
"""

import json
import os
import shutil
import uuid
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rwis.errors import DamagedModelError
from rwis.predictors.bundle import Bundle

FORMAT = 2
"""The files of format 1 are the same, but its model versions and checkpoints hold other things."""
MANIFEST = "bundle.json"
ESTIMATORS = "estimators.skops"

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


def write_bundle(folder: Path, bundle: Bundle) -> None:
    """Make `folder` hold this bundle, durably. A crash never leaves part of a bundle under that name.

    A bundle that is already there is replaced; a crash at that moment may leave neither.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.partial")
    draft = scratch / "new"
    draft.mkdir(parents=True)
    try:
        _write_files(draft, bundle)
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
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"it has format {manifest['format']}, and this release reads up to {FORMAT}")
        if manifest.pop("checksum") != zlib.crc32(json.dumps(manifest).encode()):
            raise ValueError(f"{MANIFEST} fails its checksum")
        arrays = {
            name: _read_array(folder / _array_file(place), checksum)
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


def _write_files(folder: Path, bundle: Bundle) -> None:
    checksums = {}
    for place, (name, array) in enumerate(bundle.arrays.items()):
        with _durable(folder / _array_file(place)) as file:
            # Given a real file NumPy writes it by itself, and its error then hides the cause.
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)
        checksums[name] = _checksum(array)
    estimators = _write_estimators(folder, bundle.estimators) if bundle.estimators else None
    # The checksum is of the manifest as it reads back, with every key a string.
    facts = json.loads(json.dumps(bundle.facts))
    manifest = {"format": FORMAT, "arrays": checksums, "estimators": estimators, "facts": facts}
    manifest["checksum"] = zlib.crc32(json.dumps(manifest).encode())
    with _durable(folder / MANIFEST) as file:
        file.write(json.dumps(manifest).encode())


def _array_file(place: int) -> str:
    """Files go by number, because an array's name may hold a station's id."""
    return f"{place}.npy"


def _checksum(array: NDArray[Any]) -> int:
    layout = zlib.crc32(f"{array.dtype.str}{array.shape}".encode())
    return zlib.crc32(array.ravel().view(np.uint8).data, layout)


def _read_array(path: Path, checksum: int) -> NDArray[Any]:
    array: NDArray[Any] = np.load(path, allow_pickle=False)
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
    with path.open("wb") as file:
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
