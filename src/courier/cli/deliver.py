"""`courier deliver` and `courier sim`."""

import logging
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from courier.cli.options import DRIVER, ROS_PARAMS, SKY, Options, takes
from courier.cli.progress import Bar
from courier.cli.terminal import counted
from courier.cli.world import route_findings
from courier.core.errors import InputError, NodeDied, RunError
from courier.runs.run_config import RunConfig, is_config, load_config
from courier.web.address import SITE_FILE, URL_FILE, parse_address, saved_site

if TYPE_CHECKING:
    from courier.runs.delivery_scenario import DeliveryScenario
    from courier.runs.log import EpisodeLog

STARTING = "Starting the nodes (the first time takes a minute, to compile)"
SCENE = f"world start pedestrians scenario randomize {SKY} seed"
STACK = f"{DRIVER} profile settings {ROS_PARAMS}"
HOST = "speed gui domain console out"


@takes(SCENE, "end via broken", STACK, "in_process", HOST)
def deliver(
    given: Options,
    charge: Annotated[float, typer.Option(min=0, max=1, help="Of the battery at the start, from 0 to 1.")] = 1.0,
) -> None:
    """Carry a parcel from one place to another in simulation, and write a report."""
    from courier.runs.delivery_scenario import make_delivery

    pace = given.pace()
    if given.in_process and given.console:
        raise InputError("The console is a ROS node, so --console cannot go with --in-process.")
    flags, config = _flags(pace, given), _earlier_config(given) or given.config(charge=charge)
    delivery = make_delivery(config)
    folder = given.folder(config)
    config_path = config.save(folder)
    trip = f"From {delivery.start.name} to {delivery.end.name}"
    trip += f", by {' and '.join(place.name for place in delivery.via)}" * bool(delivery.via)
    print(f"{trip}: {delivery.length_m:.0f} m across {delivery.scenario.world.name}.")
    route_findings(delivery.ways, delivery.start, *delivery.via, delivery.end)

    from courier.runs.delivery import judge, save_delivery
    from courier.runs.log import EpisodeLog

    log, costs = EpisodeLog(delivery.scenario.told_start().pose), {}
    crash: BaseException | None = None
    try:
        if given.in_process:
            _in_process(config, delivery, log, pace, given.gui, folder)
        else:
            costs = _over_ros(config_path, delivery, log, given.domain, flags)
    except (RunError, KeyboardInterrupt) as error:
        if not log.truths:
            raise
        crash = error
    result: dict[str, Any] = judge(delivery, log) | costs
    if isinstance(crash, RunError):
        failure = "node_died" if isinstance(crash, NodeDied) else "no_answer"
        result |= {"delivered": False, "failure": failure, "reason": str(crash)}
    cause = save_delivery(folder, delivery, log, result)
    outcome = "Delivered" if result["delivered"] else f"Not delivered: {result['reason'].rstrip('.')}"
    contacts = counted(result["contacts"], "contact")
    contacts += f" and {counted(result['assists'], 'assist')} by the simulated operator" if result["assists"] else ""
    print(f"{outcome}. {result['distance_m']:.0f} m in {result['sim_seconds']:.0f} s, with {contacts}.")
    if cause:
        print(f"Cause: {cause}")
    print(f"Report: {folder / 'report.html'}")
    raise typer.Exit(0 if result["delivered"] else 1)


def _earlier_config(given: Options) -> RunConfig | None:
    """The delivery to repeat, if --settings names the file that one saved."""
    if not (given.settings and is_config(given.settings)):
        return None
    earlier, more = load_config(given.settings), given.words("settings", "in_process")[2:]
    if more or earlier.on_robot or earlier.crew or earlier.mapping:
        raise InputError(
            f"{given.settings} describes a whole run. Only a simulated delivery repeats, with no other choices."
        )
    return earlier


def _in_process(
    config: RunConfig, delivery: "DeliveryScenario", log: "EpisodeLog", pace: float, gui: bool, folder: Path
) -> None:
    from courier.runs.delivery import run_in_process
    from courier.runs.lockstep import Lockstep
    from courier.runs.tape import taping

    with Bar("Starting") as bar, Lockstep(delivery.scenario, config.settings, gui, log) as run, taping(folder) as tape:
        run.tape, began = tape, time.monotonic()

        def watch(log: "EpisodeLog") -> None:
            bar.show_mission(log.status)
            if (ahead_s := began + run.now / pace - time.monotonic()) > 0:
                time.sleep(ahead_s)

        run_in_process(run, delivery, watch)


def _over_ros(
    config: Path, delivery: "DeliveryScenario", log: "EpisodeLog", domain: int | None, flags: list[str]
) -> dict[str, int]:
    from courier.ros.delivery import follow, run_on_graph
    from courier.ros.graph import Graph

    graph = Graph("deliver", config, domain, flags, fork=True)
    with console_notes(config.parent), graph, graph.client() as client, Bar(STARTING) as bar:
        follow(client, log)
        print(f"Console: {client.console_url(config.parent)}", flush=True)
        run_on_graph(graph, client, delivery, log, lambda log: bar.show_mission(log.status))
        costs = {"peak_memory_mb": graph.peak_memory_mb()}
    if not (config.parent / "bag").exists():
        logging.warning("No bag was kept. The recorder deletes it if the disk fills up, to leave room for the results.")
    return costs


def _flags(pace: float, given: Options) -> list[str]:
    return ["--speed", str(pace), *["--gui"] * given.gui, *console_flags(given.console)]


def console_flags(console: str | None) -> list[str]:
    parse_address(console)  # a bad one is refused before any node starts
    return [f"--console={console}"] * bool(console)


@contextmanager
def console_notes(folder: Path, command: str = "sim") -> Iterator[None]:
    """Clear what an earlier run's console left, and at the end say what this one saved."""
    for name in (URL_FILE, SITE_FILE):
        (folder / name).unlink(missing_ok=True)
    try:
        yield
    finally:
        if site := saved_site(folder):
            print(f"\nThe site is saved. To use it: courier {command} --world {shlex.quote(str(site))}")


@takes(SCENE, STACK, HOST)
def sim(
    given: Options,
    mapping: Annotated[
        bool, typer.Option("--map", help="The robot knows no map. Drive it by hand to make one, and name places.")
    ] = False,
) -> None:
    """Run the simulator and the whole stack until Ctrl-C. Command it from another terminal."""
    from courier.ros.graph import Graph
    from courier.runs.delivery_scenario import make_delivery

    flags = _flags(given.pace(), given)
    config = given.config(mapping=mapping, assists=False)  # whoever runs it is the operator
    delivery = make_delivery(config)
    path = config.save(given.folder(config))
    graph = Graph("sim", path, given.domain, flags, fork=True)
    with suppress(KeyboardInterrupt), console_notes(path.parent), graph:
        with graph.client() as client, Bar(STARTING):
            client.wait_until_ready()
            url = client.console_url(path.parent)
        print(f"Ready in ROS domain {graph.domain}, on loopback. The robot is at {delivery.start.name}.")
        print(f"Console: {url}")
        if mapping:
            print(f"Drive from the console to make a map. It is saved in {path.parent} as it grows.", flush=True)
        else:
            print(f"In another terminal, try: courier send --to {shlex.quote(delivery.end.name)}", flush=True)
        while True:
            time.sleep(0.2)
            graph.check()
