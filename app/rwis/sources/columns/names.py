"""What a column's name means: "Air Temp (°F)" is `air_temp`, in Fahrenheit."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from rwis.sources.columns.units import FACTOR, spelled
from rwis.weather.variables import ERROR_SUFFIX, TEXT_SUFFIX, VARIABLES, Variable, variable_of

# Names in lower case with only their letters. Where a file has two, the earlier one here is used.
ROLES = {
    "station": "stationid station siteid site stationuid stationcode sitecode stationnumber stationno "
    "sitenumber stnid stn stid sid rwisid essid locationid id",
    "time": "datetime dateandtime time timestamp valid obtime obstime observationtime observedat observed "
    "measuredtime measuredat measurementtime readingtime sampletime validtime dttm ts epoch unixtime "
    "measurementtimestamp hhmm hour hr hh",
    "date": "date obsdate observationdate readingdate",
    "year": "year yr yyyy",
    "month": "month mo",
    "day": "day dy",
    "minute": "minute min",
    "variable": "variable parameter element observationtype measurement metric quantity var param sensor",
    "value": "value reading val result observation",
    "unit": "unit units uom",
    "name": "name stationname sitename sname locationname location",
    "lat": "lat latitude latwgs latitudewgs latdd gpslat",
    "lon": "lon longitude long lng lonwgs longwgs longitudewgs londd longdd gpslon",
    "elevation": "elevation elev altitude alt height",
    "kind": "kind stationkind stationtype",
    "district": "district region maintenancedistrict",
    "route": "route highway roadid road hwy roadnumber",
    "milepost": "milepost milemarker mp mile mkm kilometerpost kmpost",
}
_VARIABLES = {
    "air_temp": "airtemp airtemperature temperatureair tempair airt tair air ambienttemp "
    "ambienttemperature temperature drybulb drybulbtemperature temp tmp ta",
    "dew_point": "dewpoint dewpointtemp dewpointtemperature dewpt dewpnt dewtemp dewp dwpt dwp "
    "tdew dew td dp",
    "road_temp": "roadtemp roadtemperature roadsurfacetemp roadsurfacetemperature surfacetemp "
    "surfacetemperature pavementtemp pavementtemperature pavementsurfacetemp pavementsurfacetemperature "
    "pavetemp pvmttemp pvttemp surftemp sfctemp sftemp troad tsurf rst",
    "subsurface_temp": "subsurfacetemp subsurfacetemperature subsurftemp subsftemp subtemp subsurface "
    "roadsubsurfacetmp subgradetemp groundtemp groundtemperature soiltemp soiltemperature",
    "humidity": "humidity relativehumidity relhumidity relhum airhumidity relh rhum rh hum",
    "wind_speed": "windspeed windspd windvelocity wspd ws spd wind",
    "wind_gust": "windgust windgusts windgustspeed gustspeed gust gusts windspeedmax windspdmax maxwindspeed "
    "maximumwindspeed windspeedgust maxwindgust windmax maxwind peakwind peakgust spdgust wsmax wgst",
    "wind_dir": "winddir winddirection wdir wd drct dir",
    "pressure": "pressure stationpressure airpressure atmosphericpressure barometricpressure baropressure "
    "stnpress stnpressure barometer baro press pres bp",
    "visibility": "visibility visib hvis vsby vis",
    "precip_rate": "preciprate precipitationrate precipintensity precipitationintensity prcprate rainrate "
    "rainintensity rainfallrate pcrate",
    "freeze_point": "freezepoint freezingpoint freezingpnt freezetemp freezingtemp freezepointtemp "
    "freezingtemperature freezepointtemperature frztemp",
    "grip": "grip friction roadgrip surfacegrip gripfactor griplevel levelofgrip frictionindex",
    "precip_type": "preciptype precipitationtype prcptype pctype ptype precipsituation",
    "surface_state": "surfacestate surfacestatus surfacecondition roadcondition roadstate roadstatus "
    "roadsurfacecondition roadsurfacestate pavementcondition pavementstatus pavementstate roadsurface sfcond",
}
# These name an amount, unless a unit makes them a rate.
_AMOUNTS = ("precip", "precipitation", "prcp", "rain", "rainfall")

_ROLE_OF = {word: (role, rank) for role, words in ROLES.items() for rank, word in enumerate(words.split())}
_VARIABLE_OF = {
    word: (name, rank) for name, words in _VARIABLES.items() for rank, word in enumerate(words.split())
} | dict.fromkeys(_AMOUNTS, ("precip_rate", 99))
_FILLERS = re.compile(
    r"\b(avg|average|mean|smp|sample|(s |d1 )?wv[tc]|inst|current|sensor|probe|lane|no|at"
    r"|\d+(\.\d+)? ?(m|cm|in|ft|min))\b"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Za-z]{2})(?=\d)|(?<=\dm)(?=[A-Z])")
"""The last is after a height: Spd80mS is a speed at 80 m on the south side, and states no m/s."""
_BRACKETS = re.compile(r"[(\[{]([^)\]}]*)[)\]}]")
_BARE_MULTIPLE = re.compile(rf"[ _,]+(?:in )?((?:{FACTOR})(?! ?c?m\b)[^()\[\]{{}}]*)$", re.IGNORECASE)
_ZONE_WORDS = re.compile(r"utc|gmt|zulu|local|lst")


@dataclass(frozen=True)
class Name:
    meaning: str
    """A role such as `station`, or a variable's name with any `_text` or `_error`."""
    rank: int = 0
    number: int | None = None
    """Which of the station's sensors of that kind, as the file counts them."""


