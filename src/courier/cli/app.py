"""The tree of commands."""

from collections.abc import Callable

import typer

from courier.cli import (
    bench,
    bench_compare,
    bench_dispatch,
    bench_finding,
    bench_fleet,
    bench_fusion,
    bench_parts,
    bench_robots,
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
COMMANDS: tuple[Callable[..., None], ...] = (
    *(deliver.deliver, deliver.sim, fleet.fleet, mcp.mcp),
    *(robot.robot, robot.record, bench_robots.standin, doctor.doctor, identify.identify, estop.estop_test),
    *(operate.send, operate.status, operate.stop, operate.reset, operate.resume, operate.unlock),
    *(operate.arm, operate.disarm, operate.ground, operate.autonomy, teleop.teleop),
    *(world.plan, markers.markers, train.train, localize.localize),
)
BENCHES: dict[str, Callable[..., None]] = {
    **{measure.__name__: measure for measure in (*bench_parts.COMMANDS, *bench_dispatch.COMMANDS)},
    "fleet": bench_fleet.bench,
    "mcp": mcp.bench,
    "localize": bench_fusion.bench,
    "finding": bench_finding.bench,
    "map": mapping.bench,
    "policy": train.bench,
    "planar": train.bench_planar,
    "doctor": doctor.bench,
    "identify": identify.bench,
    "robots": bench_robots.bench,
    "compare": bench_compare.compare,
}

for command in COMMANDS:
    app.command()(command)
app.command("map")(mapping.map_bag)
for name, measure in BENCHES.items():
    bench.app.command(name)(measure)
app.add_typer(world.app, name="world")
app.add_typer(orders.app, name="orders")
app.add_typer(bench.app, name="bench")
