"""`courier world` and `courier plan`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from courier.cli import options as o
from courier.errors import RunError

app = typer.Typer(help="Look at a world, or turn it into an editable file.", no_args_is_help=True)

Source = Annotated[
    str, typer.Argument(metavar="WORLD", help="A shipped name, a world YAML, an OSM export or a ROS map.")
]
OutFile = Annotated[Path | None, typer.Option(help="The file to write, or a folder for it.")]


def _out_file(out: Path | None, name: str) -> Path:
    name = Path(name).name  # a world's name is text, never a path
    return Path(name) if out is None else out / name if out.is_dir() or not out.suffix else out


@app.command()
def info(
    source: Source = "campus",
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
    profile: o.Profile = "courier",
) -> None:
    """List a world's places, and whether the robot can reach each."""
    from collections import Counter

    from courier.robot import load_profile
    from courier.world.load import load_world
    from courier.world.ways import Ways

    world = load_world(source)
    level = world.levels[0]
    reachable = Ways(world, load_profile(profile).passing_radius_m).reachable(world.places)
    places = [
        {"name": p.name, "x": p.x, "y": p.y, "level": p.level, "reachable": ok}
        for p, ok in zip(world.places, reachable, strict=True)
    ]
    kinds = Counter(feature.kind for feature in level.features)
    if as_json:
        facts: dict[str, Any] = {
            "format": 1,
            "name": world.name,
            "bounds": level.bounds,
            "features": kinds,
            "places": places,
        }
        facts["datum"] = world.datum.model_dump() if world.datum else None
        print(json.dumps(facts | ({"cells": world.cells} if world.cells else {}), indent=2))
        return
    west, south, east, north = level.bounds
    print(f"{world.name}: {east - west:.0f} m by {north - south:.0f} m. {world.credit}".strip())
    for label, counts in (("Features", kinds), ("Cells", world.cells)):
        if counts:
            print(f"{label}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}")
    width = max((len(place.name) for place in world.places), default=0)
    for place, ok in zip(world.places, reachable, strict=True):
        notes = filter(None, (world.levels[place.level].name, "" if ok else "unreachable"))
        print(f"  {place.name:{width}}  {place.x:.1f},{place.y:.1f}", *notes, sep="  ")


@app.command("import")
def import_world(
    source: Source,
    out: OutFile = None,
    flat: Annotated[bool, typer.Option("--flat", help="Spell out every feature, instead of naming the map.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace all of the file but its places, markers and keep-out zones.")
    ] = False,
) -> None:
    """Write a world YAML to edit, or put a newer map under one."""
    from courier.files import shipped_or_path
    from courier.world.importing import import_world
    from courier.world.load import load_world

    world = load_world(source)
    path = _out_file(out, f"{world.name}.world.yaml")
    existed = path.exists()
    import_world(world, shipped_or_path(source, "worlds", "world"), path, flat, force)
    print(f"Updated {path}, and kept its places, markers and keep-out zones." if existed else f"Wrote {path}")


@app.command()
def show(source: Source = "campus", out: OutFile = None) -> None:
    """Draw a world, with a further picture for each upper floor."""
    from courier.world.load import load_world
    from courier.world.picture import map_figure, save_picture

    world = load_world(source)
    ground = _out_file(out, f"{world.name}.png")
    for level in range(len(world.levels)):
        path = ground.with_stem(f"{ground.stem}-{level}") if level else ground
        save_picture(map_figure(world, level=level), path)
        print(f"Wrote {path}")


def plan(
    world: o.World = "campus",
    start: o.From = None,
    end: o.To = None,
    planner: o.Planner = None,
    seed: o.Seed = 0,
    profile: o.Profile = "courier",
    settings: o.Settings = None,
    out: o.Out = None,
) -> None:
    """Plan a path on the map, without driving it, and draw it."""
    from courier.evaluation.preview import planned_path
    from courier.files import write_csv
    from courier.geometry import length
    from courier.recipe import make_recipe
    from courier.sim.errand import make_errand
    from courier.world.picture import ACCENT, map_figure, save_picture, surroundings

    recipe = make_recipe(world, seed, start, end, profile, settings, "none", planner=planner)
    errand = make_errand(recipe)
    path = planned_path(errand, recipe.settings)
    if path is None:
        raise RunError(f"The planner found no way from {errand.start.name} to {errand.end.name}.")
    folder = o.out_folder(out, "plan")
    recipe.save(folder)
    write_csv(folder / "path.csv", ("x", "y"), path.round(3).tolist())
    axes = map_figure(errand.scenario.world, surroundings(path, max(3.0, length(path) / 6)), errand.end.level)
    axes.plot(*path.T, color=ACCENT, linewidth=2.2)
    save_picture(axes, folder / "plan.png")
    print(
        f"From {errand.start.name} to {errand.end.name}: {length(path):.1f} m. Wrote path.csv and plan.png in {folder}"
    )
