"""The `weather` suite: an emergency stop from whatever speed the robot allows itself, in the worst case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from courier.autonomy.mission.mission import Order
from courier.bench.driving.mapless import mapless_scenario
from courier.bench.runner import Row, Suite, Summary, mean_of, outcome, save_episode, tally
from courier.core.geometry import Pose, Twist, length
from courier.core.profile import Profile
from courier.core.readings import Estop
from courier.runs.lockstep import Lockstep
from courier.runs.metrics import measure
from courier.sim.scenario import Scenario
from courier.testing.stop_rig.trial import promised_stop_m
from courier.world.model import Place

BOUNDS, GOAL = (-5.0, -8.0, 25.0, 8.0), Place("the far end", 20.0, 0.0)
RUN_UP_S, STOPPING_S = 4.0, 8.0
UP_TO_SPEED = 0.85  # of the speed that the gate allows: a stop from less would prove nothing


def envelope_m(profile: Profile) -> float:
    """The longest stop that the profile allows for: from top speed, on the worst ground that needs no warning."""
    return promised_stop_m(profile, profile.envelope.min_friction, Twist(profile.limits.speed_mps, 0.0))


@dataclass(frozen=True, kw_only=True)
class WeatherSuite(Suite):
    forecast: bool = True  # or nobody tells the robot of the weather
    with_baseline: bool = False

    @property
    def title(self) -> str:
        sky = self.config.randomization
        return f"Stops: {sky.weather}, {sky.time}{'' if self.forecast else ', with no forecast'}"

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"forecast": self.forecast}

    def scenario(self, seed: int) -> Scenario:
        """With a full payload, and the longest command delay in the envelope."""
        drawn = mapless_scenario(self.config, seed, BOUNDS, Pose())
        worst: dict[str, object] = {"payload_share": 1.0, "command_delay_s": drawn.profile.envelope.max_delay_s}
        if not self.forecast:  # the weather's grip and visibility are drawn already, and stay
            worst |= {"weather": "clear", "time": "day"}
        return replace(drawn, conditions=drawn.conditions.model_copy(update=worst))

    def run(self, episode: str, folder: Path) -> Row:
        scenario, settings = self.scenario(int(episode)), self.config.settings
        with Lockstep(scenario, settings) as run:
            run.stack.mission.deliver(Order(None, GOAL, "4711"), run.now)
            while run.now < settings.mission.loading_s + RUN_UP_S:
                run.tick()
            speed_mps, cap_mps = run.robot.state.twist.v, run.log.safety.speed_cap_mps
            stop_m = _stop_m(run)
        limit_m = envelope_m(scenario.profile)
        faults = (
            (stop_m > limit_m, "overrun", f"it took {stop_m:.2f} m to stop, not {limit_m:.2f}"),
            (speed_mps <= UP_TO_SPEED * cap_mps, "too_slow", f"it reached {speed_mps:.2f} m/s, not {cap_mps:.2f}"),
        )
        failure, reason = next(((failure, reason) for found, failure, reason in faults if found), ("", "stopped"))
        figures = {"friction": scenario.conditions.friction, "speed_mps": speed_mps, "stop_m": stop_m}
        row = outcome(failure, run.now, reason) | {name: round(float(value), 3) for name, value in figures.items()}
        row |= measure(run.log, scenario.profile.body)
        save_episode(folder, self.title, scenario, run.log, row, report=self.forecast)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return tally(rows) | {
            "mean_speed_mps": mean_of(rows, "speed_mps"),
            "longest_stop_m": max(row["stop_m"] for row in rows),
            "envelope_m": round(envelope_m(self.config.profile), 3),
        }

    def baselines(self) -> dict[str, Suite]:
        return {"no-forecast": replace(self, forecast=False, with_baseline=False)} if self.with_baseline else {}

    def compared(self, ours: Summary, baselines: Mapping[str, Summary]) -> Summary:
        return {"no_forecast": {name: baselines["no-forecast"].get(name) for name in ("successes", "longest_stop_m")}}


def _stop_m(run: Lockstep) -> float:
    """Press the stop, and follow the body to rest, whichever way it slides."""
    run.send(Estop(run.now, True))
    path, ends_at = [run.robot.state.pose.xy], run.now + STOPPING_S
    while not Twist(float(np.hypot(*run.robot.state.velocity[:2])), 0.0).is_still and run.now < ends_at:
        run.tick()
        path.append(run.robot.state.pose.xy)
    return length(np.array(path))
