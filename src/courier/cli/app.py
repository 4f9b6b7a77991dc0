"""The tree of commands."""

from collections.abc import Callable

import typer

from courier.cli import (
    bench,
    bench_compare,
    bench_dispatch,
    bench_finding,
    bench_fleet,
    bench_localize,
    bench_parts,
    bench_robots,
    bench_soak,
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
BENCHES: dict[str, Callable[..., None]] = {
    # Driving
    "deliveries": bench.deliveries,
    "docking": bench.docking,
    "crossings": bench.crossings,
    "weather": bench.weather,
    "barn": bench.barn,
    "crowd": bench.crowd,
    "teleop": bench.teleop,
    # One part
    "plans": bench.plans,
    "grid": bench_parts.grid,
    "rrt": bench_parts.rrt,
    "map": mapping.bench,
    "localize": bench_localize.bench,
    "finding": bench_finding.bench,
    "policy": train.bench,
    "planar": train.bench_planar,
    "console": bench_parts.console,
    "stop": bench_parts.stop,
    "speed": bench_parts.speed,
    "load": bench_parts.load,
    # Real bases
    "robots": bench_robots.bench,
    "doctor": doctor.bench,
    "identify": identify.bench,
    # The service
    "fleet": bench_fleet.bench,
    "dispatch": bench_dispatch.dispatch,
    "routes": bench_dispatch.routes,
    "crashes": bench_dispatch.crashes,
    "backlog": bench_dispatch.backlog,
    "fidelity": bench_dispatch.fidelity,
    "mcp": mcp.bench,
    # Two campaigns
    "soak": bench_soak.soak,
    "compare": bench_compare.compare,
}

for group, commands in ((app, COMMANDS), (benches, BENCHES)):
    for name, command in commands.items():
        first_sentence = (command.__doc__ or "").partition(". ")[0].rstrip(".")  # which typer would cut short
        group.command(name, short_help=f"{first_sentence}.")(command)
app.add_typer(world.app, name="world")
app.add_typer(orders.app, name="orders")
app.add_typer(benches, name="bench")
