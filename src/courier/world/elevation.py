"""The lie of the land, as a grid of heights."""

from dataclasses import dataclass

import numpy as np

from courier.core.geometry import Array, Pose

MAX_SIDE = 400  # cells


@dataclass(frozen=True, eq=False)
class Elevation:
    """`heights_m` is by row from the south. Between its points the land is bilinear, and beyond them level."""

    corner: tuple[float, float]  # the south-west point
    cell_m: float
    heights_m: Array

    def at(self, points: Array) -> Array:
        from scipy.ndimage import map_coordinates  # which a node that never asks does without

        return map_coordinates(self.heights_m, ((points - self.corner) / self.cell_m).T[::-1], order=1, mode="nearest")

    def moved(self, pose: Pose) -> "Elevation":
        """In a frame in which its own has that pose."""
        corner = pose.apply(np.array(self.corner)).round(3)
        points = corner + self.cell_m * np.indices(self.heights_m.shape)[::-1].reshape(2, -1).T
        heights_m = self.at(pose.inverse().apply(points)).reshape(self.heights_m.shape)
        return Elevation(tuple(corner.tolist()), self.cell_m, heights_m)
