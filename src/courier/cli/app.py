"""The tree of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from courier.cli import (
    deliver,
    dispatch,
    doctor,
    estop,
    fleet,
    identify,
    localize,
    mcp,
    operate,
    orders,
    prefer,
    profile,
    replay,
    robot,
    standin,
    study,
    train,
    world,
)
from courier.cli.bench import compare, driving, learning, parts, robots, service
from courier.core.version import version

app = typer.Typer(
    help="A ROS 2 navigation stack for a campus delivery robot, with its simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
benches = typer.Typer(help="Measure the stack. Give the same --out again to resume a suite.", no_args_is_help=True)


def _say_version(is_asked: bool) -> None:
    if is_asked:
        print(f"courier {version()}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_say_version, is_eager=True, help="Show the version and the commit.")
    ] = False,
) -> None:
    pass


COMMANDS: dict[str, Callable[..., None]] = {
    # In simulation
    "deliver": deliver.deliver,
    "sim": deliver.sim,
    "replay": replay.replay,
    "fleet": fleet.fleet,
    "study": study.study,
    "plan": world.plan,
    "train": train.train,
    "train-people": train.train_people,
    "prefer": prefer.prefer,
    "estop-test": estop.estop_test,
    # On a base, or its recording
    "robot": robot.robot,
    "dispatch": dispatch.dispatch,
    "standin": standin.standin,
    "record": robot.record,
    "doctor": doctor.doctor,
    "identify": identify.identify,
    "map": localize.map_bag,
    "localize": localize.localize,
    "track": localize.track,
    "markers": world.markers,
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
    "teleop": operate.teleop,
    "mcp": mcp.mcp,
}
BENCHES: list[Callable[..., None]] = [
    *(
        driving.deliveries,
        driving.docking,
        driving.crossings,
        driving.weather,
        driving.approaches,
        driving.ramps,
        driving.doorways,
        driving.through,
        driving.causes,
        driving.barn,
        driving.crowd,
        driving.teleop,
    ),
    *(driving.planar, learning.methods, learning.offline, learning.raters),
    *(parts.plans, parts.grid, parts.rrt),
    *(parts.map_, parts.deskew, parts.localize, parts.finding, parts.people, parts.scans, parts.ground),
    *(parts.speed, parts.policy, parts.load),
    *(robots.robots, robots.doctor, robots.identify, robots.stop),
    *(service.fleet, service.dispatch, service.routes, service.crashes, service.backlog, service.link, service.swarm),
    *(service.fidelity, service.mcp, service.console, service.soak),
    compare.compare,
]

for group, commands in ((app, COMMANDS), (benches, {each.__name__.rstrip("_"): each for each in BENCHES})):
    for name, command in commands.items():
        first_sentence = (command.__doc__ or "").partition(". ")[0].rstrip(".")  # which typer would cut short
        group.command(name, short_help=f"{first_sentence}.")(command)
world.app.command("teach")(localize.teach)
app.add_typer(profile.app, name="profile")
app.add_typer(world.app, name="world")
app.add_typer(orders.app, name="orders")
app.add_typer(dispatch.access, name="access")
app.add_typer(benches, name="bench")
