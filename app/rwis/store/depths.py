"""How far below the surface a sensor lies, where its source says so."""

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.renames import current_ids
from rwis.store.tables import sensors
from rwis.weather.sensors import sensor_id


def save_depths(connection: sa.Connection, depths: dict[tuple[str, str], float]) -> None:
    """In metres, by station and column. A sensor that has never had a reading is passed over."""
    if depths:
        ids = current_ids(connection)
        given = {sensor_id(ids.get(name, name), column): depth for (name, column), depth in depths.items()}
        query = sa.select(sensors.c.id, sensors.c.depth).where(dialect.among(connection, sensors.c.id, given))
        for sensor, depth in connection.execute(query).all():
            if depth != given[sensor]:
                connection.execute(sensors.update().where(sensors.c.id == sensor).values(depth=given[sensor]))
