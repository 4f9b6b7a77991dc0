"""The `bench` commands in which one robot drives."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from courier.cli.bench.campaign import WORKERS, measure, run
from courier.cli.options import DRIVER, SKY, Options, takes
from courier.cli.train import require_extra
from courier.core.errors import InputError, suggestion

DRIVEN = f"randomize seed profile settings {WORKERS}"
BarnFolder = Annotated[Path, Argument(help="A folder with BARN's index.csv and worlds/.")]


@takes("world start end via broken pedestrians scenario", SKY, DRIVER, DRIVEN, episodes=20)
def deliveries(given: Options) -> None:
    """Seeded deliveries between a world's places."""
    from courier.bench.driving.deliveries import Deliveries

    run(given, Deliveries)


@takes("world pedestrians", DRIVEN, episodes=40)
def docking(
    given: Options, camera: Annotated[bool, Option(help="Without it the robot ends on lidar and GNSS.")] = True
) -> None:
    """Seeded approaches to the places that have a marker."""
    from courier.bench.driving.docking import Dockings

    config = given.config()
    run(
        given,
        Dockings,
        config if camera else config.model_copy(update={"profile": config.profile.changed(camera=None)}),
    )


@takes("world pedestrians controller", SKY, DRIVEN, episodes=200)
def crossings(
    given: Options,
    baseline: Annotated[bool, Option(help="Also run the same episodes with a robot that does not look.")] = True,
) -> None:
    """Seeded crossings of a world's streets among cars and bicycles."""
    from courier.bench.driving.crossings import RoadSuite

    run(given, RoadSuite, with_baseline=baseline)


@takes("time", DRIVEN, episodes=20)
def weather(
    given: Options,
    weather: Annotated[str, Option(help="clear, rain, fog or snow.")] = "rain",
    baseline: Annotated[bool, Option(help="Also run the same episodes with no forecast.")] = True,
) -> None:
    """Emergency stops from the speed that the weather allows, against the profile's envelope."""
    from courier.bench.stops.weather import WeatherSuite

    run(given, WeatherSuite, given.config(weather=weather), with_baseline=baseline)


@takes(DRIVEN, episodes=1000)
def approaches(given: Options) -> None:
    """The MPC, the policy and operators drive at drops, low obstacles and overhangs that the map lacks."""
    from courier.bench.driving.approaches import Approaches

    run(given, Approaches)


@takes("controller weights", DRIVEN, episodes=40)
def ramps(given: Options) -> None:
    """Ramps of 1 in 12 and lips of 2 cm, with a full payload."""
    from courier.bench.driving.ramps import Ramps

    run(given, Ramps)


@takes(DRIVER, DRIVEN, episodes=40, profile="trolley")
def doorways(given: Options) -> None:
    """Through a door 0.2 m wider than the robot, and then backward by hand at a wall."""
    from courier.bench.driving.doorways import Doorways

    run(given, Doorways)


@takes("world start end", DRIVER, DRIVEN, episodes=10, pedestrians=0)
def through(given: Options) -> None:
    """The time through four poses, against that to one goal by the same path."""
    from courier.bench.driving.through_poses import ThroughPoses

    run(given, ThroughPoses)


@takes(DRIVEN, pedestrians=0)
def causes(given: Options) -> None:
    """Ten deliveries with a planted fault each, which the report's first sentence must name."""
    from courier.bench.driving.causes import Causes

    run(given, Causes)


@takes("episodes", DRIVER, DRIVEN, profile="jackal")
def barn(
    given: Options,
    path: BarnFolder,
    only: Annotated[int | None, Option(help="Run just the world with this number.")] = None,
) -> None:
    """The BARN challenge: through dense clutter with no map."""
    from courier.bench.driving.barn import Barn
    from courier.world.formats.barn import read_barn

    worlds = {str(world.number): world for world in read_barn(path)[: given.episodes] if only in (None, world.number)}
    if not worlds:
        raise InputError(f"{path} has no world {only}.")
    run(given, Barn, source=path, worlds=worlds)


@takes("controller weights", DRIVEN, episodes=100)
def crowd(
    given: Options,
    path: Annotated[Path | None, Argument(help="A CSV of t, id, x, y. Without it, the circle.")] = None,
    baselines: Annotated[bool, Option(help="Also run ORCA, and the MPC without prediction.")] = True,
) -> None:
    """Crossings through people who do not give way."""
    from courier.bench.driving.crowd import CrowdSuite

    config = given.config()
    run(given, CrowdSuite, config, tracks=path, driver=config.settings.control.controller, with_baselines=baselines)


@takes(DRIVEN, episodes=311)
def teleop(
    given: Options,
    assistance: Annotated[str | None, Option(help="Only manual, brake or assisted. By default all.")] = None,
) -> None:
    """Simulated operators in doorways, corridors and crowds, with three kinds of help for each seed."""
    from courier.bench.teleop.suite import ASSISTANCE, TeleopSuite

    if assistance not in (None, *ASSISTANCE):
        raise InputError(f"There is no assistance '{assistance}'.{suggestion(str(assistance), ASSISTANCE)}")
    run(given, TeleopSuite, assistance=(assistance,) if assistance else ASSISTANCE)


@takes("weights randomize profile seed cluster out")
def planar(given: Options) -> None:
    """The policy on 2,000 unseen episodes in the planar simulator, and that simulator's speed on one core."""
    require_extra()
    from courier.bench.policy.planar import examine

    measure(given, examine, given.config(controller="policy"), given.profile, given.randomize)
