"""`courier fleet`."""

import math
import re
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from courier.autonomy.schedule import Metronome
from courier.cli.deliver import HOST, STARTING
from courier.cli.options import DRIVER, SKY, Options, takes
from courier.cli.orders import Dates, Learned, Start, Strategy
from courier.cli.progress import Bar
from courier.cli.terminal import counted, until_interrupted
from courier.core.errors import InputError, RunError, suggestion
from courier.core.files import validate, write_text
from courier.runs.run_config import FleetConfig, Outage, robot_names
from courier.web.address import URL_FILE, Address, parse_address

if TYPE_CHECKING:
    from courier.fleet.dispatcher import Dispatcher
    from courier.fleet.link import SimulatedRobots
    from courier.fleet.orderfile import Rejected
    from courier.runs.fleet_run import FleetRun

MAX_ROBOTS, MAX_GRAPHS = 20, 6  # a graph is eight processes and 1.5 GB
MAX_NAMED = 20
WRITE_PERIOD_S = 10.0  # of orders.csv, on the wall

RobotCount = Annotated[int, typer.Option(min=1, max=MAX_ROBOTS, help="How many robots.")]


@takes("world broken pedestrians scenario randomize seed", SKY, DRIVER, "profile settings params in_process", HOST)
def fleet(
    given: Options,
    orders: Annotated[
        Path | None,
        typer.Argument(help="A CSV with pickup, dropoff, ready, deadline and weight. None implies --serve."),
    ] = None,
    robots: RobotCount = 2,
    serve: Annotated[bool, typer.Option("--serve", help="Go on taking orders until Ctrl-C.")] = False,
    start: Start = None,
    dates: Dates = None,
    strategy: Strategy = "planner",
    learned: Learned = None,
    loss: Annotated[float, typer.Option(min=0, max=1, help="The share of fleet messages that is lost.")] = 0.0,
    outage: Annotated[
        list[str] | None, typer.Option(help="Cut a robot's link: robot2:60-180 in seconds, or robot2:60 for good.")
    ] = None,
    absent: Annotated[
        float, typer.Option(min=0, max=1, help="The share of recipients who never come. With 1, type codes yourself.")
    ] = 0.0,
    charge: Annotated[
        list[float] | None,
        typer.Option(min=0, max=1, help="At the start, from 0 to 1. Repeat it for each robot."),
    ] = None,
) -> None:
    """Deliver a file of orders with several robots in one simulated world. Give the same --out again to go on."""
    from courier.fleet.dispatcher import Dispatcher
    from courier.fleet.store import resumed
    from courier.runs.delivery_scenario import broken_in, site_ways
    from courier.runs.fleet_run import FleetRun, with_fleet

    serve, names, address = serve or orders is None, robot_names(robots), parse_address(given.console)
    pace = given.pace(live=serve)
    if robots > MAX_GRAPHS and not given.in_process:
        raise InputError(f"At most {MAX_GRAPHS} robots run as ROS graphs. For more, give --in-process.")
    outages = [_parse_outage(text, names) for text in outage or ()]
    troubles = {"loss": loss, "outages": outages, "absent": absent, "charges": charge or [1.0]}
    crew = validate(FleetConfig, {"strategy": strategy, **troubles}, "options")
    config = given.config()
    site = site_ways(config.world, config.profile).world
    broken_in(site, config)  # a bad name is refused before any order is accepted
    folder = given.folder(resumes=True)
    with resumed(folder) as store:
        if learned:
            store.adopt_experience(learned)
        dispatcher = Dispatcher(site, config.profile, store, names, strategy, given.seed, config.settings.handover)
        rejected = _take_orders(dispatcher, orders, folder, start, dates, serve) if orders else []
        if dispatcher.finished and not serve:  # and the results of the run that ended them stay as they are
            print(f"They have all ended: see {folder / 'orders.csv'}. To run them again, give another --out.")
            raise typer.Exit(1 if rejected or _any_undelivered(dispatcher) else 0)
        run, crash = FleetRun(with_fleet(config, dispatcher, crew), dispatcher), None
        run.config.save(folder)
        run.truth_log.recall(folder)
        try:
            with _robots(run, folder, pace, given) as started:
                run.begin(started)
                _work(run, address, pace if given.in_process else math.inf, serve, folder, rejected)
        except RunError as error:
            if not run.has_begun:
                raise
            crash = error
        run.fleet.note()
        result = run.result() | ({"reason": str(crash)} if crash else {})
        from courier.runs.reports.fleet_page import save_fleet_run  # not in memory while the graphs run

        save_fleet_run(folder, run, result, rejected)
    _print_outcome(result, len(rejected), folder)
    raise typer.Exit(1 if crash or rejected or _any_undelivered(dispatcher) or result["at_fault_contacts"] else 0)


