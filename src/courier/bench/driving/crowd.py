"""The crowd suite: crossing through recorded pedestrians, or through the circle. Nobody gives way to the robot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from courier.bench.driving import recorded_crowds as recorded
from courier.bench.driving.mapless import mapless_scenario
from courier.bench.driving.orca_baseline import OrcaDriver
from courier.bench.runner import Row, Suite, Summary, mean_of, means, outcome, save_episode, tally
from courier.core.geometry import Pose
from courier.runs.lockstep import Lockstep
from courier.runs.metrics import HABITS, measure
from courier.sim.randomization import stream
from courier.sim.scenario import Scenario
from courier.sim.scripted import Circle, Replay, read_tracks

BASELINES = ("orca", "no_prediction")
ARRIVAL_M, CORRIDOR_M, CIRCLE_LIMIT_S = 0.5, 3.0, 20.0
MEANS = ("least_person_gap_m", "personal_space_s", "jerk_rms_mps3", *HABITS)


@dataclass(frozen=True, kw_only=True)
class CrowdSuite(Suite):
    """An episode's seed alone decides its scene."""

    tracks: Path | None  # None: the circle
    driver: str  # the config's controller, or one of BASELINES
    with_baselines: bool = False

    @property
    def title(self) -> str:
        return f"Crowd: {self.tracks.stem if self.tracks else 'circle'} ({self.driver})"

    def settings(self) -> dict[str, Any]:
        scene = str(self.tracks.resolve()) if self.tracks else "circle"
        return super().settings() | {"world": scene, "driver": self.driver}

    def check(self) -> None:
        self.scene(self.config.seed)

    def scene(self, seed: int) -> tuple[Scenario, Pose]:
        """The scenario, and the goal in it."""
        if self.tracks:
            replay = partial(Replay, recorded.crossing(read_tracks(self.tracks), seed))
            side_m = CORRIDOR_M + self.config.profile.body.width_m / 2
            bounds = (-CORRIDOR_M, -side_m, recorded.CROSSING_M + CORRIDOR_M, side_m)
            scenario = mapless_scenario(self.config, seed, bounds, Pose(), crowd=replay)
            return scenario, Pose(recorded.CROSSING_M, 0.0, math.nan)
        radius = Circle.RADIUS_M
        bounds = (-radius - CORRIDOR_M, -radius - CORRIDOR_M, radius + CORRIDOR_M, radius + CORRIDOR_M)
        scenario = mapless_scenario(
            self.config, seed, bounds, Pose(-radius), crowd=lambda: Circle(stream(seed, "circle"))
        )
        return scenario, Pose(radius, 0.0, math.nan)

    def run(self, episode: str, folder: Path) -> Row:
        scenario, goal = self.scene(int(episode))
        profile, settings = scenario.profile, self.config.settings
        if self.driver in BASELINES:
            settings = settings.changed(control={"controller": "mpc", "predict_people": self.driver != "no_prediction"})
        with Lockstep(scenario, settings) as run:
            if self.driver == "orca":
                run.stack.stages["controller"] = OrcaDriver(profile, scenario.starts[0].to(goal).xy)
            run.stack.mission.go_to(goal, run.now)
            while (ending := self._ending(run, goal)) is None:
                run.tick()
        figures = measure(run.log, profile.body)
        failure = "at_fault_contact" if figures["at_fault_contacts"] else "contact" if figures["contacts"] else ending
        row = outcome(failure, run.log.truths[-1].stamp, "" if failure else "arrived") | figures
        save_episode(
            folder, f"{self.title}, episode {episode}", scenario, run.log, row, report=self.driver not in BASELINES
        )
        return row

    def _ending(self, run: Lockstep, goal: Pose) -> str | None:
        """None while the episode goes on, which it does after a contact: the next one may be the robot's fault."""
        if not run.log.truths:
            return None
        truth, status = run.log.truths[-1], run.log.status
        endings = {
            "left_corridor": self.tracks is not None and abs(truth.pose.y) > CORRIDOR_M,
            "": truth.pose.distance(goal) < ARRIVAL_M,
            "timeout": truth.stamp >= (recorded.TIME_LIMIT_S if self.tracks else CIRCLE_LIMIT_S),
            "emergency_stop": status.paused and truth.twist.is_still,
            "gave_up": status.finished,
        }
        return next((ending for ending, reached in endings.items() if reached), None)

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return tally(rows) | {
            "episodes_at_fault": sum(row["at_fault_contacts"] > 0 for row in rows),
            "mean_arrival_s": mean_of([row for row in rows if row["success"]], "seconds"),
            **means(rows, *MEANS),
        }

    def baselines(self) -> dict[str, Suite]:
        return {name: replace(self, driver=name, with_baselines=False) for name in BASELINES if self.with_baselines}

    def compared(self, ours: Summary, baselines: Mapping[str, Summary]) -> Summary:
        drivers = {self.driver: ours, **baselines}
        return {"drivers": {name: {k: v for k, v in each.items() if k != "failures"} for name, each in drivers.items()}}
