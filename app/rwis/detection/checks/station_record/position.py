"""Finds stations whose weather is that of another place.

Two stations' departures from their usual day differ more the further apart they stand, and the network
itself shows by how much. A station is out of place when the three that it follows best are far off, and
it follows them much more closely than stations at that distance do.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rwis.weather.neighbours import nearest_stations, points_km
from rwis.weather.sensors import Floats, Mask, Rows, take_rows

SAMPLES_PER_DAY = 8
_LEAST_DAYS = 12
_FELLOWS = 3
_LEAST_STATIONS = 12
_FAR_SPACINGS, _FAR_KM = 2.5, 75
"""Far off is this many times the usual distance between neighbours, and more than soil and shelter mimic."""
_CLOSER, _CLOSER_IF_DOUBTED = 0.7, 0.8
"""The misfit to its fellows, as a share of the usual misfit at their distance."""
_BETTER = 0.6
"""Or as a share of the misfit to its recorded neighbours, which tells where the weather is very local."""
_MOST_STATIONS = 300
"""A larger network is gauged on this many, and only as many suspects are set against all the others."""


def misplaced(
    series: Sequence[Floats], place: NDArray[np.float64], doubted: Mask
) -> tuple[dict[int, Rows], Mask]:
    """The stations that are out of place, each with those it follows; and the stations that were judged.

    Each of `series` is one variable's stations by samples. The `doubted` were found out of place before.
    """
    anomalies = [_anomalies(values) for values in series]
    found, judged = _out_of_place(anomalies, place, doubted, doubted)
    suspects = np.isin(np.arange(len(place)), list(found))
    if (suspects & ~doubted).any():
        # The true neighbours of a misplaced station seem to follow one that is far off, too.
        again, _ = _out_of_place(anomalies, place, doubted, doubted | suspects)
        found = {row: fellows for row, fellows in again.items() if row in found}
    return found, judged


def _out_of_place(
    anomalies: Sequence[Floats], place: NDArray[np.float64], doubted: Mask, no_witness: Mask
) -> tuple[dict[int, Rows], Mask]:
    points, count = points_km(place), len(place)
    fellows, judged = np.zeros((count, _FELLOWS), np.intp), np.zeros(count, bool)
    best, far_km, near, near_km = np.full((4, count, _FELLOWS), np.nan)
    curve: list[NDArray[np.float64]] = []
    spacing = np.nan
    for rows, misfit in _misfits(anomalies, _to_try(anomalies, place, doubted)):
        km = np.linalg.norm(points[rows, None] - points, axis=2)
        unknown = np.isnan(km + misfit) | no_witness
        km[unknown], misfit[unknown] = np.nan, np.nan
        judged[rows] = (~unknown).sum(axis=1) >= _LEAST_STATIONS - 1
        fellows[rows], nearest = misfit.argsort(axis=1)[:, :_FELLOWS], km.argsort(axis=1)[:, :_FELLOWS]
        best[rows], far_km[rows] = (np.take_along_axis(part, fellows[rows], 1) for part in (misfit, km))
        near[rows], near_km[rows] = (np.take_along_axis(part, nearest, 1) for part in (misfit, km))
        if not curve and judged.any():
            curve = _misfit_by_distance(km[~unknown], misfit[~unknown])
            spacing = float(np.median(near_km[judged]))
    if not curve:
        return {}, judged
    closer = np.exp((best - np.interp(far_km, curve[0], curve[1])).mean(axis=1))
    better = np.exp((best - near).mean(axis=1))
    reach = max(_FAR_SPACINGS * spacing, _FAR_KM) * np.where(doubted, 0.8, 1)
    far = (np.median(far_km, axis=1) > reach) & (far_km.min(axis=1) > 0.7 * reach)
    close = closer < np.where(doubted | (better < _BETTER), _CLOSER_IF_DOUBTED, _CLOSER)
    return {int(row): fellows[row] for row in np.flatnonzero(judged & far & close)}, judged


def _to_try(anomalies: Sequence[Floats], place: NDArray[np.float64], doubted: Mask) -> list[Rows]:
    """All stations; or a sample of them, and then those that their nearest neighbours resemble least."""
    count = len(place)
    if count <= 2 * _MOST_STATIONS:
        return [np.arange(count)] if count >= _LEAST_STATIONS else []
    nearest, unlike = nearest_stations(place * [1, 1, 0], _FELLOWS), np.zeros(count)
    for values in anomalies:
        apart = np.abs(values - take_rows(values, nearest.T))
        mean = np.nansum(apart, axis=(0, 2)) / np.maximum((~np.isnan(apart)).sum(axis=(0, 2)), 1)
        unlike = np.maximum(unlike, mean / np.median(mean[mean > 0]) if mean.any() else 0)
    unlike[doubted | (nearest < 0).any(axis=1)] = np.inf
    return [np.linspace(0, count - 1, _MOST_STATIONS).astype(np.intp), np.argsort(-unlike)[:_MOST_STATIONS]]


def _anomalies(values: Floats) -> Floats:
    """Less each station's own mean for that time of day, which takes out its height and its exposure."""
    days = values.reshape(len(values), -1, SAMPLES_PER_DAY)
    known = np.maximum((~np.isnan(days)).sum(axis=1, keepdims=True, dtype=np.float32), 1)
    anomalies: Floats = days - np.nansum(days, axis=1, keepdims=True) / known
    return anomalies.reshape(len(values), -1)


def _misfits(anomalies: Sequence[Floats], batches: list[Rows]) -> Iterator[tuple[Rows, NDArray[np.float64]]]:
    """Each batch of stations against all: the logarithm of the deviation of their difference.

    It is the mean over variables, each in proportion to what is usual for it in the network.
    """
    parts = [((~np.isnan(one)).astype(np.float32), np.nan_to_num(one)) for one in anomalies]
    count, usual = len(anomalies[0]), dict[int, float]()
    for rows in batches:
        total, votes = np.zeros((2, len(rows), count))
        for place, (known, values) in enumerate(parts):
            shared, squares = known[rows] @ known.T, values**2
            least = max(_LEAST_DAYS * SAMPLES_PER_DAY, 0.5 * np.median(known.sum(axis=1)))
            enough = shared >= least
            enough[np.arange(len(rows)), rows] = False
            if not enough.any():
                continue
            shared = np.maximum(shared, 1)
            mean = (values[rows] @ known.T - known[rows] @ values.T) / shared
            square = squares[rows] @ known.T + known[rows] @ squares.T - 2 * values[rows] @ values.T
            misfit = 0.5 * np.log(np.maximum(square / shared - mean**2, 1e-4))
            total += enough * (misfit - usual.setdefault(place, float(np.median(misfit[enough]))))
            votes += enough
        # One variable alone could be one broken sensor.
        yield rows, np.where(votes >= min(max(len(usual), 1), 2), total / np.maximum(votes, 1), np.nan)


def _misfit_by_distance(km: NDArray[np.float64], misfit: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Medians of both, in classes of distance that widen outwards."""
    order, cuts = np.argsort(km), np.unique(np.geomspace(_LEAST_STATIONS - 2, len(km), 14).astype(int))[:-1]
    return [np.array([np.median(part) for part in np.split(values[order], cuts)]) for values in (km, misfit)]
