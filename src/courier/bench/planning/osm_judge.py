"""Judging a path by an export's raw tags. It shares no code with the import, so a mistake there cannot hide."""

import re
import xml.etree.ElementTree as ElementTree
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyproj
import shapely

FAULTS = ("water_m", "steps_m", "railway_m", "main_road_m")
STEP_M = 0.25
ON_A_WAY_M, BESIDE_STEPS_M, AT_CROSSING_M = 1.5, 4.0, 3.0
MAIN_ROAD = re.compile(r"(tertiary|secondary|primary|trunk|motorway)(_link)?")
WALKED = ("footway", "path", "pedestrian", "cycleway", "living_street", "track", "service")


class RawMap:
    """In metres east and north of a latitude and longitude."""

    def __init__(self, path: Path, latitude: float, longitude: float) -> None:
        root = ElementTree.parse(path).getroot()
        project = pyproj.Proj(proj="aeqd", lat_0=latitude, lon_0=longitude, ellps="WGS84")
        xy = {n.get("id"): project(float(n.attrib["lon"]), float(n.attrib["lat"])) for n in root.iter("node")}
        lines = {}
        for way in root.iter("way"):
            if len(points := [xy[nd.get("ref")] for nd in way.iter("nd") if nd.get("ref") in xy]) > 1:
                lines[way.get("id")] = shapely.LineString(points)
        self._zones = defaultdict[str, list[shapely.Geometry]](list)
        for element in root:
            tags = {tag.attrib["k"]: tag.attrib["v"] for tag in element.iter("tag")}
            if element.tag == "node" and (tags.get("highway") == "crossing" or tags.get("crossing", "no") != "no"):
                self._zones["crossing node"].append(shapely.Point(xy[element.get("id")]))
            elif element.tag == "way" and element.get("id") in lines:
                line = lines[element.get("id")]
                self._sort_line(tags, line)
                self._sort_area(tags, shapely.build_area(line))
            elif element.tag == "relation" and tags.get("type") == "multipolygon":
                members = [lines[m.get("ref")] for m in element.iter("member") if m.get("ref") in lines]
                self._sort_area(tags | {"area": "yes"}, shapely.build_area(shapely.union_all(members)))
        self._trees = defaultdict(lambda: shapely.STRtree([]), {k: shapely.STRtree(v) for k, v in self._zones.items()})

    def _sort_line(self, tags: dict[str, str], line: shapely.LineString) -> None:
        highway, zones = tags.get("highway", ""), self._zones
        is_raised, is_buried = tags.get("bridge", "no") != "no", tags.get("tunnel", "no") in ("yes", "culvert")
        if highway == "steps":
            zones["steps"].append(line.buffer(0.75, cap_style="flat"))
            zones["beside steps"].append(line.buffer(BESIDE_STEPS_M, cap_style="flat"))
        elif highway in WALKED and tags.get("area") != "yes":
            half_m = max(ON_A_WAY_M, _number(tags, "width") / 2, 2.5 * (highway == "service"))
            zones["way"].append(line.buffer(half_m))
            zones["bridge or tunnel"] += [line.buffer(half_m)] * (is_raised or is_buried)
            if "crossing" in (tags.get("footway"), tags.get("cycleway"), tags.get("path")) or "crossing" in tags:
                zones["crossing way"].append(line.buffer(AT_CROSSING_M))
        elif MAIN_ROAD.fullmatch(highway) and not is_buried:
            half_m = _number(tags, "width") / 2 or 1.5 * _number(tags, "lanes") or 3.0
            zones["flyover" if is_raised else "main road"].append(line.buffer(half_m, cap_style="flat"))
        if is_raised and highway and tags.get("sidewalk") in ("both", "left", "right"):
            zones["bridge or tunnel"].append(line.buffer(2 + (1.5 * _number(tags, "lanes") or 4.5), cap_style="flat"))
        if tags.get("railway") in ("rail", "light_rail", "tram", "subway") and not (is_raised or is_buried):
            zones["railway"].append(line.buffer(1.5))
        if tags.get("waterway") in ("river", "canal", "stream", "drain", "ditch") and not is_buried:
            zones["water"].append(line.buffer(max(0.5, _number(tags, "width") / 2)))

    def _sort_area(self, tags: dict[str, str], area: shapely.Geometry) -> None:
        is_water = tags.get("natural") == "water" or tags.get("landuse") in ("reservoir", "basin")
        if is_water or tags.get("waterway") == "riverbank" or tags.get("leisure") == "swimming_pool":
            self._zones["water"].append(area)
        elif tags.get("area:highway") == "steps":
            self._zones["steps"].append(area)

    def faults(self, path: np.ndarray) -> dict[str, float]:
        """The metres of each. A ramp or a path that is mapped beside steps is no fault, and nor is a bridge."""
        line = shapely.LineString(path)
        points = shapely.line_interpolate_point(line, np.arange(0, line.length, STEP_M))

        def within(zone: str, reach_m: float = 0.0) -> np.ndarray:
            return np.isin(np.arange(len(points)), self._trees[zone].query(points, "dwithin", reach_m)[0])

        on_the_ground, on_a_way = ~within("bridge or tunnel"), within("way")
        at_crossing = within("crossing way") | within("crossing node", 3 * AT_CROSSING_M)
        found = (
            within("water") & on_the_ground,
            (within("steps") | within("beside steps") & ~on_a_way) & on_the_ground,
            within("railway") & on_the_ground,
            (within("main road") & on_the_ground | within("flyover") & ~on_a_way) & ~at_crossing,
        )
        return {name: STEP_M * int(is_wrong.sum()) for name, is_wrong in zip(FAULTS, found, strict=True)}


def _number(tags: dict[str, str], key: str) -> float:
    """0 if it has none. Feet count as such."""
    match = re.match(r"\d+(\.\d+)?('| ?ft)?", tags.get(key, ""))
    return float(re.sub(r"[^\d.]", "", match[0])) * (0.3048 if match[2] else 1.0) if match else 0.0
