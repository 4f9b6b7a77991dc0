"""The graph model against PyBullet: it does again what a finished run did."""

import csv
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from courier.bench.runner import NO_CONTACTS, Row, write_results
from courier.core.errors import InputError
from courier.core.files import is_file, write_yaml
from courier.core.messages import Spot
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.graph_model import GraphFleet, make_robots
from courier.fleet.journeys import journey
from courier.fleet.orders import Request, Status
from courier.fleet.site_model import site_model
from courier.fleet.store import Store
from courier.fleet.travel import Travel, spot_of
from courier.runs.run_config import FILE_NAME, RunConfig, load_config
from courier.world.formats.load import load_world
from courier.world.places import find_place

REPEATS = 3


def check_against(run: Path, out: Path) -> dict[str, Any]:
    """`run` is the folder of `courier fleet` or of `courier bench deliveries`."""
    config = load_config(run / FILE_NAME)
    travel = site_model(load_world(config.world), config.profile).travel
    pairs = _fleet(travel, run, config) if config.crew else _deliveries(travel, run, config.settings.mission.loading_s)
    if not pairs:
        raise InputError(f"{run} holds no finished deliveries of `courier fleet` or `courier bench deliveries`.")
    real, modelled = np.array(list(pairs.values())).T
    summary = {
        "deliveries": len(pairs),
        "mean_seconds": {"pybullet": round(float(real.mean()), 1), "graph": round(float(modelled.mean()), 1)},
        "bias_percent": round(100 * float(modelled.mean() / real.mean() - 1), 1),
        "mean_error_percent": round(100 * float(np.abs(modelled / real - 1).mean()), 1),
    }
    rows: list[Row] = [
        {"episode": name, "success": 1, "seconds": round(seconds, 1), "graph_seconds": round(graph_s, 1), **NO_CONTACTS}
        for name, (seconds, graph_s) in pairs.items()
    ]
    write_yaml(out / FILE_NAME, {"run": str(run), "seed": 0})
    write_results(out, "The graph model against PyBullet", rows, summary)
    return summary


def _rows(path: Path) -> list[dict[str, str]]:
    """Without the apostrophe that keeps a place such as -3,4 from being a formula."""
    if not is_file(path):
        return []
    with path.open(encoding="utf-8", newline="") as file:
        return [{column: cell.removeprefix("'") for column, cell in row.items()} for row in csv.DictReader(file)]


def _deliveries(travel: Travel, run: Path, loading_s: float) -> dict[str, tuple[float, float]]:
    """From loading to the handover."""
    pairs, rng = {}, np.random.default_rng(0)
    for row in _rows(run / "episodes.csv"):
        if row.get("success") == "1" and row.get("from") and row.get("to"):
            start, end = (spot_of(find_place(travel.world, row[column])) for column in ("from", "to"))
            driving_s = fmean(journey(travel, start, end, (), rng).times[-1] for _ in range(10 * REPEATS))
            pairs[row["episode"]] = float(row["seconds"]), driving_s + loading_s
    return pairs


def _fleet(travel: Travel, run: Path, config: RunConfig) -> dict[str, tuple[float, float]]:
    """From ready to the handover, which includes every wait for a robot and every detour for another parcel."""
    rows = [row for row in _rows(run / "orders.csv") if row["status"] not in ("rejected", Status.CANCELLED)]
    replays = [_replay(travel, rows, config, config.seed + n) for n in range(REPEATS)]

    def pair(row: dict[str, str]) -> tuple[float, float]:
        again = fmean(store.orders[row["id"]].finished_at or store.clock for store in replays)
        return float(row["finished_at"]) - float(row["ready"]), again - float(row["ready"])

    return {row["id"]: pair(row) for row in rows if row["status"] == Status.DELIVERED}


def _replay(travel: Travel, rows: list[dict[str, str]], config: RunConfig, seed: int) -> Store:
    crew, settings = config.crew, config.settings
    assert crew
    dispatcher = Dispatcher(travel.world, travel.profile, Store(), crew.names, crew.strategy, seed, settings.handover)
    for row in rows:
        ready, deadline = float(row["ready"]), float(row["deadline"]) if row["deadline"] else None
        dispatcher.submit(Request(row["pickup"], row["dropoff"], ready, deadline, float(row["weight"]), row["id"]), 0.0)
    robots = make_robots(travel, crew.names, [Spot("", *bay) for bay in crew.bays], seed, settings=settings)
    for number, robot in enumerate(robots.values()):
        robot.charge = crew.charges[number % len(crew.charges)]
    GraphFleet(dispatcher, robots, crew.loss, seed).run()
    return dispatcher.store
