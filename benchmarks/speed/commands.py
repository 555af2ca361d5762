"""The commands that need no service: `rwis check`, `rwis evaluate` and `rwis --help`."""

import tempfile
from pathlib import Path

from benchmarks import trial
from benchmarks.speed import networks, timing


def checking(site):
    """Trains on the history, and checks the days after it."""
    until = networks.TRAINED_UNTIL.isoformat()
    yield "`rwis check`", site.rwis("check", *site.files, "--train-until", until)


def winter_trial(site):
    with tempfile.TemporaryDirectory() as folder:
        trial.python(trial.TRIAL, "make", trial.DATA, folder, *trial.WINTER, "--seed", 1)
        files = networks.file_arguments(Path(folder))
        yield "`rwis check`, the winter trial", site.rwis("check", *files, *trial.WINTER[:2])


def evaluating(site):
    """From the database, with the default sample of sensors and every model."""
    yield "`rwis evaluate`", site.rwis("evaluate")


def helping(site):
    yield "`rwis --help`", timing.middle(site.rwis("--help") for _ in range(5))
