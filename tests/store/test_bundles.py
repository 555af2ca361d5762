import json
from fractions import Fraction

import numpy as np
import pytest
from rwis.errors import DamagedModelError
from rwis.predictors.bundle import Bundle
from rwis.store import bundles
from rwis.store.bundles import read_bundle, write_bundle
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


def test_round_trip(folder):
    bundle = read_bundle(folder)
    assert bundle.facts == {"name": "Šiauliai"}
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(bundle.arrays[name], array, strict=True)
    assert bundle.estimators["line"].predict([[2]]) == pytest.approx(5)


@pytest.mark.parametrize("name", ["bundle.json", "0.npy", "estimators.skops"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "gone"])
def test_damage_is_noticed(folder, name, damage):
    data = bytearray((folder / name).read_bytes())
    data[-3] ^= 1
    (folder / name).write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    if damage == "gone":
        (folder / name).unlink()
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
