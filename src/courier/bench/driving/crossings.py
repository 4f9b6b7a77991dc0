"""The `crossings` suite: over a street in traffic, from a few metres before the kerb to a few beyond the other."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from courier.autonomy.mission.gap_acceptance import NO_GAP_S
from courier.autonomy.mission.mission import Mission
from courier.bench.runner import Row, Suite, Summary, means, outcome, save_episode, tally, totals
from courier.core.body import Body
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Leg
from courier.core.motion.footprint import corners
from courier.runs.delivery_scenario import SHORTEST_ROUTE_M, site_ways
from courier.runs.lockstep import Lockstep
from courier.runs.log import EpisodeLog
from courier.runs.metrics import FROZEN_MPS, entered_hazard, measure
from courier.runs.run_config import RunConfig
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario, along_route
from courier.sim.traffic import SIGHT_M
from courier.world.model import World
from courier.world.passages import Passage

RUN_UP_M, RUN_OUT_M, ASIDE_M = 4.0, 3.0, 1.5
OVER_M = 1.0  # beyond the far kerb, the episode ends
TIME_LIMIT_S = NO_GAP_S + 30.0


@dataclass(frozen=True, kw_only=True)
class RoadSuite(Suite):
    """The seeds go round the world's crossings, each way."""

    looks: bool = True  # or the robot takes the street for an empty road
    with_baseline: bool = False

    @property
    def title(self) -> str:
        return "Crossing in traffic" if self.looks else "Crossing without looking"

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"looks": self.looks}

    def check(self) -> None:
        set_scene(self.config, self.config.seed)

    def run(self, episode: str, folder: Path) -> Row:
        ways = site_ways(self.config.world, self.config.profile)
        scenario, crossing, entrance = set_scene(self.config, int(episode))
        with Lockstep(scenario, self.config.settings) as run:
            if not self.looks:
                mission = Mission(_without_streets(ways.world), scenario.profile, self.config.settings.mission)
                run.stack.stages["mission"] = mission
            run.stack.mission.go_to(goal_beyond(crossing, entrance), run.now)
            while not _is_over(run.log, crossing, entrance):
                run.tick()
        row = judge(run.log, scenario, crossing, entrance)
        save_episode(folder, f"Over {crossing.name}", scenario, run.log, row, report=self.looks)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        crossed = [row for row in rows if row["crossed"]]
        summary = tally(rows) | totals(rows, "crossed", "hit_by_vehicle")
        summary["crossed_alone"] = sum(not row.get("assists") for row in crossed)
        for column in ("wait_s", "on_road_s") if crossed else ():
            summary |= means(crossed, column) | {f"longest_{column}": max(row[column] for row in crossed)}
        for column in ("least_vehicle_gap_m", "least_lead_m"):
            summary[column] = min((row[column] for row in rows if row[column] is not None), default=None)
        return summary

    def baselines(self) -> dict[str, Suite]:
        return {"not-looking": replace(self, looks=False, with_baseline=False)} if self.with_baseline else {}

    def compared(self, ours: Summary, baselines: Mapping[str, Summary]) -> Summary:
        careless = baselines["not-looking"]
        return {"not_looking": {name: careless.get(name) for name in ("episodes", "hit_by_vehicle", "contacts")}}


