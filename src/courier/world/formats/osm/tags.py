"""What OpenStreetMap's tags mean to a robot on wheels. docs/openstreetmap.md has the tables."""

import math
import re
from typing import cast

from courier.core.profile import SMOOTHNESS, Smoothness
from courier.world.features import Way
from courier.world.formats.osm.elements import Tags

OVERRULED = "@overruled"  # our own key: the world file says that this is `open` or `closed`
LANE_M, WIDEST_M = 3.0, 40.0
RAISED_KERB_M = 0.12  # the wiki says only "over 3 cm"

_PATHS = {"footway", "path", "pedestrian", "cycleway", "track", "bridleway", "corridor", "elevator"}
# The speed limit in km/h and the width in metres, where a road gives neither.
_ROADS = {
    "service": (20, 4.6),
    "living_street": (15, 5.0),
    "residential": (40, 6.0),
    "unclassified": (50, 6.0),
    "road": (50, 6.0),
    "busway": (50, 6.0),
    "bus_guideway": (80, 6.0),
    "tertiary": (50, 7.0),
    "secondary": (60, 7.0),
    "primary": (70, 9.0),
    "trunk": (90, 9.0),
    "motorway": (120, 10.0),
    "raceway": (120, 10.0),
}
_MINOR_ROADS = {"service", "living_street", "residential", "unclassified", "road"}
_AISLES, AISLE_KMH = {"parking_aisle", "driveway", "drive-through"}, 15
QUIET_KMH = 30
_KMH = {"": 1.0, "km/h": 1.0, "kmh": 1.0, "kph": 1.0, "mph": 1.609344, "knots": 1.852}
_NAMED_KMH = {"walk": 7, "living_street": 20, "urban": 60, "rural": 100, "nsl_single": 97, "nsl_dual": 113, "none": 150}
_METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "'": 0.3048, "in": 0.0254, '"': 0.0254}
_NUMBER = r"(\d{1,6}(?:[.,]\d+)?|\.\d+)"

_KERBS_M = {"no": 0.0, "none": 0.0, "flush": 0.0, "lowered": 0.03, "driveway": 0.03, "rolled": 0.07}
_WHEELCHAIR_STEP_M = 0.07  # what `wheelchair=limited` allows
_FORBIDDEN = {"no", "private", "permit", "use_sidepath", "military", "agricultural", "forestry", "emergency"}
_OPENINGS = {
    *("no", "kerb", "entrance", "gate", "lift_gate", "swing_gate", "sliding_gate", "wicket_gate", "sally_port"),
    *("bollard", "block", "planter", "height_restrictor", "toll_booth"),
}
_SURFACES: dict[Smoothness, set[str]] = {
    "intermediate": {"sett", "compacted", "fine_gravel", "concrete:lanes", "metal_grid"},
    "bad": {"cobblestone", "unhewn_cobblestone", "unpaved", "gravel", "pebblestone", "grass_paver", "dirt", "earth"},
    "very_bad": {"ground", "grass", "woodchips", "mulch", "shells"},
    "horrible": {"sand", "mud", "rock", "snow", "ice"},
    "impassable": {"stepping_stones"},
}
_SMOOTHNESS_OF = {surface: grade for grade, surfaces in _SURFACES.items() for surface in surfaces}

_LAWNS = {"grass", "meadow", "village_green", "flowerbed", "forest", "park", "garden", "pitch", "wood", "scrub"}
_WALLS = {"wall", "fence", "retaining_wall", "city_wall", "guard_rail", "handrail", "jersey_barrier", "cable_barrier"}
_WATERWAYS_M = {"river": 10.0, "canal": 6.0, "tidal_channel": 6.0, "stream": 2.0, "drain": 1.5, "ditch": 1.5}
_WATER = {
    "natural": {"water", "wetland", "bay"},
    "landuse": {"reservoir", "basin", "pond", "salt_pond"},
    "waterway": {"riverbank", "dock"},
    "leisure": {"swimming_pool"},
    "amenity": {"fountain"},
}
_RAILS = {"rail", "light_rail", "tram", "subway", "narrow_gauge", "funicular", "preserved", "miniature", "disused"}


def is_set(tags: Tags, key: str) -> bool:
    return tags.get(key, "no") != "no"


def is_vouched_for(tags: Tags) -> bool:
    return tags.get(OVERRULED) == "open"


def point_kind(tags: Tags) -> str | None:
    if tags.get("natural") == "tree":
        return "tree"
    if tags.get("amenity") in ("bench", "fountain"):
        return "bench" if tags["amenity"] == "bench" else "water"
    return "bollard" if tags.get("barrier") in ("bollard", "block") else None


