"""What a user may choose. Light to import, for the command line's help."""

from dataclasses import dataclass
from enum import StrEnum


class Rule(StrEnum):
    """Which layers are used, by how far their boundaries can be trusted."""

    PIT = "pit"
    PICKED = "picked"

    @property
    def thinnest_mm(self) -> float:
        """A layer must be thicker than this."""
        return 100 if self is Rule.PIT else 20

    def trim_mm(self, thickness_mm: float) -> float:
        """How much to leave out at each end."""
        return 15 if self is Rule.PIT else min(15, thickness_mm / 10)


class PredictorSet(StrEnum):
    """The six sets of Havens et al. (2013), and one of ours."""

    ALL = "all"
    MEANS = "means"
    MEANS_SDS = "means-sds"
    MEDIANS_IQRS = "medians-iqrs"
    MEANS_SDS_CV = "means-sds-cv"
    FORCE = "force"
    TEXTURE = "texture"


@dataclass(frozen=True)
class Method:
    """How layers become labelled predictors. A model keeps the method that it was trained with."""

    rule: Rule = Rule.PICKED
    floor_n: float = 0.014
    """Force drops up to this are noise."""
    classes: tuple[str, ...] = ("PP", "RG", "FC")
    merge: bool = False
    """Count DF as PP, and DH and FCxr as FC."""
