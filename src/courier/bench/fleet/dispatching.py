"""The `dispatch` suite: the task planner against nearest-robot dispatch, on the same orders, on the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from courier.bench.fleet.graphsuite import GraphSuite
from courier.bench.fleet.workload import make_orders, write_requests
from courier.bench.intervals import mean
from courier.bench.runner import Row, Summary, mean_of, outcome
from courier.fleet.dispatcher import STRATEGIES, Dispatcher
from courier.fleet.graph_model import GraphFleet, make_robots
from courier.fleet.orderfile import summarize
from courier.fleet.store import Store
from courier.runs.run_config import robot_names

FIGURES = ("delivered", "late", "mean_lateness_s", "distance_m")


@dataclass(frozen=True, kw_only=True)
class Dispatching(GraphSuite):
    orders: int
    robots: int
    burden: float
    loss: float

    title = "The task planner against nearest-robot dispatch"

    def run(self, episode: str, folder: Path) -> Row:
        travel, names, seed = self.site_model.travel, robot_names(self.robots), int(episode)
        requests = make_orders(travel, self.orders, self.robots, seed, self.burden)
        write_requests(folder / "requests.csv", requests)
        figures, troubles, seconds = dict[str, Any](), [], 0.0
        for strategy in STRATEGIES:
            dispatcher = Dispatcher(travel.world, travel.profile, Store(), names, strategy, seed)
            dispatcher.submit_all(requests, 0.0)
            fleet = GraphFleet(dispatcher, make_robots(travel, names, travel.served_places(), seed), self.loss, seed)
            fleet.run()
            result = summarize(dispatcher.orders())
            result["distance_m"] = round(sum(robot.driven_m for robot in fleet.robots.values()))
            figures |= {f"{strategy}_{figure}": result[figure] for figure in FIGURES}
            seconds = max(seconds, fleet.now)
            if result["delivered"] < self.orders:
                troubles.append(f"{strategy} delivered {result['delivered']} of {self.orders}")
        return outcome("dispatch" if troubles else "", round(seconds, 1), "; ".join(troubles)) | figures

    def summarize(self, rows: Sequence[Row]) -> Summary:
        """The gain is paired: both strategies had each episode's orders."""
        gains = [(row["nearest_mean_lateness_s"] or 0) - (row["planner_mean_lateness_s"] or 0) for row in rows]
        return {
            "episodes": len(rows),
            "strategies": {name: {f: mean_of(rows, f"{name}_{f}") for f in FIGURES} for name in STRATEGIES},
            "lateness_saved_s": round(float(np.mean(gains)), 1),
            "lateness_saved_s_95ci": [round(end, 1) for end in mean(np.array(gains))[1:]] if gains[1:] else None,
            "planner_better": sum(gain > 0 for gain in gains),
            "planner_worse": sum(gain < 0 for gain in gains),
        }