def set_scene(config: RunConfig, seed: int) -> tuple[Scenario, Passage, Pose]:
    """The scenario, the crossing and its entrance. People and clutter are spread as over a delivery's whole route."""
    ways, rng = site_ways(config.world, config.profile), stream(seed, "crossing")
    world = ways.world
    if not (crossings := world.levels[0].crossings):
        raise InputError(f"{world.name} has no crossing.")
    crossing = crossings[seed // 2 % len(crossings)]
    entrance = crossing.entrance(forward=seed % 2 == 0)
    spots = entrance.apply(
        np.column_stack((rng.uniform(-RUN_UP_M, -RUN_UP_M / 2, 50), rng.uniform(-1, 1, 50) * ASIDE_M))
    )
    start, goal = spots[ways.roadmap(0).holds(spots).argmax()], goal_beyond(crossing, entrance).xy
    onward = (ways.roadmap(0).towards(place.xy).route_from(goal) for place in world.places if place.level == 0)
    lines = [np.vstack((start, entrance.xy, line)) for line in onward if line is not None] or [np.array((start, goal))]
    route = min(lines, key=lambda line: abs(shapely.LineString(line).length - 2 * SHORTEST_ROUTE_M))
    conditions = draw_conditions(config.randomization, seed)
    return along_route(ways, [Leg(0, route)], config.profile, conditions, seed), crossing, entrance


def goal_beyond(crossing: Passage, entrance: Pose) -> Pose:
    return Pose.at(entrance.compose(Pose(crossing.line.length + RUN_OUT_M)).xy, math.nan)


def _without_streets(world: World) -> World:
    levels = (replace(level, features=tuple(f for f in level.features if not f.has_traffic)) for level in world.levels)
    return replace(world, levels=tuple(levels))


def _is_across(log: EpisodeLog, crossing: Passage, entrance: Pose) -> bool:
    return entrance.to(log.truths[-1].pose).x > crossing.line.length + OVER_M


def _is_over(log: EpisodeLog, crossing: Passage, entrance: Pose) -> bool:
    has_ended = log.status.finished or log.status.paused
    return bool(log.truths) and (
        has_ended or _is_across(log, crossing, entrance) or log.truths[-1].stamp > TIME_LIMIT_S
    )


def vehicle_gaps_m(log: EpisodeLog, body: Body) -> tuple[float, float]:
    """The least gap between the body and a vehicle, and the least lead on one that was heading straight for it."""
    gap_m = lead_m = math.inf
    for truth in log.truths:
        outline = corners(np.array([truth.pose]), body.outline)[0]
        for x, y, yaw, length_m, width_m in truth.vehicles:
            seen = shapely.polygons(Pose(x, y, yaw).inverse().apply(outline))
            to_vehicle_m = seen.distance(shapely.box(-length_m / 2, -width_m / 2, length_m / 2, width_m / 2))
            gap_m = min(gap_m, to_vehicle_m)
            if seen.intersects(shapely.box(0, -width_m / 2, SIGHT_M, width_m / 2)):
                lead_m = min(lead_m, to_vehicle_m)
    return gap_m, lead_m


def judge(log: EpisodeLog, scenario: Scenario, crossing: Passage, entrance: Pose) -> Row:
    """By the truth. Any contact is a failure, whoever is at fault."""
    body, last, table = scenario.profile.body, log.truths[-1], log.table()
    gap_m, lead_m = vehicle_gaps_m(log, body)
    ahead_m = entrance.inverse().apply(log.path())[:, 0]
    on_road = (ahead_m > -body.front_m) & (ahead_m < crossing.line.length + body.back_m)
    row_s, crossed = last.stamp / max(1, len(log.truths) - 1), _is_across(log, crossing, entrance)
    hazard = entered_hazard(log, body, scenario.true_levels)
    faults = (
        (gap_m == 0, "hit_by_vehicle", "a vehicle touched the robot"),
        (last.contacts > 0, "contact", "the robot touched someone or something"),
        (hazard is not None, "entered_hazard", f"the robot left the crossing, for ground that is mapped as {hazard}"),
        (not crossed, log.status.failure or "timeout", log.status.reason or "it did not get across in time"),
    )
    failure, reason = next(((failure, reason) for found, failure, reason in faults if found), ("", "crossed"))
    figures = {
        "wait_s": row_s * np.count_nonzero((ahead_m < 0) & (np.abs(table["v"]) < FROZEN_MPS)),
        "on_road_s": row_s * np.count_nonzero(on_road),
        "least_vehicle_gap_m": gap_m,
        "least_lead_m": lead_m,
    }
    return {
        **outcome(failure, last.stamp, reason),
        "crossing": crossing.name,
        "crossed": int(crossed),
        "assists": log.status.assists,
        "hit_by_vehicle": int(gap_m == 0),
        **{name: round(float(value), 2) if math.isfinite(value) else None for name, value in figures.items()},
        **measure(log, body),
    }
