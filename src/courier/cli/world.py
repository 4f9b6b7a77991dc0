"""`courier world`, `courier plan` and `courier markers`."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from courier.cli.options import Options, takes
from courier.cli.terminal import counted
from courier.core.errors import InputError, RunError
from courier.core.files import shipped_or_path, write_csv
from courier.core.geometry import length
from courier.core.profile import load_profile
from courier.core.settings import load_settings

if TYPE_CHECKING:
    from courier.world.inspection import Finding
    from courier.world.model import Place
    from courier.world.routing import Ways

MOST_LISTED = 30

app = typer.Typer(help="Look at a world, or turn it into an editable file.", no_args_is_help=True)

Source = Annotated[
    str, typer.Argument(metavar="WORLD", help="A shipped name, a world YAML, an OSM export or a ROS map.")
]
OutFile = Annotated[Path | None, typer.Option(help="The file to write, or a folder for it.")]


def _out_file(out: Path | None, name: str) -> Path:
    name = Path(name).name  # a world's name is text, never a path
    return Path(name) if out is None else out / name if out.is_dir() or not out.suffix else out


@app.command()
@takes("profile")
def info(
    given: Options,
    source: Source = "campus",
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
) -> None:
    """List a world's places, and whether the robot can reach each."""
    ways = _ways(source, given)
    world, level = ways.world, ways.world.levels[0]
    reachable = ways.reachable(world.places)
    kinds = Counter(feature.kind for feature in level.features)
    if as_json:
        places = [
            {"name": p.name, "x": p.x, "y": p.y, "level": p.level, "reachable": ok}
            for p, ok in zip(world.places, reachable, strict=True)
        ]
        facts = {"format": 1, "name": world.name, "bounds": level.bounds, "features": kinds, "places": places}
        facts["datum"] = world.datum and world.datum.model_dump()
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
    elevation: Annotated[Path | None, typer.Option(help="A GeoTIFF with the heights of the land.")] = None,
) -> None:
    """Write a world YAML to edit, or put a newer map under one."""
    from courier.world.formats.importing import import_world
    from courier.world.formats.load import load_world

    world = load_world(source)
    path = _out_file(out, f"{world.name}.world.yaml")
    existed = path.exists()
    import_world(world, shipped_or_path(source, "worlds", "world"), path, flat, force, elevation)
    print(f"Updated {path}, and kept its places, markers and keep-out zones." if existed else f"Wrote {path}")


@app.command()
@takes("profile")
def show(given: Options, source: Source = "campus", out: OutFile = None) -> None:
    """Draw a world, with a further picture for each upper floor."""
    from courier.runs.reports.world_page import checked_figure
    from courier.world.inspection import Inspection
    from courier.world.picture import map_figure, save_picture

    depot = _depot(ways := _ways(source, given), None)
    ground = _out_file(out, f"{ways.world.name}.png")
    for level in range(len(ways.world.levels)):
        path = ground.with_stem(f"{ground.stem}-{level}") if level else ground
        if depot and not level:
            save_picture(checked_figure(ways, Inspection(ways, depot)), path)
        else:
            save_picture(map_figure(ways.world, level=level), path)
        print(f"Wrote {path}")


