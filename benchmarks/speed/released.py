"""The same commands by this code and by a checkout of an earlier release, turn about, on the same files."""

from contextlib import ExitStack
from datetime import timedelta

from benchmarks.speed import intake, networks, timing

_HOURS = 3


def beside(site):
    """Each scores from a cold start, after the hour of the daily refit."""
    if site.released is None:
        return
    with ExitStack() as stack:
        sites = [stack.enter_context(site.scratch(code=code)) for code in (None, site.released)]

        def both(*arguments):
            return [one.rwis(*arguments) for one in sites]

        def score(hours):
            return both("score", "--until", (networks.TRAINED_UNTIL + timedelta(hours=hours)).isoformat())

        yield _row("`rwis --help`", *(both("--help") for _ in range(3)))
        yield _row("`rwis model list`", *(both("model", "list") for _ in range(3)))
        yield _row("`rwis import`", both("import", *site.files))
        for one in sites:
            one.sql("VACUUM ANALYZE")
        yield _row("`rwis train`", both("train", "--until", networks.TRAINED_UNTIL.isoformat()))
        score(1)
        yield _row("`rwis score`, a new hour", *(score(2 + hour) for hour in range(_HOURS)))
    pulls = [list(intake.pulling(site, code)) for code in (None, site.released)]
    for (work, ours), (_, theirs) in zip(*pulls, strict=True):
        yield _row(work, (ours, theirs))


def _row(work, *runs):
    ours, theirs = (timing.middle(costs) for costs in zip(*runs, strict=True))
    cpu, memory = ours.cpu / theirs.cpu, ours.megabytes / theirs.megabytes
    ratios = f"{cpu:.2f} of the processor time, {memory:.2f} of the memory"
    return f"{work}, beside the release", f"{ours}; released {theirs}; {ratios}"
