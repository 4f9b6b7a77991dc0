"""Sturtevant's grid benchmarks (2012), on the A* that deliveries use, beside pyastar2d if that is installed."""

import importlib
import importlib.util
import math
import shlex
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from courier.autonomy.planning.astar import AStar, Cell
from courier.bench.report import Failure
from courier.bench.runner import NO_CONTACTS, Row, success_rate, write_results
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.core.geometry import Array, length
from courier.runs.run_config import FILE_NAME
from courier.runs.workers import Workers
from courier.world.picture import ACCENT, save_picture

FREE = b".GS"
RELATIVE_TOLERANCE = 1e-5  # some lengths are published with six digits
BATCH, PICTURES_PER_BATCH = 500, 5  # a single query is too small a job to send to a worker


class Query(NamedTuple):
    map_name: str
    shape: tuple[int, int]
    start: Cell
    goal: Cell
    optimal_length: float


def bench_grid(scenarios: Path, out: Path, episodes: int | None, workers: Workers) -> dict[str, Any]:
    """Run the first `episodes` queries of a scenario file, or all of them, and return the summary."""
    queries = read_queries(scenarios)[:episodes]
    grids = {name: read_grid(scenarios.parent / name) for name in {query.map_name for query in queries}}
    for query in queries:
        if (shape := grids[query.map_name].shape) != query.shape:
            raise InputError(f"{scenarios} is for a map of {query.shape[::-1]}, but {query.map_name} is {shape[::-1]}.")
    settings = {"suite": "grid", "scenarios": str(scenarios.resolve()), "episodes": len(queries), "seed": 0}
    write_yaml(out / FILE_NAME, settings)
    batches = {range(first, len(queries))[:BATCH]: out / "episodes" for first in range(0, len(queries), BATCH)}
    done = workers.all(partial(_search, queries, grids), batches).values()
    rows, replay = [row for batch, _ in done for row in batch], f"courier bench grid {shlex.quote(str(scenarios))}"
    failures = [
        Failure(str(number), row["reason"], f"{replay} --episodes {number + 1}", out / "episodes" / str(number))
        for number, row in enumerate(rows)
        if not row["success"]
    ]
    planners = {"courier": "", "pyastar2d": "pyastar2d_"}
    summary = {
        **success_rate(rows),
        "preprocessing": "none: the grid is only copied and given a border",
        "setup_ms": round(1000 * max(setup_s for _, setup_s in done), 2),
        "planners": {name: _figures(rows, prefix) for name, prefix in planners.items() if f"{prefix}length" in rows[0]},
    }
    write_results(out, f"A* on {scenarios.name}", rows, summary, failures)
    return summary


def _search(queries: list[Query], grids: dict[str, Array], batch: range, folder: Path) -> tuple[list[Row], float]:
    """The rows of a batch of queries, and the seconds that it took to prepare the grids."""
    AStar(np.ones((1, 2))).path((0, 0), (0, 1))  # so that no query is charged for compiling
    began = time.perf_counter()
    searches = {name: AStar(grid).path for name, grid in grids.items()}
    setup_s = time.perf_counter() - began
    peer = importlib.import_module("pyastar2d") if importlib.util.find_spec("pyastar2d") else None
    rows: list[Row] = []
    for episode in batch:
        query, grid = queries[episode], grids[queries[episode].map_name]
        path, seconds = _timed(searches[query.map_name], query.start, query.goal)
        problem = _problem(path, query, grid)
        row: Row = {"episode": episode, "success": int(not problem), "seconds": seconds, **NO_CONTACTS}
        row |= {"length": _length(path), "optimal_length": query.optimal_length}
        if peer:  # in turn with ours, so that a busy machine slows both alike
            peer_path, peer_seconds = _timed(peer.astar_path, grid, query.start, query.goal, True)
            row |= {"pyastar2d_seconds": peer_seconds, "pyastar2d_length": _length(peer_path)}
        if problem and sum(not earlier["success"] for earlier in rows) < PICTURES_PER_BATCH:
            _draw(grid, query, path, folder / str(episode) / "run.png")
        rows.append(row | {"reason": problem})
    return rows, setup_s


