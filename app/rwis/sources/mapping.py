"""The mapping file: what a file does not say about itself."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.columns.names import ROLES, measured
from rwis.sources.columns.units import Quantity

ERROR_CODE = "error"
MISSING_CODE = "missing"


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Rule(_Strict):
    """What one column holds."""

    to: str
    unit: str | None = None
    scale: float = 1.0
    """Applied before the unit: 0.1 for tenths."""
    missing: tuple[str, ...] = ()
    codes: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _known(self) -> "Rule":
        variable = measured(self.to)
        if variable is None and self.to not in (*ROLES, "ignore"):
            raise ValueError(
                f"{self.to!r} is not a variable such as road_temp_2, nor {', '.join(ROLES)}, ignore"
            )
        allowed = (*(variable.classes if variable else ()), ERROR_CODE, MISSING_CODE)
        if unknown := [meaning for meaning in self.codes.values() if meaning not in allowed]:
            raise ValueError(f"a code of {self.to} must mean one of {', '.join(allowed)}, not {unknown[0]!r}")
        return self


_Rules = dict[str, Annotated[Rule, BeforeValidator(lambda to: {"to": to} if isinstance(to, str) else to)]]


class Shape(_Strict):
    """How the table of a readings file or of a stations file is written."""

    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    header: tuple[str, ...] = ()
    """The column names, for a file that has none."""
    missing: tuple[str, ...] = ()
    columns: _Rules = Field(default_factory=dict)
    units: dict[Quantity, str] = Field(default_factory=dict)
    """For columns that state no unit."""

    def rule(self, name: str) -> Rule | None:
        wanted = name.strip().casefold()
        return next((rule for key, rule in self.columns.items() if key.strip().casefold() == wanted), None)


class Mapping(Shape):
    timezone: str | None = None
    repeated_hour: Literal["first", "second"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    time_format: str | None = None
    station: str | None = None
    prefix: str | None = None
    stations: Shape = Shape()

    def for_stations(self) -> Shape:
        """The stations file's shape. It shares the encoding and units unless it states its own."""
        shared = {"encoding", "units"} - self.stations.model_fields_set
        return self.stations.model_copy(update={key: getattr(self, key) for key in shared})


def load_mapping(
    path: Path | None,
    zone: str | None = None,
    prefix: str | None = None,
    units: dict[Quantity, str] | None = None,
) -> Mapping:
    """The mapping, with what the command line or a feed's settings give in place of its own."""
    mapping = _read(path) if path else Mapping()
    given = {"timezone": zone, "prefix": prefix, "units": mapping.units | (units or {})}
    return mapping.model_copy(update={key: value for key, value in given.items() if value is not None})


def _read(path: Path) -> Mapping:
    limits.within(path.stat().st_size, limits.MAPPING_BYTES, f"bytes in the mapping {path}", "check the path")
    try:
        return Mapping.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"{path}: " + "; ".join(faults).replace("Value error, ", "")) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}") from None
