"""The `through` suite: a drive to one goal, and then the same with poses to pass on the path that it took."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from courier.bench.runner import Row, Suite, Summary, outcome, save_episode, tally
from courier.core.geometry import Pose, length, norms, points_along
from courier.core.messages import Phase
from courier.runs.delivery import time_limit_s
from courier.runs.delivery_scenario import DeliveryScenario, make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.log import EpisodeLog

POSES = 4  # to pass, before the goal
AROUND_M = 1.0


@dataclass(frozen=True)
class ThroughPoses(Suite):
    title = "Through poses"

    def run(self, episode: str, folder: Path) -> Row:
        delivery = make_delivery(self.config.model_copy(update={"seed": int(episode)}))
        direct = self._drive(delivery, [])
        via = points_along(path := direct.path(), length(path) * np.arange(1, POSES + 1) / (POSES + 1))
        log = self._drive(delivery, [Pose.at(xy) for xy in via])
        gaps_m, speeds = norms(log.path()[:, None] - via), np.array([truth.twist.v for truth in log.truths])
        has_arrived = direct.status.phase is log.status.phase is Phase.DONE
        failure = "contact" if log.truths[-1].contacts else "" if has_arrived else "stuck"
        row = outcome(failure, log.truths[-1].stamp, "" if failure else "arrived")
        row |= {"direct_seconds": round(direct.truths[-1].stamp, 2), "miss_m": round(gaps_m.min(axis=0).max(), 2)}
        row |= {"passing_mps": round(speeds[(gaps_m < AROUND_M).any(axis=1)].min(initial=9), 2)}
        save_episode(folder, f"Through poses, episode {episode}", delivery.scenario, log, row)
        return row

    def _drive(self, delivery: DeliveryScenario, via: list[Pose]) -> EpisodeLog:
        with Lockstep(delivery.scenario, self.config.settings) as run:
            run.stack.mission.go_to(Pose.at(delivery.end.xy, math.nan), run.now, via)
            while not (run.log.status.finished or run.now > 2 * time_limit_s(delivery)):
                run.tick()
        return run.log

    def summarize(self, rows: Sequence[Row]) -> Summary:
        arrived = [row for row in rows if row["success"]] or rows
        ratios = [row["seconds"] / row["direct_seconds"] for row in arrived]
        return tally(rows) | {
            "time_ratio": round(
                sum(row["seconds"] for row in arrived) / sum(row["direct_seconds"] for row in arrived), 3
            ),
            "worst_time_ratio": round(max(ratios), 3),
            "most_miss_m": max(row["miss_m"] for row in arrived),
            "least_passing_mps": min(row["passing_mps"] for row in arrived),
        }
