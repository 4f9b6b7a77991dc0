"""The fixed part of the world, in PyBullet and for rays: the ground, and all that stands on it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array, Point, norms
from courier.sim import ground
from courier.sim.artefacts import DARK_WALL_M, wall_reaches_m
from courier.sim.ground import TILE_M, Tile
from courier.sim.physics import FIXED, GROUND, STOREY_M, Physics
from courier.sim.prisms import caps, meshes, sides
from courier.sim.randomization import stream
from courier.sim.rays import Mesh, Rays
from courier.sim.scenario import Scenario
from courier.world.shapes import Bounds

SLAB_M = 0.5
LOW_M = 1.5  # no sensor looks down on anything higher
MOST_AROUND = 4  # tiles to each side of a sensor's own that its rays can reach


class _Sight(NamedTuple):
    """What can be seen from one tile. The walls come first among its triangles."""

    mesh: Mesh
    tangents: Array
    head_on_m: Array


class Scene:
    def __init__(self, physics: Physics, scenario: Scenario) -> None:
        self._physics, self.scenario, self.relief = physics, scenario, scenario.relief
        levels, self._friction = scenario.world.levels, scenario.conditions.friction
        standing = [[solid for solid in floor if not solid.is_a_lip] for floor in scenario.solids_by_level]
        self.indexes = [shapely.STRtree([solid.shape for solid in floor]) for floor in standing]
        self.buildings = shapely.STRtree([solid.shape for solid in scenario.solids if solid.kind == "building"])
        self._roofed = shapely.union_all([shapely.box(*level.bounds) for level in levels[1:]])
        eaves_m = self.relief.land(shapely.get_coordinates(self._roofed.segmentize(5.0))).max(initial=0.0)
        self.storeys_m = [number and eaves_m + number * STOREY_M for number in range(len(levels))]

        self.floors: list[int] = []  # the bodies that are ground
        self.tiles: dict[Tile, Array] = {}  # those near which a robot has been
        self._visited: set[Tile] = set()
        if self.relief.is_flat:
            self._add_ground(physics.createCollisionShape(physics.GEOM_PLANE))
        upstairs = [self._add_slab(level.bounds, self.storeys_m[n]) for n, level in enumerate(levels) if n]

        groups = [
            (self.raised(sides([solid for solid in floor if (solid.kind == "building") == glazed]), number), glazed)
            for number, floor in enumerate(standing)
            for glazed in (True, False)
        ]
        tops = [
            self.raised(caps([s for s in floor if s.extent_m[1] < LOW_M or s.above_m]), n)
            for n, floor in enumerate(standing)
        ]
        solid = np.concatenate((*(walls for walls, _ in groups), *tops))
        for mesh in meshes(solid):
            self._add_fixed(physics.createCollisionShape(physics.GEOM_MESH, **mesh), FIXED)
        self._fixed, finishes = np.concatenate((solid, *upstairs)), self._finishes(groups)
        self._head_on_m = np.pad(finishes, (0, len(self._fixed) - len(finishes)), constant_values=np.inf)
        self._extents = self._fixed[..., :2].min(axis=1), self._fixed[..., :2].max(axis=1)
        reach_m = min(scenario.conditions.lidar_range_m, scenario.profile.lidar.range_max_m)
        self._around = min(math.ceil(reach_m / TILE_M), MOST_AROUND)
        self._sight_from = lru_cache(2 + 2 * len(scenario.starts))(self._sight)
        for start in scenario.starts:
            self.lay_ground(start.x, start.y)

    def heights(self, points: Array, level: int) -> Array:
        return np.full(len(points), self.storeys_m[level]) if level else self.relief.heights(points)

    def height_at(self, xy: Point, level: int = 0) -> float:
        return float(self.heights(np.array([xy], float), level)[0])

    def raised(self, triangles: Array, level: int) -> Array:
        """Stood on a floor."""
        corners = triangles.reshape(-1, 3).copy()
        corners[:, 2] += self.heights(corners[:, :2], level) if level else self.relief.paved(corners[:, :2])
        return corners.reshape(-1, 3, 3)

    def lay_ground(self, x: float, y: float) -> None:
        """Call it wherever a robot goes."""
        if (tile := ground.tile_at(x, y)) in self._visited:
            return
        self._visited.add(tile)
        span, physics = range(-self._around, self._around + 1), self._physics
        for near in sorted({(tile[0] + i, tile[1] + k) for i in span for k in span} - self.tiles.keys()):
            faces = ground.faces(self.relief, ground.bounds_of(near))
            self.tiles[near] = np.concatenate((faces.tops, faces.risers))
            for mesh in () if self.relief.is_flat else meshes(faces.as_felt(self.scenario.profile.body.wheel_radius_m)):
                self._add_ground(physics.createCollisionShape(physics.GEOM_MESH, **mesh))

    def set_friction(self, friction: float) -> None:
        self._friction = friction
        for floor in self.floors:
            self._physics.changeDynamics(floor, -1, lateralFriction=friction)

    def cast(self, rays: Rays) -> tuple[Array, Array]:
        """Each ray's length, and from how far off the surface at its end gives a return at that slant."""
        sight = self._sight_from(ground.tile_at(*rays.origins[0, :2].tolist()))
        ranges, hit = sight.mesh.cast(rays)
        return ranges, wall_reaches_m(rays.origins, rays.directions, ranges, hit, sight.tangents, sight.head_on_m)

    def is_roofed(self, xy: Point) -> bool:
        """Whether a point is on or under an upper floor."""
        return bool(shapely.intersects_xy(self._roofed, *xy))

    def _sight(self, tile: Tile) -> _Sight:
        bounds = ground.bounds_of(tile, self._around)
        self.lay_ground((bounds[0] + bounds[2]) / 2, (bounds[1] + bounds[3]) / 2)
        is_near = ((self._extents[1] >= bounds[:2]) & (self._extents[0] <= bounds[2:])).all(axis=1)
        near = (faces for key, faces in self.tiles.items() if np.abs(np.subtract(key, tile)).max() <= self._around)
        triangles = np.concatenate((self._fixed[is_near], *near))
        edges = triangles[:, 1, :2] - triangles[:, 0, :2]
        head_on_m = np.pad(self._head_on_m[is_near], (0, len(triangles) - is_near.sum()), constant_values=np.inf)
        return _Sight(Mesh(triangles), edges / (norms(edges)[:, None] + 1e-12), head_on_m)

    def _finishes(self, groups: list[tuple[Array, bool]]) -> Array:
        """From how far off each triangle of the walls gives a return, or NaN for glass. Two make one stretch."""
        conditions, rng = self.scenario.conditions, stream(self.scenario.seed, "finishes")
        is_building = np.repeat([glazed for _, glazed in groups], [len(walls) // 2 for walls, _ in groups])
        draws = rng.random(len(is_building))
        reaches_m = np.where(draws < conditions.dark_share, rng.uniform(*DARK_WALL_M, len(draws)), np.inf)
        return np.where(is_building & (draws > 1 - conditions.glass_share), np.nan, reaches_m).repeat(2)

    def _add_slab(self, bounds: Bounds, height_m: float) -> Array:
        """An upper floor. Gives the triangles of its top."""
        physics, (west, south, east, north) = self._physics, bounds
        half_size = (east - west) / 2 + 1, (north - south) / 2 + 1, SLAB_M / 2
        slab = self._add_ground(physics.createCollisionShape(physics.GEOM_BOX, halfExtents=half_size))
        centre = (east + west) / 2, (north + south) / 2, height_m - SLAB_M / 2
        physics.resetBasePositionAndOrientation(slab, centre, (0, 0, 0, 1))
        top = ground.triangles_of(shapely.box(west - 1, south - 1, east + 1, north + 1))
        return np.dstack((top, np.full(top.shape[:2], height_m)))

    def _add_ground(self, shape: int) -> int:
        self.floors.append(body := self._add_fixed(shape, GROUND))
        self._physics.changeDynamics(body, -1, lateralFriction=self._friction)
        return body

    def _add_fixed(self, shape: int, group: int) -> int:
        # Without a visual of its own a body is drawn from its collision shape, so give it one that is out of sight.
        unseen = self._physics.createVisualShape(self._physics.GEOM_SPHERE, 0.01, visualFramePosition=(0, 0, -500))
        return self._physics.add_static(shape, unseen, group)
