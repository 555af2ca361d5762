import json
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from rwis.errors import DamagedModelError
from rwis.predictors.bundle import Bundle
from rwis.store import bundles
from rwis.store.bundles import Earlier, read_bundle, write_bundle
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import FunctionTransformer

ARRAYS = {
    "../a/b": np.arange(12, dtype=np.float32).reshape(3, 4).T,
    "empty": np.zeros((0, 2), np.int8),
    "scalar": np.array(True),
    "strided": np.arange(10)[::3],
}


@pytest.fixture
def folder(tmp_path):
    line = LinearRegression().fit([[0], [1]], [1, 3])
    write_bundle(tmp_path / "models" / "one", Bundle({"name": "Šiauliai"}, ARRAYS, {"line": line}))
    return tmp_path / "models" / "one"


def spoil(path, damage):
    data = bytearray(path.read_bytes())
    data[-3] ^= 1
    path.write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    if damage == "gone":
        path.unlink()


def test_round_trip(folder):
    bundle = read_bundle(folder)
    assert bundle.facts == {"name": "Šiauliai"}
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(bundle.arrays[name], array, strict=True)
    assert bundle.estimators["line"].predict([[2]]) == pytest.approx(5)


@pytest.mark.parametrize("name", ["bundle.json", "0.npy", "estimators.skops"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "gone"])
def test_damage_is_noticed(folder, name, damage):
    spoil(folder / name, damage)
    with pytest.raises(DamagedModelError, match="cannot be loaded"):
        read_bundle(folder)


def test_a_later_format_is_named(folder):
    (folder / "bundle.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(DamagedModelError, match="format 3"):
        read_bundle(folder)


def test_estimators_of_another_scikit_learn_ask_for_retraining(folder, monkeypatch):
    monkeypatch.setattr(bundles, "version", lambda package: "99.0")
    with pytest.raises(DamagedModelError, match="retrain"):
        read_bundle(folder)


def test_a_type_that_is_not_trusted_is_refused(folder):
    write_bundle(folder, Bundle(estimators={"other": FunctionTransformer(Fraction)}))
    with pytest.raises(DamagedModelError, match="Fraction"):
        read_bundle(folder)


def test_a_failed_write_leaves_the_old_bundle_and_nothing_else(folder):
    with pytest.raises(ValueError, match="allow_pickle"):
        write_bundle(folder, Bundle(arrays={"objects": np.array([{}])}))
    assert read_bundle(folder).facts == {"name": "Šiauliai"}
    assert list(folder.parent.iterdir()) == [folder]


def assert_holds(folder, arrays):
    found = read_bundle(folder).arrays
    assert list(found) == list(arrays)
    for name, array in arrays.items():
        assert (found[name].shape, found[name].dtype) == (array.shape, array.dtype)
        assert found[name].tobytes() == array.tobytes()


def test_a_run_of_changes_reads_back_to_the_bit_without_the_earlier_folders(tmp_path, monkeypatch):
    monkeypatch.setattr("rwis.store.patches._BYTES_PER_BLOCK", 3000)
    random = np.random.default_rng(0)
    series = random.integers(0, 2**32, (50, 400), np.uint32).view(np.float32)  # NaNs of every kind, too
    last = 0
    for hour in np.cumsum(random.integers(1, 9, 30)).tolist():
        series[random.integers(50), hour + 20] = -0.0
        arrays = {"window": series[:, hour : hour + 100], "short": series[:, hour : hour + 3]}
        arrays |= {"growing": np.arange(hour // 20), "turned": series[:4, hour : hour + 3].copy().T} | ARRAYS
        arrays = {name: arrays[name] for name in random.permutation(list(arrays))[1:].tolist()}
        earlier = Earlier(tmp_path / str(last), dict.fromkeys(("window", "short"), hour - last))
        write_bundle(tmp_path / str(hour), Bundle(arrays=arrays), earlier)
        shutil.rmtree(earlier.folder, ignore_errors=True)
        assert_holds(tmp_path / str(hour), arrays)
        last = hour


@pytest.mark.parametrize("name", ["bundle.json", "0.npy"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "gone"])
def test_damage_to_the_earlier_bundle_is_not_handed_on(folder, name, damage):
    spoil(folder / name, damage)
    write_bundle(folder.with_name("two"), Bundle(arrays=ARRAYS), Earlier(folder, {}))
    assert_holds(folder.with_name("two"), ARRAYS)


@pytest.mark.parametrize("name", ["0.npy", "0.patch"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "gone"])
def test_damage_to_a_patched_array_is_noticed(folder, name, damage):
    later = folder.with_name("two")
    write_bundle(later, Bundle(arrays={"../a/b": ARRAYS["../a/b"] + 0.1}), Earlier(folder, {}))
    spoil(later / name, damage)
    with pytest.raises(DamagedModelError, match="cannot be loaded"):
        read_bundle(later)


def test_without_hard_links_it_is_written_whole(folder, monkeypatch):
    def refuse(path, target):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    write_bundle(folder.with_name("two"), Bundle(arrays=ARRAYS), Earlier(folder, {}))
    assert_holds(folder.with_name("two"), ARRAYS)
