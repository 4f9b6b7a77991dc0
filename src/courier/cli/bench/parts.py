"""The `bench` commands for one part: planning, localization, and what each costs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from courier.cli import bags as b
from courier.cli.bench.campaign import WORKERS, measure, print_summary, run
from courier.cli.bench.driving import BarnFolder
from courier.cli.options import Options, takes
from courier.cli.progress import Bar

MapFolders = Annotated[
    list[Path], Argument(metavar="FOLDER...", help="Each holds bag/ and reference.csv, and may hold relations.csv.")
]
GnssFolders = Annotated[
    list[Path], Argument(metavar="FOLDER...", help="Each holds bag/, and reference.csv with t, lat and lon.")
]
MAP_HELP = (
    "The map of the recording's site. The trajectory.csv that `courier map` leaves beside it relates its "
    "frame to the reference's; without one they must be the same."
)


@takes("planner seed profile", WORKERS, episodes=30)
def plans(given: Options, export: Annotated[Path, Argument(help="An OpenStreetMap export, as .osm.")]) -> None:
    """Seeded paths on an export, judged by its raw tags."""
    from courier.bench.planning.plans import Plans

    run(given, Plans, given.config(world=str(export)))


@takes("episodes", WORKERS)
def grid(
    given: Options, path: Annotated[Path, Argument(help="A Moving AI .scen file, with its map beside it.")]
) -> None:
    """A* against published optimal lengths, and against pyastar2d if that is installed."""
    from courier.bench.planning.grid import bench_grid

    folder = given.folder()
    with Bar("Searching"):
        summary = bench_grid(path, folder, given.episodes, given.workers())
    print_summary(summary, folder)


@takes("episodes seed", WORKERS, profile="jackal")
def rrt(
    given: Options,
    path: BarnFolder,
    peer_episodes: Annotated[int | None, Option(min=0, help="Run OMPL on only this many.")] = None,
) -> None:
    """RRT* on BARN worlds with the map known, and against OMPL if that is installed."""
    from courier.bench.planning.rrt import RrtSuite
    from courier.world.formats.barn import read_barn

    worlds = {str(world.number): world for world in read_barn(path)[: given.episodes]}
    run(given, RrtSuite, source=path, worlds=worlds, peer_episodes=peer_episodes)


@takes("profile settings", WORKERS)
def map_(given: Options, folders: MapFolders) -> None:
    """Map recordings, and compare each with its reference."""
    from courier.bench.localization.mapping import MapSuite

    run(given, MapSuite, folders=folders)


@takes("profile settings", WORKERS)
def people(
    given: Options,
    folders: Annotated[list[Path], Argument(help="Each holds bag/ and labels.csv. With no labels, nobody is there.")],
    first_deg: Annotated[float, Option(min=-180, max=180, help="The least bearing that was labelled.")] = -180.0,
    last_deg: Annotated[float, Option(min=-180, max=180, help="The greatest.")] = 180.0,
) -> None:
    """Track the people in recordings, and compare with their labels."""
    from courier.bench.perception.people import PeopleSuite

    run(given, PeopleSuite, folders=folders, bearings_deg=(first_deg, last_deg))


@takes("profile randomize seed", WORKERS)
def scans(given: Options, folders: Annotated[list[Path], Argument(help="Each is a bag, or holds bag/.")]) -> None:
    """Draw real scans beside simulated ones, and count the faults of each."""
    from courier.bench.perception.scans import ScansSuite

    run(given, ScansSuite, folders=folders)


@takes("profile", WORKERS)
def ground(
    given: Options,
    folder: Annotated[
        Path, Argument(help="Holds .bin scans with .label files, or .depth.png frames and cameras.json.")
    ],
) -> None:
    """Find the ground in real 3D scans, against pypatchworkpp if that is installed, and hazards in depth frames."""
    from courier.bench.perception.ground import GroundSuite

    run(given, GroundSuite, folder=folder)


@takes("seed settings", WORKERS)
def deskew(given: Options) -> None:
    """Map a room with a slow, rolling lidar while turning fast, and count the wall cells that are off."""
    from courier.bench.localization.deskew import DeskewSuite

    run(given, DeskewSuite)


@takes("odom imu fix imu_mount profile settings", WORKERS)
def localize(given: Options, folders: GnssFolders) -> None:
    """Localize on recordings with GNSS and no map, and compare with their ground truth."""
    from courier.bench.localization.gnss import GnssSuite

    run(given, GnssSuite, folders=folders, choices=b.choices(replace(given, scan="none")))


@takes("seed profile settings", WORKERS, episodes=50)
def finding(
    given: Options,
    folder: Annotated[Path, Argument(help="Holds bag/, and reference.csv with t, x, y and yaw.")],
    world: Annotated[str, Option(help=MAP_HELP)],
) -> None:
    """Find the robot on a map from seeded moments of a recording, with no starting pose."""
    from courier.bench.localization.global_localization import GlobalLocalizationSuite

    run(given, GlobalLocalizationSuite, given.config(world=world), source=folder)


@takes("world seed profile settings cluster out")
def speed(given: Options) -> None:
    """What each part costs on one core of this computer."""
    from courier.bench.speed.timing import measure_speed

    measure(given, measure_speed, given.config())


@takes("weights seed cluster out")
def policy(given: Options) -> None:
    """How long the policy takes to decide, from the raw scan to the command."""
    from courier.bench.policy.timing import time_decisions

    measure(given, time_decisions, given.config(controller="policy"))


@takes("world seed profile cluster out")
def load(
    given: Options,
    copies: Annotated[
        list[int] | None, Option(min=1, max=100, help="Lay it side by side so many times. May be repeated.")
    ] = None,
) -> None:
    """The time and memory that it takes to open a world, and to drive the first 5 s of a delivery in it."""
    from courier.bench.speed.loading import measure_loading

    measure(given, measure_loading, given.config(), copies or [1])
