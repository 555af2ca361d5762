"""DATEX II measured weather data and site tables, versions 2 and 3.

Prefixes, envelopes and indexes differ by publisher, so a value is known by its elements' local names.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.files.table import DEPTH, Record, Table, record_table
from rwis.weather.variables import ERROR_SUFFIX, TEXT_SUFFIX

Indexes = dict[str, list[str]]
"""For a site's variable that has several sensors: their indexes, in the order of our numbering."""

_KM_H = 1 / 3.6
# By element: the variable, and the children that may hold the number, each with its factor.
_NUMBERS: dict[str, tuple[str, dict[str, float]]] = {
    "airTemperature": ("air_temp", {"temperature": 1, ".": 1}),
    "dewPointTemperature": ("dew_point", {"temperature": 1, ".": 1}),
    "roadSurfaceTemperature": ("road_temp", {"temperature": 1, ".": 1}),
    "protectionTemperature": ("freeze_point", {"temperature": 1, ".": 1}),
    "relativeHumidity": ("humidity", {"percentage": 1, ".": 1}),
    # Version 2 has a `speed` in km/h, and version 3 a `windSpeed` in m/s.
    "windSpeed": ("wind_speed", {"speed": _KM_H, "windSpeed": 1}),
    "maximumWindSpeed": ("wind_gust", {"speed": _KM_H, "windSpeed": 1}),
    "windDirectionBearing": ("wind_dir", {"directionBearing": 1, ".": 1}),
    "precipitationIntensity": ("precip_rate", {"millimetresPerHourIntensity": 1}),
    "minimumVisibilityDistance": ("visibility", {"integerMetreDistance": 1, ".": 1}),
    "pressureValue": ("pressure", {"pressure": 1}),
    "temperatureBelowOrAboveRoadSurface": (
        "subsurface_temp",
        {"temperatureBelowOrAboveRoadSurface/temperature": 1},
    ),
    "friction": ("grip", {"friction": 1, "coefficientOfFriction": 1}),
}
# By element: the variable, and the pattern of each class's words. The first that matches counts.
_CLASSES = {
    "weatherRelatedRoadConditionType": (
        "surface_state",
        {"slush": "slush", "frost": "rime", "ice": "ic[ey]|glaze|freezing", "snow": "snow", "dry": "^dry$",
         "damp": "moist", "wet": "wet|water"},
    ),
    "precipitationType": (
        "precip_type",
        {"none": "^noPrecipitation", "frozen": "freezing|hail|pellets|crystals", "mixed": "sleet|wetSnow",
         "snow": "snow", "rain": "rain|drizzle"},
    ),
    "noPrecipitation": ("precip_type", {"none": "^(true|1)$"}),
}  # fmt: skip
_TRUE = ("true", "1")


class NotDatexError(InputError):
    """The body is cut short, or is something else, such as an error page."""


def datex_table(body: bytes, indexes: Indexes | None = None) -> Table:
    """The readings or, for a site table, the stations. `indexes` is brought up to date."""
    root = _parse(body)
    sites = [site for site in root.iter() if site.tag in ("measurementSiteRecord", "measurementSite")]
    measured = list(root.iter("siteMeasurements"))
    if sites and not measured:
        return record_table("DATEX II site table", [_station(site) for site in sites])
    types = (value for element in root.iter() for value in element.attrib.values())
    if not measured and not any(value.endswith("MeasuredDataPublication") for value in types):
        raise NotDatexError("this XML holds neither measured data nor a site table of DATEX II")
    # A site table in the same document gives the positions.
    places = {site.get("id"): _station(site) for site in sites}
    records = [
        places.get(record["station"], {}) | record
        for site in measured
        for record in _records(site, {} if indexes is None else indexes)
    ]
    table = record_table("DATEX II", records, ["station", "time", "air_temp"], fixed_units=True)
    if any(len(speed) == 0 and (speed.text or "").strip() for speed in root.iterfind(".//wind/windSpeed")):
        table.notes.append("Wind speeds in the form of version 1 are not used, since they state no unit.")
    return table


