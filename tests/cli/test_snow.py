import io
import shutil

import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from rwis.cli.snow import snow
from rwis.errors import ConflictError, DamagedModelError, InputError
from rwis.predictors.bundle import Bundle
from rwis.snow import trials
from rwis.snow.plot import STYLES
from rwis.store.bundles import write_bundle
from typer.testing import CliRunner

from tests.snow.signals import pack, pnt, write_site


def run(*words):
    result = CliRunner().invoke(snow, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("snow") / "pass")


@pytest.fixture(scope="module")
def model(site):
    assert "18 layers (6 PP, 6 RG, 6 FC)" in run("train", site, "--out", site.parent / "model")
    return site.parent / "model"


def test_features(site):
    assert pd.read_csv(io.StringIO(run("features", site))).shape == (18, 7 + 78)
    windows = pd.read_csv(io.StringIO(run("features", site / "profiles/S0.pnt.gz", "--windows")))
    assert windows.shape[1] == 3 + 13 and windows["depth_mm"].min() == 5


def test_from_a_bare_profile_to_types_and_a_plot(model, tmp_path):
    (tmp_path / "=$new$.pnt").write_bytes(
        pnt(pack([("FC", 50), ("PP", 70), ("RG", 60)], offset=0.2, seed=99))
    )
    run("classify", tmp_path, "--model", model, "--out", tmp_path / "out")
    types = pd.read_csv(tmp_path / "out/types.csv")
    assert list(types["type"]) == ["FC", "PP", "RG"] and set(types["profile"]) == {"'=$new$"}
    assert list(types.filter(like="p_").drop(columns="top_mm").sum(axis=1)) == pytest.approx(
        [1] * 3, abs=1e-4
    )
    pixels = imread(tmp_path / "out/=$new$.png")[..., :3]
    for code in types["type"]:
        assert (abs(pixels - to_rgb(STYLES[code][1])).max(axis=2) < 0.01).mean() > 0.01


def test_classify_keeps_the_rule_of_the_model(site, model, tmp_path):
    (tmp_path / "t.csv").write_text("profile,top_mm,bottom_mm\nS0,30,45\n")
    profile = site / "profiles/S0.pnt.gz"
    said = run("classify", profile, "--layers", tmp_path / "t.csv", "--model", model, "--out", tmp_path)
    assert "left 1 as too thin" in said
    assert pd.read_csv(tmp_path / "types.csv")[["type", "p_RG"]].isna().all(axis=None)


def test_train_replaces_a_model_but_no_other_folder(site, model, tmp_path):
    shutil.copytree(model, tmp_path / "again")
    assert "force" in run("train", site, "--out", tmp_path / "again", "--predictors", "force")
    with pytest.raises(ConflictError):
        run("train", site, "--out", site)
    assert (site / "layers.csv").exists()


def test_train_says_why_it_has_no_layers(site, tmp_path):
    with pytest.raises(InputError, match="18 not over 100 mm"):
        run("train", site, "--out", tmp_path, "--rule", "pit")


def test_another_kind_of_model_is_refused(site, tmp_path):
    write_bundle(tmp_path / "other", Bundle())
    with pytest.raises(DamagedModelError, match="not a snow model"):
        run("classify", site, "--model", tmp_path / "other", "--out", tmp_path)


def test_evaluate(site, tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "RANDOM_REPEATS", 1)
    monkeypatch.setattr(trials, "RANDOM_FOLDS", 3)
    other = write_site(tmp_path / "<b>", pits=1, grains=("RG", "FC"), seed=50)
    run("evaluate", site, other, "--out", tmp_path, "--splits", 1, "--jobs", 1, "--classes", "rg,fc")
    results = pd.read_csv(tmp_path / "results.csv")
    assert list(results) == ["site", "task", "split", "model", "metric", "value"]
    assert results.groupby("site")["split"].agg(set).to_dict() == {
        "pass": {"pit", "random", "monte_carlo"},
        "<b>": {"random", "monte_carlo"},
        "pooled": {"pit", "site", "random", "monte_carlo"},
    }
    errors = results.query("site == 'pass' and split == 'pit' and metric == 'error'").set_index("model")[
        "value"
    ]
    assert (errors["forest"], errors["tuned_forest"], errors["largest_class"]) == (0, 0, 0.5)
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page and "With one pit" in page and 'alt="Predictor importance"' in page
