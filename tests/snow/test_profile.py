import gzip
import struct

import numpy as np
import pytest
from rwis.errors import InputError, RwisError, TooLargeError
from rwis.snow.profile import find_profiles, read_profile

from tests.snow.signals import pnt

GOOD = pnt([0.013, -0.026, 1.3] * 100, day=9)


@pytest.mark.parametrize(
    ("name", "content"), [("a.pnt", GOOD), ("a.PNT.gz", gzip.compress(GOOD))], ids=["plain", "gz"]
)
def test_reads_the_counted_samples_and_not_the_padding(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    profile = read_profile(tmp_path / name)
    assert (profile.name, profile.day) == ("a", "2026-01-09")
    assert profile.force == pytest.approx([0.013, -0.026, 1.3] * 100)
    assert profile.length_mm == pytest.approx(300 / 242)


BAD = {
    "empty.pnt": (b"", "only 0 bytes"),
    "cut.pnt": (GOOD[:712], "holds 100 of its 300 samples"),
    "text.pnt": (b"distance,force\n" * 99, "no SnowMicroPen header"),
    "cut.pnt.gz": (gzip.compress(GOOD)[:-6], "cut short"),
    "plain.pnt.gz": (GOOD, "not a gzip file"),
    "tip.pnt": (pnt([0.1], tip=4000), "4 mm tip"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_cut_or_foreign_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(BAD[name][0])
    with pytest.raises(InputError, match=f"{name}.*{BAD[name][1]}"):
        read_profile(tmp_path / name)


def test_too_many_samples(tmp_path):
    (tmp_path / "a.pnt").write_bytes(GOOD[:358] + struct.pack(">i", 2**30) + GOOD[362:])
    with pytest.raises(TooLargeError):
        read_profile(tmp_path / "a.pnt")


def test_a_scrambled_header_is_read_or_refused(tmp_path):
    random, refused = np.random.default_rng(0), 0
    for _ in range(200):
        content = np.frombuffer(GOOD, np.uint8).copy()
        content[random.integers(0, 384, 30)] = random.integers(0, 256, 30)
        (tmp_path / "a.pnt").write_bytes(content.tobytes())
        try:
            assert np.isfinite(read_profile(tmp_path / "a.pnt").force).all()
        except RwisError:
            refused += 1
    assert 0 < refused < 200


def test_folders_give_their_profiles_once(tmp_path):
    for name in ("a.pnt", "._a.pnt", "a.ini"):
        (tmp_path / name).touch()
    assert list(find_profiles([tmp_path, tmp_path / "a.pnt"])) == ["a"]
    (tmp_path / "a.pnt.gz").touch()
    with pytest.raises(InputError, match="both profile a"):
        find_profiles([tmp_path])