def _any_undelivered(dispatcher: "Dispatcher") -> bool:
    return not all(order.ended_as_asked for order in dispatcher.orders())


def _parse_outage(text: str, names: Sequence[str]) -> Outage:
    parts = re.fullmatch(r"(\w+):([0-9]{1,8})(?:-([0-9]{1,8}))?", text.strip())
    if not parts or (parts[3] and int(parts[3]) <= int(parts[2])):
        raise InputError(f"--outage takes a robot and seconds, as in robot2:60-180 or robot2:60, not '{text}'.")
    if parts[1] not in names:
        raise InputError(f"There is no robot '{parts[1]}'.{suggestion(parts[1], names)}")
    return Outage(robot=parts[1], from_s=float(parts[2]), until_s=float(parts[3]) if parts[3] else None)


def _take_orders(
    dispatcher: "Dispatcher", path: Path, folder: Path, start: str | None, dates: str | None, serve: bool
) -> list["Rejected"]:
    from courier.fleet.orderfile import load_orders, write_orders

    if path.resolve() == (folder / "orders.csv").resolve():
        raise InputError(f"The results would overwrite {path}. Give another --out.")
    loaded = load_orders(dispatcher, path, dispatcher.store.clock, start, dates)
    write_orders(folder / "orders.csv", dispatcher.store, loaded.rejected)
    unnamed = [f"And {len(loaded.rejected) - MAX_NAMED} more: see orders.csv."] * (len(loaded.rejected) > MAX_NAMED)
    for line in (*loaded.notes, *loaded.rejected[:MAX_NAMED], *unnamed):
        print(line, file=sys.stderr)
    if not (loaded.orders or serve):
        raise InputError(f"{path} has no order that the fleet can do.")
    known = len(loaded.orders) - loaded.new
    print(f"Orders accepted: {loaded.new}." + f" Already in {folder}: {known}." * bool(known), flush=True)
    return loaded.rejected


@contextmanager
def _robots(run: "FleetRun", folder: Path, pace: float, given: Options) -> Iterator["SimulatedRobots"]:
    if given.in_process:
        from courier.runs.multi_robot import FleetLockstep

        with FleetLockstep(run.config, run.scenario, run.overhear, given.gui) as lockstep:
            yield lockstep
    else:
        from courier.ros.multi_robot import fleet_graphs

        print(STARTING, file=sys.stderr)
        flags = ["--speed", str(pace), *["--gui"] * given.gui]
        with fleet_graphs(run.config, folder, given.domain, flags, run.overhear) as graphs:
            print(f"Ready in ROS domain {graphs.domain}, on loopback, under /robot1 and so on.")
            yield graphs


def _work(
    run: "FleetRun", address: Address, pace: float, serve: bool, folder: Path, rejected: Sequence["Rejected"]
) -> None:
    from courier.fleet.grants import Grants
    from courier.fleet.orderfile import write_orders
    from courier.web.api.server import serving

    store, began, writes = run.dispatcher.store, time.monotonic(), Metronome(WRITE_PERIOD_S)
    interrupted, told = until_interrupted(), len(run.truth_log.events)
    with serving(run.fleet, address, Grants(folder)) as (url, _, attend):
        write_text(folder / URL_FILE, url)
        print(f"Console: {url}", flush=True)
        with Bar("Delivering") as bar:
            while not interrupted() and (serve or not run.is_over):
                run.step(may_hurry=pace == math.inf and not serve)
                attend()
                for at, robot, text in run.truth_log.events[told:]:
                    print(f"At {at:.0f} s, {robot}: {text}", flush=True)
                if told < len(run.truth_log.events):
                    run.truth_log.save_events(folder)
                told, ended = len(run.truth_log.events), len(store.orders) - len(store.open)
                detail = f": {ended} of {len(store.orders)} orders have ended after {run.fleet.now:.0f} s"
                bar.show("Delivering", ended / max(1, len(store.orders)), detail)
                if writes.due(time.monotonic()):
                    write_orders(folder / "orders.csv", store, rejected)
                if (ahead_s := began + (run.fleet.now - run.began_at) / pace - time.monotonic()) > 0:
                    time.sleep(ahead_s)


def _print_outcome(result: dict[str, Any], rejected: int, folder: Path) -> None:
    others = {status: count for status, count in result["statuses"].items() if status != "delivered"}
    others |= {"rejected": rejected} if rejected else {}
    print(
        f"Delivered {result['delivered']} of {result['orders'] + rejected} in {result['sim_seconds']:.0f} s, "
        f"{result['late']} of them late, with {counted(result['contacts'], 'contact')}."
        + "".join(f" {status.capitalize()}: {count}." for status, count in others.items())
    )
    if result["reason"]:
        again = f"To go on, run it again with --out {shlex.quote(str(folder))}"
        print(f"It ended early: {result['reason'].rstrip('.')}. {again}")
    print(f"Report: {folder / 'report.html'}")
