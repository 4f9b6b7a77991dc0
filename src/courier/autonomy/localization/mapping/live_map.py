"""The map as it stands, drawn a few keyframes at a time."""

import numpy as np

from courier.autonomy.localization.mapping.occupancy import Canvas, extent
from courier.autonomy.localization.mapping.slam import Slam
from courier.core.geometry import Array, Pose, norms
from courier.core.messages import MapGrid

LEVER_M = 10.0  # a keyframe that has turned has moved its walls by about this much for each radian
MOVED_CELLS = 1.5


class Draft:
    """It draws the keyframes where they were when it was last `update`d, however the graph has moved since."""

    def __init__(self, slam: Slam, max_cells: int, margin_m: float = 0.0) -> None:
        """With a margin, the map can grow by that much before it must be drawn again."""
        self._slam, self._max_cells = slam, max_cells
        self._margin = np.array(((-margin_m,), (margin_m,)))
        self.poses = np.empty((0, 3))
        self._canvas: Canvas | None = None
        self._datum: tuple[float, float] | None = None

    @property
    def is_drawn(self) -> bool:
        return self._canvas is None or self._canvas.drawn == len(self.poses)

    def update(self) -> None:
        """Take on the new keyframes. If the old ones have moved, or the new ones do not fit, start afresh."""
        keyframes, poses, known = self._slam.keyframes, self._slam.graph.poses, len(self.poses)
        datum = self._slam.earth.datum
        self._datum = (datum.latitude, datum.longitude) if datum else None
        if self._canvas and self._moved_m(poses[:known]) < MOVED_CELLS * self._canvas.cell_m:
            self.poses = np.vstack((self.poses, poses[known:]))
            if known == len(poses) or self._canvas.holds(extent(keyframes[known:], poses[known:])):
                return
        self.poses = poses.copy()
        self._canvas = Canvas(extent(keyframes, poses) + self._margin, self._max_cells)

    def draw(self, count: int) -> None:
        """Draw at most `count` more keyframes."""
        assert self._canvas
        for index in range(self._canvas.drawn, len(self.poses))[:count]:
            self._canvas.draw(self._slam.keyframes[index], Pose(*self.poses[index].tolist()))

    def grid(self, stamp: float) -> MapGrid:
        assert self._canvas
        origin, cells = self._canvas.cells()
        stamps = [keyframe.stamp for keyframe in self._slam.keyframes[: len(self.poses)]]
        track = np.column_stack((stamps, self.poses))
        return MapGrid(stamp, origin, self._canvas.cell_m, cells, datum=self._datum, track=track)

    def _moved_m(self, poses: Array) -> float:
        change = poses - self.poses
        return float((norms(change) + LEVER_M * np.arccos(np.cos(change[:, 2]))).max())
