"""The fixed part of the world in PyBullet: the ground, and a triangle mesh of all that stands on it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageColor
import shapely

from courier.core.geometry import Array, Point, norms
from courier.sim.artefacts import DARK_WALL_M, wall_reaches_m
from courier.sim.markers import ink, paper
from courier.sim.physics import FIXED, GROUND, STOREY_M, Physics
from courier.sim.randomization import stream
from courier.sim.rays import Mesh, Rays
from courier.sim.scenario import Scenario
from courier.world.features import KINDS, Role
from courier.world.shapes import Bounds, outline_edges, polygons

TRIANGLES_PER_MESH = 40_000  # PyBullet takes at most 131,072 vertices at once
TEXTURE_M, SLAB_M = 4.0, 0.5
BEYOND_M = 100.0  # for rays, the ground goes on this far past the map


class Scene:
    def __init__(self, physics: Physics, scenario: Scenario) -> None:
        self._physics, self._scenario, solids = physics, scenario, scenario.solids
        self.indexes = [shapely.STRtree([solid.shape for solid in floor]) for floor in scenario.solids_by_level]
        self.buildings = shapely.STRtree([solid.shape for solid in solids if solid.kind == "building"])
        self._dressed = False
        self._roofed = shapely.union_all([shapely.box(*level.bounds) for level in scenario.world.levels[1:]])
        self.floors = [self._add_fixed(physics.createCollisionShape(physics.GEOM_PLANE), GROUND)]
        self.floors += (self._add_slab(level.bounds, n) for n, level in enumerate(scenario.world.levels) if n)
        for floor in self.floors:
            physics.changeDynamics(floor, -1, lateralFriction=scenario.conditions.friction)
        sides = [
            _raised(_sides([s.shape for s in floor if s.kind == name], 0.0, kind.height_m), n)
            for n, floor in enumerate(scenario.solids_by_level)
            for name, kind in KINDS.items()
        ]
        for mesh in _meshes(walls := np.concatenate(sides)):
            self._add_fixed(physics.createCollisionShape(physics.GEOM_MESH, **mesh), FIXED)
        levels = enumerate(scenario.world.levels)
        grounds = [
            _raised(_tops([shapely.box(*level.bounds).buffer(1 if n else BEYOND_M, 1)], 0), n) for n, level in levels
        ]
        self._mesh = Mesh(triangles := np.concatenate((walls, *grounds)))
        edges = triangles[:, 1, :2] - triangles[:, 0, :2]
        self._tangents = edges / (norms(edges)[:, None] + 1e-12)
        self._head_on_m = np.pad(self._finishes(sides), (0, len(triangles) - len(walls)), constant_values=np.inf)

    def _finishes(self, sides: list[Array]) -> Array:
        """From how far off each triangle of the walls gives a return, or NaN for glass. Two make one stretch."""
        conditions, rng = self._scenario.conditions, stream(self._scenario.seed, "finishes")
        is_building = np.repeat(
            np.resize([name == "building" for name in KINDS], len(sides)), [len(s) // 2 for s in sides]
        )
        draws = rng.random(len(is_building))
        reaches_m = np.where(draws < conditions.dark_share, rng.uniform(*DARK_WALL_M, len(draws)), np.inf)
        return np.where(is_building & (draws > 1 - conditions.glass_share), np.nan, reaches_m).repeat(2)

    def cast(self, rays: Rays) -> tuple[Array, Array]:
        """Each ray's length, and from how far off the surface at its end gives a return at that slant."""
        ranges, hit = self._mesh.cast(rays)
        ends = rays.origins + np.where(hit < 0, 0, ranges)[:, None] * rays.directions
        return ranges, wall_reaches_m(ends, rays.directions, hit, self._tangents, self._head_on_m)

    def is_roofed(self, xy: Point) -> bool:
        """Whether a point is on or under an upper floor."""
        return bool(shapely.intersects_xy(self._roofed, *xy))

    def _add_slab(self, bounds: Bounds, level: int) -> int:
        west, south, east, north = bounds
        half_size = (east - west) / 2 + 1, (north - south) / 2 + 1, SLAB_M / 2
        slab = self._add_fixed(
            self._physics.createCollisionShape(self._physics.GEOM_BOX, halfExtents=half_size), GROUND
        )
        centre = (east + west) / 2, (north + south) / 2, level * STOREY_M - SLAB_M / 2
        self._physics.resetBasePositionAndOrientation(slab, centre, (0, 0, 0, 1))
        return slab

    def _add_fixed(self, shape: int, group: int) -> int:
        # Without a visual of its own a body is drawn from its collision shape, so give it one that is out of sight.
        unseen = self._physics.createVisualShape(self._physics.GEOM_SPHERE, 0.01, visualFramePosition=(0, 0, -5))
        return self._physics.add_static(shape, unseen, group)

    def dress(self) -> None:
        """Give everything a colour and a texture. Only the camera and the window need this, so it is done late."""
        if self._dressed:
            return
        self._dressed = True
        rng, contrast = stream(self._scenario.seed, "looks"), self._scenario.conditions.texture_contrast
        texture = self._texture(rng, contrast)
        levels = range(len(self._scenario.world.levels))
        layers = [
            (np.array(PIL.ImageColor.getrgb(colour)) / 255 + contrast * rng.normal(0, 0.1, 3), _raised(faces, level))
            for level in levels
            for colour, faces in self._looks(level)
        ]
        for tint, triangles in reversed(layers):  # the top one first, so that the renderer shades nothing that it hides
            for mesh in _meshes(triangles):
                vertices = np.array(mesh["vertices"])
                faces = vertices.reshape(-1, 3, 3)
                normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]).repeat(3, axis=0)
                normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
                along_wall = np.column_stack((np.cross(normals, vertices)[:, 2], vertices[:, 2]))
                uvs = np.where(np.abs(normals[:, 2:]) > 0.5, vertices[:, :2], along_wall) / TEXTURE_M
                visual = self._physics.createVisualShape(
                    self._physics.GEOM_MESH, uvs=uvs.tolist(), normals=normals.tolist(), **mesh
                )
                body = self._physics.add_static(-1, visual, group=0)
                self._physics.changeVisualShape(
                    body, -1, rgbaColor=(*tint.clip(0, 1), 1), specularColor=(0, 0, 0), textureUniqueId=texture
                )

    def _looks(self, number: int) -> Iterator[tuple[str, Array]]:
        world, solids = self._scenario.world, self._scenario.solids_by_level[number]
        level, markers = (
            self._scenario.true_levels[number],
            [m for m in self._scenario.markers if world.level_of(m) == number],
        )
        yield "#c9d3b4", _tops([shapely.box(*level.bounds)], -0.03)
        if markers:
            yield "#f4f4f4", np.concatenate([paper(marker) for marker in markers])
            yield "#141414", np.concatenate([ink(marker) for marker in markers])
        flat = [*level.surfaces.features, *level.hazards.features, *level.having(Role.PASSAGE)]
        for rank, (name, kind) in enumerate(KINDS.items()):
            shapes = [f.shape for f in (solids if kind.role is Role.SOLID else flat) if f.kind == name]
            if kind.role is not Role.SOLID:
                yield kind.colour, _tops(shapes, -0.028 + 0.002 * rank)
                continue
            yield kind.colour, np.concatenate((_sides(shapes, 0.0, kind.height_m), _tops(shapes, kind.height_m)))
            if name == "tree":
                crowns = [trunk.centroid.buffer(1.7, quad_segs=2) for trunk in shapes]
                undersides = _tops(crowns, kind.height_m)[:, ::-1]
                yield "#5f9b4c", np.concatenate((undersides, _sides(crowns, kind.height_m, 5.5), _tops(crowns, 5.5)))

    def _texture(self, rng: np.random.Generator, contrast: float) -> int:
        blotches = 255 * (1 - contrast * rng.random((2 ** rng.integers(3, 7),) * 2))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "texture.png"
            PIL.Image.fromarray(blotches.astype(np.uint8)).resize((128, 128)).convert("RGB").save(path)
            return self._physics.loadTexture(str(path))


