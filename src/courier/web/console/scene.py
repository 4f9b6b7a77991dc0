"""The robot's news as the page shows it. Positions are in the map frame; a part that is not known yet is left out."""

import gzip
import math
import zlib
from typing import Any

import numpy as np
from pydantic_core import to_json

from courier.autonomy.control.prediction import forecast
from courier.autonomy.safety.field import BrakingPaths
from courier.core import messages as m
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.ground_truth import Truth
from courier.core.motion.history import CommandLog
from courier.core.profile import Profile
from courier.core.readings import Battery, Odometry, Scan
from courier.core.visibility import View
from courier.runs.run_config import RunConfig
from courier.web.console.map_view import chart
from courier.web.console.robot import News
from courier.web.console.status_text import headline
from courier.world.model import World

FORECAST_S = np.array((0.0, 1.0, 2.0))
MAX_SCAN_POINTS, MAX_PLAN_POINTS, MAX_PEOPLE, MAX_INTENTS = 720, 400, 60, 4
ABSURD = 20.0  # m/s or rad/s
SIGMAS_95 = math.sqrt(-2 * math.log(0.05))  # the ellipse of this many sigmas holds 95% of a planar Gaussian


def swept_poses(profile: Profile, odometry: Odometry, sent: CommandLog, friction: float) -> Array:
    """The protective field of the latest command: the body at each of these poses, grown by the profile's margin."""
    paths = BrakingPaths(profile, sent.since(np.inf)[-1], odometry.stamp, odometry, sent, friction, Pose())
    return np.unique(paths.after(1.0)[:, :3], axis=0)


class Scene:
    def __init__(self, config: RunConfig, world: World) -> None:
        self._profile, self._person_radius_m = config.profile, config.settings.perception.person_radius_m
        drawn = chart(world, self._profile) | {"mapping": config.mapping}
        self._edition = zlib.crc32(to_json(drawn))  # tells a page that reconnects whether its map still holds
        self.chart = gzip.compress(to_json(drawn | {"edition": self._edition}), compresslevel=3)
        # Compile the kernels now, and not in the middle of somebody's driving.
        swept_poses(self._profile, Odometry(0.0, Pose(), Twist()), CommandLog(), friction=1.0)
        forecast(m.People(0.0, np.empty(0), *np.empty((2, 0, 2)), *np.empty((2, 0))), FORECAST_S, 0.0, 0.0, 0.0)
        _ = View(Scan(0.0, 0.0, 0.1, 0.1, 10.0, np.ones(8)), self._profile.lidar).points

    def state(self, news: News) -> dict[str, Any]:
        estimate = news.get(m.Estimate)
        to_map = estimate.map_from_odom if estimate else Pose()
        state: dict[str, Any] = {"edition": self._edition, "headline": headline(news)._asdict(), "nodes": news.problems}
        if odometry := news.trail.latest:
            state["robot"] = {"pose": to_map.compose(odometry.pose), "twist": odometry.twist}
            state |= self._surroundings(news, odometry, to_map)
        if estimate:
            state["position"] = {"health": estimate.health, "reason": estimate.reason, **_ellipse(estimate.covariance)}
            state["level"] = estimate.level
        if (truth := news.get(Truth)) and len(truth.vehicles):
            state["vehicles"] = _listed(truth.vehicles)
        if safety := news.get(m.SafetyState):
            state["safety"] = {"mode": safety.mode, "cause": safety.cause, "armed": safety.armed}
        if (battery := news.get(Battery)) and math.isfinite(battery.charge):
            state["battery"] = battery.charge
        if lights := news.get(m.Lights):
            state["signals"] = {"lights": lights.pattern, "said": news.announcement}
        if teleop := news.get(m.TeleopState):
            state["teleop"] = _teleop(teleop, to_map)
        if mission := news.get(m.MissionStatus):
            state["mission"] = _mission(mission, news)
        return state

    def _surroundings(self, news: News, odometry: Odometry, to_map: Pose) -> dict[str, Any]:
        parts = {}
        mounts = {lidar.frame: lidar for lidar in self._profile.other_lidars}
        if seen := [
            news.trail.pose_at(scan.stamp).apply(View(scan, mounts.get(scan.frame, self._profile.lidar)).points)
            for scan in news.scans
        ]:
            parts["scan"] = _listed(to_map.apply(_thinned(np.vstack(seen), MAX_SCAN_POINTS)))
        if (people := news.get(m.People)) and len(people.ids):
            nearest = np.argsort(norms(people.positions - odometry.pose.xy))[:MAX_PEOPLE]
            crowd = forecast(people, odometry.stamp + FORECAST_S, self._person_radius_m, space_m=0.0, berth_m=0.0)
            discs = crowd[..., :4].swapaxes(0, 1)[nearest]
            parts["people"] = _listed(np.dstack((to_map.apply(discs[..., :2]), discs[..., 2:])))
        if safety := news.get(m.SafetyState):
            friction = self._profile.envelope.min_friction if safety.friction is None else safety.friction
            if friction > 0 and max(map(abs, odometry.twist)) < ABSURD:  # or the way to a stop would have no end
                poses = swept_poses(self._profile, odometry, news.sent, friction)
                parts["field"] = _listed(np.column_stack((to_map.apply(poses[:, :2]), poses[:, 2] + to_map.yaw)))
        return parts


def _ellipse(covariance: Array) -> dict[str, float]:
    (xx, xy), (_, yy) = covariance[:2, :2]
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    major, minor = (SIGMAS_95 * math.sqrt(max(variance, 0.0)) for variance in (mean + spread, mean - spread))
    return {"major": major, "minor": minor, "angle": math.atan2(2 * xy, xx - yy) / 2}


def _teleop(teleop: m.TeleopState, to_map: Pose) -> dict[str, Any]:
    intents = [
        {
            "name": i.name,
            "probability": i.probability,
            "at": None if math.isnan(i.x) else to_map.compose(Pose(i.x, i.y)),
        }
        for i in teleop.intents[:MAX_INTENTS]
    ]
    return {name: getattr(teleop, name) for name in ("level", "help", "source", "asked")} | {"intents": intents}


def _mission(mission: m.MissionStatus, news: News) -> dict[str, Any]:
    shown = {name: getattr(mission, name) for name in ("job", "phase", "paused", "remaining_m")}
    compartment, goal, route = news.get(m.Compartment), news.get(m.Goal), news.get(m.Route)
    shown["assist"] = mission.waiting_at if mission.needs_assist else ""
    shown["locked"] = bool(compartment and compartment.locked)
    if goal and goal.id:
        shown["goal"], shown["goal_level"] = (goal.x, goal.y), goal.level
        if route and route.goal_id == goal.id and route.legs:
            here = [leg.points for leg in route.legs if leg.level == route.legs[0].level]
            shown["plan"] = _listed(_thinned(np.vstack(here), MAX_PLAN_POINTS))
    return shown


def _thinned(points: Array, most: int) -> Array:
    return points if len(points) <= most else points[np.linspace(0, len(points) - 1, most).round().astype(int)]


def _listed(values: Array) -> list[Any]:
    return values.astype(float).round(3).tolist()
