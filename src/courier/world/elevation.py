"""The lie of the land, as a grid of heights."""

from dataclasses import dataclass

from scipy.ndimage import map_coordinates

from courier.core.geometry import Array

MAX_SIDE = 400  # cells


@dataclass(frozen=True, eq=False)
class Elevation:
    """`heights_m` is by row from the south. Between its points the land is bilinear, and beyond them level."""

    corner: tuple[float, float]  # the south-west point
    cell_m: float
    heights_m: Array

    def at(self, points: Array) -> Array:
        return map_coordinates(self.heights_m, ((points - self.corner) / self.cell_m).T[::-1], order=1, mode="nearest")
