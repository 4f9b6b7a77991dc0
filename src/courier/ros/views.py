"""What RViz and Foxglove are shown of the stages' work, in standard types. Each is drawn only while someone looks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Point32, Polygon, PolygonStamped, PoseStamped
from nav_msgs.msg import Path
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from courier.core.geometry import Array, Pose
from courier.core.messages import NavCommand, People, SafetyState
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.ros.conversion import fields as f

PERSON_M, FORESEEN_S = (0.4, 0.4, 1.7), 2.8
PERSON, COURSE = (ColorRGBA(r=0.95, g=0.45, b=0.7, a=alpha) for alpha in (0.6, 1.0))


class View(NamedTuple):
    """It is drawn after the stage of `node` has published a message of the kind `after`."""

    name: str
    ros_type: type
    node: str
    after: type[Message]
    draw: Callable[[Any, Any, Profile], Any]  # from the stage, and that message by the host's clock


def _polygon(stamp: float, frame: str, corners: Array) -> PolygonStamped:
    points = [Point32(x=x, y=y) for x, y in corners.tolist()]
    return PolygonStamped(header=f.header(stamp, frame), polygon=Polygon(points=points))


def _footprint(_: Any, state: SafetyState, profile: Profile) -> PolygonStamped:
    return _polygon(state.stamp, profile.ros.frames.base, profile.body.outline)


def _field(gate: Any, state: SafetyState, profile: Profile) -> PolygonStamped:
    swept = shapely.union_all(shapely.polygons(gate.swept_outlines)).buffer(profile.envelope.margin_m, 2)
    rims = shapely.get_exterior_ring(shapely.get_parts(swept.simplify(0.005)))
    return _polygon(state.stamp, profile.ros.frames.odom, shapely.get_coordinates(rims[:1])[:-1])


def _trajectory(controller: Any, command: NavCommand, profile: Profile) -> Path:
    """A plug-in that keeps none shows none."""
    header, states = f.header(command.stamp, profile.ros.frames.odom), getattr(controller, "trajectory", ())
    return Path(header=header, poses=[PoseStamped(header=header, pose=f.pose(Pose(*row[:3]))) for row in states[::2]])


def _people(_: Any, people: People, profile: Profile) -> MarkerArray:
    common = {"header": f.header(people.stamp, profile.ros.frames.odom), "lifetime": Duration(sec=1)}
    ends = np.hstack((people.positions, people.positions + FORESEEN_S * people.velocities)).reshape(-1, 2)
    courses = Marker(ns="predictions", type=Marker.LINE_LIST, scale=f.vector(0.04, 0, 0), color=COURSE, **common)
    courses.points = [Point(x=x, y=y, z=0.05) for x, y in ends.tolist()]
    markers = [Marker(action=Marker.DELETEALL, **common), *[courses] * bool(len(ends))]
    for number, (x, y) in zip(people.ids.tolist(), people.positions.tolist(), strict=True):
        body = Marker(ns="people", id=number, type=Marker.CYLINDER, scale=f.vector(*PERSON_M), color=PERSON, **common)
        body.pose.position = Point(x=x, y=y, z=PERSON_M[2] / 2)
        markers.append(body)
    return MarkerArray(markers=markers)


VIEWS = (
    View("footprint", PolygonStamped, "safety", SafetyState, _footprint),
    View("safety_field", PolygonStamped, "safety", SafetyState, _field),
    View("local_plan", Path, "controller", NavCommand, _trajectory),
    View("people_markers", MarkerArray, "perception", People, _people),
)
