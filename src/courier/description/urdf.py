"""What a URDF says: where each link is with every joint at zero, what room it takes, and which sensors it has."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from courier.core.errors import InputError
from courier.core.geometry import Array

MAX_LINKS, MAX_MESH_BYTES = 5000, 200_000_000
_RING = np.exp(1j * np.linspace(0, math.tau, 48, endpoint=False))
_CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass
class Link:
    name: str
    mass_kg: float
    points: Array  # that span its collision shapes, or else its visual ones, in its own frame
    unread: list[str]  # meshes
    parent: str = ""
    joint: str = "fixed"
    axis: Array = field(default_factory=lambda: np.array((1.0, 0.0, 0.0)))
    pose: Array = field(default_factory=lambda: np.eye(4))  # in the parent, and in the end in the base frame

    @property
    def placed_points(self) -> Array:
        return self.points @ self.pose[:3, :3].T + self.pose[:3, 3]


class Urdf:
    """`find` gives the file of a mesh."""

    def __init__(self, text: str, source: object, find: Callable[[str], Path | None]) -> None:
        self.source, self._find = source, find
        try:
            robot = ElementTree.fromstring(text)
        except ElementTree.ParseError as error:
            raise InputError(f"{source} is not valid XML: {error}.") from None
        if robot.tag != "robot" or not 0 < len(robot.findall("link")) <= MAX_LINKS:
            raise InputError(
                f"{source} is no URDF: that is a <robot> with 1 to {MAX_LINKS} links, and not only macros."
            )
        self.name = robot.get("name", "").strip()
        self.links = {link.name: link for link in map(self._link, robot.findall("link"))}
        for joint in robot.findall("joint"):
            self._join(joint)
        poses = {name: self._in_root(name) for name in self.links}
        for name, pose in poses.items():
            self.links[name].pose = pose
        # Simulators' descriptions are all that a URDF has of what a sensor can do.
        self.sensors = [
            (self.links[name], sensor)
            for gazebo in robot.findall("gazebo")
            if (name := gazebo.get("reference", "")) in self.links
            for sensor in gazebo.findall("sensor")
        ]

    def ancestors(self, name: str) -> list[Link]:
        """From its parent up to the root."""
        chain: list[Link] = []
        while name := self.links[name].parent:
            if len(chain) > len(self.links):
                raise InputError(f"{self.source}: the joints make a loop through '{name}'.")
            chain.append(self.links[name])
        return chain

    def move_into(self, frame: Array) -> None:
        """Give every pose in this frame."""
        inverse = np.linalg.inv(frame)
        for link in self.links.values():
            link.pose = inverse @ link.pose

    def _in_root(self, name: str) -> Array:
        pose = self.links[name].pose
        for ancestor in self.ancestors(name):
            pose = ancestor.pose @ pose
        return pose

    def _join(self, joint: Element) -> None:
        parent, child = (_attribute(joint, end, "link") for end in ("parent", "child"))
        if missing := next((f"'{name}'" for name in (parent, child) if name not in self.links), None):
            raise InputError(
                f"{self.source}: the joint '{joint.get('name')}' names the link {missing}, which is not there."
            )
        link = self.links[child]
        link.parent, link.joint, link.pose = parent, joint.get("type", "fixed"), self._origin(joint)
        link.axis = self._numbers(_attribute(joint, "axis", "xyz") or "1 0 0", 3)

    def _link(self, element: Element) -> Link:
        points, unread = [np.empty((0, 3))], []
        for part in element.findall("collision") or element.findall("visual"):
            for shape in part.findall("geometry/*"):
                if (own := self._span(shape)) is None:
                    unread.append(shape.get("filename", shape.tag))
                else:
                    points.append(own @ (pose := self._origin(part))[:3, :3].T + pose[:3, 3])
        mass_kg = self._numbers(_attribute(element, "inertial/mass", "value") or "0", 1)[0]
        return Link(element.get("name", ""), mass_kg, np.concatenate(points), unread)

    def _span(self, shape: Element) -> Array | None:
        if shape.tag == "box":
            return _CUBE * self._numbers(shape.get("size", ""), 3)
        if shape.tag in ("cylinder", "sphere"):
            ring = self._numbers(shape.get("radius", ""), 1) * np.column_stack((_RING.real, _RING.imag, 0 * _RING.real))
            if shape.tag == "sphere":
                return np.concatenate([np.roll(ring, turn, axis=1) for turn in range(3)])
            end = self._numbers(shape.get("length", ""), 1) * (0, 0, 0.5)
            return np.concatenate((ring + end, ring - end))
        if not (path := self._find(shape.get("filename", ""))) or path.stat().st_size > MAX_MESH_BYTES:
            return None
        try:
            scene = trimesh.load_scene(path)
            vertices = (scene.convert_units("meters") if scene.units else scene).to_mesh().vertices
        except Exception:  # each of its many readers fails in a way of its own
            return None
        return np.asarray(vertices) * self._numbers(shape.get("scale", "1 1 1"), 3) if len(vertices) else None

    def _origin(self, element: Element) -> Array:
        pose = np.eye(4)
        pose[:3, 3] = self._numbers(_attribute(element, "origin", "xyz") or "0 0 0", 3)
        angles = self._numbers(_attribute(element, "origin", "rpy") or "0 0 0", 3)
        pose[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
        return pose

    def _numbers(self, text: str, count: int) -> Array:
        try:
            numbers = np.array(text.split(), float)
        except ValueError:
            numbers = np.empty(0)
        if len(numbers) != count or not np.isfinite(numbers).all():
            raise InputError(
                f"{self.source} has '{text[:60]}' where it needs {'a number' if count == 1 else f'{count} numbers'}."
            )
        return numbers


def _attribute(element: Element, path: str, name: str) -> str:
    return "" if (found := element.find(path)) is None else found.get(name, "")