def line_kind(tags: Tags) -> str | None:
    if (highway := tags.get("highway")) and tags.get("area") != "yes":
        if highway in _PATHS or highway in ("steps", "construction"):
            return "steps" if highway == "steps" and not is_vouched_for(tags) else "footpath"
        if _class(tags) in _ROADS and not _is_underground(tags):
            return "road" if _is_quiet(tags) else "street"
    if _is_underground(tags):
        return None
    if tags.get("waterway") in _WATERWAYS_M or tags.get("natural") == "coastline" or tags.get("barrier") == "ditch":
        return "water"
    if tags.get("natural") in ("cliff", "earth_bank") or tags.get("man_made") in ("embankment", "quay"):
        return "cliff"
    if tags.get("railway") in _RAILS:
        return "railway"
    return "hedge" if tags.get("barrier") == "hedge" else "wall" if tags.get("barrier") in _WALLS else None


def area_kind(tags: Tags) -> str | None:
    highway = tags.get("area:highway") or (tags.get("highway") if tags.get("area") == "yes" else None)
    if highway == "steps":
        return None if is_vouched_for(tags) else "steps"
    if _is_underground(tags) or is_set(tags, "indoor"):
        return None
    if tags.get("building", "no") not in ("no", "roof", "bridge", "carport"):
        return "building"
    if highway in _PATHS or (tags.get("place") == "square" and "surface" in tags):
        return "plaza"
    if any(tags.get(key) in values for key, values in _WATER.items()):
        return None if is_set(tags, "covered") or is_vouched_for(tags) else "water"
    if tags.get("landuse") == "construction":
        return None if is_vouched_for(tags) else "construction"
    if _LAWNS & {tags.get("landuse"), tags.get("leisure"), tags.get("natural")}:
        return "lawn"
    is_car_park = tags.get("amenity") == "parking" and tags.get("parking") not in ("underground", "rooftop")
    return "road" if is_car_park or highway in _ROADS else None


def _is_underground(tags: Tags) -> bool:
    return tags.get("location") == "underground" or tags.get("tunnel", "no") not in ("no", "building_passage")


def is_overhead(tags: Tags) -> bool:
    """Of a building: it begins above the ground."""
    return (metres(tags.get("building:min_level")) or 0) >= 1 or (metres(tags.get("min_height")) or 0) >= 2


def is_covered(tags: Tags) -> bool:
    """Of a way: it may pass through a building."""
    return tags.get("tunnel") == "building_passage" or is_set(tags, "covered")


def layer(tags: Tags) -> int:
    """Streams and lawns are often given a layer just to be drawn underneath, so theirs does not count."""
    number = int(tags["layer"]) if re.fullmatch(r"[-+]?\d", tags.get("layer", "")) else 0
    if is_set(tags, "bridge"):
        return max(number, 1)
    if _is_underground(tags):
        return min(number, -1)
    return number if "highway" in tags else 0


def metres(text: str | None) -> float | None:
    """A length: 2.5, 2,5 m, 3 cm, 10 ft or 25'8". A bare number is in metres."""
    if match := re.fullmatch(rf"{_NUMBER}' ?{_NUMBER}\"?", text or ""):
        return _float(match[1]) * _METRES["'"] + _float(match[2]) * _METRES['"']
    match = re.fullmatch(rf"[~<]?{_NUMBER} ?(\D*)", (text or "").strip().lower())
    return _float(match[1]) * _METRES[match[2]] if match and match[2] in _METRES else None


def _float(number: str) -> float:
    return float(number.replace(",", "."))


def width_m(tags: Tags) -> float:
    """Of a line, or 0 for its kind's usual width."""
    keys = ("maxwidth:physical", "width:carriageway", "width", "est_width")
    if "highway" not in tags and "waterway" not in tags:
        return 0.0
    if given := next(filter(None, (metres(tags.get(key)) for key in keys)), None):
        return round(min(max(given, 0.1), WIDEST_M if "highway" in tags else 10 * WIDEST_M), 3)
    if _class(tags) in _ROADS:
        lanes = tags.get("lanes", "")
        return max(LANE_M * int(lanes), 3.5) if re.fullmatch("[1-9]", lanes) else _ROADS[_class(tags)][1]
    return _WATERWAYS_M.get(tags.get("waterway", ""), 0.0)


def _class(tags: Tags) -> str:
    return tags.get("highway", "").removesuffix("_link")


def limit_mps(tags: Tags) -> float:
    """The highest limit that a road has in either direction, or else that of its class."""
    texts = (text for key in ("", ":forward", ":backward") for text in tags.get(f"maxspeed{key}", "").split(";"))
    usual_kmh = AISLE_KMH if tags.get("service") in _AISLES else _ROADS[_class(tags)][0]
    return round(min(max(map(_kmh, texts)) or usual_kmh, _NAMED_KMH["none"]) / 3.6, 2)


def _kmh(text: str) -> float:
    """0 if it says nothing. Besides numbers there are words and zones, such as DE:urban and DE:zone30."""
    text = text.strip().lower()
    if match := re.fullmatch(rf"(?:\w+:(?:zone:?)?)?{_NUMBER} ?(\D*)", text):
        return _float(match[1]) * _KMH.get(match[2], 0.0)
    return _NAMED_KMH.get(text.rpartition(":")[2], 0)


def _is_quiet(tags: Tags) -> bool:
    is_slow = _class(tags) in ("service", "living_street") and 3.6 * limit_mps(tags) < QUIET_KMH + 0.1
    return is_slow or is_vouched_for(tags)


