"""The commands that run a stage on a recording: `courier localize`, `map`, `track` and `world teach`."""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np
from typer import Option

from courier.cli import bags as b
from courier.cli.options import SENSORS, Options, takes
from courier.core.errors import RunError
from courier.core.geometry import Pose
from courier.core.settings import load_settings

if TYPE_CHECKING:
    from courier.recordings.track import Track

MAX_REASONS = 8
LATE_S = 3.0

WorldName = Annotated[
    str | None,
    Option(
        help="A shipped name, a world YAML, an .osm or .osm.pbf file, or a ROS map YAML. "
        "With none, the frame is east and north of the first fix, or else the odometry's."
    ),
]
Start = Annotated[
    str | None,
    Option(metavar="X,Y,YAW", help="Where the robot starts, in metres and radians. By default it finds itself."),
]
Seed = Annotated[int, Option(min=0, help="Saved with the settings. Every seed gives the same result.")]


@takes("profile settings out", SENSORS)
def localize(given: Options, bag: b.BagPath, world: WorldName = None, start: Start = None, seed: Seed = 0) -> None:
    """Run the localization stage on a recording, and write its trajectory and a picture."""
    from courier.recordings import localizing
    from courier.recordings.bag import Bag
    from courier.recordings.picture import draw_track
    from courier.world.picture import save_picture

    pose = _start_pose(start)
    stack = load_settings(given.settings)
    with Bag(bag, b.choices(given)) as recording:
        site = localizing.world_for(world, recording)
        told = localizing.starting_pose(recording, pose, framed=bool(world or site.datum))
        folder = given.folder()
        track = localizing.localize(recording, b.with_progress(recording, "Localizing"), site, stack, told)
        if not len(track.rows):
            raise RunError(
                f"No scan or fix places the robot in {site.name}. Say where it starts, with --start X,Y,YAW."
            )
        datum = site.datum and site.datum.model_dump()
        recording.save_settings(folder, stack, seed, world=world, start=pose and list(pose), datum=datum)
    track.save(folder / "trajectory.csv", site.datum if track.fixes else None)
    save_picture(draw_track(track, site), folder / "trajectory.png")
    print(_summary(track))
    print(f"Trajectory: {folder / 'trajectory.csv'}\nPicture: {folder / 'trajectory.png'}")


def _start_pose(typed: str | None) -> Pose | None:
    form = "--start takes x,y,yaw in metres and radians, such as 4,-2.5,1.57"
    return None if typed is None else Pose(*b.three_numbers(typed, form, (1e6, 1e6, math.tau)))


@takes("profile settings out", SENSORS)
def teach(
    given: Options,
    bag: b.BagPath,
    world: Annotated[
        str, Option(help="A world YAML of yours is changed in place. Any other world gets a site.yaml in --out.")
    ],
    start: Start = None,
    name: Annotated[str, Option(help="Of the new way.")] = "",
    width: Annotated[
        float | None, Option(max=10, help="Of the way, in metres. By default 1.4 more than the robot.")
    ] = None,
) -> None:
    """Add the way that was driven in a recording to a world, where that lacks it."""
    from courier.recordings import localizing
    from courier.recordings.bag import Bag
    from courier.world.formats.sitefile import SiteFile
    from courier.world.picture import ACCENT, map_figure, save_picture, surroundings
    from courier.world.roadmap import roadmap_of
    from courier.world.teaching import taught_ways

    pose, stack = _start_pose(start), load_settings(given.settings)
    with Bag(bag, b.choices(given)) as recording:
        told = localizing.starting_pose(recording, pose, framed=True)
        site = localizing.world_for(world, recording)
        found = localizing.localize(recording, b.with_progress(recording, "Localizing"), site, stack, told)
    rows = found.known
    if not len(rows):
        raise RunError(f"No scan or fix places the robot in {site.name}. Say where it starts, with --start X,Y,YAW.")
    track = np.column_stack((rows["x"], rows["y"]))
    ways = taught_ways(roadmap_of(site.levels[0], recording.profile), track, " ".join(name.split()), width)
    file = SiteFile(world, folder := given.folder())
    file.add_zone(*ways)
    axes = map_figure(file.world, surroundings(track, 10.0))
    axes.plot(*track.T, color=ACCENT, linewidth=1.2, zorder=2.5)
    save_picture(axes, folder / "taught.png")
    sigma_m = math.sqrt(np.median(np.maximum(rows["var_x"], rows["var_y"])))
    print(f"Added {sum(way.drawn.length for way in ways):.0f} m of way, known to ± {sigma_m:.1f} m, to {file.path}")
    if (late_s := rows["t"][0] - found.began_at) > LATE_S:
        print(f"The first {late_s:.0f} s are left out, since it had not yet found itself. --start X,Y,YAW avoids that.")
    print(f"Check it on {folder / 'taught.png'}")


def _summary(track: "Track") -> str:
    from courier.recordings.track import HEALTHS

    rows = track.rows
    shares = [
        f"{health} for {share:.0%}" for i, health in enumerate(HEALTHS) if (share := (rows["health"] == i).mean())
    ]
    end, sigma_m = rows[-1], math.sqrt(max(rows[-1]["var_x"], rows[-1]["var_y"]))
    lines = [
        f"{len(rows)} poses over {rows['t'].max() - rows['t'].min():.0f} s: {', '.join(shares)}. "
        f"It ends at {end['x']:.2f},{end['y']:.2f} ± {sigma_m:.2f} m."
    ]
    lines += [f"  {reason} (the last of {count} such poses)" for reason, count in track.reasons[:MAX_REASONS]]
    return "\n".join(lines)


@takes("profile settings out", SENSORS)
def map_bag(given: Options, bag: b.BagPath, seed: Seed = 0) -> None:
    """Map the site of a recording, and write a ROS map, the trajectory and a picture."""
    from courier.recordings.bag import Bag
    from courier.recordings.mapping import make_map

    settings = load_settings(given.settings)
    with Bag(bag, b.choices(given), needs=("odom", "scan")) as recording:
        folder = given.folder()
        grid, trajectory, loops = make_map(recording, b.with_progress(recording, "Mapping"), settings, folder)
        recording.save_settings(folder, settings, seed)
    height_m, width_m = (cells * grid.cell_m for cells in grid.cells.shape)
    tie = "It is tied to GNSS at {:.6f},{:.6f}.".format(*grid.datum) if grid.datum else "It is not tied to GNSS."
    print(
        f"{len(trajectory)} scans, {len(grid.track)} keyframes and {loops} loop closures make a map of "
        f"{width_m:.0f} × {height_m:.0f} m in cells of {grid.cell_m:g} m. {tie}"
    )
    print(f"Map: {folder / 'map.yaml'}\nTrajectory: {folder / 'trajectory.csv'}\nPicture: {folder / 'trajectory.png'}")


@takes("profile settings out", SENSORS)
def track(given: Options, bag: b.BagPath, seed: Seed = 0) -> None:
    """Track the people in a recording, and write where each was in each scan."""
    from courier.recordings.bag import Bag
    from courier.recordings.tracking import save_people, track_people

    settings = load_settings(given.settings)
    with Bag(bag, b.choices(given), needs=("scan",)) as recording:
        folder = given.folder()
        scans = list(track_people(recording, b.with_progress(recording, "Tracking"), settings))
        recording.save_settings(folder, settings, seed)
    save_people(folder / "people.csv", scans)
    tracks = len({person for scan in scans for person in scan.rows[:, 0]})
    print(f"{len(scans)} scans hold {tracks} tracks of people.\nPeople: {folder / 'people.csv'}")
