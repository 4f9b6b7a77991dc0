"""The graph-level simulation against PyBullet: it does again what a finished run did."""

import csv
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from courier.errors import InputError
from courier.evaluation.graphsim import GraphFleet, muster
from courier.evaluation.journeys import journey
from courier.evaluation.suite import Row, write_results
from courier.files import is_file
from courier.fleet import store as stored
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.orders import Order, Request, Status
from courier.fleet.rounds import HANDLING_S
from courier.fleet.store import Store, open_run
from courier.fleet.survey import survey
from courier.fleet.travel import Travel, spot_of
from courier.messages import Spot
from courier.recipe import FILE_NAME, Crew, load_recipe
from courier.tasks import Action
from courier.world.load import load_world
from courier.world.places import find_place

REPEATS = 5


def check_against(run: Path, out: Path) -> dict[str, Any]:
    """`run` is the folder of `courier fleet` or of `courier bench deliveries`."""
    recipe = load_recipe(run / FILE_NAME)
    travel = survey(load_world(recipe.world), recipe.profile).travel
    if recipe.crew and is_file(run / stored.FILE_NAME):
        pairs, more = _fleet(travel, run, recipe.crew)
    else:
        pairs, more = _deliveries(travel, run), {}
    if not pairs:
        raise InputError(f"{run} holds no finished deliveries of `courier fleet` or `courier bench deliveries`.")
    real, modelled = np.array(list(pairs.values())).T
    summary = {
        "deliveries": len(pairs),
        "mean_seconds": {"pybullet": round(float(real.mean()), 1), "graph": round(float(modelled.mean()), 1)},
        "bias_percent": round(100 * float(modelled.mean() / real.mean() - 1), 1),
        "mean_error_percent": round(100 * float(np.abs(modelled / real - 1).mean()), 1),
        **more,
    }
    untouched = {"success": 1, "contacts": 0, "at_fault_contacts": 0}
    rows: list[Row] = [
        {"episode": name, "seconds": round(seconds, 1), "graph_seconds": round(graph_s, 1), **untouched}
        for name, (seconds, graph_s) in pairs.items()
    ]
    write_results(out, "The graph-level simulation against PyBullet", rows, summary)
    return summary


def _deliveries(travel: Travel, run: Path) -> dict[str, tuple[float, float]]:
    """From loading to the handover."""
    if not is_file(run / "episodes.csv"):
        return {}
    pairs, rng = {}, np.random.default_rng(0)
    for row in csv.DictReader((run / "episodes.csv").read_text(encoding="utf-8").splitlines()):
        if row.get("success") == "1" and row.get("from") and row.get("to"):
            start, end = (spot_of(find_place(travel.world, row[column])) for column in ("from", "to"))
            driving_s = fmean(journey(travel, start, end, (), rng).times[-1] for _ in range(10 * REPEATS))
            handling_s = HANDLING_S[Action.PICKUP] + HANDLING_S[Action.DROPOFF]
            pairs[row["episode"]] = float(row["seconds"]), driving_s + handling_s
    return pairs


def _fleet(travel: Travel, run: Path, crew: Crew) -> tuple[dict[str, tuple[float, float]], dict[str, Any]]:
    """From ready to the handover, which includes every wait for a robot."""
    with open_run(run) as store:
        real = [order for order in store.orders.values() if order.status is Status.DELIVERED]
    replays = [_replay(travel, real, crew, seed) for seed in range(REPEATS if real else 0)]

    def took_s(order: Order) -> float:
        return (order.finished_at or 0.0) - order.ready

    def figures(runs: list[list[Order]]) -> dict[str, float]:
        return {
            "mean_lateness_s": round(fmean(order.lateness_s or 0.0 for orders in runs for order in orders), 1),
            "last_delivery_s": round(fmean(max(order.finished_at or 0.0 for order in orders) for orders in runs)),
        }

    pairs = {order.id: (took_s(order), fmean(map(took_s, again))) for order, *again in zip(real, *replays, strict=True)}
    return pairs, {"fleet": {"pybullet": figures([real]), "graph": figures(replays)}} if real else {}


def _replay(travel: Travel, orders: list[Order], crew: Crew, seed: int) -> list[Order]:
    dispatcher = Dispatcher(travel.world, travel.profile, Store(), crew.names, crew.strategy, seed)
    requests = [Request(o.pickup.name, o.dropoff.name, o.ready, o.deadline, o.weight_kg) for o in orders]
    dispatcher.submit_all(requests, 0.0)
    robots = muster(travel, crew.names, [Spot("", *bay) for bay in crew.bays], seed)
    for number, robot in enumerate(robots.values()):
        robot.charge = crew.charges[number % len(crew.charges)]
    GraphFleet(dispatcher, robots, crew.loss, seed).run()
    return dispatcher.orders()
