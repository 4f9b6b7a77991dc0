"""RRT* on the BARN worlds with the map known: does it solve them, and how soon is its path nearly its best?"""

import importlib.util
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely
from matplotlib.figure import Figure

from courier.autonomy.planning.rrt import RrtStar
from courier.autonomy.planning.terrain import Terrain
from courier.bench.planning.path_check import least_gap_m, path_problem, swept_ground
from courier.bench.runner import Row, Suite, Summary, mean_of, outcome, success_rate
from courier.core.geometry import Array, length
from courier.core.profile import Profile
from courier.world.formats.barn import BarnWorld
from courier.world.picture import ACCENT, INK, fill, save_picture
from courier.world.shapes import Bounds

BUDGETS_S = (0.2, 5.0)  # early and final
NEARLY = 1.1  # the early length may be this many times the final one
BATCH = 50  # iterations between looks at the clock
RUN_OFF_M = 1.0


@dataclass(frozen=True, kw_only=True)
class RrtSuite(Suite):
    source: Path
    worlds: dict[str, BarnWorld]  # by number
    peer_episodes: int | None = None  # OMPL, if it is installed, plans in the first so many worlds, or all
    title, resumes = "RRT* on BARN, with the map known", False

    def settings(self) -> dict[str, Any]:
        own = {"suite": "rrt", "folder": str(self.source.resolve()), "episodes": len(self.worlds)}
        return own | {"budgets_s": list(BUDGETS_S)} | self.config.model_dump(mode="json", include={"seed", "profile"})

    def episodes(self) -> list[str]:
        return list(self.worlds)

    def run(self, episode: str, folder: Path) -> Row:
        world, profile, seed = self.worlds[episode], self.config.profile, self.config.seed
        _search(world, profile, seed).grow(1)  # so that no world is charged for compiling
        row, path = _episode(world, profile, seed)
        if row["failure"]:
            _draw(world, path, profile, folder / "run.png")
        has_peer = episode in self.episodes()[: self.peer_episodes] and importlib.util.find_spec("ompl")
        return row | (_ompl_figures(world, profile, seed) if has_peer else {})

    def summarize(self, rows: Sequence[Row]) -> Summary:
        planners = {"courier": _figures(rows, "")}
        summary = success_rate(rows) | {"early_s": BUDGETS_S[0], "final_s": BUDGETS_S[1], "planners": planners}
        if compared := [row for row in rows if "ompl_length" in row]:
            planners["ompl"] = _figures(compared, "ompl_")
            if len(compared) < len(rows):
                planners["courier, on OMPL's worlds"] = _figures(compared, "")
            callback = {name: mean_of(compared, f"ompl_callback_{name}") for name in ("calls", "share_of_time")}
            summary["ompl_python_callback_per_world"] = callback
        return summary

    def replay(self, episode: str) -> str:
        return self.command_line(episodes=self.episodes().index(episode) + 1)


def course(world: BarnWorld) -> Bounds:
    """Between the side walls, and from the back wall to just past the goal, so there is no way round the outside."""
    (west, south), (east, north) = world.cylinders[:, :2].min(axis=0), world.cylinders[:, :2].max(axis=0)
    ends = world.start.y, world.goal[1]
    return west, min(south, min(ends) - RUN_OFF_M), east, max(north, max(ends) + RUN_OFF_M)


def _search(world: BarnWorld, profile: Profile, seed: int) -> RrtStar:
    return RrtStar(world.start, world.goal, world.cylinders, Terrain.even(course(world)), profile, seed)


def _episode(world: BarnWorld, profile: Profile, seed: int) -> tuple[Row, Array | None]:
    began, paths, path, iterations = time.perf_counter(), [], None, 0
    search = _search(world, profile, seed)
    for budget_s in BUDGETS_S:
        while time.perf_counter() - began < budget_s:  # so a batch that overran a budget does not count toward it
            path = search.path()
            search.grow(BATCH)
            iterations += BATCH
        paths.append(path)
    seconds = time.perf_counter() - began

    problems = [path_problem(poses, world.start, world.goal, world.cylinders, profile) for poses in paths]
    early, final = (
        None if poses is None or problem else round(length(poses[:, :2]), 4)
        for poses, problem in zip(paths, problems, strict=True)
    )
    if not (final and early):
        reason = problems[1] or f"after {BUDGETS_S[0]} s {problems[0]}"
    elif early > NEARLY * final:
        reason = f"after {BUDGETS_S[0]} s the path was {early / final - 1:.0%} longer"
    else:
        reason = ""
    failure = "unsolved" if final is None else "slow" if reason else ""
    row = outcome(failure, round(seconds, 3), reason) | {"success": int(final is not None)}  # a slow one is listed too
    gap_m = None if path is None else round(least_gap_m(path, world.cylinders, profile), 4)
    measured = {"early_length": early, "length": final, "least_gap_m": gap_m, "iterations": iterations}
    return row | measured, path


def _ompl_figures(world: BarnWorld, profile: Profile, seed: int) -> Row:
    from courier.bench.planning.ompl_peer import run_ompl, seed_ompl

    seed_ompl(seed)
    (early, final), calls, share = run_ompl(world, course(world), profile, BUDGETS_S)
    callback = {"ompl_callback_calls": calls, "ompl_callback_share_of_time": round(share, 3)}
    return {"ompl_early_length": early, "ompl_length": final} | callback


def _figures(rows: Sequence[Row], prefix: str) -> dict[str, Any]:
    lengths = [(row[f"{prefix}early_length"], row[f"{prefix}length"]) for row in rows]
    ratios = [early / final for early, final in lengths if early and final]
    return {
        "worlds": len(rows),
        "solved": sum(final is not None for _, final in lengths),
        "solved_early": len(ratios),
        "early_within_10_percent": sum(ratio <= NEARLY for ratio in ratios),
        "worst_early_excess_percent": round(100 * (max(ratios) - 1), 2) if ratios else None,
        "mean_length_m": mean_of(rows, f"{prefix}length"),
    }


def _draw(world: BarnWorld, path: Array | None, profile: Profile, picture: Path) -> None:
    axes = Figure(figsize=(3.5, 8), layout="constrained").add_subplot(aspect="equal")
    west, south, east, north = course(world)
    axes.set(xlim=(west, east), ylim=(south, north))
    if path is not None:
        fill(axes, [shapely.union_all(swept_ground(path, profile))], facecolor=ACCENT, alpha=0.4)
    fill(axes, shapely.buffer(shapely.points(world.cylinders[:, :2]), world.cylinders[:, 2]), facecolor=INK)
    axes.plot(*world.start.xy, "go", *world.goal, "r*")
    save_picture(axes, picture)
