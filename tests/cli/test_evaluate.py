from datetime import UTC, datetime

import pandas as pd
import pytest
from rwis.cli.main import app
from rwis.errors import InputError
from rwis.evaluation.bench.plan import MODELS
from rwis.evaluation.simulation import simulate
from rwis.store.readings import save_readings
from typer.testing import CliRunner

QUICK = "--sensor SIM002.air_temp --model linear --model j48 --folds 2"


@pytest.fixture(scope="module")
def network():
    columns = ("air_temp", "wind_speed", "visibility", "precip_type")
    return simulate(8, 720, datetime(2025, 2, 1, tzinfo=UTC), faults=False, columns=columns, awos_share=0)


@pytest.fixture
def files(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network.readings.to_parquet("readings.parquet")
    network.stations.drop(columns="source").to_csv("stations.csv", index=False)
    return "readings.parquet --stations stations.csv"


def evaluate(arguments, out="out"):
    command = f"evaluate --jobs 1 --out {out} {arguments}".split()
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pd.read_csv(f"{out}/results.csv", dtype={"detail": str}), result.output


def test_every_model_runs_beside_the_baselines(files, tmp_path):
    results, printed = evaluate(f"{files} --sample 1 --folds 2")
    assert list(results.columns[:5]) == ["variable", "family", "model", "metric", "value"]
    assert set(results["variable"]) == {"air_temp", "visibility", "precip_type"}
    assert results.groupby("family")["model"].agg(set).to_dict() == {
        "baseline": {"last_hour", "nearest_neighbour", "commonest_class", "median"},
        **{family: set(names) for family, names in MODELS.items()},
    }
    assert set(results["metric"]) >= {
        *("mae", "class_distance", "wet_accuracy", "dry_accuracy"),
        *("confusion", "against_rest_recall", "oob_error", "importance"),
    }
    assert not results.drop(columns="value").duplicated().any()
    assert (pd.read_csv("out/timings.csv").query("model == 'forest'")["value"] > 0).all()
    assert "conjunctive_rule" in printed
    assert "Confusion matrices" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_the_last_hour_baseline_is_the_mean_hourly_change(files, network):
    results, _ = evaluate(f"{files} --sensor SIM002.wind_speed --model linear --split shuffled")
    wind = network.readings.query("station == 'SIM002'")["wind_speed"].dropna()
    figure = results.query("model == 'last_hour' and metric == 'mae'")["value"].item()
    assert figure == pytest.approx(wind.diff().abs().mean(), rel=1e-4)


def test_a_seed_repeats_exactly_on_any_number_of_processes(files):
    options = f"{files} --sensor SIM002.wind_speed --model rbf_network --split shuffled --folds 3 --repeats 2"
    first = evaluate(options)[0]
    assert first.equals(evaluate(f"{options} --jobs 2")[0])
    assert not first.equals(evaluate(f"{options} --seed 1")[0])


def test_monte_carlo_balances_the_classes_and_refits_against_the_rest(files):
    options = "--sensor SIM002.precip_type --model j48 --split monte-carlo --draws 3 --against-rest"
    results = evaluate(f"{files} {options}")[0].query("model == 'j48'")
    cells = results.query("metric == 'confusion'")
    tested = cells.groupby(cells["detail"].str.split().str[0])["value"].sum().round()
    assert (tested > 0).sum() > 1
    assert tested[tested > 0].nunique() == 1
    assert results.query("metric == 'against_rest_refitted_balanced_error'")["value"].min() < 0.4


def test_settings_choose_the_inputs(files, tmp_path):
    (tmp_path / "rwis.toml").write_text(
        '[detection.predictors]\nlags = 1\nsites.SIM002 = ["SIM005"]\nextra_inputs.wind_speed = ["air_temp"]'
    )
    results, _ = evaluate(f"{files} --sensor SIM002.wind_speed --model forest --folds 2")
    assert list(results.query("metric == 'importance'")["detail"]) == [
        *("site 1[t-1]", "target[t-1]", "site 1[t]"),
        *("air_temp at target", "air_temp at site 1"),
    ]


def test_the_database_gives_the_same_results_as_the_files(
    files, network, database, database_url, monkeypatch
):
    monkeypatch.setenv("RWIS_DATABASE_URL", database_url)
    options = "--sensor SIM002.wind_speed --model linear --since 2025-01-05 --until 2025-01-30"
    with pytest.raises(InputError, match="no readings in the database"):
        evaluate(QUICK)
    with database.write() as connection:
        save_readings(connection, network.readings, network.stations)
    pd.testing.assert_frame_equal(evaluate(options)[0], evaluate(f"{files} {options}")[0], rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model m6p", "choose from ridge"),
        ("--split random", "choose from time"),
        ("--variable wind_dir", "not a variable to evaluate"),
        ("--variable pressure", "No monitored station reports pressure"),
        ("--sensor SIM002", "like MN065.air_temp"),
        (f"{QUICK} --since 2025-01-30", "needs 144"),
        ("--until 2020-01-01", "no readings between"),
        ("--variable visibility --model j48", "None of those models"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_cause(files, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(f"{files} {options}")


def test_stations_without_positions_are_named_as_the_cause(files):
    with pytest.raises(InputError, match="lat and lon"):
        evaluate("readings.parquet")


def test_a_named_sensor_is_evaluated_even_in_a_spell_with_no_precipitation(files, network):
    network.readings.assign(precip_type="none").to_parquet("readings.parquet")
    results, _ = evaluate(f"{files} --sensor SIM002.precip_type --model naive_bayes --model forest --folds 2")
    assert (results.query("metric == 'dry_accuracy'")["value"] == 1).all()
    assert results.query("metric == 'wet_accuracy'")["value"].isna().all()