def _sides(shapes: list[shapely.Geometry], bottom_m: float, top_m: float) -> Array:
    """Triangles (N, 3, 3) for the upright faces of prisms."""
    walls = outline_edges(np.array(shapes, dtype=object), spacing_m=10.0)
    ends = walls[:, (0, 1, 1, 0, 1, 0)]
    heights = np.broadcast_to((bottom_m, bottom_m, top_m, bottom_m, top_m, top_m), ends.shape[:2])
    return np.dstack((ends, heights)).reshape(-1, 3, 3)


def _raised(triangles: Array, level: int) -> Array:
    return triangles + np.array((0, 0, level * STOREY_M))


def _tops(shapes: list[shapely.Geometry], height_m: float) -> Array:
    """Triangles (N, 3, 3) that cover the shapes at one height, facing up."""
    triangles = polygons(shapely.constrained_delaunay_triangles(np.array(shapes, dtype=object)))
    points = shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)[:, :3]
    return np.dstack((points, np.full(points.shape[:2], height_m)))


def _meshes(triangles: Array) -> Iterator[dict[str, list]]:
    for first in range(0, len(triangles), TRIANGLES_PER_MESH):
        vertices = triangles[first : first + TRIANGLES_PER_MESH].reshape(-1, 3)
        yield {"vertices": vertices.tolist(), "indices": list(range(len(vertices)))}
