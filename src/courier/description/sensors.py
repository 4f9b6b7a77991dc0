"""The sensors of a described robot, and their topics."""

import math
import re
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from courier.core.errors import InputError
from courier.core.profile import MAX_LIDARS, Depth, Mount, TiltedMount
from courier.description.notes import Notes
from courier.description.parameters import Parameters, ros_name
from courier.description.urdf import Link, Urdf
from courier.recordings.frames import placed

RAYS, COLOUR, DEPTH = (
    ("ray", "gpu_ray", "lidar", "gpu_lidar"),
    ("camera", "rgbd_camera", "depth"),
    ("rgbd_camera", "depth", "depth_camera"),
)
LIDAR_NAME = r"laser|lidar|scan|lds|hokuyo|urg|sick|velodyne|os_sensor"
NO_SENSOR = r"mount|bracket|plate|stand|holder|support|cover|tower|optical"
LEAST_BEAMS, LEAST_VIEW_DEG = 30, 60.0  # cliff and proximity sensors are rays too
RATE_HZ, LATENCY_S = 10.0, 0.15  # a simulator's rate is often higher than the real one's
NOTHING = Element("sensor")
_SYNONYMS = {"back": "rear", "aft": "rear", "fore": "front"}


class Source(NamedTuple):
    """One of a costmap's observation sources."""

    topic: str
    frame: str
    is_cloud: bool


def sensors_of(
    urdf: Urdf, height_m: float, parameters: Parameters, notes: Notes
) -> tuple[dict[str, Any], dict[str, str]]:
    """The profile's sections for them, and their `ros.topics`."""
    sources, topics = _sources(parameters), dict[str, str]()
    sections = _lidars(urdf, height_m, sources, topics, notes)
    for key, kinds, name, topic in (
        ("imu", ("imu",), r"imu", "imu"),
        ("gnss", ("gps", "navsat"), r"gps|gnss|navsat", "fix"),
    ):
        if found := _found(urdf, kinds, name):
            link, sensor = min(found, key=lambda each: len(urdf.ancestors(each[0].name)))
            sections[key] = _mount(link, TiltedMount if key == "imu" else Mount, notes, key) | (
                {"rate_hz": 1} if key == "gnss" else {}
            )
            topics |= {topic: given} if (given := _topic(sensor)) else {}
    if "imu" in sections:
        notes.assumed.append(f"that the IMU publishes on {topics.get('imu', 'imu/data')}. A silent one stops the robot")
    for link, sensor in _found(urdf, COLOUR)[:1]:
        sections["camera"] = _mount(link, TiltedMount, notes, "camera") | _lens(sensor) | {"rate_hz": 5}
    for link, sensor in _found(urdf, DEPTH):
        source = _take(sources, link, sensor, is_cloud=True)
        if source and "depth" not in sections and (depth := _depth(link, sensor, notes)):
            sections["depth"], topics["depth_points"] = depth, source.topic
        else:
            why = "a profile has one, which must look at the ground ahead" if source else "no costmap listens to it"
            notes.ignored.append(f"the depth of the camera '{link.name}': {why}")
    notes.ignored += [
        f"the observation source on {source.topic}, which fits no sensor of the URDF" for source in sources
    ]
    if "depth" not in sections and "rings" not in sections["lidar"]:
        notes.assumed.append("level ground: a planar lidar sees no drop, and nothing below or above its plane")
    return sections, topics


def _sources(parameters: Parameters) -> list[Source]:
    sources = {}
    for given in parameters.find("topic", "costmap"):
        layer, _, name = given.name.removesuffix(".topic").rpartition(".")
        listed = parameters.beside(given._replace(name=f"{layer}.{name}"), "observation_sources") or ""
        if name in (listed if isinstance(listed, list) else str(listed).split()):
            frame, kind = (parameters.beside(given, key) for key in ("sensor_frame", "data_type"))
            source = Source(ros_name(given.value), ros_name(frame or "").lstrip("/"), kind == "PointCloud2")
            sources[source.topic.lstrip("/")] = source
    return list(sources.values())


