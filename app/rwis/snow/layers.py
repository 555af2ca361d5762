"""The layers of one profile, on the instrument's distance axis."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Layer:
    top_mm: float
    """Minus infinity for a layer that starts at the surface, wherever that is."""
    bottom_mm: float
    grain: str = ""
    """The code seen in the pit, or "" for none."""

    @property
    def thickness_mm(self) -> float:
        # Rounded, so that 131.3 - 111.3 is not over 20.
        return round(self.bottom_mm - self.top_mm, 6)


@dataclass(frozen=True)
class Layering:
    """What a file says about a profile. Whatever it leaves out is found in the signal."""

    layers: list[Layer] = field(default_factory=list)
    """From the top down."""
    surface_mm: float | None = None
    ground_mm: float | None = None
    pit: str = ""
    from_surface: bool = False
    """The layers' depths count from the snow surface, as in a pit, and not from the start of travel."""

    def placed(self, surface_mm: float) -> list[Layer]:
        shift = surface_mm if self.from_surface else 0
        return [
            replace(one, top_mm=one.top_mm + shift, bottom_mm=one.bottom_mm + shift) for one in self.layers
        ]
