"""The examples in the manual work as written."""

import re
import tomllib
from pathlib import Path

from pydantic import TypeAdapter
from rwis.sources.feeds.settings import FeedSettings, open_feed
from rwis.sources.push import parse_push
from rwis.sources.read import read_stations

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_files(read, write):
    wide, long, stations = examples("files.md", "csv")
    assert read(wide).readings.air_temp.item() == read(long).readings.air_temp.item() == -7.5
    assert read_stations(write(stations)).milepost.item() == 12.4
    (mapping,) = examples("files.md", "toml")
    readings = read("Zeit;Anlage;Belag;Zustand;Wind\n15.01.2025 07:00;A;-51;7;36\n", mapping).readings
    assert readings[["road_temp", "surface_state", "wind_speed"]].iloc[0].tolist() == [-5.1, "ice", 10]


def test_feeds_and_pushes():
    feeds = TypeAdapter(list[FeedSettings]).validate_python(
        tomllib.loads(examples("feeds.md", "toml")[1])["feeds"]
    )
    assert [open_feed(feed).name for feed in feeds] == ["WI_ASOS", "vendor"]
    (synoptic,) = tomllib.loads(examples("feeds.md", "toml")[2])["feeds"]
    assert open_feed(TypeAdapter(FeedSettings).validate_python(synoptic)).name == "synoptic"
    plain, raw = (parse_push(body.encode()).readings for body in examples("feeds.md", "json"))
    assert raw[plain.columns].equals(plain)
    assert raw.road_temp_error.item() == "cut cable"
