"""Simulated SnowMicroPen signals and files."""

import gzip
import struct

import numpy as np

SPACING = 1 / 242
NEWTONS_PER_COUNT = 0.0013
GRAINS = {"PP": (1.9, 0.04, 0.2), "RG": (0.8, 0.15, 0.16), "FC": (1.2, 0.17, 0.08)}


def snow(length, force, deflection, mm, seed=0, spacing=SPACING):
    """Elements at random, one per length³, that each ramp to `force` over `deflection` and break."""
    random, run = np.random.default_rng(seed), deflection / 0.5
    breaks = np.sort(random.uniform(0, mm + run, random.poisson(19.635 / length**3 * (mm + run))))
    at = np.arange(round(mm / spacing)) * spacing
    first, stop = np.searchsorted(breaks, at), np.searchsorted(breaks, at + run)
    sums = np.concatenate([[0], np.cumsum(breaks)])
    return force * 0.7165 * ((stop - first) * (1 + at / run) - (sums[stop] - sums[first]) / run)


def pack(layers, air_mm=30, offset=0.05, seed=0):
    """Air, then (grain, mm) layers, with the sensor's offset and noise."""
    parts = [snow(*GRAINS[grain], mm, [seed, place]) for place, (grain, mm) in enumerate(layers)]
    force = np.concatenate([np.zeros(round(air_mm / SPACING)), *parts])
    return force + offset + np.random.default_rng(seed).normal(0, 0.002, len(force))


def pnt(force, day=1, tip=5000):
    header = bytearray(512)
    struct.pack_into(">hiff", header, 0, 406, len(force) + 999, SPACING, NEWTONS_PER_COUNT)
    struct.pack_into(">3h", header, 20, 2026, 1, day)
    struct.pack_into(">i", header, 358, len(force))
    struct.pack_into(">i", header, 376, tip)
    return bytes(header) + np.round(np.divide(force, NEWTONS_PER_COUNT)).astype(">i2").tobytes() + bytes(64)


def write_site(folder, pits=3, grains=("PP", "RG", "FC"), seed=0):
    """Two profiles a pit, each of 40 mm layers."""
    (folder / "profiles").mkdir(parents=True)
    rows = ["profile,pit,grain,top_mm,bottom_mm"]
    for number in range(2 * pits):
        force = pack([(grain, 40) for grain in grains], seed=seed + number)
        (folder / "profiles" / f"S{number}.pnt.gz").write_bytes(gzip.compress(pnt(force), 1))
        rows += [f"S{number},P{number // 2},{g},{30 + 40 * n},{70 + 40 * n}" for n, g in enumerate(grains)]
    (folder / "layers.csv").write_text("\n".join(rows) + "\n")
    return folder