def is_minor_road(tags: Tags) -> bool:
    return _class(tags) in _MINOR_ROADS


def is_crossing(tags: Tags) -> bool:
    """Of a node on a road, or a path over one."""
    values = (tags.get(key) for key in ("highway", "footway", "cycleway", "path"))
    return is_vouched_for(tags) or (("crossing" in values or "crossing" in tags) and not forbids_crossing(tags))


def forbids_crossing(tags: Tags) -> bool:
    return tags.get("crossing") in ("no", "impossible") and not is_vouched_for(tags)


def sidewalk(tags: Tags, side: str) -> Tags | None:
    """The tags of the sidewalk on a road's `left` or `right`, unless it has none or that is drawn by itself."""
    usual = "yes" if tags.get("sidewalk") in ("both", side) else "no"
    if tags.get(f"sidewalk:{side}", tags.get("sidewalk:both", usual)) != "yes":
        return None
    own = {key: tags[key] for key in ("access", "incline", "wheelchair", "bridge", OVERRULED) if key in tags}
    own |= {"foot": tags["foot"]} if tags.get("foot", "no") not in _FORBIDDEN else {}
    for prefix in ("sidewalk:", "sidewalk:both:", f"sidewalk:{side}:"):
        own |= {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}
    return {key: value for key, value in own.items() if key != "kerb"} | {"highway": "footway", "footway": "sidewalk"}


def way(tags: Tags) -> Way:
    """What a path, an area, or a node on a path asks of a robot."""
    has_verge = not (layer(tags) or is_set(tags, "embankment") or is_set(tags, "cutting") or _is_ramp(tags))
    if is_vouched_for(tags):
        return Way(verge=has_verge and tags.get("highway") != "steps")
    return Way((), _barred(tags), _step_m(tags), _incline_deg(tags), _smoothness(tags), has_verge)


def _barred(tags: Tags) -> str:
    permission = "foot" if "foot" in tags else "access"
    has_ramp = tags.get("ramp:wheelchair") == "yes" or tags.get("ramp") == "wheelchair"
    suits_wheels = tags.get("wheelchair") in ("yes", "designated")
    causes = {
        "closed by the world file": tags.get(OVERRULED) == "closed",
        "steps, whose ramp is not drawn" if has_ramp else "steps": tags.get("highway") == "steps",
        "a lift": tags.get("highway") == "elevator",
        "a path indoors": tags.get("highway") == "corridor" or is_set(tags, "indoor"),
        "a way under construction": tags.get("highway") == "construction",
        "a level crossing": tags.get("railway") in ("crossing", "level_crossing", "tram_crossing"),
        "a ford": is_set(tags, "ford"),
        "a moving walkway": is_set(tags, "conveying"),
        "locked=yes": tags.get("locked") == "yes",
        f"barrier={tags.get('barrier')}": tags.get("barrier", "no") not in _OPENINGS and not suits_wheels,
        "wheelchair=no": tags.get("wheelchair") == "no",
        f"{permission}={tags.get(permission)}": tags.get(permission) in _FORBIDDEN,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


def _step_m(tags: Tags) -> float:
    kerbs = [tags[key] for key in ("kerb", "kerb:both", "kerb:left", "kerb:right") if key in tags]
    is_kerb = tags.get("barrier") == "kerb"
    measured = metres(tags.get("kerb:height") or (tags.get("height") if is_kerb else None))
    if measured is not None:
        return measured
    if kerbs:
        return max(_KERBS_M.get(kerb, RAISED_KERB_M) for kerb in kerbs)
    if is_kerb:  # of unknown height
        return _KERBS_M["lowered"] if tags.get("wheelchair") == "yes" else RAISED_KERB_M
    return _WHEELCHAIR_STEP_M if tags.get("wheelchair") == "limited" else 0.0


def _is_ramp(tags: Tags) -> bool:
    """A road and its sidewalks climb with the land."""
    is_inclined = (
        tags.get("incline") in ("up", "down", "yes") or _incline_deg(tags) > 1 or tags.get("footway") == "ramp"
    )
    return is_inclined and tags.get("highway") in _PATHS and tags.get("footway") != "sidewalk"


def _incline_deg(tags: Tags) -> float:
    """`up` and `down` give no grade. A bare number is a percentage."""
    text = tags.get("incline", "").strip()
    if match := re.fullmatch(rf"[-+]?{_NUMBER} ?(%|°)?", text):
        return round(_float(match[1]) if match[2] == "°" else math.degrees(math.atan(_float(match[1]) / 100)), 2)
    return 15.0 if "steep" in text else 0.0


def _smoothness(tags: Tags) -> Smoothness:
    if tags.get("smoothness") in SMOOTHNESS:
        return cast(Smoothness, tags["smoothness"])
    if "surface" in tags:
        return _SMOOTHNESS_OF.get(tags["surface"], "excellent")
    is_track = tags.get("highway") in ("track", "bridleway") and tags.get("tracktype") != "grade1"
    return "very_bad" if is_track or tags.get("informal") == "yes" or "sac_scale" in tags else "excellent"
