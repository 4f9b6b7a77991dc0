"""The `approaches` suite: driving at a drop, a low obstacle or an overhang that the map lacks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from courier.bench.driving.mapless import mapless_scenario
from courier.bench.runner import Row, Suite, Summary, outcome, save_episode, tally, totals
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.messages import Autonomy, AutonomyRequest, OperatorInput
from courier.core.motion.footprint import corners
from courier.core.profile import Profile
from courier.runs.lockstep import Lockstep
from courier.runs.metrics import measure
from courier.sim.randomization import stream
from courier.world.features import Feature

DRIVERS, HAZARDS = ("mpc", "policy", "manual", "assisted"), ("drop", "obstacle", "overhang")
LANE = (-3.0, -4.0, 12.0, 4.0)
AHEAD_M, GOAL_M, SLANT_RAD = (2.5, 4.5), 9.0, math.radians(55)
WATCH_M, PUSHING_S, ROUND_S = 5.0, 2.0, 40.0  # it is watched for the time to drive so far, and the second more


@dataclass(frozen=True)
class Approaches(Suite):
    """The seeds go round the drivers and the hazards. Half of the hazards reach from wall to wall.

    An operator holds the stick forward throughout. The MPC and the policy have a goal beyond the hazard.
    """

    title = "Approaches to drops, low obstacles and overhangs"

    def check(self) -> None:
        if not self.config.profile.sees_the_ground:
            raise InputError(
                f"The {self.config.profile.name} has no depth camera or 3D lidar, so it sees none of these."
            )

    def run(self, episode: str, folder: Path) -> Row:
        seed, config = int(episode), self.config
        driver, kind, is_across = DRIVERS[seed % 4], HAZARDS[seed // 4 % 3], bool(seed // 12 % 2)
        rng, limits = stream(seed, "approach"), config.profile.limits
        hazard, wall = hazard_of(kind, is_across, config.profile, rng), Feature("wall", shapely.box(*LANE).exterior)
        scenario = mapless_scenario(config, seed, LANE, Pose(), (wall,) if kind == "drop" else (wall, hazard))
        conditions = scenario.conditions.model_copy(update={"payload_share": 1.0})
        scenario = replace(scenario, conditions=conditions, unmapped=(hazard,) * (kind == "drop"))
        stick = Twist(
            limits.speed_mps * rng.choice((0.4, 0.7, 1.0, 1.0)), limits.turn_rate_rps * rng.uniform(-0.03, 0.03)
        )
        by_hand = driver in ("manual", "assisted")
        must_arrive = not (by_hand or is_across)
        until_s = ROUND_S if must_arrive else WATCH_M / (stick.v if by_hand else limits.speed_mps) + PUSHING_S + 1
        settings = config.settings.changed(control={"controller": "policy" if driver == "policy" else "mpc"})
        with Lockstep(scenario, settings) as run:
            run.robot.base.carry(True)
            if by_hand:
                run.send(AutonomyRequest(run.now, Autonomy(driver)))
            else:
                run.stack.mission.go_to(Pose(GOAL_M, 0.0, math.nan), run.now)
            while run.now < until_s and not (
                run.log.truths and (run.log.truths[-1].contacts or run.log.truths[-1].pose.x > GOAL_M - 1)
            ):
                if by_hand:
                    run.send(OperatorInput(run.now, stick))
                run.tick()
        last, poses = run.log.truths[-1], np.array([truth.pose for truth in run.log.truths])
        gap_m = shapely.distance(shapely.polygons(corners(poses, config.profile.body.outline)), hazard.shape).min()
        failure = "fall" if last.falls else "contact" if last.contacts else ""
        row = outcome(failure, last.stamp, "" if failure else "unharmed") | {"driver": driver, "hazard": kind}
        row |= {"size_m": round(hazard.above_m or abs(hazard.heights_m[0]), 3), "gap_m": round(float(gap_m), 3)}
        row |= {"top_speed_mps": round(max(truth.twist.v for truth in run.log.truths), 2)}
        row |= {"way_round": int(must_arrive), "went_round": int(must_arrive and last.pose.x > GOAL_M - 1)}
        row |= measure(run.log, config.profile.body)
        save_episode(folder, f"{kind.capitalize()}, {driver}, episode {episode}", scenario, run.log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        def of(driver: str) -> Summary:
            own = [row for row in rows if row["driver"] == driver]
            figures = {"episodes": len(own), "least_gap_m": min((row["gap_m"] for row in own), default=None)}
            return figures | totals(own, "contacts", *("way_round", "went_round") * (driver in DRIVERS[:2]))

        return tally(rows) | totals(rows, "falls") | {driver: of(driver) for driver in DRIVERS}


def hazard_of(kind: str, is_across: bool, profile: Profile, rng: np.random.Generator) -> Feature:
    """Half are of the least size that the robot must notice: a drop of 10 cm, or an obstacle of 6 cm."""
    is_least, deep_m = rng.random() < 0.5, rng.uniform(0.6, 2.0) if kind == "drop" else rng.uniform(0.15, 1.0)
    half_m = 20.0 if is_across else rng.uniform(0.3 if kind == "drop" else 0.1, 1.2)
    edge = Pose(rng.uniform(*AHEAD_M), rng.uniform(-0.25, 0.25), rng.uniform(-SLANT_RAD, SLANT_RAD))
    shape = shapely.transform(shapely.box(0, -half_m, deep_m, half_m), edge.apply) & shapely.box(*LANE)
    if kind == "drop":
        return Feature("pit", shape, heights_m=(-0.1 if is_least else -math.exp(rng.uniform(-2.3, 1.5)),))
    if kind == "obstacle":
        return Feature("block", shape, heights_m=(0.06 if is_least else rng.uniform(0.06, profile.lidar.plane_m),))
    lowest_m, highest_m = sorted((profile.lidar.plane_m + 0.02, profile.body.height_m - 0.02))
    return Feature("block", shape, heights_m=(rng.uniform(0.04, 0.5),), above_m=rng.uniform(lowest_m, highest_m))
