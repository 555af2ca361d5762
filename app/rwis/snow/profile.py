"""One push of the SnowMicroPen, read from the instrument's .pnt file."""

import gzip
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rwis.errors import InputError, TooLargeError

HEADER_BYTES = 512
MAX_SAMPLES = 5_000_000
"""About 20 m of snow; the longest rod travels under 3 m."""
SUFFIXES = (".pnt", ".pnt.gz")


@dataclass(frozen=True)
class Profile:
    name: str
    force: NDArray[np.float64]
    """Newtons, from the start of the rod's travel, which is in air."""
    spacing_mm: float
    day: str = ""
    """By the instrument's clock."""

    @property
    def length_mm(self) -> float:
        return len(self.force) * self.spacing_mm

    def millimetres(self) -> NDArray[np.float64]:
        """The force in one row per millimetre of travel. A row may leave out one sample."""
        starts = np.floor(np.arange(int(self.length_mm)) / self.spacing_mm).astype(np.intp)
        return np.asarray(self.force[starts[:, None] + np.arange(int(1 / self.spacing_mm))])


def profile_name(file_name: str) -> str:
    """A file's name without .pnt or .pnt.gz."""
    return next((file_name[: -len(end)] for end in SUFFIXES if file_name.lower().endswith(end)), file_name)


def find_profiles(paths: list[Path]) -> dict[str, Path]:
    """The given files, and the .pnt files in each given folder or its profiles/, by profile name."""
    found: dict[str, Path] = {}
    for path in paths:
        files = [path]
        if path.is_dir():
            inside = sorted([*path.glob("[!.]*"), *path.glob("profiles/[!.]*")])
            files = [file for file in inside if file.name.lower().endswith(SUFFIXES)]
            if not files:
                raise InputError(f"{path} holds no .pnt or .pnt.gz file")
        for file in files:
            name = profile_name(file.name)
            if found.setdefault(name, file).resolve() != file.resolve():
                raise InputError(f"{found[name]} and {file} are both profile {name}: rename or remove one")
    return found


def read_profile(path: Path) -> Profile:
    """Read a .pnt or .pnt.gz file: a 512-byte header, then big-endian 16-bit force counts."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            # Reading to the end is what makes gzip verify its checksum.
            content = file.read(HEADER_BYTES + 2 * MAX_SAMPLES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is cut short or is not a gzip file: {error}") from None
    if len(content) < HEADER_BYTES:
        raise InputError(f"{path} is cut short or is not a .pnt file: it has only {len(content)} bytes")

    spacing_mm, newtons_per_count = struct.unpack_from(">ff", content, 6)
    (count,) = struct.unpack_from(">i", content, 358)
    (tip_um,) = struct.unpack_from(">i", content, 376)
    if not (0.0005 <= spacing_mm <= 0.05 and 1e-6 < newtons_per_count < 1 and count >= 0):
        raise InputError(f"{path} is not a .pnt file: it has no SnowMicroPen header")
    if count > MAX_SAMPLES:
        raise TooLargeError(f"{path} claims {count:,} samples; the limit is {MAX_SAMPLES:,}")
    if tip_um not in (0, 5000):
        raise InputError(
            f"{path} was measured with a {tip_um / 1000:g} mm tip; the method needs the 5 mm tip"
        )
    if (held := (len(content) - HEADER_BYTES) // 2) < count:
        raise InputError(f"{path} is cut short: it holds {held:,} of its {count:,} samples")
    day = "{:04}-{:02}-{:02}".format(*struct.unpack_from(">3h", content, 20))
    counts = np.frombuffer(content, ">i2", count, HEADER_BYTES)
    return Profile(profile_name(path.name), counts * newtons_per_count, spacing_mm, day)
