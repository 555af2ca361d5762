"""`rwis snow`: grain types from SnowMicroPen profiles."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rwis.cli.terminal import progress_bars
from rwis.errors import InputError
from rwis.snow.grains import CODES
from rwis.snow.options import Method, PredictorSet, Rule

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()
snow = typer.Typer(help="Snow grain types from SnowMicroPen profiles.", no_args_is_help=True)
commands.add_typer(snow, name="snow")

Profiles = Annotated[
    list[Path], typer.Argument(exists=True, help=".pnt or .pnt.gz files, or folders of them.")
]
Layers = Annotated[
    Path | None,
    typer.Option(
        exists=True,
        dir_okay=False,
        help="A layers table, .ini markers or a CAAML pit. Default: the folder's layers.csv, else the"
        " .ini or .caaml named like the profile, else boundaries found in the signal.",
    ),
]
Find = Annotated[bool, typer.Option("--find-layers", help="Find boundaries in the signal, even if given.")]
RuleOption = Annotated[
    Rule,
    typer.Option(help="picked: layers over 20 mm, trimmed by a tenth. pit: over 100 mm, trimmed by 15 mm."),
]
Floor = Annotated[float, typer.Option(min=0, max=1, help="Force drops up to this many newtons are noise.")]
Classes = Annotated[str, typer.Option(help="The grain codes to tell apart, with commas between.")]
Merge = Annotated[bool, typer.Option("--merge", help="Count DF as PP, and DH and FCxr as FC.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of every random choice.")]
CLASSES = ",".join(Method.classes)


@snow.command()
def features(
    profiles: Profiles,
    out: Annotated[Path | None, typer.Option(help="The CSV file to write. Default: standard output.")] = None,
    layers: Layers = None,
    find: Find = False,
    rule: RuleOption = Method.rule,
    floor: Floor = Method.floor_n,
    predictors: Annotated[PredictorSet, typer.Option(help="Which columns to give.")] = PredictorSet.ALL,
    windows: Annotated[
        bool, typer.Option("--windows", help="Give the 13 properties of each window, and no layers.")
    ] = False,
) -> None:
    """Measure each layer: 78 predictors, as CSV."""
    from rwis.snow.features import PREDICTORS
    from rwis.snow.survey import FACTS, soundings

    method = Method(rule, floor)
    with progress_bars() as progress:
        tables = [
            one.windows(method) if windows else one.table(method)[[*FACTS, *PREDICTORS[predictors]]]
            for one in soundings(profiles, layers, find=find, progress=progress)
        ]
    _write(out, tables)


@snow.command()
def train(
    profiles: Profiles,
    out: Annotated[Path, typer.Option(file_okay=False, help="The model folder to write.")],
    layers: Layers = None,
    rule: RuleOption = Method.rule,
    floor: Floor = Method.floor_n,
    classes: Classes = CLASSES,
    merge: Merge = False,
    predictors: Annotated[
        PredictorSet | None, typer.Option(help="Default: the sets that do best on held-out pits.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train a forest on profiles whose layers have grain codes from your own pits."""
    from rwis.snow import model
    from rwis.snow.examples import labelled
    from rwis.snow.survey import soundings

    method = Method(rule, floor, _classes(classes), merge)
    model.check_destination(out)
    with progress_bars() as progress:
        examples, account = labelled(soundings(profiles, layers, progress=progress), method, "training")
    fitted = model.train(examples, method, predictors, seed)
    model.save_model(out, fitted)
    print(f"Trained on {account}")
    chosen = (f"{one.predictors} (leaf {one.forest.min_samples_leaf})" for one in fitted.members)
    print(f"Wrote {out}: forests on {', '.join(chosen)}.")


@snow.command()
def classify(
    profiles: Profiles,
    model: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder from rwis snow train.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for types.csv and the plots.")],
    layers: Layers = None,
    find: Find = False,
    plots: Annotated[bool, typer.Option(help="Draw a PNG of each profile.")] = True,
) -> None:
    """Give each layer's grain type with probabilities, as CSV and as a plot."""
    from rwis.snow.model import load_model
    from rwis.snow.plot import profile_figure
    from rwis.snow.survey import FACTS, soundings

    fitted, tables = load_model(model), []
    out.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        for sounding in soundings(profiles, layers, find=find, progress=progress):
            table = sounding.table(fitted.method)
            tables.append(table[FACTS].join(fitted.classify(table)))
            if plots:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Glyph")  # A name in a script that the font lacks.
                    profile_figure(sounding, tables[-1]).savefig(
                        out / f"{sounding.profile.name}.png", dpi=130
                    )
    _write(out / "types.csv", tables)
    typed = sum((table["type"] != "").sum() for table in tables)
    print(f"Classified {typed} layers, and left {sum(map(len, tables)) - typed} as too thin.")
    print(f"Wrote {out / 'types.csv'}" + (" and a plot of each profile." if plots else "."))


@snow.command()
def evaluate(
    folders: Annotated[
        list[Path],
        typer.Argument(exists=True, file_okay=False, help="A folder of labelled profiles per site."),
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for report.html and results.csv.")],
    rule: RuleOption = Method.rule,
    floor: Floor = Method.floor_n,
    classes: Classes = CLASSES,
    merge: Merge = False,
    predictors: Annotated[
        PredictorSet | None, typer.Option(help="Use this set alone. Default: all 78, and compare the others.")
    ] = None,
    splits: Annotated[int, typer.Option(min=0, max=10_000, help="Balanced random splits; 0 for none.")] = 150,
    seed: Seed = 0,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes. Default: one per core.")] = None,
) -> None:
    """Compare forest and tree on pits that they have not seen, per site and pooled."""
    from rwis.evaluation.results import print_table, write_results
    from rwis.snow import trials
    from rwis.snow.examples import labelled
    from rwis.snow.report import summary, write_snow_report
    from rwis.snow.survey import soundings

    method = Method(rule, floor, _classes(classes), merge)
    names = [folder.resolve().name for folder in folders]
    if len({*names, trials.POOLED}) <= len(names):
        raise InputError(f"a folder's name is its site's, so each must differ, and none be {trials.POOLED!r}")
    out.mkdir(parents=True, exist_ok=True)
    sites, accounts = {}, {}
    with progress_bars() as progress:
        for name, folder in zip(names, folders, strict=True):
            sites[name], accounts[name] = labelled(soundings([folder], progress=progress), method, name)
        tasks = trials.tasks(sites, method)
        outcomes = trials.run_trials(tasks, method, predictors, splits, seed, jobs or -1, progress)
    results = trials.results_table(outcomes)
    write_results(out / "results.csv", results)
    write_snow_report(out / "report.html", outcomes, accounts, method, predictors or PredictorSet.ALL, seed)
    for name, account in accounts.items():
        print(f"{name}: {account}")
    print_table(summary(results), "Error, as a share of layers. Go by the pit split.")
    print(f"Wrote {out / 'report.html'} and {out / 'results.csv'}.")


def _classes(text: str) -> tuple[str, ...]:
    codes = tuple(dict.fromkeys(CODES.get(word.strip().lower(), "") for word in text.split(",")))
    if "" in codes or len(codes) < 2:
        raise typer.BadParameter(
            f"{text!r} is not two or more grain codes like {CLASSES}", param_hint="--classes"
        )
    return codes


def _write(path: Path | None, tables: "list[pd.DataFrame]") -> None:
    import pandas as pd

    from rwis.evaluation.results import write_results

    write_results(path or sys.stdout, pd.concat(tables, ignore_index=True))
