"""`courier map`."""

from typing import Annotated

from typer import Option

from courier.cli import bags as b
from courier.cli.options import SENSORS, Options, takes

Seed = Annotated[int, Option(min=0, help="Saved with the settings. Mapping gives the same result for every seed.")]


@takes("profile settings out", SENSORS)
def map_bag(given: Options, bag: b.BagPath, seed: Seed = 0) -> None:
    """Map the site of a recording, and write a ROS map, the trajectory and a picture."""
    from courier.core.settings import load_settings
    from courier.recordings.bag import Bag
    from courier.recordings.mapping import make_map

    settings = load_settings(given.settings)
    with Bag(bag, b.choices(given), needs=("scan",)) as recording:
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