def measured(column: str) -> Variable | None:
    """The variable of a readings table's column, or of the column that a text or error stands beside."""
    return variable_of(column.removesuffix(TEXT_SUFFIX).removesuffix(ERROR_SUFFIX))


@lru_cache(maxsize=4096)
def read_name(text: str) -> Name | None:
    if len(text) > 100:
        return None
    exact = text.strip().lower()
    if measured(exact) or text == "time":
        return Name(exact, -1)
    words, brackets = _words(text)
    letters = re.sub(r"[^a-z]", "", words)
    role, rank = _ROLE_OF.get(_ZONE_WORDS.sub("", letters) or ("time" if letters else ""), ("", 0))
    if role in ("time", "date"):
        return Name(role, rank - 50 * says_utc(text))
    if letters in _ROLE_OF:
        return Name(*_ROLE_OF[letters])
    numbers = re.findall(r"\b\d{1,2}\b", _FILLERS.sub(" ", " ".join([words, *filter(_qualifies, brackets)])))
    word, unit = _split(words)
    if word in _ROLE_OF:
        return Name(*_ROLE_OF[word])
    if not word or (word in _AMOUNTS and not any(spelled(text, "mm/h") for text in (unit, *brackets))):
        return None
    variable, rank = _VARIABLE_OF[word]
    return Name(variable, rank, int(numbers[0]) if numbers else None)


def says_utc(text: str) -> bool:
    return bool(re.search(r"(utc|gmt|zulu)(?!\s*[-+−]\s*\d)", text.lower()))


def unit_in(text: str, stored: str) -> str | None:
    """The unit that a column's name states, as it is written there."""
    words, brackets = _words(text)
    for bracket in brackets:
        for part in (bracket, *bracket.split(",")):
            if spelled(part, stored):
                return part.strip()
    tail = re.sub(r"\b\d+\b", " ", _FILLERS.sub(" ", words)).split()
    for ending in (_split(words)[1], *("".join(tail[place:]) for place in range(1, len(tail)))):
        if ending and spelled(ending, stored):
            return ending
    return next((bracket for bracket in brackets if not _qualifies(bracket.lower())), None)


def _qualifies(bracket: str) -> bool:
    """Whether a bracket holds something other than a unit, such as (2 m), (avg) or (lane 1)."""
    return not re.sub(r"[\d\s#-]|^(°|deg(rees)?)$", "", _FILLERS.sub("", bracket.lower()))


def _words(text: str) -> tuple[str, list[str]]:
    """The name in lower-case words, and what stood in brackets."""
    text = _BARE_MULTIPLE.sub(r"(\1)", unicodedata.normalize("NFKC", text))
    words = _WORD_BREAK.sub(" ", _BRACKETS.sub(" ", text)).lower()
    return re.sub(r"[^\w/%°]+|_", " ", words).strip(), _BRACKETS.findall(text)


def _split(words: str) -> tuple[str, str]:
    """A known name and the unit that follows it; two empty strings if there is no such reading."""
    key = re.sub(r"[\s\d]", "", _FILLERS.sub(" ", words))
    for end in range(len(key), 1, -1):
        word, unit = key[:end], key[end:].lstrip("/")
        if word in _VARIABLE_OF:
            stored = VARIABLES[_VARIABLE_OF[word][0]].unit
        elif _ROLE_OF.get(word, ("",))[0] in ("elevation", "lat", "lon"):
            stored = "m" if _ROLE_OF[word][0] == "elevation" else "°"
        else:
            continue
        if not unit or spelled(unit, stored) or spelled(unit.removeprefix("in"), stored):
            return word, unit if spelled(unit, stored) else unit.removeprefix("in")
    return "", ""
