"""The `ramps` suite: along a corridor with a full payload, over a lip, up a ramp and down another. The map has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from courier.bench.runner import Row, Suite, Summary, outcome, save_episode, tally, totals
from courier.core.geometry import Pose
from courier.runs.lockstep import Lockstep
from courier.runs.metrics import measure
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario
from courier.world.features import Feature
from courier.world.model import Level, World

GRADE, LIP_M, ON_LINE_M = 1 / 12, 0.02, 0.15
CORRIDOR, GOAL_M = (-2.0, -1.25, 32.0, 1.25), 30.0
LIPS_X, FOOT_X, LANDING_M = (4.0, 6.0), 8.0, 3.0
PARKING_M = 3.0  # before the goal, where it is past the last ramp and turns to where it thinks that the goal is
SLOWEST_SHARE = 0.25  # of its top speed, on average


@dataclass(frozen=True)
class Ramps(Suite):
    """The lips lie at a slant. A false stop is any by the gate, since nothing is in the way."""

    title = "Ramps and lips"

    def run(self, episode: str, folder: Path) -> Row:
        seed, profile = int(episode), self.config.profile
        exact = {"start_error_m": 0.0, "start_error_deg": 0.0, "payload_share": 1.0}
        conditions = draw_conditions(self.config.randomization, seed).model_copy(update=exact)
        wall = Feature("wall", shapely.box(*CORRIDOR).buffer(0.1, join_style="mitre").exterior, 0.2, heights_m=(3.0,))
        world = World("corridor", (Level(wall.shape.bounds, (wall,)),))
        scenario = Scenario(
            world, profile, conditions, seed, (Pose(),), (wall,), unmapped=course(stream(seed, "course"))
        )
        with Lockstep(scenario, self.config.settings) as run:
            run.robot.base.carry(True)
            run.stack.mission.go_to(Pose(GOAL_M, 0.0, math.nan), run.now)
            while not (run.log.status.finished or run.now > GOAL_M / (SLOWEST_SHARE * profile.limits.speed_mps)):
                run.tick()
        path = run.log.path()
        last, off_m = run.log.truths[-1], float(np.abs(path[path[:, 0] < GOAL_M - PARKING_M, 1]).max())
        faults = (last.contacts, "contact"), (last.pose.x < GOAL_M - 1, "stuck"), (off_m > ON_LINE_M, "off_its_line")
        failure = next((failure for found, failure in faults if found), "")
        row = outcome(failure, last.stamp, "" if failure else "arrived") | {"off_line_m": round(off_m, 3)}
        row |= measure(run.log, profile.body)
        save_episode(folder, f"Ramps, episode {episode}", scenario, run.log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        sums = totals(rows, "gate_stops", "distance_m")
        return tally(rows) | {
            "most_off_line_m": max(row["off_line_m"] for row in rows),
            "kilometres": round(sums["distance_m"] / 1000, 2),
            "false_stops_per_km": round(1000 * sums["gate_stops"] / max(sums["distance_m"], 1.0), 2),
        }


def course(rng: np.random.Generator) -> tuple[Feature, ...]:
    rise_m, width_m = rng.uniform(0.2, 0.6), CORRIDOR[3] - CORRIDOR[1] + 0.4
    xs = FOOT_X + np.cumsum((0, rise_m / GRADE, LANDING_M, rise_m / GRADE))
    heights_m = (0.0, rise_m), (rise_m, rise_m), (rise_m, 0.0)
    ramps = (
        Feature("floor", shapely.LineString(((xs[n], 0), (xs[n + 1], 0))), width_m, heights_m=ends_m)
        for n, ends_m in enumerate(heights_m)
    )
    (near, far), (up, down), y = LIPS_X, rng.uniform(-0.7, 0.7, 2), width_m / 2
    slab = shapely.Polygon(((near - up, -y), (far - down, -y), (far + down, y), (near + up, y)))
    return Feature("floor", slab, heights_m=(LIP_M,)), *ramps
