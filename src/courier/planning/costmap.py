"""The ground round the robot at full resolution: how clear it is, and what it costs to drive on."""

from itertools import groupby

import numpy as np
import shapely

from courier.geometry import Array, norms
from courier.raster import Raster
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import KINDS, Level

CELL_M = 0.05  # of the clearance. The search runs on cells twice this size
CLOSENESS_COST = 5.0  # per metre, with no room to spare
ELSEWHERE_COST = 1.15  # the factor for leaving a preferred line
ESCAPE_M = 0.8


class Costmap:
    """Ground that neither the map nor the lidar says anything against counts as free."""

    def __init__(self, level: Level, seen: Array, centre: Array, side_m: float, radius_m: float, comfort_m: float) -> None:
        self.fine = Raster.round(centre, side_m, CELL_M)
        self.raster = self.fine.coarser()
        self._radius_m = radius_m
        self.free = self._free_cells(level, seen)
        fine = self.fine.distances(self.free)
        # A coarse cell is as clear as its best quarter, so that a door stays open wherever the lattice falls.
        self.clearance = np.maximum(np.maximum(fine[::2, ::2], fine[1::2, ::2]), np.maximum(fine[::2, 1::2], fine[1::2, 1::2]))
        closeness = (1 - (self.clearance - radius_m) / comfort_m).clip(0, 1)
        self.costs = self._surface_costs(level) + CLOSENESS_COST * closeness**3
        self._block(centre)

    def _free_cells(self, level: Level, seen: Array) -> Array:
        raster = self.fine
        free = np.zeros((raster.size, raster.size), np.uint8)
        raster.fill(free, [shapely.box(*level.bounds)], 1)
        raster.fill(free, (solid.shape for solid in level.solids.within(raster.bounds)), 0)
        raster.fill(free, (hazard.shape.buffer(HAZARD_MARGIN_M, 2) for hazard in level.hazards.within(raster.bounds)), 0)
        free[raster.cells(seen[raster.covers(seen)])] = 0
        return free

    def _surface_costs(self, level: Level) -> Array:
        costs = np.full(self.clearance.shape, level.ground_cost, np.float32)
        for kind, surfaces in groupby(level.surfaces.within(self.raster.bounds), key=lambda surface: surface.kind):
            self.raster.fill(costs, (surface.shape for surface in surfaces), KINDS[kind].cost)
        return costs

    def _block(self, robot: Array) -> None:
        """Close the cells that are too tight. A robot that already stands in one may leave by any that is no tighter."""
        blocked = self.clearance < self._radius_m
        if blocked[start := self.raster.cells(robot)]:
            rows, columns = np.nonzero(blocked & (self.clearance >= self.clearance[start]))
            near = norms(self.raster.centres(rows, columns) - robot) < ESCAPE_M
            blocked[rows[near], columns[near]] = False
        self.costs[blocked] = np.inf

    def prefer(self, line: Array, width_m: float) -> None:
        """Make the ground along a line a little cheaper than the rest."""
        factors = np.full(self.costs.shape, ELSEWHERE_COST, np.float32)
        self.raster.stroke(factors, line, width_m, 1.0)
        self.costs *= factors

    def is_open(self, points: Array) -> Array:
        return np.isfinite(self.costs[self.raster.cells(points)])

    def nearest_open(self, xy: Array, within_m: float) -> Array | None:
        """The point itself if the robot fits there, or else the nearest cell within a distance where it does."""
        if self.is_open(xy):
            return xy
        centres = self.raster.centres(*np.nonzero(np.isfinite(self.costs)))
        distances = norms(centres - xy)
        return centres[distances.argmin()] if distances.min(initial=np.inf) < within_m else None