def _found(urdf: Urdf, kinds: tuple[str, ...], name: str = "") -> list[tuple[Link, Element]]:
    """Those that a simulator is told of, or else the outermost links with such a name."""
    simulated = [
        (link, sensor)
        for link, sensor in urdf.sensors
        if sensor.get("type") in kinds and (kinds != RAYS or _is_a_lidar(sensor))
    ]
    if simulated or not name:
        return list({link.name: (link, sensor) for link, sensor in simulated}.values())
    named = [n for n in urdf.links if re.search(name, n, re.IGNORECASE) and not re.search(NO_SENSOR, n, re.IGNORECASE)]
    inner = {above.name for each in named for above in urdf.ancestors(each)}
    return [(urdf.links[each], NOTHING) for each in named if each not in inner]


def _is_a_lidar(sensor: Element) -> bool:
    return (
        _value(sensor, "horizontal/samples", 0) >= LEAST_BEAMS
        and np.ptp(_angles_deg(sensor, "horizontal")) >= LEAST_VIEW_DEG
    )


def _lidars(urdf: Urdf, height_m: float, sources: list[Source], topics: dict[str, str], notes: Notes) -> dict[str, Any]:
    found = _found(urdf, RAYS, LIDAR_NAME)
    known = {link.name for link, _ in found}
    found += [
        (urdf.links[s.frame], NOTHING) for s in sources if not s.is_cloud and s.frame in urdf.links.keys() - known
    ]
    lidars: list[tuple[dict[str, Any], Link, Element]] = []
    for link, sensor in sorted(
        found, key=lambda each: (_value(each[1], "vertical/samples", 1) <= 1, -each[0].pose[0, 3])
    ):
        try:
            lidar = _mount(link, Mount, notes, "lidar", is_level=True) | _scanner(link, sensor, notes)
        except InputError:
            notes.ignored.append(f"the lidar '{link.name}', which is not level")
            continue
        if lidars and "rings" in lidar:
            notes.ignored.append(f"the 3D lidar '{link.name}', since only one may be such")
        else:
            lidars.append((lidar, link, sensor))
    if not lidars:
        notes.assumed.append(
            "a lidar on top, in the middle, since the URDF has none. On the robot, tf says where it is"
        )
        link = Link("laser", 0.0, np.empty((0, 3)), [])
        lidars = [
            ({"frame": link.name, "z_m": round(min(height_m, 0.4), 3)} | _scanner(link, NOTHING, notes), link, NOTHING)
        ]
    lidars = lidars[:MAX_LIDARS]
    best_first = sorted(lidars, key=lambda each: -max((_likeness(s, *each[1:]) for s in sources), default=0))
    for lidar, link, sensor in best_first:
        source, is_main = _take(sources, link, sensor, "rings" in lidar), lidar is lidars[0][0]
        usual = ("points" if "rings" in lidar else "scan") if is_main else re.sub(r"\W", "_", link.name) + "/scan"
        lidar["topic"] = source.topic if source else _topic(sensor) or usual
        (notes.took if source else notes.assumed).append(f"that '{link.name}' publishes on {lidar['topic']}")
    main, *others = (lidar for lidar, *_ in lidars)
    topics["points" if "rings" in main else "scan"] = main.pop("topic")
    return {"lidar": main} | ({"other_lidars": others} if others else {})


def _scanner(link: Link, sensor: Element, notes: Notes) -> dict[str, Any]:
    rate_hz = max(2.0, min(_value(sensor, "update_rate", RATE_HZ) or RATE_HZ, RATE_HZ))
    view_deg = round(min(np.ptp(_angles_deg(sensor, "horizontal")) or 360, 360))
    ranges = {"range_min_m": _value(sensor, "range/min", 0.1), "range_max_m": _value(sensor, "range/max", 12)}
    beams = int(min(_value(sensor, "horizontal/samples", 360), 720))
    scanner = {"beams": beams, "field_of_view_deg": 360 if view_deg > 355 else view_deg, "rate_hz": rate_hz} | ranges
    if (rings := int(_value(sensor, "vertical/samples", 1))) > 1:
        scanner |= {"rings": rings, "elevations_deg": _angles_deg(sensor, "vertical")}
    seen = f"sees {scanner['field_of_view_deg']}° to {ranges['range_max_m']:g} m"
    if sensor is not NOTHING:
        notes.took.append(f"that '{link.name}' {seen}")
    rest = f"{seen}, and " * (sensor is NOTHING) + f"scans at {rate_hz:g} Hz, at most {LATENCY_S:g} s late"
    notes.assumed.append(f"that '{link.name}' {rest}. `courier doctor` checks that")
    return scanner | {"latency_s": LATENCY_S}


