"""The ground round the robot at full resolution: how clear it is, and what it costs to drive on."""

from itertools import groupby

import numpy as np
import shapely

from courier.autonomy.planning.terrain import Terrain
from courier.core.geometry import Array, norms
from courier.core.raster import Raster
from courier.world.features import KINDS
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import Level
from courier.world.shapes import polygons

CELL_M = 0.05  # of the clearance. The search runs on cells twice this size
CLOSENESS_COST = 5.0  # per metre, with no room to spare
FEW_PEOPLE, THRONG_M, THRONG_COST = 1.5, 1.5, 0.3  # each further person within that distance adds this per metre
STANDING_M, STANDING_COST = 0.4, 8.0  # the controller hardly takes the body nearer than this to the middle of someone
HAZARD_ROOM_M = 1.25
ELSEWHERE_COST = 1.15  # the factor for leaving a preferred line
ESCAPE_M = 0.8


class Costmap:
    """Ground that neither the map nor the lidar says anything against counts as free, within any `corridor`."""

    def __init__(
        self,
        level: Level,
        seen: Array,
        centre: Array,
        side_m: float,
        radius_m: float,
        comfort_m: float,
        corridor: shapely.Geometry | None = None,
    ) -> None:
        self._fine = Raster.round(centre, side_m, CELL_M)
        self.raster = self._fine.coarser()
        bounds = self.raster.bounds
        self._inside, self._seen = shapely.box(*level.bounds), seen[self.raster.covers(seen)]
        self._inside = self._inside if corridor is None else shapely.MultiPolygon([*polygons(self._inside & corridor)])
        self._shapes = [solid.shape for solid in level.solids.within(bounds)]
        self._shapes += [hazard.shape.buffer(HAZARD_MARGIN_M, 2) for hazard in level.hazards.within(bounds)]
        free = self._free_cells()
        self.clearance = _best_quarter(self._fine.distances(free))
        closeness = (1 - (self.clearance - radius_m) / comfort_m).clip(0, 1)
        self._ground = self._surface_costs(level) + CLOSENESS_COST * closeness * closeness * closeness
        self._blocked = self._too_tight(free, centre, radius_m)

    @property
    def costs(self) -> Array:
        """Per metre, and infinite where the robot's width does not fit."""
        return np.where(self._blocked, np.inf, self._ground)

    def terrain(self) -> Terrain:
        """The costs for a planner that tests the footprint itself: infinite only inside obstacles."""
        return Terrain.of(np.where(self._blocked & (self.clearance == 0), np.inf, self._ground), self.raster.bounds)

    def obstacle_points(self) -> Array:
        """What was seen, and the outlines of what is mapped, free of the grid's rounding."""
        outlines = shapely.clip_by_rect(shapely.boundary([self._inside, *self._shapes]), *self.raster.bounds)
        return np.concatenate((self._seen, shapely.get_coordinates(shapely.segmentize(outlines, CELL_M))))

    def _free_cells(self) -> Array:
        free = np.zeros((self._fine.size, self._fine.size), np.uint8)
        self._fine.fill(free, [self._inside], 1)
        self._fine.fill(free, self._shapes, 0)
        free[self._fine.cells(self._seen)] = 0
        return free

    def _surface_costs(self, level: Level) -> Array:
        costs = np.full(self.clearance.shape, level.ground_cost, np.float32)
        for kind, surfaces in groupby(level.surfaces.within(self.raster.bounds), key=lambda surface: surface.kind):
            self.raster.fill(costs, (surface.shape for surface in surfaces), KINDS[kind].cost)
        return costs

    def _too_tight(self, free: Array, robot: Array, radius_m: float) -> Array:
        """A robot that already stands in too tight a cell may leave by any that is no tighter."""
        blocked = self.clearance < radius_m
        if blocked[start := self.raster.cells(robot)]:
            # Inside a hazard's margin every cell has no clearance, and only the depth tells out from further in.
            room = self.clearance if self.clearance[start] else _best_quarter(-self._fine.distances(1 - free))
            rows, columns = np.nonzero(blocked & (room >= room[start]))
            near = norms(self.raster.centres(rows, columns) - robot) < ESCAPE_M
            blocked[rows[near], columns[near]] = False
        return blocked

    def shun_hazards(self, level: Level, sigma_m: float) -> None:
        """Make it costly to pass near a hazard, which the robot knows only as well as its own position."""
        if hazards := level.hazards.within(self.raster.bounds):
            safe = np.ones(self._ground.shape, np.uint8)
            self.raster.fill(safe, (hazard.shape for hazard in hazards), 0)
            nearness = 1 - self.raster.distances(safe) / (HAZARD_ROOM_M + 2 * sigma_m)
            self._ground += 2 * CLOSENESS_COST * nearness.clip(0)

    def shun_crowd(self, moments: Array) -> None:
        """Make it costly to go where people throng, given their positions (times, people, 2) over the next seconds.

        One or two people add nothing: stepping round them is the controller's job.
        """
        spots = moments[self.raster.covers(moments)]
        if len(spots) <= FEW_PEOPLE * len(moments):
            return
        diagonal = self.raster.centres(*[np.arange(self.raster.size)] * 2)
        offsets = ((diagonal.T[:, None] - spots.T[..., None]) / THRONG_M).astype(np.float32)
        along_x, along_y = np.exp(-0.5 * offsets.clip(-6, 6) ** 2)  # further out, subnormal numbers would be slow
        nearby = along_y.T @ along_x / len(moments)  # a bell curve round each spot
        self._ground += THRONG_COST * np.clip(nearby - FEW_PEOPLE, 0, 5)

    def shun_standing(self, people: Array, radius_m: float) -> None:
        """Make it costly to squeeze past someone who stands. Their legs alone would leave a gap that is none."""
        if len(people := people[self.raster.covers(people)]):
            costs = np.zeros(self._ground.shape, np.float32)
            discs = shapely.buffer(shapely.points(people), STANDING_M + radius_m, quad_segs=3)
            self.raster.fill(costs, discs, STANDING_COST)
            self._ground += costs

    def prefer(self, line: Array, width_m: float) -> None:
        """Make the ground along a line a little cheaper than the rest."""
        factors = np.full(self._ground.shape, ELSEWHERE_COST, np.float32)
        self.raster.stroke(factors, line, width_m, 1.0)
        self._ground *= factors

    def is_open(self, points: Array) -> Array:
        return ~self._blocked[self.raster.cells(points)]

    def nearest_open(self, xy: Array, within_m: float) -> Array | None:
        """The point itself if the robot fits there, or else the nearest cell within a distance where it does."""
        if self.is_open(xy):
            return xy
        centres = self.raster.centres(*np.nonzero(~self._blocked))
        distances = norms(centres - xy)
        return centres[distances.argmin()] if distances.min(initial=np.inf) < within_m else None


def _best_quarter(fine: Array) -> Array:
    """A coarse cell is as clear as its best quarter, so that a door stays open wherever the lattice falls."""
    return np.maximum(np.maximum(fine[::2, ::2], fine[1::2, ::2]), np.maximum(fine[::2, 1::2], fine[1::2, 1::2]))
