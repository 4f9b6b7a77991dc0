"""Looks after the site's places and zones: it checks each change, saves it, and tells the robot and the pages."""

import asyncio
import logging
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import shapely
from pydantic_core import to_json

from courier.core.errors import InputError
from courier.core.files import write_text
from courier.core.geometry import Array, norms
from courier.core.messages import Estimate, Health, MapGrid
from courier.runs.run_config import RunConfig
from courier.web.address import SITE_FILE
from courier.web.console import requests
from courier.web.console.map_view import Picture, grid_picture, site_chart
from courier.web.console.mapping_session import MappingSession
from courier.web.console.robot import Robot
from courier.web.server import Answer
from courier.world.closures import closure_at, site_message
from courier.world.features import Feature
from courier.world.formats.sitefile import SiteFile
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import MAX_SIDE_M, Level, Place, World
from courier.world.places import check_new_name
from courier.world.roadmap import roadmap_of
from courier.world.shapes import square
from courier.world.teaching import STEP_M, taught_ways

MAX_PLACES, MAX_ZONES = 5000, 500
MAX_WAITING = 8  # changes, of all the viewers together
LEAST_ZONE_M2 = 0.01
AUTOSAVE_S = 15.0
LOOK_PERIOD_S = 0.25

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class SiteEditor:
    """Files are read and written in a thread, one change at a time, so that a slow disk never holds up a stop."""

    def __init__(self, robot: Robot, config: RunConfig, folder: Path) -> None:
        self._robot, self._config, self._folder = robot, config, folder
        self._turn, self._waiting = asyncio.Lock(), 0
        self._saved = self._is_behind = False
        self._picture: tuple[MapGrid, asyncio.Future[Picture]] | None = None
        self._revision, self.chart = 0, to_json(site_chart((), {}))
        self._track: list[Array] | None = None  # while a way is being taught
        self._opened: MappingSession | SiteFile | None = None
        try:
            self._opened = MappingSession(folder) if config.mapping else SiteFile(config.world, folder)
            self.world = self._opened.world
            self._draw()
        except InputError as error:  # the file may have gone since the run began, which must not take the controls away
            self.world = World(f"No map: {error}", (Level(square(np.zeros(2), MAX_SIDE_M / 2)),))

    @property
    def _site(self) -> MappingSession | SiteFile:
        if self._opened is None:
            raise InputError(self.world.name)
        return self._opened

    @property
    def state(self) -> dict[str, Any]:
        """What tells a page to fetch the site or the map again."""
        grid = self._opened.grid if isinstance(self._opened, MappingSession) else None
        files = {"revision": self._revision, "map": grid and grid.stamp, "saved": self._saved and not self._is_behind}
        return files | {"teaching": self._track is not None}

    def follow_the_robot(self) -> None:
        if self._track is not None:
            with suppress(InputError):  # a stretch where it was lost shows as a jump
                if norms((xy := self._robot_position()) - self._track[-1]) > STEP_M:
                    self._track.append(xy)

    async def change(self, request: requests.Edit) -> Answer:
        if self._waiting >= MAX_WAITING:
            return Answer(False, f"Refused: {MAX_WAITING} changes are already waiting to be saved.")
        self._waiting += 1
        try:
            async with self._turn:
                self._follow_the_map()
                return Answer(True, await self._work(lambda: self._carry_out(request)))
        except InputError as error:
            return Answer(False, str(error))
        finally:
            self._waiting -= 1

    async def keep_the_map(self, stopping: Callable[[], bool]) -> None:
        """Follow a map in the making, and save it now and then, and at the end."""
        tried_at, is_last = time.monotonic(), False
        while not is_last:
            await asyncio.sleep(LOOK_PERIOD_S)
            is_last = stopping()
            async with self._turn:
                if self._follow_the_map():
                    await self._announce()
                if self._is_behind and (is_last or time.monotonic() - tried_at > AUTOSAVE_S):
                    tried_at = time.monotonic()
                    try:
                        await self._work(self._save)
                    except InputError as error:
                        log.error("The map is not saved. %s", error)

    async def picture(self) -> Picture | None:
        """Of the map in the making. All the viewers share one."""
        if not (isinstance(self._opened, MappingSession) and (grid := self._opened.grid)):
            return None
        if not self._picture or self._picture[0] is not grid:
            self._picture = grid, asyncio.ensure_future(asyncio.to_thread(grid_picture, grid))
        return await asyncio.shield(self._picture[1])

    def _follow_the_map(self) -> bool:
        grid = self._robot.news.get(MapGrid)
        if not isinstance(self._opened, MappingSession) or grid is self._opened.grid:
            return False
        self._opened.grid, self._is_behind = grid, True
        return True

    def _robot_position(self) -> Array:
        estimate, odometry = self._robot.news.get(Estimate), self._robot.news.trail.latest
        if not (estimate and odometry) or estimate.health is Health.LOST:
            raise InputError("The robot does not know where it is. Pick the spot on the map instead.")
        if estimate.level:
            raise InputError("The robot is on an upper floor, whose places are named by hand in the world's file.")
        return estimate.map_from_odom.compose(odometry.pose).xy

    async def _work(self, job: Callable[[], Result]) -> Result:
        """Do a job in a thread, and then tell everyone how the site stands, even if the job failed half way."""
        try:
            return await asyncio.to_thread(job)
        finally:
            await self._announce()

    async def _announce(self) -> None:
        before = self.chart
        await asyncio.to_thread(self._draw)
        if self.chart != before:
            self._revision += 1
            site = self._site
            floors = site.zones.values(), *(level.zones for level in site.world.levels[1:])
            self._robot.send(site_message(site.places, floors))

    def _draw(self) -> None:
        site = self._site
        runs = "robot --profile PROFILE" if self._config.on_robot else "sim"
        command = f"courier {runs} --world {shlex.quote(str(site.path))}"
        where = {"file": str(site.path), "command": command if self._saved else ""}
        self.chart = to_json(site_chart(site.places, site.zones, site.world.levels[1:]) | where)

    def _carry_out(self, request: requests.Edit) -> str:
        site, done = self._site, ""
        match request:
            case requests.NamePlace():
                done = self._add_place(request.name, request.at)
            case requests.RenamePlace():
                place = self._place(request.name)
                site.rename_place(place, name := check_new_name(request.to, set(site.places) - {place}))
                done = f"Renamed it '{name}'. "
            case requests.RemovePlace():
                site.remove_place(self._place(request.name))
                done = f"Removed '{request.name}'. "
            case requests.AddZone():
                outline, name = shapely.Polygon(np.round(request.corners, 2)), " ".join(request.name.split())
                zone = Feature(request.kind, outline, name=name, speed_mps=request.speed * (request.kind == "slow"))
                done = self._add_zone(zone, "Added the zone")
            case requests.ClosePath():
                closure = closure_at(site.world.levels[0], np.array((request.x, request.y)))
                done = self._add_zone(closure, "Closed the path")
            case requests.Teach(step="begin"):
                if isinstance(site, MappingSession):
                    raise InputError("The robot is making a map, on which it may drive wherever there is room.")
                self._track = [self._robot_position()]
                return "Drive the way by hand, and then add it."
            case requests.Teach(step="forget"):
                self._track = None
                return "Forgot that drive."
            case requests.Teach():
                done = self._add_ways()
            case requests.RemoveZone():
                if request.key not in site.zones:
                    raise InputError("That zone is gone already.")
                done = "Reopened the path. " if site.zones[request.key].kind == "closed" else "Removed the zone. "
                site.remove_zone(request.key)
            case requests.SaveMap() if not isinstance(site, MappingSession):
                raise InputError("The robot is not making a map. Places and zones are saved as they change.")
        self._save()
        return f"{done}Saved in {site.path.name}."

    def _save(self) -> None:
        site = self._site
        if isinstance(site, MappingSession):
            self._is_behind = True
            site.save()
        if not self._saved:
            write_text(self._folder / SITE_FILE, str(site.path))
            print(f"The site is saved in {site.path}", flush=True)
        self._saved, self._is_behind = True, False

    def _place(self, name: str) -> Place:
        for place in self._site.places:
            if place.name == name:
                return place
        raise InputError(f"There is no place '{name}' any more.")

    def _add_place(self, typed: str, at: tuple[float, float] | None) -> str:
        xy = np.array(at) if at else self._robot_position()
        site, radius_m = self._site, self._config.profile.passing_radius_m
        if len(site.places) >= MAX_PLACES:
            raise InputError(f"The site has its limit of {MAX_PLACES} places.")
        name = check_new_name(typed, site.places)
        if not site.has_room(xy, radius_m):
            raise InputError(
                "The robot could not stop there: it is off the map, or too close to an obstacle or a hazard."
            )
        site.add_place(Place(name, *xy.round(2).tolist()), at_robot=not at)
        return f"Added '{name}'. "

    def _add_ways(self) -> str:
        if self._track is None or not isinstance(site := self._site, SiteFile):
            raise InputError("No way is being taught.")
        ways = taught_ways(roadmap_of(site.world.levels[0], self._config.profile), np.array(self._track))
        site.add_zone(*ways)
        self._track = None
        return f"Added {sum(way.drawn.length for way in ways):.0f} m of way. "

    def _add_zone(self, zone: Feature, done: str) -> str:
        site, level, outline = self._site, self.world.levels[0], zone.drawn
        if len(site.zones) >= MAX_ZONES:
            raise InputError(f"The site has its limit of {MAX_ZONES} zones.")
        if not outline.is_valid or outline.area < LEAST_ZONE_M2:
            raise InputError("A zone's outline must enclose some ground, and not cross itself.")
        if not outline.within(shapely.box(*level.bounds).centroid.buffer(MAX_SIDE_M)):
            raise InputError("That zone reaches far off the map.")
        if any(other.kind == zone.kind and other.drawn.equals(outline) for other in site.zones.values()):
            raise InputError("That zone is there already.")
        site.add_zone(zone)
        reach_m = self._config.profile.passing_radius_m + HAZARD_MARGIN_M
        shut = [p.name for p in site.places if p.level == 0 and outline.dwithin(shapely.Point(p.xy), reach_m)]
        return f"{done}, which shuts off '{shut[0]}'. " if shut and zone.kind != "slow" else f"{done}. "
