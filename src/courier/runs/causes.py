"""Why a run failed, in one sentence. It goes by what the robot believed, and by the truth where there is any."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely

from courier.core import messages as m
from courier.core.errors import InputError
from courier.core.geometry import Array, norms
from courier.core.profile import Profile
from courier.runs.beliefs import DRIVING, Moment
from courier.runs.log import EpisodeLog
from courier.runs.metrics import people_gaps_m
from courier.world.features import SMALL
from courier.world.model import Place, World
from courier.world.routing import Ways
from courier.world.shapes import square

STALLS = ("no_path", "no_progress", "goal_occupied", "lost", "timeout", "stuck")  # these say what, and not why
GIVEN_UP, GIVEN_UP_S = ("cancelled", "interrupted"), 15.0  # perhaps because it was held up so shortly before
PASSAGES = ("door_failed", "lift_failed", "trapped", "blind_crossing", "no_gap")
SENSORS = {"scan": "lidar", "depth": "depth camera", "odometry": "odometry", "imu": "IMU"}
GROUND = {m.Footing.STEP: "a step or a low obstacle", m.Footing.DROP: "a drop", m.Footing.OVERHANG: "an overhang"}
LAST_S, NAMED_M, TOUCHING_M = 30.0, 8.0, 0.2
MAPPED_M, CELL_M, PERSON_M, BESIDE_M, POSTS_M = 0.4, 0.1, 0.45, 1.5, 15.0


class Cause(NamedTuple):
    sentence: str
    stamp: float  # when it shows best
    shape: shapely.Geometry | None = None  # of a blockage


def cause_of(log: EpisodeLog, world: World, profile: Profile, result: Mapping[str, Any]) -> Cause:
    failure, words, last = result.get("failure") or "", str(result["reason"]).rstrip("."), log.truths[-1]
    moments = [moment for moment in log.beliefs.moments if moment.status.phase in DRIVING and not moment.status.paused]
    was_held_up = any(moment.status.reason for moment in moments if moment.stamp > last.stamp - GIVEN_UP_S)
    if (
        (failure in STALLS or (failure in GIVEN_UP and was_held_up))
        and moments
        and (cause := _held_up(moments, world, profile))
    ):
        return cause
    row = len(log.truths) - 1
    if failure in PASSAGES and log.waits_s:
        name, waited_s = max(log.waits_s.items(), key=lambda wait: wait[1])
        at = next((moment.stamp for moment in reversed(moments) if moment.status.waiting_at == name), last.stamp)
        return Cause(_sentence(f"{words}: it waited {waited_s:.0f} s at '{name}'"), at)
    if failure == "fall":
        row = next((row for row, truth in enumerate(log.truths) if truth.falls), row)
        words += "" if profile.sees_the_ground else ", and its planar lidar cannot see a drop"
    elif "contact" in failure or (failure == "emergency_stop" and log.safety.cause == "bumper"):
        counts = [truth.at_fault_contacts if last.at_fault_contacts else truth.contacts for truth in log.truths]
        row = int(np.argmax(counts))
        is_person = people_gaps_m(log, profile.body)[row] < TOUCHING_M
        if last.at_fault_contacts:
            words = f"the robot ran into {'someone' if is_person else 'something'} at {log.truths[row].twist.v:.1f} m/s"
        elif is_person:
            words = "someone walked into the robot" + ", which latched its emergency stop" * ("contact" not in failure)
    elif failure in ("wrong_place", "entered_hazard") and (error_m := log.position_errors_m()[row]) > MAPPED_M:
        words = f"the robot was {error_m:.1f} m from where it believed it was, so {words}"
    truth = log.truths[row]
    return Cause(_sentence(f"{words}, {_where(world, truth.pose.xy, truth.level)}"), truth.stamp)


def _held_up(moments: list[Moment], world: World, profile: Profile) -> Cause | None:
    """What hindered it for most of the time before the end."""
    last, recent = moments[-1], [moment for moment in moments if moment.stamp > moments[-1].stamp - LAST_S]
    ((words, _),) = Counter(_hindrance(moment, profile) for moment in recent).most_common(1)
    if not words:
        return _blockage(moments, world, profile)
    since = next(moment for moment in moments if _hindrance(moment, profile) == words)
    return Cause(_sentence(f"{words}, {_where(world, last.pose.xy, last.estimate.level)}"), since.stamp)


def _hindrance(moment: Moment, profile: Profile) -> str:
    """Any but what stands in its way."""
    safety, status, estimate = moment.safety, moment.status, moment.estimate
    if safety.cause in SENSORS:
        return f"the {SENSORS[safety.cause]} failed: {safety.reason}"
    if estimate.health is m.Health.LOST:
        return f"the robot did not know where it was: {estimate.reason or 'it has no position'}"
    if status.waiting_at:
        return f"the robot was kept waiting at '{status.waiting_at}'"
    if safety.cause in ("no_command", "bad_command", "clock", "bumper"):
        return f"the gate held the robot still: {safety.reason}"
    cap_mps = safety.speed_cap_mps
    if safety.cause and cap_mps < profile.limits.speed_mps / 2 and abs(moment.odometry.twist.v) >= cap_mps / 2:
        return f"the robot was held to {cap_mps:.2f} m/s: {safety.reason}"
    return ""


def _blockage(moments: list[Moment], world: World, profile: Profile) -> Cause | None:
    """Of the things that it saw and that the map lacks, the largest on the map's own route, or else one beside it."""
    last, reach_m = moments[-1], profile.passing_radius_m
    moments = [moment for moment in moments if moment.estimate.level == last.estimate.level]
    cells, counts = np.unique(np.vstack([moment.obstacles for moment in moments]) // CELL_M, axis=0, return_counts=True)
    points, level = shapely.points(CELL_M * (cells[counts > 2] + 0.5)), world.levels[last.estimate.level]
    for layer in (level.solids, level.hazards):
        points = np.delete(points, layer.index.query(points, "dwithin", MAPPED_M)[0])
    # A mapped post that stands in a wall must not cut it in two.
    posts = [each.shape for each in level.solids.within(square(last.pose.xy, POSTS_M)) if each.kind in SMALL]
    things = shapely.get_parts(shapely.union_all(shapely.buffer([*points, *posts], reach_m + CELL_M, quad_segs=2)))
    things = things[shapely.intersects(things, shapely.multipoints(points))]
    blocking = things[shapely.intersects(things, _way_on(last, world, profile))]
    beside = things[shapely.dwithin(things, shapely.Point(last.pose.xy), BESIDE_M)]
    if not len(blocking) + len(beside):
        return None
    points = points[shapely.contains(max(blocking if len(blocking) else beside, key=shapely.area), points)]
    own, shape = shapely.get_coordinates(points), shapely.union_all(shapely.buffer(points, 2 * CELL_M, quad_segs=2))
    views = np.array([shapely.contains_xy(shape, moment.obstacles).sum() for moment in moments])
    best = moments[np.flatnonzero(views >= views.max() / 2)[-1]]  # the last with a good view of it
    across_m = 2 * shapely.minimum_bounding_radius(shapely.multipoints(own)) + CELL_M
    what, where = _looks_like(moments, shape), _where(world, own.mean(axis=0), last.estimate.level)
    return Cause(_sentence(f"the way was blocked by {what}, {across_m:.1f} m across, {where}"), best.stamp, shape)


def _way_on(moment: Moment, world: World, profile: Profile) -> shapely.Geometry | None:
    if not (goal := moment.goal):
        return None
    here, there = Place("", *moment.pose[:2], moment.estimate.level), Place("", goal.x, goal.y, goal.level)
    try:
        legs = Ways(world, profile).checked_legs(here, there)
    except InputError:
        return shapely.LineString((here.xy, there.xy))
    return shapely.LineString(np.vstack([here.xy, *(leg.points for leg in legs if leg.level == here.level)]))


def _looks_like(moments: list[Moment], shape: shapely.Geometry) -> str:
    votes = Counter[str]()
    for moment in moments[:: 1 + len(moments) // 100]:
        if not (obstacles := moment.seen.get(m.Obstacles)):
            continue
        inside = shapely.contains_xy(shape, points := moment.obstacles)
        is_off_plane = np.arange(len(points)) >= len(points) - obstacles.off_plane
        is_person = (norms(points[:, None] - moment.people) < PERSON_M).any(axis=1) & ~is_off_plane
        votes["people"] += int((inside & is_person).sum())
        votes["an obstacle that the map lacks"] += int((inside & ~is_person & ~is_off_plane).sum())
        if heights := moment.seen.get(m.HeightMap):
            footings = heights.footings_at(obstacles.points[inside & is_off_plane])
            votes.update(f"{GROUND[footing]} that the map lacks" for footing in footings if footing in GROUND)
    return max(votes, key=votes.__getitem__, default="an obstacle that the map lacks")


def _where(world: World, xy: Array, level: int) -> str:
    near = [place for place in world.places if place.level == level and norms(place.xy - xy) < NAMED_M]
    place = min(near, key=lambda place: float(norms(place.xy - xy)), default=None)
    return f"at {xy[0]:z.1f},{xy[1]:z.1f}" + (f" near {place.name}" if place else "")


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."
