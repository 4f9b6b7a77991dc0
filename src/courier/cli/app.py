"""The tree of commands."""

from collections.abc import Callable

import typer

from courier.cli import (
    deliver,
    doctor,
    estop,
    fleet,
    identify,
    localize,
    mapping,
    markers,
    mcp,
    operate,
    orders,
    robot,
    standin,
    teleop,
    train,
    world,
)
from courier.cli.bench import compare as bench_compare
from courier.cli.bench import driving as bench
from courier.cli.bench import fleet as bench_fleet
from courier.cli.bench import parts as bench_parts
from courier.cli.bench import robots as bench_robots

app = typer.Typer(
    help="A ROS 2 navigation stack for a campus delivery robot, with its simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
benches = typer.Typer(help="Measure the stack. Give the same --out again to resume a suite.", no_args_is_help=True)

COMMANDS: dict[str, Callable[..., None]] = {
    # In simulation
    "deliver": deliver.deliver,
    "sim": deliver.sim,
    "fleet": fleet.fleet,
    "plan": world.plan,
    "train": train.train,
    "estop-test": estop.estop_test,
    # On a base, or its recording
    "robot": robot.robot,
    "standin": standin.standin,
    "record": robot.record,
    "doctor": doctor.doctor,
    "identify": identify.identify,
    "map": mapping.map_bag,
    "localize": localize.localize,
    "markers": markers.markers,
    # To a running graph
    "send": operate.send,
    "unlock": operate.unlock,
    "release": operate.release,
    "status": operate.status,
    "stop": operate.stop,
    "reset": operate.reset,
    "resume": operate.resume,
    "arm": operate.arm,
    "disarm": operate.disarm,
    "ground": operate.ground,
    "autonomy": operate.autonomy,
    "teleop": teleop.teleop,
    "mcp": mcp.mcp,
}
BENCHES: list[Callable[..., None]] = [
    *(bench.deliveries, bench.docking, bench.crossings, bench.weather, bench.barn, bench.crowd, bench.teleop),
    bench.planar,
    *(bench_parts.plans, bench_parts.grid, bench_parts.rrt),
    *(bench_parts.map_, bench_parts.deskew, bench_parts.localize, bench_parts.finding),
    *(bench_parts.speed, bench_parts.policy, bench_parts.load),
    *(bench_robots.robots, bench_robots.doctor, bench_robots.identify, bench_robots.stop),
    *(bench_fleet.fleet, bench_fleet.dispatch, bench_fleet.routes, bench_fleet.crashes, bench_fleet.backlog),
    *(bench_fleet.fidelity, bench_fleet.mcp, bench_fleet.console, bench_fleet.soak),
    bench_compare.compare,
]

for group, commands in ((app, COMMANDS), (benches, {each.__name__.rstrip("_"): each for each in BENCHES})):
    for name, command in commands.items():
        first_sentence = (command.__doc__ or "").partition(". ")[0].rstrip(".")  # which typer would cut short
        group.command(name, short_help=f"{first_sentence}.")(command)
app.add_typer(world.app, name="world")
app.add_typer(orders.app, name="orders")
app.add_typer(benches, name="bench")
