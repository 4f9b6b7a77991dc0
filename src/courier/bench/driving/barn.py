"""The BARN suite (Perille, Truong, Xiao and Stone, 2020): ten metres through unmapped clutter, against the clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from courier.bench.driving.mapless import mapless_scenario
from courier.bench.runner import Row, Suite, Summary, means, outcome, save_episode, tally
from courier.core.geometry import Pose, norms
from courier.runs.lockstep import Lockstep
from courier.runs.metrics import HABITS, measure
from courier.world.features import Feature
from courier.world.formats.barn import BarnWorld
from courier.world.shapes import square

START_M, ARRIVAL_M, TIME_LIMIT_S = 0.1, 1.0, 100.0


def barn_score(success: bool, seconds: float, optimal_s: float) -> float:
    return success * optimal_s / float(np.clip(seconds, 2 * optimal_s, 8 * optimal_s))


@dataclass(frozen=True, kw_only=True)
class Barn(Suite):
    source: Path
    worlds: dict[str, BarnWorld]  # by number
    title = "BARN"

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"world": str(self.source.resolve())}

    def episodes(self) -> list[str]:
        return list(self.worlds)

    def run(self, episode: str, folder: Path) -> Row:
        world = self.worlds[episode]
        posts = [Feature("bollard", shapely.Point(x, y), 2 * radius) for x, y, radius in world.cylinders]
        bounds = square((world.start.xy + world.goal) / 2, float(norms(world.goal - world.start.xy)) + 2)
        scenario = mapless_scenario(self.config, 1000 * self.config.seed + world.number, bounds, world.start, posts)
        with Lockstep(scenario, self.config.settings) as run:
            run.stack.mission.go_to(Pose.at(world.goal, math.nan), run.now)
            began, failure = math.inf, None
            while failure is None:
                run.tick()
                pose = run.robot.state.pose
                began = min(began, run.now) if pose.distance(world.start) > START_M else began
                if run.log.truths[-1].contacts:
                    failure = "contact"
                elif norms(pose.xy - world.goal) < ARRIVAL_M:
                    failure = "contact" if run.robot.contacts.count else ""
                elif run.log.status.paused:
                    failure = "emergency_stop"
                elif run.now - began > TIME_LIMIT_S or run.log.status.finished:
                    failure = run.log.status.failure or "timeout"
        seconds = round(max(0.0, run.now - began), 3)
        score = round(barn_score(not failure, seconds, world.optimal_time_s), 4)
        row = outcome(failure, seconds, "" if failure else "arrived") | {"score": score}
        row |= measure(run.log, scenario.profile.body)
        save_episode(folder, f"BARN world {episode}", scenario, run.log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return tally(rows) | means(rows, "score", "seconds", *HABITS)

    def replay(self, episode: str) -> str:
        return self.command_line(only=episode, episodes=None)
