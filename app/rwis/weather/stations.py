"""The stations table."""

from collections.abc import Iterable

import pandas as pd

TEXT_COLUMNS = ("name", "kind", "district", "route", "source")
NUMBER_COLUMNS = ("lat", "lon", "elevation", "milepost")


def station_table(stations: pd.DataFrame | None = None, also: Iterable[str] = ()) -> pd.DataFrame:
    """Stations with every column present, and a bare row for each id in `also` that has none.

    `station` is the id, `elevation` is in metres, and `source` names the feed that delivers the
    station, so that a feed's outage is not taken for many silent stations. The unknown is null.
    """
    known = pd.DataFrame({"station": []}) if stations is None else stations
    table = known.astype({"station": "str"}).set_index("station")
    ids = table.index.union(pd.Index(list(set(also)), dtype="str")).rename("station")
    table = table.reindex(index=ids, columns=[*TEXT_COLUMNS, *NUMBER_COLUMNS])
    table = table.astype(dict.fromkeys(TEXT_COLUMNS, "str") | dict.fromkeys(NUMBER_COLUMNS, "float64"))
    return table.fillna({"kind": "rwis"}).reset_index()
