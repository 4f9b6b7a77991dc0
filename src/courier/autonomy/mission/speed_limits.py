"""How fast the robot may drive: in a slow zone, off the paths, under a speed limit, and in fog or the dark."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from courier.autonomy.mission.gap_acceptance import AT_KERB_M
from courier.core.messages import Estimate, Site, SpeedCap, SpeedLimit, Zone
from courier.core.profile import Profile
from courier.core.readings import Illuminance, Message, Visibility
from courier.world.features import PAVING
from courier.world.model import OFF_PATH_MPS, Level, World
from courier.world.passages import Passage
from courier.world.streets import TRAFFIC_MPS

SOURCE = "pace"
TELLING_S = 0.2  # from a position to the gate's acting on the cap that follows from it
EASY_BRAKING = 0.45  # of the envelope's braking: gentle, and within the grip of snow
DARK_LUX, DARK_SIGHT_M = 20.0, 7.0  # in less light, an unlit cyclist and the robot notice each other only so far apart
NOTICING_S, CRAWL_MPS = 0.5, 0.3


def sighted_speed_mps(profile: Profile, sight_m: float) -> float:
    """The speed v from which the robot is at rest before it meets a cyclist who has just come into sight.

    It solves (v + cyclist) × unbraked + (v / 2 + cyclist) × v / braking = sight.
    """
    braking_mps2, unbraked_s = profile.envelope.braking_mps2, NOTICING_S + profile.envelope.max_delay_s
    half_b, spare_m = braking_mps2 * unbraked_s + TRAFFIC_MPS, max(0.0, sight_m - TRAFFIC_MPS * unbraked_s)
    return max(CRAWL_MPS, math.sqrt(half_b**2 + 2 * braking_mps2 * spare_m) - half_b)


class SlowZones:
    """Those of one level. One that reaches a crossing holds from kerb to kerb, so that the gap is judged by it."""

    def __init__(self, level: Level, zones: list[tuple[shapely.Geometry, float]], profile: Profile) -> None:
        self._body_m, self._top_mps = profile.body.turning_radius_m, profile.limits.speed_mps
        self._unbraked_m = self._top_mps * (TELLING_S + profile.envelope.max_delay_s)
        self._braking_mps2 = EASY_BRAKING * profile.envelope.braking_mps2
        self._reach_m = self._body_m + self._unbraked_m + self._top_mps**2 / (2 * self._braking_mps2)
        crossings = [passage.area for passage in level.passages.values() if passage.kind == "crossing"]
        zones = zones + [(area, mps) for area in crossings for shape, mps in zones if shape.dwithin(area, AT_KERB_M)]
        self._index = shapely.STRtree([shape for shape, _ in zones])
        self._speeds_mps = np.array([speed_mps for _, speed_mps in zones])

    def speed_mps(self, estimate: Estimate) -> float:
        """From which no part of the robot enters a zone too fast, whichever way it turns."""
        here, doubt_m = shapely.Point(estimate.pose.xy), estimate.sigma_m
        near = self._index.query(here, "dwithin", self._reach_m + doubt_m)
        room_m = shapely.distance(self._index.geometries[near], here) - self._body_m - self._unbraked_m - doubt_m
        speeds_mps = np.sqrt(self._speeds_mps[near] ** 2 + 2 * self._braking_mps2 * room_m.clip(0))
        return float(speeds_mps.min(initial=self._top_mps))


class Pace:
    def __init__(self, world: World, profile: Profile) -> None:
        self._levels, self._profile = world.levels, profile
        self._zones = [
            self._slow_zones(level, [(f.shape, f.speed_mps) for f in level.zones if f.kind == "slow"])
            for level in world.levels
        ]
        self._limit_mps = math.inf
        self._estimate: Estimate | None = None
        self.visibility = Visibility(0.0, math.inf)
        self._is_dark = self._has_capped = False

    def _slow_zones(self, level: Level, drawn: list[tuple[shapely.Geometry, float]]) -> SlowZones:
        top_mps = self._profile.limits.speed_mps
        masked = [(f.shape, f.speed_mps or f.speed_share * top_mps) for f in level.features if f.kind == "speed_mask"]
        return SlowZones(level, drawn + masked, self._profile)

    def observe(self, message: Message, now: float) -> None:
        match message:
            case SpeedLimit() if message.limit == 0:
                self._limit_mps = math.inf
            case SpeedLimit():  # one that is negative, or no number, allows nothing
                unit_mps = self._profile.limits.speed_mps / 100 if message.is_percent else 1.0
                self._limit_mps = message.limit * unit_mps if message.limit > 0 else 0.0
            case Estimate():
                self._estimate = message
            case Site():
                slow = [zone for zone in message.keep_out if zone.kind == "slow" and zone.speed_mps > 0]
                self._zones = [
                    self._slow_zones(level, [(_area(z), z.speed_mps) for z in slow if z.level == number])
                    for number, level in enumerate(self._levels)
                ]
            case Visibility():
                self.visibility = message if message.range_m > 0 else Visibility(message.stamp, 0.0)
            case Illuminance():
                self._is_dark = not message.lux >= DARK_LUX

    def step(self, now: float, crossing: Passage | None = None) -> list[Message]:
        """Nothing until there is a first cap. From then on the gate expects one all the time.

        `crossing` is one that the robot is about to take, or is on.
        """
        speed_mps, reason = min([(self._profile.limits.speed_mps, ""), *self._caps(crossing)])
        self._has_capped |= bool(reason)
        return [SpeedCap(now, SOURCE, speed_mps, reason)] if self._has_capped else []

    def _caps(self, crossing: Passage | None) -> Iterator[tuple[float, str]]:
        yield self._limit_mps, "a speed limit is set"
        if not (estimate := self._estimate):
            return
        yield self._zones[estimate.level].speed_mps(estimate), "this is a slow zone"
        yield sighted_speed_mps(self._profile, self.visibility.range_m), "visibility is poor"
        level, here = self._levels[estimate.level], estimate.pose.xy
        if crossing and crossing.distance_m(here) < AT_KERB_M:
            return  # a road is best left quickly
        if self._is_dark:
            yield sighted_speed_mps(self._profile, DARK_SIGHT_M), "it is dark"
        if level.paths_only and level.surfaces.kinds_at(here[None])[0] not in PAVING:
            yield OFF_PATH_MPS, "this is no footpath"


def _area(zone: Zone) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(zone.outline))
