"""Training and scoring with the database: through the command line, start-up included, and in a worker."""

import statistics
import time
from datetime import timedelta

from rwis.jobs.saved import InMemory
from rwis.jobs.score import score_due
from rwis.weather.grid import hour_of, time_of

from benchmarks.speed import networks, timing

_ORDINARY_HOURS = 3


def training(site):
    assert not site.sql("SELECT count(*) FROM model_versions"), "Trained already. Run `import` first."
    yield "`rwis train`", site.rwis("train", "--until", networks.TRAINED_UNTIL.isoformat())
    yield "Model folder, MB", _megabytes(site, "SELECT folder FROM model_versions")


def scoring(site):
    """Catches up to the evening, then scores hour by hour up to and including the refit at 00 UTC."""
    start = site.sql("SELECT stop FROM scoring") or hour_of(networks.TRAINED_UNTIL)
    midnight = start - start % 24 + 24

    def score(stop):
        cost = site.rwis("score", "--until", time_of(stop).isoformat())
        assert site.sql("SELECT stop FROM scoring") == stop, "No hours are left. Run `import` and `train`."
        return cost

    if start % 24 == 0:
        score(start + 1)
    evening = midnight - _ORDINARY_HOURS
    yield f"`rwis score`, {23 - _ORDINARY_HOURS} hours at once", score(evening)
    yield "`rwis score`, a new hour", timing.middle(score(hour + 1) for hour in range(evening, midnight))
    yield "`rwis score`, the hour of the daily refit", score(midnight + 1)
    yield "One checkpoint, MB", _megabytes(site, "SELECT folder FROM checkpoints ORDER BY stop DESC")


def a_workers_day(site):
    """Hour by hour in this process, on a copy, after an hour that loads the model and the state."""
    memory, seconds, written = InMemory(), [], []
    with site.scratch(copied=True) as copy, copy.settings.database() as database:
        start, states = copy.sql("SELECT stop FROM scoring"), copy.settings.model_dir / "state"
        for stop in range(start + 1, start + 26):
            before = {path.stat().st_ino for path in states.glob("*/*")}
            with timing.watching(site.cluster.process) as cost:
                began = time.process_time()
                hours = score_due(database, copy.settings, time_of(stop), memory=memory)
                own = time.process_time() - began
            assert hours == range(stop - 1, stop), "No hours are left. Run `import` and `train`."
            folder = copy.settings.model_dir / copy.sql("SELECT folder FROM checkpoints ORDER BY stop DESC")
            files = (path.stat() for path in folder.iterdir())
            written.append(sum(file.st_size for file in files if file.st_ino not in before) / 1e6)
            cost.cpu += own
            seconds.append(cost)
    yield "A running worker's hour, the median", timing.middle(seconds[1:])
    yield "State written each hour, MB: mean, most", f"{statistics.mean(written[1:]):.1f}, {max(written):.0f}"


def _megabytes(site, query):
    folder = site.folder / "models" / site.sql(query)
    return f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:,.0f}"


def more_hours(site):
    """The same commands on 9 and on 90 days of a simulated network of this size."""
    costs = {}
    for days in (9, 90):
        with site.scratch() as scratch:
            network = networks.network(site.size, timedelta(days=days), timedelta(days=days / 4.5), True)
            costs["import", days] = scratch.rwis("import", *networks.write_files(scratch.folder, *network))
            costs["train", days] = scratch.rwis("train", "--until", networks.TRAINED_UNTIL.isoformat())
            costs["score", days] = scratch.rwis("score")
    for command in ("import", "train", "score"):
        few, many = costs[command, 9], costs[command, 90]
        ratios = f"{many.wall / few.wall:.1f} ({many.cpu / few.cpu:.1f}){few.mark or many.mark}"
        yield f"Ten times the hours, `rwis {command}`: ratio", ratios
