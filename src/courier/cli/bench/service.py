"""The `bench` commands for the service: a fleet, its dispatcher, the console and the MCP tools."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from courier.cli.bench.campaign import WORKERS, measure, print_summary, run
from courier.cli.fleet import RobotCount
from courier.cli.options import Options, takes
from courier.cli.orders import Strategy
from courier.cli.terminal import until_interrupted
from courier.core.errors import InputError, suggestion

ON_THE_GRAPH = f"world seed profile {WORKERS}"
MCP_TARGETS = {  # nobody but the benchmark types a code
    "fleet": ("fleet", "--serve", "--absent=1", "--in-process"),
    "graphs": ("fleet", "--serve", "--absent=1"),
    "sim": ("sim",),
}

Orders = Annotated[int, Option(min=1, max=20_000, help="How many orders in an episode.")]
Robots = Annotated[int, Option(min=1, max=1000, help="How many robots.")]


@takes("world pedestrians randomize controller seed profile settings params", WORKERS, episodes=1)
def fleet(
    given: Options,
    robots: RobotCount = 4,
    orders: Annotated[int, Option(min=1, max=1000, help="In each episode.")] = 40,
    loss: Annotated[
        list[float] | None, Option(min=0, max=1, help="The share of fleet messages lost. By default 0 and 0.2.")
    ] = None,
    strategy: Strategy = "planner",
) -> None:
    """A fleet's seeded orders in PyBullet, once for each loss. An episode takes half an hour."""
    from courier.bench.fleet.busy_fleet import Fleets

    losses = tuple(dict.fromkeys(loss or (0.0, 0.2)))
    run(given, Fleets, losses=losses, robots=robots, orders=orders, strategy=strategy)


@takes(ON_THE_GRAPH, episodes=12)
def dispatch(
    given: Options,
    orders: Orders = 40,
    robots: Robots = 4,
    burden: Annotated[float, Option(min=0.1, max=10, help="At 1, one parcel a trip keeps all robots busy.")] = 1.0,
    loss: Annotated[float, Option(min=0, max=0.9, help="The share of fleet messages that is lost.")] = 0.0,
) -> None:
    """The task planner's lateness against nearest-robot dispatch, on the graph."""
    from courier.bench.fleet.dispatching import Dispatching

    run(given, Dispatching, orders=orders, robots=robots, burden=burden, loss=loss)


@takes(ON_THE_GRAPH, episodes=3)
def routes(
    given: Options,
    days: Annotated[int, Option(min=1, max=1000, help="Working days in an episode, from 8:00 to 18:00.")] = 5,
    rush_hours: Annotated[str, Option(help="The hours at which one begins, each day.")] = "8,12,17",
    slowdown: Annotated[float, Option(min=1, max=20, help="How many times as long a crowded path takes.")] = 3.0,
) -> None:
    """Learned routes against shortest paths, on the graph, with two kinds of rush and none."""
    from courier.bench.fleet.rush_hours import RushHours

    run(given, RushHours, days=days, rush_hours=rush_hours, slowdown=slowdown)


@takes(ON_THE_GRAPH, episodes=10)
def crashes(given: Options, orders: Orders = 20, robots: Robots = 3) -> None:
    """Kill the dispatcher every few writes, and account for every order."""
    from courier.bench.fleet.crashes import Crashes

    run(given, Crashes, orders=orders, robots=robots)


@takes("world seed profile cluster out")
def backlog(
    given: Options,
    orders: Annotated[list[int] | None, Option(min=1, max=20_000, help="By default 1000, then 10000.")] = None,
    robots: Robots = 50,
) -> None:
    """The time and memory to read a file of orders, store them, and give each a robot and a turn."""
    from courier.bench.fleet.backlog import measure_backlogs

    measure(given, measure_backlogs, given.config(), orders or [1000, 10_000], robots)


@takes("cluster out")
def fidelity(
    given: Options,
    folder: Annotated[Path, Argument(help="The --out of `courier fleet` or `courier bench deliveries`.")],
) -> None:
    """Do a PyBullet run's deliveries again on the graph, and compare the times."""
    from courier.bench.fleet.fidelity import check_against

    if given.out and given.out.resolve() == folder.resolve():
        raise InputError(f"The results would overwrite those in {folder}. Give another --out.")
    measure(given, check_against, folder)


