"""Time the 13 properties of one profile, and snowmicropyn's shot-noise fit on the same windows.

    python benchmarks/snow_speed.py [PROFILE]

snowmicropyn is under the GPL and is no dependency: it is timed only if it can be imported.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from rwis.snow.inversion import STEP_MM, WINDOW_MM, invert
from rwis.snow.options import Method
from rwis.snow.profile import read_profile

PROFILE = "../shared/data/snow/rhossa-wfj-2016/profiles/S36M0831.pnt.gz"


def cpu_seconds(work: Callable[[], object]) -> float:
    """The median of nine runs, after one that warms up."""
    work()
    times = []
    for _ in range(9):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def main(path: Path) -> None:
    profile = read_profile(path)
    force, spacing = profile.force, profile.spacing_mm
    ours = cpu_seconds(lambda: invert(force, spacing, Method.floor_n))
    windows = len(invert(force, spacing, Method.floor_n).values)
    print(f"{profile.length_mm / 1000:.1f} m, {len(force):,} samples")
    print(f"rwis: {ours:.3f} s for {windows} windows")
    longer = np.tile(force, 8)
    print(f"rwis, eight times as long: {cpu_seconds(lambda: invert(longer, spacing, Method.floor_n)):.3f} s")
    try:
        from snowmicropyn import loewe2012
    except ImportError as error:
        print(f"snowmicropyn was not timed: {error}")
        return
    samples = pd.DataFrame({"distance": np.arange(len(force)) * spacing, "force": force})
    overlap = 100 * (1 - STEP_MM / WINDOW_MM)
    theirs = cpu_seconds(lambda: loewe2012.calc(samples, WINDOW_MM, overlap))
    print(f"snowmicropyn: {theirs:.3f} s for {len(loewe2012.calc(samples, WINDOW_MM, overlap))} windows")
    print(f"rwis takes {ours / theirs:.2f} of its time")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else PROFILE))
