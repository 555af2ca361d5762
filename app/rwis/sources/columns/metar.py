"""Airport reports, made comparable with a roadside station's readings."""

import re
import warnings

import pandas as pd
from metar.Metar import Metar

_TYPES = {
    "frozen": r"FZ(RA|DZ)|PL|GR|GS|IC",
    "snow": r"SN|SG",
    "rain": r"RA|DZ",
    "unidentified": r"UP",
}
_WEATHER = r"(?<!\S)[+-]?(?:SH|TS|FZ)?(?:DZ|RA|SN|SG|IC|PL|GR|GS|UP)+(?!\S)"
"""Precipitation at the station: not near it (VC), recent (RE), or blown up from the ground (BL, DR)."""
_FIELDS = {
    "air_temp": ("temp", "C"), "dew_point": ("dewpt", "C"), "wind_dir": ("wind_dir",),
    "wind_speed": ("wind_speed", "MPS"), "wind_gust": ("wind_gust", "MPS"), "pressure": ("press", "HPA"),
    "visibility": ("vis", "M"),
}  # fmt: skip
_TAIL = r" (?:RMK|TEMPO|BECMG|NOSIG)\b.*"


def precip_type(codes: str) -> str:
    """The class of a report's weather codes, such as "-RA BR"."""
    falling = " ".join(re.findall(_WEATHER, codes))
    found = [kind for kind, pattern in _TYPES.items() if re.search(pattern, falling)]
    if "frozen" in found:
        return "mixed" if "snow" in found or re.search(r"(?<!FZ)(RA|DZ)", falling) else "frozen"
    return "mixed" if found[:2] == ["snow", "rain"] else [*found, "none"][0]


def airport_readings(
    readings: pd.DataFrame,
    reports: "pd.Series[str] | None",
    codes: "pd.Series[str] | None",
    elevation: "pd.Series[float]",
) -> pd.DataFrame:
    """`pressure` comes as the altimeter setting, `precip_rate` as the amount since the routine report."""
    if reports is not None:
        reports = reports.fillna("")
        if len(readings.columns) == 2:
            readings = readings.join(_decoded(reports))
        codes = reports.str.replace(_TAIL, "", regex=True) if codes is None else codes
    if codes is not None:
        codes = codes.fillna("")
        types = codes.map({text: precip_type(text) for text in codes.unique()}).astype("str")
        if reports is not None:
            # A station that cannot sense precipitation reports none in any weather.
            types = types.mask((types == "none") & reports.str.contains(r"\b(?:A[O0]1|PWINO)\b| // |^$"))
        readings["precip_type"] = types
    if "wind_dir" in readings and "wind_speed" in readings:
        readings["wind_dir"] = readings["wind_dir"].mask(readings["wind_speed"] == 0)
    if "pressure" in readings:
        # The altimeter setting, taken back up through the standard atmosphere.
        readings["pressure"] = (readings["pressure"] * (1 - 0.0065 * elevation / 288.15) ** 5.2559).round(2)
    if "precip_rate" in readings:
        readings["precip_rate"] = _hourly_amounts(readings, reports)
    return readings


def _hourly_amounts(readings: pd.DataFrame, reports: "pd.Series[str] | None") -> "pd.Series[float]":
    """The gauge is emptied at the routine report before each hour, so only that one holds a whole hour."""
    amounts, minutes, stations = readings["precip_rate"], readings["time"].dt.minute, readings["station"]
    late = minutes >= 45
    if reports is not None:
        gauged = reports.str.contains(r"\b(?:A[O0]2A?|P\d{4})\b") & ~reports.str.contains(r"\bPNO\b")
        amounts = amounts.fillna(0.0).where(gauged)
        late &= ~reports.str.contains(r"^SPECI|MADISHF")
    counts = minutes[late].groupby([stations, minutes]).transform("size")
    # The routine report's minute is the one that a station uses most; of two such, the earlier.
    usual = minutes[late][counts == counts.groupby(stations).transform("max")]
    return amounts.where(late & (minutes == stations.map(usual.groupby(stations).min())))


def _decoded(reports: "pd.Series[str]") -> pd.DataFrame:
    """For a download that has the reports' text alone. Any month of 31 days will do."""
    with warnings.catch_warnings(action="ignore"):
        parsed = [Metar(report, month=1, year=2000, strict=False) for report in reports]
    decoded = {
        name: [part.value(*unit) if (part := getattr(report, field)) else None for report in parsed]
        for name, (field, *unit) in _FIELDS.items()
    }
    return pd.DataFrame(decoded, reports.index, dtype=float).round(4)
