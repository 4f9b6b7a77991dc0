"""The `doorways` suite: through a door that is little wider than the robot, and then backward by hand at a wall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely

from courier.bench.runner import Row, Suite, Summary, outcome, save_episode, tally
from courier.core.geometry import Pose, Twist
from courier.core.messages import Autonomy, AutonomyRequest, OperatorInput, Phase
from courier.runs.lockstep import Lockstep
from courier.runs.metrics import measure
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario
from courier.world.features import Feature
from courier.world.model import Level, World

SPARE_M, WALL_M = 0.2, 0.15
ROOMS = (-6.0, -4.0, 6.0, 4.0)  # the wall with the door is at x = 0
AWAY_M, ASIDE_M = (2.0, 4.0), 2.5  # of the start and the goal
ALLOWED_S, BACKING_M = 60.0, 4.0


@dataclass(frozen=True)
class Doorways(Suite):
    """It starts at any heading, and ends with its back to the wall. Then an operator holds the stick back."""

    title = "Doorways"

    def run(self, episode: str, folder: Path) -> Row:
        seed, profile = int(episode), self.config.profile
        rng, half_m = stream(seed, "doorway"), (profile.body.width_m + SPARE_M) / 2
        start = Pose(-rng.uniform(*AWAY_M), rng.uniform(-ASIDE_M, ASIDE_M), rng.uniform(-math.pi, math.pi))
        goal = Pose(AWAY_M[0], rng.choice((-1, 1)) * rng.uniform(1.5, ASIDE_M), rng.uniform(-0.5, 0.5))
        outer = shapely.box(*ROOMS).buffer(WALL_M, join_style="mitre") - shapely.box(*ROOMS)
        inner = shapely.box(0, ROOMS[1], WALL_M, ROOMS[3]) - shapely.box(-1, -half_m, 1, half_m)
        walls = tuple(Feature("wall", shape) for shape in (outer, *inner.geoms))
        conditions = draw_conditions(self.config.randomization, seed)
        scenario = Scenario(
            World("two rooms", (Level(outer.bounds, walls),)), profile, conditions, seed, (start,), walls
        )
        with Lockstep(scenario, self.config.settings) as run:
            run.stack.mission.go_to(goal, run.now)
            while not (run.log.status.finished or run.now > ALLOWED_S):
                run.tick()
            has_passed, passed_s, there = run.log.status.phase is Phase.DONE, run.now, run.log.truths[-1].pose
            run.send(AutonomyRequest(run.now, Autonomy.MANUAL))
            while has_passed and profile.backing_mps and run.now < passed_s + BACKING_M / profile.backing_mps:
                run.send(OperatorInput(run.now, Twist(-profile.backing_mps)))
                run.tick()
        last = run.log.truths[-1]
        failure = "contact" if last.contacts else "" if has_passed else "stuck"
        row = outcome(failure, passed_s, "" if failure else "passed") | measure(run.log, profile.body)
        row |= {"backed_m": round(there.distance(last.pose), 2)}
        save_episode(folder, f"Doorway, episode {episode}", scenario, run.log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return tally(rows) | {
            "mean_seconds": round(sum(row["seconds"] for row in rows) / len(rows), 1),
            "mean_backed_m": round(sum(row["backed_m"] for row in rows) / len(rows), 2),
            "least_clearance_m": min(row["least_clearance_m"] for row in rows),
        }
