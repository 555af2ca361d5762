"""The most that a source may send. Each limit lies well above real use; docs/limits.md lists them."""

from rwis.errors import TooLargeError

MIB = 2**20

BODY_BYTES = 8 * MIB
BATCH_READINGS = 20_000
JSON_CONTAINERS = 200_000
XML_BYTES = 64 * MIB
XML_TAGS = 1_500_000
REPLY_BYTES = 128 * MIB
FILE_BYTES = 16 * 1024 * MIB
UNPACK_RATIO = 200
UNPACK_FREE_BYTES = 16 * MIB
"""So much may be unpacked at any ratio."""
WORKBOOK_BYTES = 400 * MIB
SHEET_CELLS = 10_000_000
PARQUET_ROWS = 500_000_000
ROW_GROUP_BYTES = 1024 * MIB
LINE_CHARACTERS = 100_000
COLUMNS = 1000
SENSOR_COLUMNS = 200
STATIONS = 200_000
LOADED_ROWS = 50_000_000
MAPPING_BYTES = MIB
ID_CHARACTERS = 80
TEXT_CHARACTERS = 200


def within(amount: int, limit: int, what: str, fix: str = "split it into smaller parts") -> None:
    if amount > limit:
        raise TooLargeError(f"more than the limit of {limit:,} {what}; {fix}")
