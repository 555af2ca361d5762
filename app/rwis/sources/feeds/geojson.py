"""Station lists in GeoJSON."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from rwis.sources.batch import prefixed
from rwis.weather.stations import station_table


def feature_stations(
    features: list[Any], facts: Callable[[Any], dict[str, Any]], source: str, prefix: str | None
) -> pd.DataFrame:
    """`facts` picks a station's other columns from its properties."""
    rows = []
    for feature in features:
        lon, lat = ((feature.get("geometry") or {}).get("coordinates") or (None, None))[:2]
        rows.append(
            {"station": str(feature["id"]), "lat": lat, "lon": lon, "source": source}
            | facts(feature["properties"])
        )
    table = station_table(pd.DataFrame(rows).drop_duplicates("station") if rows else None)
    table["station"] = prefixed(table["station"], prefix)
    return table