def _take(sources: list[Source], link: Link, sensor: Element, is_cloud: bool) -> Source | None:
    """Remove the source that fits best."""
    fitting = [each for each in sources if each.is_cloud == is_cloud and _likeness(each, link, sensor) >= 0]
    if best := max(fitting, key=lambda each: _likeness(each, link, sensor), default=None):
        sources.remove(best)
    return best


def _likeness(source: Source, link: Link, sensor: Element) -> int:
    """Negative if it is another sensor's."""
    if source.frame == link.name or source.topic.strip("/") == _topic(sensor):
        return 100
    ours, theirs = (
        {_SYNONYMS.get(w, w) for w in re.findall(r"[a-z]+|\d+", name.lower())} for name in (link.name, source.topic)
    )
    is_opposite = any(
        a in ours and b in theirs for pair in (("front", "rear"), ("left", "right")) for a, b in (pair, pair[::-1])
    )
    return -1 if is_opposite else len(ours & theirs - {"scan", "laser", "lidar"})


def _mount(link: Link, kind: type[Mount], notes: Notes, what: str, is_level: bool = False) -> dict[str, Any]:
    pose = link.pose.copy()
    if "optical" in link.name:  # whose z axis points ahead, where ours points up
        pose[:3, :3] = pose[:3, :3] @ np.array(((0, -1, 0), (0, 0, -1), (1, 0, 0)))
    mount = placed(kind(frame=link.name), link.name, pose, is_level)
    where = f"x {mount.x_m:.3f}, y {mount.y_m:.3f}, {mount.z_m:.3f} m above the ground"
    notes.took.append(f"the {what} '{link.name}' at {where}, turned {mount.yaw_deg:.0f}°")
    rounded = {
        key: round(value, 4 if key.endswith("_m") else 2) if isinstance(value, float) else value for key, value in mount
    }
    return {key: value for key, value in rounded.items() if value}


def _lens(sensor: Element) -> dict[str, Any]:
    width_px, height_px = _value(sensor, "image/width", 640), _value(sensor, "image/height", 480)
    shrunk = max(width_px / 640, height_px / 480, 1)
    view_deg = round(min(math.degrees(_value(sensor, "horizontal_fov", 1.2)), 160), 1)
    return {"width_px": round(width_px / shrunk), "height_px": round(height_px / shrunk), "field_of_view_deg": view_deg}


def _depth(link: Link, sensor: Element, notes: Notes) -> dict[str, Any] | None:
    """None unless it looks ahead, and at the ground."""
    lens, own = _lens(sensor), Notes()
    half_rad = math.atan(math.tan(math.radians(lens["field_of_view_deg"]) / 2) * lens["height_px"] / lens["width_px"])
    depth = _mount(link, TiltedMount, own, "depth camera") | lens | {"width_px": 64, "height_px": 80}
    depth |= {"vertical_view_deg": round(2 * math.degrees(half_rad), 1), "rate_hz": RATE_HZ, "latency_s": LATENCY_S}
    depth |= {
        "range_min_m": _value(sensor, "clip/near", 0.2),
        "range_max_m": min(_value(sensor, "clip/far", 6), 6),
        "sends": "points",
    }
    try:
        if abs(Depth.model_validate(depth).yaw_deg) > 30:
            return None
    except ValueError:
        return None
    notes.took += own.took
    return depth


def _value(sensor: Element, path: str, otherwise: float) -> float:
    text = sensor.findtext(f".//{path}")
    try:
        value = otherwise if text is None else float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"The sensor '{sensor.get('name')}' has '{str(text)[:40]}' for {path}, where it needs a number."
        )
    return value


def _angles_deg(sensor: Element, way: str) -> list[float]:
    return [round(math.degrees(_value(sensor, f"{way}/{end}_angle", 0)), 2) for end in ("min", "max")]


def _topic(sensor: Element) -> str:
    """As Gazebo's three generations give it."""
    remapped = (
        text.partition(":=")[2]
        for tag in ("remapping", "argument")
        if "out:=" in (text := sensor.findtext(f".//{tag}", ""))
    )
    name = next(remapped, "") or sensor.findtext(".//topic") or sensor.findtext(".//topicName") or ""
    return name.strip(" \n/") if re.fullmatch(r"[\w/\s]*", name) else ""
