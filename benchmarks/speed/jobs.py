"""Training and scoring through the command line, with start-up, loading and the database."""

from datetime import timedelta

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
