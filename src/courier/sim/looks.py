"""Colours and textures for what is fixed. Only the camera and the window need them, so they are given late."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageColor
import shapely

from courier.core.geometry import Array
from courier.sim import ground
from courier.sim.markers import ink, paper
from courier.sim.physics import Physics
from courier.sim.prisms import caps, meshes, sides
from courier.sim.randomization import stream
from courier.sim.scene import Scene
from courier.world.features import KINDS, Feature, Layer, Role
from courier.world.shapes import Bounds

TEXTURE_M, CROWN_M, TREE_TOP_M = 4.0, 1.7, 5.5
COLOURS = {"": "#c9d3b4", "riser": "#8d8a85", "paper": "#f4f4f4", "ink": "#141414", "crown": "#5f9b4c"}
COLOURS |= {name: kind.colour for name, kind in KINDS.items()}


class Looks:
    def __init__(self, physics: Physics, scene: Scene) -> None:
        self._physics, self._scene, scenario = physics, scene, scene.scenario
        rng, contrast = stream(scenario.seed, "looks"), scenario.conditions.texture_contrast
        self._texture_id, self._dressed = self._texture(rng, contrast), set[ground.Tile]()
        rgbs = {name: np.array(PIL.ImageColor.getrgb(colour)) / 255 for name, colour in COLOURS.items()}
        self._tints = {name: (rgb + contrast * rng.normal(0, 0.1, 3)).clip(0, 1) for name, rgb in rgbs.items()}
        self._painted = [
            Layer([*level.surfaces.features, *level.hazards.features, *level.having(Role.PASSAGE)])
            for level in scenario.true_levels
        ]
        for number, level in enumerate(scenario.world.levels):
            self._add(self._standing(number))
            self._add(self._underfoot(number, level.bounds) if number else iter(()))

    def follow(self) -> None:
        """Dress the ground that the robots have come near."""
        for tile in sorted(self._scene.tiles.keys() - self._dressed):
            self._dressed.add(tile)
            self._add(self._underfoot(0, ground.bounds_of(tile)))

    def _standing(self, number: int) -> Iterator[tuple[str, Array]]:
        scene, scenario = self._scene, self._scene.scenario
        for marker in (m for m in scenario.markers if scenario.world.level_of(m) == number):
            yield from (("ink", scene.raised(ink(marker), number)), ("paper", scene.raised(paper(marker), number)))
        solids = scenario.solids_by_level[number]
        for name in KINDS:
            own = [solid for solid in solids if solid.kind == name]
            yield name, scene.raised(np.concatenate((sides(own), caps(own))), number)
        trunks, above_m = (solid for solid in solids if solid.kind == "tree"), KINDS["tree"].height_m
        size = {"heights_m": (TREE_TOP_M - above_m,), "above_m": above_m}
        crowns = [Feature("tree", trunk.shape.centroid.buffer(CROWN_M, quad_segs=2), **size) for trunk in trunks]  # type: ignore[arg-type]
        yield "crown", scene.raised(np.concatenate((sides(crowns), caps(crowns))), number)

    def _underfoot(self, number: int, bounds: Bounds) -> Iterator[tuple[str, Array]]:
        painted, scene = self._painted[number], self._scene
        outlines = painted.shapes[painted.index.query(shapely.box(*bounds))]
        faces = ground.faces(scene.scenario.world.levels[number].relief if number else scene.relief, bounds, outlines)
        kinds, lift = painted.kinds_at(faces.tops[..., :2].mean(axis=1)), (0, 0, scene.storeys_m[number])
        yield from ((str(kind), faces.tops[kinds == kind] + lift) for kind in np.unique(kinds))
        yield "riser", faces.risers + lift

    def _add(self, parts: Iterator[tuple[str, Array]]) -> None:
        physics = self._physics
        for name, mesh in ((name, mesh) for name, triangles in parts for mesh in meshes(triangles)):
            vertices = np.array(mesh["vertices"])
            faces = vertices.reshape(-1, 3, 3)
            normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]).repeat(3, axis=0)
            normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
            along_wall = np.column_stack((np.cross(normals, vertices)[:, 2], vertices[:, 2]))
            uvs = np.where(np.abs(normals[:, 2:]) > 0.5, vertices[:, :2], along_wall) / TEXTURE_M
            visual = physics.createVisualShape(physics.GEOM_MESH, uvs=uvs.tolist(), normals=normals.tolist(), **mesh)
            finish = {"rgbaColor": (*self._tints[name], 1), "specularColor": (0, 0, 0)}
            physics.changeVisualShape(physics.add_static(-1, visual, 0), -1, textureUniqueId=self._texture_id, **finish)

    def _texture(self, rng: np.random.Generator, contrast: float) -> int:
        blotches = 255 * (1 - contrast * rng.random((2 ** rng.integers(3, 7),) * 2))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "texture.png"
            PIL.Image.fromarray(blotches.astype(np.uint8)).resize((128, 128)).convert("RGB").save(path)
            return self._physics.loadTexture(str(path))
