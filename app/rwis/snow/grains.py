"""Grain codes of the International Classification for Seasonal Snow on the Ground (Fierz et al. 2009)."""

from collections.abc import Sequence

SUBCLASSES = {
    "PP": "co nd pl sd ir gp hl ip rm",
    "MM": "rp ci",
    "DF": "dc bk",
    "RG": "sr lr wp xf",
    "FC": "so sf xr",
    "DH": "cp pr ch la xr",
    "SH": "su cv xr",
    "MF": "cl pc sl cr",
    "IF": "il ic bi rc sc",
}
CODES = {(main + sub).lower(): main + sub for main, subs in SUBCLASSES.items() for sub in ["", *subs.split()]}
"""Each code by its spelling in lower case."""
IN_BETWEEN = ("FCxr", "RGxf")
"""On their way from facets to rounded grains or back, and so examples of neither."""
MERGED = {"DF": "PP", "DH": "FC"}


def class_of(grain: str, classes: Sequence[str], merge: bool) -> str:
    """The class that a grain code counts as, or "" for none."""
    if grain in classes:
        return grain
    main = grain[:2]
    if main in classes:
        return main if merge or grain not in IN_BETWEEN else ""
    return MERGED[main] if merge and MERGED.get(main) in classes else ""
