"""The tree of commands."""

import typer

from courier.cli import (
    bench,
    bench_compare,
    bench_dispatch,
    bench_finding,
    bench_fleet,
    bench_fusion,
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
for command in (deliver.deliver, deliver.sim, robot.robot, robot.record, operate.arm, operate.disarm):
    app.command()(command)
for request in (operate.send, operate.status, operate.stop, operate.reset, operate.resume, operate.unlock):
    app.command()(request)
for driving in (teleop.teleop, operate.autonomy):
    app.command()(driving)
app.command()(operate.ground)
app.command()(fleet.fleet)
app.command()(mcp.mcp)
app.command()(estop.estop_test)
app.command()(bench_robots.standin)
app.command()(world.plan)
app.command()(markers.markers)
app.command()(train.train)
app.command()(doctor.doctor)
app.command()(identify.identify)
app.command()(localize.localize)
app.command("map")(mapping.map_bag)
for name, suite in (("localize", bench_fusion), ("finding", bench_finding), ("map", mapping), ("policy", train)):
    bench.app.command(name)(suite.bench)
bench.app.command("mcp")(mcp.bench)
bench.app.command("fleet")(bench_fleet.bench)
for measure in bench_dispatch.COMMANDS:
    bench.app.command()(measure)
bench.app.command("doctor")(doctor.bench)
bench.app.command("identify")(identify.bench)
bench.app.command("robots")(bench_robots.bench)
bench.app.command("planar")(train.bench_planar)
bench.app.command()(bench_compare.compare)
app.add_typer(world.app, name="world")
app.add_typer(orders.app, name="orders")
app.add_typer(bench.app, name="bench")
