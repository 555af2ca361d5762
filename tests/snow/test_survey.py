"""Layers from each kind of file, as they end up on a profile."""

import pytest
from rwis.errors import InputError
from rwis.snow.layers import Layer
from rwis.snow.survey import soundings

from tests.snow.signals import pack, pnt

LAYERS = [Layer(30, 70.5, "PP"), Layer(70.5, 130, "FCxr")]
HEADER = "profile,top_mm,bottom_mm,grain\n"
TABLE = HEADER + "a,30,70.5,PP\na,70.5,130,FCxr\n"
MARKERS = "[markers]\nfcxr10 = 130\nsurface = 30\npp9 = 70.5\nground = 130\nrg11 = 135\ndrift_end = 50\n"
CAAML = """<c:SnowProfile xmlns:c="http://caaml.org/Schemas/SnowProfileIACS/v6.0.3">
<c:SnowProfileMeasurements dir="top down"><c:stratProfile>
<c:Layer><c:depthTop uom="cm">0</c:depthTop><c:thickness uom="cm">4.05</c:thickness>
<c:grainFormPrimary>PP</c:grainFormPrimary></c:Layer>
<c:Layer><c:depthTop uom="cm">4.05</c:depthTop><c:thickness uom="mm">59.5</c:thickness>
<c:grainFormPrimary>FCxr</c:grainFormPrimary></c:Layer>
</c:stratProfile></c:SnowProfileMeasurements></c:SnowProfile>"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a.pnt").write_bytes(pnt(pack([("PP", 40), ("FC", 70)]), day=7))

    def read(files, layers=None, find=False):
        for name, text in files.items():
            (tmp_path / name).write_text(text, newline="")
        (sounding,) = soundings([tmp_path / "a.pnt"], layers and tmp_path / layers, find=find)
        return sounding

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("layers.csv", TABLE),
        (
            "layers.csv",
            "\ufeffPit 3\r\nGrain;Profile;Top (mm);Bottom (mm)\r\n"
            "fcxr;a.pnt;70,5;130\r\n;;;\r\npp; a ;30;70,5\r\n",
        ),
        ("a.ini", MARKERS),
        ("a.ini", MARKERS.replace("surface = 30\n", "")),
        ("a.caaml", CAAML),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_every_form_gives_the_same_layers(read, name, text, named):
    sounding = read({name: text}, name if named else None)
    assert (sounding.layers, sounding.surface_mm, sounding.found) == (LAYERS, 30, False)
    assert sounding.pit == "2026-01-07"
    assert sounding.profile.force[1000:6000].mean() == pytest.approx(0, abs=0.001)


def test_a_pit_hangs_from_the_marked_surface_and_ends_at_the_ground(read):
    sounding = read({"a.caaml": CAAML, "a.ini": "[markers]\nsurface = 20\nground = 100\n"})
    assert sounding.layers == [Layer(20, 60.5, "PP"), Layer(60.5, 100, "FCxr")]


@pytest.mark.parametrize(("files", "find"), [({}, False), ({"layers.csv": TABLE}, True)])
def test_boundaries_are_found(read, files, find):
    sounding = read(files, find=find)
    assert sounding.found and sounding.layers == [Layer(30, 70), Layer(70, 140)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "profile,top_cm,bottom_cm\na,3,7\n", "no top_mm"),
        ("t.csv", HEADER, "no layers"),
        ("t.csv", TABLE + "a,130,deep,RG\n", "line 4: bottom_mm 'deep'"),
        ("t.csv", TABLE + "a,130,,RG\n", "line 4 needs both"),
        ("t.csv", TABLE + "a,140,130,RG\n", "line 4 has its bottom above"),
        ("t.csv", TABLE + "a,130,140,sugar\n", "line 4 has the grain 'sugar'"),
        ("t.csv", TABLE + "a,120,140,RG\n", "lines 3 and 4 overlap"),
        ("t.csv", TABLE + "a,130,14", "line 4.*cut short"),
        ("t.csv", HEADER + 'a,30,"1,200",RG\n', "line 2.*thousands mark$"),
        ("t.csv", "profile,pit,top_mm,bottom_mm\na,1,30,50\na,2,50,90\n", "more than one pit"),
        ("t.csv", HEADER + "b,30,70,PP\n", "no layers for a"),
        ("t.csv", HEADER + "a,300,700,PP\n", "none of its layers lies in the snow"),
        ("t.csv", HEADER + "a,0,70,PP\n", "starts at 0 mm, in the air"),
        ("t.ini", "surface = 3", "not a UTF-8 .ini"),
        ("t.ini", "[other]", r"no \[markers\]"),
        ("t.ini", "[markers]\nrg1 = nan", "marker rg1"),
        ("t.ini", "[markers]\nsurface = 900", "no snow between"),
        ("t.caaml", CAAML[:200], "cut short"),
        ("t.caaml", "<html/>", "holds 0"),
        ("t.caaml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "not a CAAML file"),
        ("t.caaml", CAAML.replace("top down", "bottom up"), "top down"),
        ("t.caaml", CAAML.replace('"mm"', '"in"'), "layer 2 needs a thickness"),
    ],
)
def test_bad_layers_are_refused_with_the_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read({name: text}, name)


def test_real_markers_pit_and_table_agree(shared):
    site = shared / "data/snow/rhossa-wfj-2016"
    profile = site / "profiles/S36M0335.pnt.gz"
    files = (site / "layers.csv", site / "profiles/S36M0335.ini", next(site.glob("pits/*20160113*")))
    table, markers, pit = (next(soundings([profile], file)).layers for file in files)
    assert len(table) == 20 and table == markers == pit
