"""The loaded world on `map`, as a map server would give it."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from courier.core.geometry import Array, Pose
from courier.core.messages import Estimate, MapGrid, Site
from courier.core.raster import Raster
from courier.core.readings import Message
from courier.ros.nodes.base import CourierNode
from courier.world.formats.rosmap import FREE, OCCUPIED, UNKNOWN
from courier.world.model import Level, World
from courier.world.shapes import polygons

FINEST_CELL_M = 0.05
MAX_SIDE_CELLS = 2000
HAZARD = 99  # occupied by any threshold, yet it can be told from what a lidar sees
HAIR_M = 0.005  # an outline that runs between two cells would otherwise paint both


class MapServer:
    """It shows the floor that the robot is on, and publishes again when that floor or its zones change."""

    def __init__(self, node: CourierNode, world: World) -> None:
        self._topic = node.topics[MapGrid][1]
        self._publisher = node.create_publisher(self._topic.ros_type, self._topic.name, self._topic.sent_with)
        self._world, self._floor = world, 0
        self._publish(0.0)

    def observe(self, message: Message) -> None:
        shown = self._world.levels[self._floor]
        match message:
            case Site():
                self._world = self._world.with_zones(message.keep_out)
            case Estimate() if 0 <= message.level < len(self._world.levels):
                self._floor = message.level
        if self._world.levels[self._floor] is not shown:
            self._publish(message.stamp)

    def _publish(self, stamp: float) -> None:
        self._publisher.publish(self._topic.encode(draw(self._world.levels[self._floor], stamp)))


def draw(level: Level, stamp: float = 0.0) -> MapGrid:
    """A large level gets coarser cells, in which no wall is lost."""
    west, south, east, north = level.bounds
    cell_m = FINEST_CELL_M * _cells(max(east - west, north - south), FINEST_CELL_M * MAX_SIDE_CELLS)
    cells = np.full((_cells(north - south, cell_m), _cells(east - west, cell_m)), FREE, np.int8)
    raster = Raster(west, south, cell_m, max(cells.shape))

    def paint(shapes: Sequence[shapely.Geometry] | Array, value: int) -> None:
        if len(inner := polygons(shapely.buffer(shapes, -HAIR_M, join_style="mitre"))):
            raster.fill(cells, inner, value)

    if unknown := [surface.shape for surface in level.surfaces.features if surface.kind == "unknown"]:
        paint(unknown, UNKNOWN)
        paint([surface.shape for surface in level.surfaces.features if surface.kind != "unknown"], FREE)
    paint(level.hazards.shapes, HAZARD)
    paint(level.solids.shapes, OCCUPIED)
    return MapGrid(stamp, Pose(west, south), cell_m, cells)


def _cells(length_m: float, cell_m: float) -> int:
    return max(1, math.ceil(length_m / cell_m - 1e-6))
