"""A sensor's last year of daily residuals, laid out for an SVG whose places are percentages."""

from typing import Any

import numpy as np
import pandas as pd

from rwis.services.context import Context
from rwis.services.traces import daily_residuals
from rwis.weather.daily import DAY
from rwis.weather.medians import running_median
from rwis.weather.units import display
from rwis.weather.variables import Variable
from rwis.web.plots import Shade, line_path

_TREND_DAYS = 15
_LEAST_DAYS = 60
_MOST_LABELS = 7


def months_plot(
    context: Context, sensor: str, variable: Variable, shades: list[Shade]
) -> dict[str, Any] | None:
    """None for a sensor without a reference."""
    if (stored := daily_residuals(context, sensor)) is None:
        return None
    (start, residuals, limit), shown = stored, display(variable, context.units)
    skipped = min(int(np.isnan(residuals).argmin()), len(residuals) - _LEAST_DAYS)
    start, residuals = start + skipped, residuals[skipped:]
    trend = running_median(residuals[None], _TREND_DAYS)[0]
    # A few wild days must not flatten the months.
    reach = 1.25 * max(
        2 * limit, np.nanquantile(np.abs(residuals), 0.97), np.nanmax(np.abs(trend), initial=0)
    )

    def across(day: float) -> float:
        return round(100 * min(max((day - start) / len(residuals), 0), 1), 2)

    def down(values: Any) -> Any:
        return (50 - 50 * np.clip(np.asarray(values, np.float64) / reach, -1, 1)).round(1)

    def signed(value: float) -> str:
        return (
            f"{shown.difference(value):+z.{shown.decimals}f}".replace("-", "\N{MINUS SIGN}") if value else "0"
        )

    days = pd.date_range(pd.Timestamp(start, unit="D"), periods=len(residuals))
    firsts = np.flatnonzero(days.day == 1).tolist()
    known, lately = np.flatnonzero(~np.isnan(residuals)).tolist(), trend[~np.isnan(trend)]
    return {
        "days": [(across(start + day + 0.5), down(residuals[day])) for day in known],
        "trend": line_path(down(trend), 100 / len(residuals)),
        "band": (down(limit), round(down(-limit) - down(limit), 1)),
        "levels": [(down(level), signed(level)) for level in (0.8 * reach, 0, -0.8 * reach)],
        "months": [
            (across(start + day), f"{days[day]:%b}") for day in firsts[:: 1 + (len(firsts) > _MOST_LABELS)]
        ],
        "shades": [
            (left, round(right - left, 2))
            for shade in shades
            if (left := across(shade.start / DAY))
            < (right := across(shade.stop / DAY) if shade.stop else 100)
        ],
        "unit": shown.unit,
        "limit": shown.text(shown.difference(limit)),
        "lately": f"{signed(float(lately[-1]))} {shown.unit}" if len(lately) else None,
        "period": f"{days[0].day} {days[0]:%B %Y} to {days[-1].day} {days[-1]:%B %Y}",
    }
