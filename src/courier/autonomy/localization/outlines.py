"""The map's solids as a lidar would see them, prepared one tile at a time so that the map's size does not matter."""

import math
from functools import cached_property, lru_cache

import numpy as np
import shapely
from scipy.spatial import KDTree

from courier.autonomy.localization.scan_filter import MAX_RANGE_M
from courier.core.geometry import Array, Pose, norms
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.correlation import LikelihoodField, Scores
from courier.core.scan_matching.icp import Icp
from courier.world.model import Level
from courier.world.shapes import outline_edges, polygons, square

TILE_M = 32.0
SAMPLE_M = 0.1
ROUGHNESS_M = 0.04  # the steps that a wall has on a grid map say nothing of its direction
SLIGHT_M = 1.0  # a thing smaller than this may have been moved, or be missed by the beams
RAYS = 360
SCANNED_M = 0.3  # about the height of a scan
POINT_NOISE_M, BLUR_CELLS, SEARCH_SPOTS = 0.08, 1.2, 63


class Tile:
    """All that can be seen from one square of the map."""

    def __init__(self, level: Level, centre: Array, error_m: float) -> None:
        self.centre, self.error_m = centre, error_m
        seen = square(centre, TILE_M / 2 + MAX_RANGE_M + 2)
        solids = polygons(
            shapely.disjoint_subset_union_all([s.shape for s in level.solids.within(seen) if s.reaches(SCANNED_M)])
        )
        self._solids = polygons(shapely.simplify(shapely.clip_by_rect(solids, *seen), ROUGHNESS_M))
        rings, solid_of_ring = shapely.get_rings(self._solids, return_index=True)
        corners, ring = shapely.get_coordinates(shapely.segmentize(rings, SAMPLE_M), return_index=True)
        joined = ring[:-1] == ring[1:]
        starts, along = corners[:-1][joined], np.diff(corners, axis=0)[joined]
        self.samples = KDTree(starts + along / 2, balanced_tree=False)
        self.normals = along[:, ::-1] * (1, -1) / (norms(along)[:, None] + 1e-12)
        # A face is all the sides of one solid that run the same way: if the solid is misplaced, they err alike.
        self.faces = 2 * solid_of_ring[ring[:-1][joined]] + (np.abs(along[:, 0]) > np.abs(along[:, 1]))
        self._index, self._owners = level.solids.index, np.full(self.samples.n, -1)
        self._fields: dict[float, LikelihoodField] = {}

    def owners(self, samples: Array) -> Array:
        """The number of the level's solid that each sample lies on. Solids that touch share one outline."""
        if len(new := samples[self._owners[samples] < 0]):
            self._owners[new] = self._index.nearest(shapely.points(self.samples.data[new]))
        return self._owners[samples]

    def search(self, spots: Array, centre: Pose, reach: Array, cell_m: float) -> Scores:
        if cell_m not in self._fields:
            self._fields[cell_m] = LikelihoodField(np.vstack((self.samples.data, self.centre)), cell_m)
            self._fields[cell_m].add(self.samples.data, BLUR_CELLS)
        return self._fields[cell_m].search(spots, centre, reach, SEARCH_SPOTS)

    @cached_property
    def icp(self) -> Icp:
        outlines, tolerances_m = Cloud(self.samples.data, self.normals), (1.3 * self.error_m,) * 2
        return Icp(outlines, tolerances_m, POINT_NOISE_M, faces=self.faces, face_error_m=self.error_m)

    def cast(self, sensor: Pose, bearings: Array) -> tuple[Array, Array]:
        """The range to the first large solid along each bearing, and the cosine of the angle at which it is met."""
        starts, ends = (self._walls - complex(sensor.x, sensor.y)).T
        facing = np.flatnonzero((starts.conj() * ends).imag < 0)
        starts, ends, step = ends[facing], starts[facing], math.tau / RAYS
        first, last = (np.ceil(np.angle(end) / step).astype(int) for end in (starts, ends))
        counts = (last - first) % RAYS
        wall = np.repeat(np.arange(len(counts)), counts)
        rays = (np.arange(len(wall)) + (first + counts - np.cumsum(counts))[wall]) % RAYS
        normals = -1j * (ends - starts)[wall].conj() / -np.abs(ends - starts)[wall]  # conjugated, to project on
        cosines = (normals * np.exp(1j * step * np.arange(RAYS))[rays]).real.clip(min=1e-9)
        hits = (normals * starts[wall]).real / cosines
        ranges, squareness = np.full(RAYS, np.inf), np.ones(RAYS)
        np.minimum.at(ranges, rays, hits)
        nearest = hits == ranges[rays]
        squareness[rays[nearest]] = cosines[nearest]
        asked = np.rint((sensor.yaw + bearings) / step).astype(int) % RAYS
        return ranges[asked], squareness[asked]

    @cached_property
    def _walls(self) -> Array:
        """The ends of each side of the large solids, as complex numbers, with the inside on the left."""
        large = self._solids[2 * shapely.minimum_bounding_radius(self._solids) > SLIGHT_M]
        return outline_edges(large).view(complex).reshape(-1, 2)


class Outlines:
    """The tiles of a level, of which the last `kept` are remembered. Its walls may be `error_m` out of place."""

    def __init__(self, level: Level, error_m: float, kept: int) -> None:
        self.level = level
        self._corner = np.array(level.bounds[:2])
        self._tile = lru_cache(kept)(lambda x, y: Tile(level, np.array((x, y)), error_m))

    def at(self, xy: Array) -> Tile:
        return self._tile(*self._centres((xy - self._corner) // TILE_M))

    def centres_near(self, xy: Array, radius_m: float) -> Array:
        """The centres of the tiles that reach to within `radius_m` of a point, nearest first."""
        columns, rows = np.ceil((self.level.bounds[2:] - self._corner) / TILE_M)
        centres = self._centres(np.mgrid[:columns, :rows].reshape(2, -1).T)
        gaps = norms((np.abs(centres - xy) - TILE_M / 2).clip(min=0))
        return centres[np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= radius_m)]]

    def _centres(self, indices: Array) -> Array:
        return self._corner + (indices + 0.5) * TILE_M
