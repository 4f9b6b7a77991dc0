"""What it costs to take in a long file of orders and plan every one of them."""

import resource
import time
from collections.abc import Sequence
from pathlib import Path

from courier.bench.fleet.workload import make_orders, write_requests
from courier.bench.runner import NO_CONTACTS, Row, Summary, write_results
from courier.core.files import write_yaml
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.forecast import plan_from_rest
from courier.fleet.orderfile import load_orders
from courier.fleet.solver import optimize
from courier.fleet.store import FILE_NAME, Store
from courier.runs.run_config import RunConfig, robot_names
from courier.world.formats.load import load_world
from courier.world.model import World


def measure_backlogs(config: RunConfig, counts: Sequence[int], robots: int, out: Path) -> Summary:
    """The memory is this whole process's peak, libraries included, so the smallest count goes first."""
    settings = config.model_dump(mode="json", include={"world", "profile", "seed"})
    write_yaml(out / "settings.yaml", settings | {"orders": counts, "robots": robots})
    world = load_world(config.world)
    rows = [_measure(world, config, count, robots, out / "episodes" / str(count)) for count in sorted(counts)]
    figures = "planned", "late", "seconds", "cpu_seconds", "intake_cpu_seconds", "peak_memory_mb"
    summary = {"robots": robots, "orders": {row["episode"]: {name: row[name] for name in figures} for row in rows}}
    write_results(out, f"Dispatching over {robots} robots", rows, summary)
    return summary


def _measure(world: World, config: RunConfig, count: int, robots: int, folder: Path) -> Row:
    for left_over in folder.glob(f"{FILE_NAME}*"):
        left_over.unlink()
    with Store(folder / FILE_NAME) as store:
        dispatcher = Dispatcher(world, config.profile, store, [])
        write_requests(folder / "requests.csv", make_orders(dispatcher.travel, count, robots, config.seed))
        began, began_cpu = time.perf_counter(), time.process_time()
        orders = load_orders(dispatcher, folder / "requests.csv", 0.0).orders
        intake_s = time.process_time() - began_cpu
        promises = plan_from_rest(optimize, dispatcher.travel, robot_names(robots), orders, config.settings)
    return {
        "episode": str(count),
        "success": int(len(promises) == count),
        "seconds": round(time.perf_counter() - began, 2),
        **NO_CONTACTS,
        "cpu_seconds": round(time.process_time() - began_cpu, 2),
        "intake_cpu_seconds": round(intake_s, 2),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "planned": len(promises),
        "late": sum(promises[order.id].is_late_for(order) for order in orders if order.id in promises),
    }