@app.command()
@takes("profile out")
def check(
    given: Options,
    source: Source = "campus",
    depot: Annotated[
        str | None,
        typer.Option("--depot", "--from", help="Where robots start. By default a place that serves the most."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Also print the JSON, and nothing else.")] = False,
) -> None:
    """Say which places can be served, why the others cannot, and what to look at before a robot drives."""
    from courier.runs.reports.world_page import write_world_report
    from courier.world.inspection import Inspection

    ways = _ways(source, given)
    if not (start := _depot(ways, depot)):
        raise InputError(f"{ways.world.name} has no place where a robot can stand. Give --depot as x,y on a path.")
    inspection, folder = Inspection(ways, start), given.folder()
    facts = write_world_report(folder, ways, inspection)
    if as_json:
        print((folder / "check.json").read_text("utf-8"), end="")
        return
    print(f"{facts['served']} of {counted(len(facts['places']), 'place')} can be served from {start.name}.")
    for service in [service for service in inspection.services if service.cause][:MOST_LISTED]:
        print(f"  {service.place.name}: {service.cause}")
    if used := _tally(finding for finding, places in inspection.uses.items() if places):
        print(f"The routes from there take {used}.")
    print(f"Report: {folder / 'report.html'}, and check.json beside it")


def _ways(source: str, given: Options) -> "Ways":
    from courier.world.formats.load import load_world
    from courier.world.routing import Ways

    return Ways(load_world(source), load_profile(given.profile))


def _depot(ways: "Ways", typed: str | None) -> "Place | None":
    from courier.world.places import find_place

    if typed:
        if problem := ways.problem(depot := find_place(ways.world, typed), depot):
            raise InputError(f"'{depot.name}' cannot be the depot: it is {problem}.")
        return depot
    ground = tuple(place for place in ways.world.places if place.level == 0)
    return next(compress(ground, ways.reachable(ground)), None)


def _tally(findings: Iterable["Finding"]) -> str:
    nouns = {
        "assist": "assisted crossing",
        "gap": "gap",
        "shared_road": "shared road",
        "last_metres": "unmapped doorstep",
    }
    counts = Counter(finding.kind for finding in findings)
    return ", ".join(counted(counts[kind], noun) for kind, noun in nouns.items() if counts[kind])


def route_findings(ways: "Ways", *stops: "Place") -> list["Finding"]:
    """Print the exceptions that a route by these places makes, before anything drives it."""
    from courier.world.inspection import Findings, last_metres

    roadmap, found = ways.roadmap(0), []
    for start, end in pairwise(stops):
        route, nodes = roadmap.towards(end.xy).follow(start.xy) if start.level == end.level == 0 else (None, [])
        along = [] if route is None else Findings(roadmap).along(route, nodes)
        found += [*last_metres(roadmap, start), *along, *last_metres(roadmap, end)]
    for finding in found:
        how = "An assist at" if finding.kind == "assist" else "Slowly:"
        print(f"  {how} {finding.title}" + f" ({finding.osm})" * bool(finding.osm))
    return found


@takes("world start end via planner seed profile settings out")
def plan(given: Options) -> None:
    """Plan a path on the map, without driving it, and draw it."""
    from courier.runs.delivery_scenario import choose_route, site_ways, via_of
    from courier.runs.preview import planned_path
    from courier.world.picture import ACCENT, map_figure, mark_barred, mark_findings, save_picture, surroundings

    config = given.config(randomize="none")
    ways = site_ways(config.world, config.profile)
    first, last, legs = choose_route(ways, config)
    via = via_of(ways.world, config)
    if (path := planned_path(ways, legs, config.settings, config.seed, via)) is None:
        raise RunError(f"The planner found no way from {first.name} to {last.name}.")
    folder = given.folder(config)
    config.save(folder)
    write_csv(folder / "path.csv", ("x", "y"), path.round(3).tolist())
    print(f"From {first.name} to {last.name}: {length(path):.1f} m. Wrote path.csv and plan.png in {folder}")
    axes = map_figure(ways.world, surroundings(path, max(3.0, length(path) / 6)), last.level)
    axes.plot(*path.T, color=ACCENT, linewidth=2.2, zorder=2.5)
    mark_barred(axes, ways.roadmap(last.level))
    mark_findings(axes, route_findings(ways, first, *via, last))
    save_picture(axes, folder / "plan.png")


@takes("world settings out")
def markers(given: Options) -> None:
    """Write markers.pdf, with a page for each place that has a marker. Print it at 100%."""
    from courier.runs.reports.marker_sheets import save_marker_sheets
    from courier.world.formats.load import load_world

    site, size_m = load_world(given.world), load_settings(given.settings).perception.marker_size_m
    if not site.markers:
        raise InputError(f"No place in {site.name} has a marker. Add `markers:` to its world YAML.")
    path = given.folder() / "markers.pdf"
    save_marker_sheets(site.places, size_m, path)
    print(f"Wrote {path}. Printed at 100%, each black square measures {1000 * size_m:.0f} mm.")
