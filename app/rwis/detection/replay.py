"""Lives through a grid as the service would have: train, score, and retrain on schedule."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from rwis.detection.engine import score
from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.training.promotion import compare, next_training
from rwis.detection.training.train import train
from rwis.detection.verdicts import Alert, Verdicts
from rwis.errors import InputError
from rwis.progress import Progress, quiet
from rwis.weather.daily import daily_means
from rwis.weather.grid import Grid, time_of


@dataclass
class Findings:
    alerts: list[Alert]
    state: State
    stages: list[tuple[int, Alert]]
    """As in `Scored`."""
    first_model: Model | None
    """What was trained on the hours before `train_until`."""


@dataclass
class Replayed(Findings):
    verdicts: Verdicts


def replay(
    grid: Grid,
    stations: pd.DataFrame,
    tuning: Tuning,
    train_until: int | None = None,
    progress: Progress = quiet,
    first_model: Model | None = None,
) -> Replayed:
    """`replay_into`, with all the verdicts in memory."""
    parts: list[Verdicts] = []
    found = replay_into(parts.append, grid, stations, tuning, train_until, progress, first_model)
    start = parts[0].start
    return Replayed(
        **vars(found), verdicts=Verdicts.joined(found.state.sensors, start, grid.stop - start, parts)
    )


def replay_into(
    keep: Callable[[Verdicts], None],
    grid: Grid,
    stations: pd.DataFrame,
    tuning: Tuning,
    train_until: int | None = None,
    progress: Progress = quiet,
    first_model: Model | None = None,
) -> Findings:
    """Train on the hours before `train_until` and score the rest, giving `keep` each block's verdicts.

    Without it every hour is scored: the first week by the checks that need no training.
    `first_model`, from a replay with the same hours before `train_until`, saves training on them again.
    """
    start = grid.start if train_until is None else train_until
    if start >= grid.stop:
        raise InputError(
            f"nothing is left to check: the readings end at {time_of(grid.stop - 1):%Y-%m-%d %H:%M} UTC"
        )

    if start < grid.start:
        raise InputError(
            f"nothing to train on: the readings begin at {time_of(grid.start):%Y-%m-%d %H:%M} UTC"
        )

    def history(stop: int) -> Grid:
        return grid.between(max(stop - 24 * tuning.history_days, grid.start), stop)

    daily = daily_means(grid)
    if first_model is None and train_until is not None:
        first_model = train(history(start), stations, tuning, daily=daily, progress=progress)
    model = first_model
    due = next_training(model, tuning, began=start)
    state, hour, stages = State.blank(start), start, []
    alerts: dict[tuple[str, int], Alert] = {}
    while hour < grid.stop:
        if hour >= due:
            with suppress(InputError):  # Too few readings, as after a long outage: try again later.
                known = list(alerts.values())
                candidate = train(
                    history(hour),
                    stations,
                    tuning,
                    daily=daily,
                    excluded=known,
                    live=model,
                    prime=False,
                    progress=progress,
                )
                model = candidate if compare(candidate, model, state, stations).accepted else model
            due = next_training(model, tuning, attempted=hour)
        block = grid.between(hour, min(due, grid.stop))

        def overall(step: str, done: float, block: Grid = block) -> None:
            progress(step, (block.start - start + done * block.hours) / (grid.stop - start))

        scored = score(model, state, block, stations, tuning, progress=overall)
        state, hour = scored.state, block.stop
        keep(scored.verdicts)
        stages += scored.stages
        alerts |= {(alert.sensor, alert.raised_at): alert for alert in scored.alerts}
        alerts = {key: alert for key, alert in alerts.items() if not alert.withdrawn}
    return Findings(list(alerts.values()), state, stages, first_model)
