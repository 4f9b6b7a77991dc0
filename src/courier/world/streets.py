"""What the map says of traffic: where it may drive, and how fast."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely.ops import substring

from courier.core.geometry import Array, norms
from courier.world.features import Feature
from courier.world.model import Level, once_per_level

TRAFFIC_MPS = 5.0  # on a street that gives no speed of its own
SPEEDING = 1.25  # the robot allows for drivers who are this much over a limit
GUTTER_M = 0.4  # the robot counts on no vehicle coming nearer to the kerb
SMALLEST_VEHICLE_M = (1.8, 0.4)  # a bicycle and its rider's feet, as a lidar sees them
OFF_THE_MAP_M = 60.0  # a street that reaches the edge of the map runs straight on, out of any lidar's sight
LEAD_IN_M = 3.0


@dataclass(frozen=True)
class Street:
    """Vehicles come out of both ends of `line`."""

    line: shapely.LineString
    width_m: float
    speed_mps: float
    is_limit: bool = False  # `speed_mps` is only what the sign says, and not the most that anyone drives
    is_shared: bool = False  # the robot may drive along its edge
    layer: int = 0

    @property
    def fastest_mps(self) -> float:
        """That the robot allows for."""
        return self.speed_mps * (SPEEDING if self.is_limit else 1.0)

    def lane(self, left_m: float) -> shapely.LineString:
        parts = shapely.get_parts(shapely.line_merge(self.line.offset_curve(left_m), directed=True))
        return max(parts, key=shapely.length, default=self.line)


@once_per_level
def streets(level: Level) -> list[Street]:
    """OpenStreetMap cuts a road wherever a tag changes. Pieces that are alike are one street."""
    network, pieces = [], defaultdict[Feature, list[shapely.Geometry]](list)
    for road in (feature for feature in level.features if feature.has_traffic):
        if road.osm:
            pieces[replace(road, drawn=shapely.Point(), name="", osm="-")].append(road.drawn)
        else:
            network.append(_street(road, level))
    for like, lines in pieces.items():
        joined = shapely.get_parts(shapely.line_merge(shapely.GeometryCollection(lines)))
        network += (_street(replace(like, drawn=line), level) for line in joined)
    return network


@once_per_level
def _index(level: Level) -> shapely.STRtree:
    return shapely.STRtree([street.line for street in streets(level)])


def streets_near(level: Level, shape: shapely.Geometry, within_m: float) -> list[Street]:
    return [streets(level)[number] for number in np.sort(_index(level).query(shape, "dwithin", within_m))]


def streets_under(level: Level, crossing: shapely.LineString) -> list[Street]:
    return [
        street for street in streets_near(level, crossing, 10.0) if street.line.dwithin(crossing, street.width_m / 4)
    ]


def approaches(level: Level, crossing: shapely.LineString, reach_m: float) -> Iterator[Street]:
    """The ways by which traffic can come to a crossing: from each side, and round the corner from another street.

    Each is drawn away from the crossing, and begins a little before it.
    """
    for street in streets_under(level, crossing):
        near = [other for other in streets_near(level, crossing, reach_m) if other.layer == street.layer]
        for side in _sides(street.line, crossing, LEAD_IN_M, reach_m):
            joining = [other for other in near if other is not street and other.line.dwithin(side, other.width_m / 2)]
            if not any(other.line.dwithin(shapely.get_point(side, -1), other.width_m / 2) for other in joining):
                yield replace(street, line=side)
            for other in joining:
                if (corner_m := _nearest_m(side, other.line)) > LEAD_IN_M:
                    for arm in _sides(other.line, side.interpolate(corner_m), 0.0, reach_m):
                        line = shapely.LineString([*substring(side, 0, corner_m).coords[:-1], *arm.coords])
                        if arm.length > street.width_m:
                            yield Street(line, street.width_m, max(street.fastest_mps, other.fastest_mps))


def _sides(line: shapely.LineString, at: shapely.Geometry, before_m: float, reach_m: float) -> list[shapely.LineString]:
    """The line on each side of where it meets something."""
    starts = ((way, _nearest_m(way, at)) for way in (line, line.reverse()))
    return [substring(way, max(0.0, at_m - before_m), at_m + reach_m) for way, at_m in starts]


def _nearest_m(line: shapely.LineString, other: shapely.Geometry) -> float:
    """How far along the line it comes nearest to the other."""
    return line.project(shapely.get_point(shapely.shortest_line(line, other), 0))


def _street(feature: Feature, level: Level) -> Street:
    if isinstance(feature.drawn, shapely.LineString):
        points = shapely.get_coordinates(shapely.remove_repeated_points(feature.drawn))
        width_m = 2 * feature.half_width_m
    else:
        points, width_m = _long_axis(feature.shape)
    inland = shapely.box(*level.bounds).buffer(-width_m / 2)
    for _ in range(2):
        if not inland.contains(shapely.Point(points[-1])):
            onward = points[-1] - points[-2]
            points = np.vstack((points, points[-1] + OFF_THE_MAP_M * onward / norms(onward)))
        points = points[::-1]
    speed_mps, is_limit = feature.limit_mps or feature.speed_mps or TRAFFIC_MPS, feature.limit_mps > 0
    return Street(shapely.LineString(points), width_m, speed_mps, is_limit, feature.kind == "road", feature.layer)


def _long_axis(area: shapely.Geometry) -> tuple[Array, float]:
    """Of the smallest rectangle round an area, with its width."""
    corners = shapely.get_coordinates(area.minimum_rotated_rectangle)
    middles, sides_m = (corners[:-1] + corners[1:]) / 2, norms(np.diff(corners, axis=0))
    return middles[sides_m[:2].argmin() :: 2], float(sides_m.min())