def _parse(body: bytes) -> Element:
    limits.within(len(body), limits.XML_BYTES, "bytes of XML")
    limits.within(body.count(b"<") + body.count(b"=") // 2, limits.XML_TAGS, "tags in XML")
    try:
        root: Element = fromstring(body.lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise NotDatexError("this has a DOCTYPE, which DATEX II does not use and which is not read") from None
    except (ParseError, LookupError, ValueError) as error:
        raise NotDatexError(f"the XML is damaged or cut short ({error})") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    # Sites within sites would be walked again for each level.
    for tag in ("siteMeasurements", "measurementSiteRecord", "measurementSite"):
        if any(site.find(f".//{tag}") is not None for site in root.iter(tag)):
            raise NotDatexError(f"this XML has one {tag} inside another")
    return root


def _text(element: Element, *paths: str) -> str:
    """The first of these that holds any."""
    return next(filter(None, (element.findtext(path, "").strip() for path in paths)), "")


def _station(site: Element) -> Record:
    place = site.find("measurementSiteLocation")
    facts = {"station": site.get("id"), "name": _text(site, "measurementSiteName//value")}
    if place is None:
        return facts
    return facts | {"lat": _text(place, ".//latitude"), "lon": _text(place, ".//longitude")}


def _records(site: Element, indexes: Indexes) -> Iterator[Record]:
    reference = site.find("measurementSiteReference")
    station = None if reference is None else reference.get("id") or _text(reference, ".")
    usual_time = _text(site, "measurementTimeDefault/timeValue", "measurementTimeDefault")
    found: defaultdict[str, dict[str, tuple[str, Record]]] = defaultdict(dict)
    for place, value in enumerate(site):
        if _text(value, ".//forecast") not in _TRUE:
            own_time = _text(
                value, ".//measurementOrCalculationTime/timeValue", ".//measurementOrCalculationTime"
            )
            for variable, cells in _cells(value):
                index = value.get("index", str(place)) + (f" {cells[DEPTH]:.3f}" if DEPTH in cells else "")
                found[variable].setdefault(index, (own_time or usual_time, cells))
    records: defaultdict[str, Record] = defaultdict(dict)
    for variable, sensors in found.items():
        # Remembered, so that the second sensor does not take the place of a first that falls silent.
        order = indexes.get(key := f"{station} {variable}", [])
        order = order + sorted(sensors.keys() - order, key=lambda index: (len(index), index))
        limits.within(len(order), 99, f"sensors of one kind at the site {station}", "check the publication")
        if len(order) > 1:
            indexes[key] = order
        for index, (time, cells) in sensors.items():
            column = variable + f"_{order.index(index) + 1}" * (index != order[0])
            if DEPTH in cells:
                records[time].setdefault(DEPTH, {})[column] = cells.pop(DEPTH)
            records[time] |= {column + suffix: cell for suffix, cell in cells.items()}
    return ({"station": station, "time": time} | record for time, record in records.items())


def _cells(value: Element) -> Iterator[tuple[str, Record]]:
    """Each variable within one indexed value, with its cells by suffix."""
    fault = _text(
        value, ".//measurementEquipmentFault/measurementEquipmentFault", ".//physicalQuantityFaultType"
    )
    for element in value.iter():
        if element.tag in _NUMBERS:
            variable, holders = _NUMBERS[element.tag]
            error = _text(element, "dataError") in _TRUE
            reason = (_text(element, "reasonForDataError//value") or "data error") if error else fault
            numbers = [
                _scaled(text, factor) for path, factor in holders.items() if (text := _text(element, path))
            ]
            cells: Record = {"": next(iter(numbers), None)} | ({ERROR_SUFFIX: reason} if reason else {})
            if variable == "subsurface_temp":
                depth = _scaled(_text(element, "heightBelowOrAboveRoadSurface"), -1)
                if isinstance(depth, str) or not 0 < depth < 10:
                    continue
                cells[DEPTH] = depth
            if numbers or (reason and len(element)):
                yield variable, cells
        elif element.tag in _CLASSES and (word := _text(element, ".")) not in ("", "false", "0"):
            variable, patterns = _CLASSES[element.tag]
            known = (name for name, pattern in patterns.items() if re.search(pattern, word, re.IGNORECASE))
            wording = {} if word in _TRUE else {TEXT_SUFFIX: word}
            yield variable, {"": next(known, "other")} | wording | ({ERROR_SUFFIX: fault} if fault else {})


def _scaled(text: str, factor: float) -> str | float:
    """What is no number stays as it came, to be counted as a bad cell."""
    try:
        return text if factor == 1 else round(float(text) * factor, 4)
    except ValueError:
        return text