@takes("world pedestrians speed seed profile cluster out")
def mcp(
    given: Options,
    against: Annotated[str, Option(help="fleet, in one process; graphs, the fleet over ROS; or sim.")] = "fleet",
    start: Annotated[str, Option("--from", help="The pickup.")] = "Mail Room",
    end: Annotated[str, Option("--to", help="The drop-off.")] = "Library",
) -> None:
    """An MCP client orders a delivery end to end, and tries every tool that it was not granted."""
    from courier.bench.web.mcp import bench_mcp
    from courier.world.formats.load import load_world
    from courier.world.places import find_place

    if against not in MCP_TARGETS:
        raise InputError(f"There is no --against '{against}'.{suggestion(against, MCP_TARGETS)}")
    site = load_world(given.world)
    for place in (start, end):
        find_place(site, place)
    passed_on = (
        word for name in ("world", "pedestrians", "speed", "seed", "profile") for word in given.typed.get(name, ())
    )
    command = [*MCP_TARGETS[against], *passed_on, *[f"--from={start}"] * (against == "sim")]
    summary = measure(given, bench_mcp, command, {"pickup": start, "dropoff": end}, tells=True)
    raise Exit(1 if summary["failed"] else 0)


@takes("world seed profile settings cluster out", episodes=60, pedestrians=0)
def console(given: Options) -> None:
    """From a key in Chromium to cmd_vel; and braking when the tab, focus or link is lost."""
    from courier.bench.web.latency import bench_console

    measure(given, bench_console, given.config(), given.episodes, tells=True)


@takes("world seed profile settings out")
def soak(
    given: Options,
    minutes: Annotated[int, Option(min=2, max=10_000, help="How long, on the wall.")] = 60,
    first: Annotated[list[str] | None, Option("--to", help="A drop-off to begin with. Repeat it for more.")] = None,
) -> None:
    """Keep the ROS graph delivering, with a viewer at its console. Fails if its rates change or its memory grows."""
    from courier.bench.web.soak import soak

    def tell(row: dict[str, Any]) -> None:
        rates = "controller {controller_hz:.1f} Hz, gate {gate_hz:.1f} Hz, {real_time_factor:.2f} of real time"
        print(f"Minute {row['minute']} of {minutes}: {row['memory_mb']:.0f} MB, {rates.format(**row)}", flush=True)

    config, folder = given.config(), given.folder()
    summary = soak(config, minutes, first or (), until_interrupted(), tell, folder)
    print_summary(summary, folder)
    raise Exit(0 if summary["passed"] else 1)


@takes("seed out")
def link(
    given: Options,
    orders: Annotated[int, Option(min=2, max=100, help="How many orders.")] = 6,
    loss: Annotated[float, Option(min=0, max=0.9, help="The share of packets that is lost, each way.")] = 0.2,
    delay: Annotated[float, Option(min=0, max=5, help="Seconds that a packet takes, each way.")] = 0.5,
    outage: Annotated[float, Option(min=0, max=3600, help="Seconds for which each robot's link goes down.")] = 60.0,
) -> None:
    """A dispatcher and two stand-in robots on wall time, over a faulty link, with kills. It takes six minutes."""
    from courier.bench.fleet.pilot import Faults, run_pilot

    summary = run_pilot(orders, Faults(loss, delay, outage), given.seed, folder := given.folder())
    print_summary(summary, folder)
    raise Exit(0 if summary["passed"] else 1)


@takes("world seed profile out")
def swarm(
    given: Options,
    robots: Robots = 200,
    stops: Annotated[int, Option(min=1, max=1000, help="How often Stop all is pressed.")] = 20,
) -> None:
    """A dispatcher on one core, with many robots that speak its protocol and have no stack."""
    from courier.bench.fleet.swarm import run_swarm

    summary = run_swarm(given.config(), robots, stops, folder := given.folder())
    print_summary(summary, folder)
    raise Exit(0 if summary["passed"] else 1)
