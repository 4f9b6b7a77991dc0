"""A site that is being mapped: the newest map, and places and zones that move with it when a loop closes."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from courier.core.errors import InputError
from courier.core.geometry import Array, Pose, norms
from courier.core.messages import MapGrid
from courier.world.datum import Datum
from courier.world.features import Feature
from courier.world.formats.rosmap import OCCUPIED, save_ros_map
from courier.world.formats.sitefile import unused
from courier.world.formats.worldfile import save_overlay
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import Level, Place, World


@dataclass(frozen=True)
class _Pinned:
    """Points in the frame of one keyframe, which the mapper may move but never forgets."""

    name: str
    stamp: float
    points: Array

    def on(self, track: Array) -> Array:
        return Pose(*track[np.abs(track[:, 0] - self.stamp).argmin(), 1:]).apply(self.points).round(3)


class MappingSession:
    """It writes files of its own in `folder`, and replaces none that was there."""

    def __init__(self, folder: Path) -> None:
        self.world = World("new map", (Level((-10.0, -10.0, 10.0, 10.0)),))
        self.path, self._map_path, _ = unused(folder.resolve(), "site.yaml", "map.yaml", "map.pgm")
        self.grid: MapGrid | None = None
        self._places: list[_Pinned] = []
        self._zones: dict[int, tuple[Feature, _Pinned]] = {}
        self._keys = itertools.count(1)

    @property
    def places(self) -> tuple[Place, ...]:
        return tuple(Place(pin.name, *pin.on(self._map.track)[0].tolist()) for pin in self._places)

    @property
    def zones(self) -> dict[int, Feature]:
        return {
            key: replace(zone, drawn=shapely.make_valid(shapely.Polygon(pin.on(self._map.track))))
            for key, (zone, pin) in self._zones.items()
        }

    @property
    def _map(self) -> MapGrid:
        if self.grid is None:
            raise InputError("There is no map yet: the robot is waiting for its first scan.")
        return self.grid

    def has_room(self, xy: Array, radius_m: float) -> bool:
        grid = self._map
        cell, reach = grid.origin.inverse().apply(xy)[::-1] / grid.cell_m, radius_m / grid.cell_m + 0.5
        if not ((cell >= 0) & (cell < grid.cells.shape)).all():
            return False
        low, high = (cell - reach).clip(min=0).astype(int), (cell + reach + 1).astype(int)
        walls = np.argwhere(grid.cells[low[0] : high[0], low[1] : high[1]] == OCCUPIED) + low + 0.5
        zones = [zone.shape for zone in self.zones.values() if zone.kind != "slow"]
        by_a_zone = shapely.dwithin(zones, shapely.Point(xy), radius_m + HAZARD_MARGIN_M).any()
        return not (by_a_zone or (norms(walls - cell) < reach).any())

    def add_place(self, place: Place, at_robot: bool) -> None:
        self._places.append(self._pinned(place.name, place.xy[None], at_robot))

    def rename_place(self, place: Place, name: str) -> None:
        self._places = [replace(pin, name=name) if pin.name == place.name else pin for pin in self._places]

    def remove_place(self, place: Place) -> None:
        self._places = [pin for pin in self._places if pin.name != place.name]

    def add_zone(self, zone: Feature) -> None:
        self._zones[next(self._keys)] = zone, self._pinned(zone.name, shapely.get_coordinates(zone.drawn)[:-1])

    def remove_zone(self, key: int) -> None:
        del self._zones[key]

    def _pinned(self, name: str, points: Array, at_robot: bool = False) -> _Pinned:
        """The robot belongs with its newest keyframe: a nearer one may be from an earlier pass, and not yet joined."""
        track = self._map.track
        stamp, *pose = track[-1 if at_robot else norms(track[:, 1:3] - points.mean(axis=0)).argmin()]
        return _Pinned(name, stamp, Pose(*pose).inverse().apply(points))

    def save(self) -> None:
        grid = self._map
        datum = Datum(latitude=grid.datum[0], longitude=grid.datum[1]) if grid.datum else None
        save_ros_map(grid, self._map_path)
        save_overlay(self.path, self._map_path, datum, self.places, self.zones.values())
