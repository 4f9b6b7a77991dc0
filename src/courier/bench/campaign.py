"""Many runs on one map: where the robot stood, passed close, was touched or asked for help."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection

from courier.runs import geojson
from courier.runs.reports.pages import COLOURS
from courier.world.model import World
from courier.world.picture import map_figure, save_picture, surroundings

PICTURE = "campaign.png"
SPOTS = {
    "stood": ("stood", "o", COLOURS["estimate"]),
    "asked_for_help": ("asked for help", "^", COLOURS["unmapped"]),
    "passed_close": ("passed close", "o", COLOURS["people"]),
    "contact": ("touched", "X", COLOURS["contact"]),
}


def save_campaign(out: Path, world: World, folders: Mapping[str, Path]) -> None:
    """From the episodes that have their GeoJSON. A mark grows with the time spent there."""
    features = [
        feature | {"properties": feature["properties"] | {"episode": episode}}
        for episode, folder in folders.items()
        if (path := folder / geojson.FILE_NAME).exists()
        for feature in json.loads(path.read_bytes())["features"]
    ]
    if not (tracks := [geojson.on_map(world, each) for each in features if each["properties"]["kind"] == "track"]):
        return
    geojson.write_collection(out / "campaign.geojson", world, features)
    axes = map_figure(world, surroundings(np.vstack(tracks), 8.0))
    axes.add_collection(LineCollection(tracks, colors=COLOURS["robot"], linewidths=1.0, alpha=0.35), autolim=False)
    for kind, (label, marker, colour) in SPOTS.items():
        spots = [each for each in features if each["properties"]["kind"] == kind]
        points = np.reshape([geojson.on_map(world, spot) for spot in spots], (-1, 2))
        sizes = [45 + 4 * min(spot["properties"]["seconds"], 60) for spot in spots] or 45
        style = {"edgecolors": "white", "alpha": 0.75, "zorder": 6.5}
        axes.scatter(*points.T, sizes, colour, marker=marker, label=f"{label}: {len(spots)}", **style)  # type: ignore[misc, arg-type]
    axes.legend(loc="upper left", fontsize=8, ncols=4, framealpha=1, edgecolor="none").set_zorder(9)
    save_picture(axes, out / PICTURE)
