"""The `fleet` suite: a busy fleet's orders in PyBullet, with a sound link and with a lossy one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier.autonomy.schedule import Metronome
from courier.bench.fleet.workload import make_orders, write_requests
from courier.bench.runner import Row, Suite, Summary, outcome, tally, totals
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.orderfile import write_orders
from courier.fleet.store import Store
from courier.runs.delivery_scenario import site_ways
from courier.runs.fleet_run import FleetRun, with_fleet
from courier.runs.multi_robot import FleetLockstep
from courier.runs.reports.fleet_page import save_fleet_run
from courier.runs.run_config import FleetConfig, robot_names

BURDEN = 2.0  # twice what the robots could do with one parcel at a time, so they often meet
CHARGES = (1.0, 0.6, 0.3, 0.11)  # the last is little above the reserve, which the dispatcher must allow for
DELIVERED_SHARE = 39 / 40
DEADLOCK_S = 120.0  # for which no robot may stand with somewhere to go
SAVE_PERIOD_S = 120.0  # an episode is long, and its folder shows how far it has come
TOTALS = ("orders", "delivered", "robot_contacts", "deadlocks", "flat_batteries", "messages", "messages_lost")


@dataclass(frozen=True, kw_only=True)
class Fleets(Suite):
    """An episode is named by its seed and its loss, as `0-loss0.2`. The losses of one seed share their orders."""

    losses: tuple[float, ...]
    robots: int
    orders: int
    strategy: str

    @property
    def title(self) -> str:
        return f"{self.robots} robots and {self.orders} orders in {Path(self.config.world).name}"

    def settings(self) -> dict[str, Any]:
        fleet = {"robots": self.robots, "orders": self.orders, "strategy": self.strategy}
        return super().settings() | {"fleet": fleet}

    def episodes(self) -> list[str]:
        return [f"{seed}-loss{loss:g}" for seed in super().episodes() for loss in self.losses]

    def run(self, episode: str, folder: Path) -> Row:
        seed, loss = episode.split("-loss")
        config = self.config.model_copy(update={"seed": int(seed)})
        world = site_ways(config.world, config.profile).world
        with Store() as store:
            names, handover = robot_names(self.robots), config.settings.handover
            dispatcher = Dispatcher(world, config.profile, store, names, self.strategy, config.seed, handover)
            requests = make_orders(dispatcher.travel, self.orders, self.robots, config.seed, BURDEN, handover)
            write_requests(folder / "requests.csv", requests)
            dispatcher.submit_all(requests, 0.0)
            crew = FleetConfig(charges=CHARGES, strategy=self.strategy, loss=float(loss))
            run = FleetRun(with_fleet(config, dispatcher, crew), dispatcher)
            run.config.save(folder)
            savings = Metronome(SAVE_PERIOD_S)
            with FleetLockstep(run.config, run.scenario, run.overhear) as robots:
                run.begin(robots)
                while not run.is_over:
                    run.step(may_hurry=True)
                    if savings.due(run.fleet.now):
                        write_orders(folder / "orders.csv", store)
                        run.truth_log.save(folder)
            save_fleet_run(folder, run, result := run.result())
        return {"loss": float(loss), **judge(result, self.orders)}

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return {
            **tally(rows),
            **totals(rows, *TOTALS),
            "fewest_delivered": min(row["delivered"] for row in rows),
            "longest_standstill_s": max(row["longest_standstill_s"] for row in rows),
            "least_charge": min(row["least_charge"] for row in rows),
        }

    def replay(self, episode: str) -> str:
        seed, loss = episode.split("-loss")
        return self.command_line(seed=seed, episodes=1, loss=loss)


def judge(result: dict[str, Any], orders: int) -> Row:
    """A parcel that was handed over away from its drop-off does not count as delivered."""
    delivered = result["delivered"] - result["off_the_spot"]
    deadlocks = sum(robot["longest_standstill_s"] >= DEADLOCK_S for robot in result["robots"].values())
    faults = (
        (result["robot_contacts"], "robot_contact", "two robots touched"),
        (result["at_fault_contacts"], "at_fault_contact", "a robot ran into something"),
        (result["entered_hazards"], "entered_hazard", "a robot entered a hazard"),
        (result["flat_batteries"], "flat_battery", "a battery ran flat"),
        (deadlocks, "deadlock", f"a robot stood for {result['longest_standstill_s']:.0f} s with somewhere to go"),
        (delivered < DELIVERED_SHARE * orders, "undelivered", f"{delivered} of {orders} orders were delivered"),
    )
    failure, reason = next(((failure, reason) for found, failure, reason in faults if found), ("", ""))
    figures = {name: value for name, value in result.items() if name not in ("robots", "statuses", "sim_seconds")}
    verdict = outcome(failure, result["sim_seconds"], "; ".join(filter(None, (reason, result["reason"]))))
    counts = {"orders": orders, "delivered": delivered, "deadlocks": deadlocks}
    return figures | counts | verdict
