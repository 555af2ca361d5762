"""Times every interface on PostgreSQL, beside its baselines, and prints Markdown tables.

Needs PostgreSQL's programs, GNU time, wrk, the extra `dev`, and `pip install titanlib`.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from datetime import timedelta
from pathlib import Path

from benchmarks.speed import commands, engine, intake, jobs, load, networks, released, routes, scaling
from benchmarks.speed.site import KeptCluster, Site

PARTS = {
    "import": intake.importing,
    "pull": intake.pulling,
    "train": jobs.training,
    "score": jobs.scoring,
    "worker": jobs.a_workers_day,
    "engine": engine.one_hour,
    "viterbi": engine.decoding,
    "check": commands.checking,
    "trial": commands.winter_trial,
    "evaluate": commands.evaluating,
    "help": commands.helping,
    "hours": jobs.more_hours,
    "scaling": scaling.tenfold,
    "released": released.beside,
    "load": load.polling,
    "history": load.with_more_history,
    "routes": routes.answering,
}
"""In this order: `train` needs `import`, `score` needs `train`; worker, engine and API need `score`.

`scaling` builds ten times the size, so it runs only when named: `--sizes 100 --parts scaling`.
"""
_ONLY_REAL = {"trial", "help", "hours", "history"}


def measure(work, sizes, parts, spans, checkout):
    """Adds to the results in the work folder, which are texts by part, row and size, and returns them."""
    path = work / "results.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    # The service's log, which is printed when it stops, is no part of the table.
    with KeptCluster(work / "postgres") as cluster, redirect_stdout(sys.stderr):
        for size in sizes:
            site = Site(cluster, work, size, spans=spans, released=checkout)
            for part in PARTS:
                if part not in parts or (part in _ONLY_REAL and size != networks.REAL):
                    continue
                for row, figure in PARTS[part](site):
                    print(f"{size:>6,}  {row}: {figure}", file=sys.stderr, flush=True)
                    results.setdefault(part, {}).setdefault(row, {})[str(size)] = str(figure)
                    path.write_text(json.dumps(results, indent=1))
    return results


def print_table(results, parts):
    rows = {row: cells for part in parts for row, cells in results.get(part, {}).items()}
    sizes = sorted({size for cells in rows.values() for size in cells}, key=int)
    print(f"| Stations | {' | '.join(f'{int(size):,}' for size in sizes)} |\n|---|{'---|' * len(sizes)}")
    for row, cells in rows.items():
        print(f"| {row} | {' | '.join(cells.get(size, '–') for size in sizes)} |")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    sizes = f"numbers of stations; {networks.REAL} is the real network, and any other is simulated"
    parser.add_argument("--sizes", nargs="+", type=int, default=[networks.REAL, 500, 5000], help=sizes)
    days = [networks.HISTORY.days, networks.AHEAD.days]
    parser.add_argument(
        "--days", nargs=2, type=int, default=days, help="to train on, and to score after them"
    )
    parser.add_argument(
        "--parts", nargs="*", choices=PARTS, default=[part for part in PARTS if part != "scaling"]
    )
    parser.add_argument("--released", type=Path, help="a checkout of a release, for the part `released`")
    parser.add_argument("--work", type=Path, help="keep files, databases and results here, to rerun one part")
    options = parser.parse_args()
    # An installed package has its bytecode, and no start should be timed compiling it.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with ExitStack() as stack:
        work = (options.work or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        work.mkdir(parents=True, exist_ok=True)
        work.chmod(0o755)  # Under root, PostgreSQL runs as another user.
        results = measure(
            work, options.sizes, options.parts, [timedelta(days) for days in options.days], options.released
        )
    print_table(results, [part for part in PARTS if part != "routes"])
    if "routes" in results:
        print()
        print_table(results, ["routes"])


if __name__ == "__main__":
    main()