def read_queries(path: Path) -> list[Query]:
    queries = []
    for number, line in enumerate(_lines(path), 1):
        if not line.strip() or line.startswith(b"version"):
            continue
        try:
            _, name, *sizes, optimal = line.decode().split()
            width, height, x0, y0, x1, y1 = map(int, sizes)
            query = Query(Path(name).name, (height, width), (y0, x0), (y1, x1), float(optimal))
        except ValueError:
            columns = "bucket map width height start_x start_y goal_x goal_y optimal_length"
            raise InputError(f"{path}, line {number} is not a scenario, which reads '{columns}'.") from None
        if min(x0, y0, x1, y1) < 0 or max(x0, x1) >= width or max(y0, y1) >= height:
            raise InputError(f"{path}, line {number}: the start or the goal is outside the map.")
        if not 0 <= query.optimal_length < math.inf:
            raise InputError(f"{path}, line {number}: {optimal} is not a length.")
        queries.append(query)
    if not queries:
        raise InputError(f"{path} holds no scenarios.")
    return queries


def read_grid(path: Path) -> Array:
    """A map as costs: one where it is free, and infinity elsewhere."""
    lines = [line.strip() for line in _lines(path)]
    rows = [row for row in lines[lines.index(b"map") + 1 :] if row] if b"map" in lines else []
    if len({len(row) for row in rows}) != 1:
        raise InputError(f"{path} is not a grid map: it needs the line 'map', and then rows of one length.")
    symbols = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    return np.where(np.isin(symbols, list(FREE)), 1, np.inf).astype(np.float32)


def _lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def _timed(search: Callable[..., Array | None], *arguments: object) -> tuple[Array | None, float]:
    began = time.perf_counter()
    path = search(*arguments)
    return path, round(time.perf_counter() - began, 7)


def _length(path: Array | None) -> float | None:
    return None if path is None else round(length(path), 8)


def _problem(path: Array | None, query: Query, grid: Array) -> str:
    if path is None:
        return "no path was found"
    rows, columns = path.T
    touched = np.concatenate((grid[rows, columns], grid[rows[1:], columns[:-1]], grid[rows[:-1], columns[1:]]))
    connects = (path[[0, -1]] == (query.start, query.goal)).all() and (abs(np.diff(path, axis=0)) <= 1).all()
    if not (connects and np.isfinite(touched).all()):
        return "the path has a gap, crosses an obstacle or cuts a corner"
    if not math.isclose(length(path), query.optimal_length, rel_tol=RELATIVE_TOLERANCE):
        return f"the path is {length(path):.5f} long, and the published length is {query.optimal_length}"
    return ""


def _figures(rows: list[Row], prefix: str) -> dict[str, float]:
    times_ms = 1000 * np.array([row[f"{prefix}seconds"] for row in rows])
    found = [row for row in rows if row[f"{prefix}length"] and row["optimal_length"]]
    excess = sum(row[f"{prefix}length"] / row["optimal_length"] - 1 for row in found) / max(len(found), 1)
    return {
        "mean_ms": round(float(times_ms.mean()), 3),
        "median_ms": round(float(np.median(times_ms)), 3),
        "max_ms": round(float(times_ms.max()), 3),
        "mean_excess_length_percent": round(100 * excess, 3) or 0.0,
    }


def _draw(grid: Array, query: Query, path: Array | None, picture: Path) -> None:
    axes = Figure(figsize=(6, 6), layout="constrained").add_subplot()
    axes.imshow(np.isinf(grid), cmap="Greys", vmin=0, vmax=1.5)
    if path is not None:
        axes.plot(path[:, 1], path[:, 0], color=ACCENT)
    axes.plot(*query.start[::-1], "go", *query.goal[::-1], "r*")
    save_picture(axes, picture)
