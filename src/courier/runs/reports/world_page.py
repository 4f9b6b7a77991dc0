"""What `courier world check` writes: a page, its picture, and the same as JSON."""

import base64
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from courier.core.files import write_json, write_text
from courier.runs.reports.pages import template
from courier.world.inspection import Inspection
from courier.world.picture import map_figure, mark_barred, mark_findings, save_picture
from courier.world.routing import Ways

SECTIONS = {"assist": "assisted_crossings", "gap": "gaps", "shared_road": "shared_roads", "last_metres": "last_metres"}


def checked_figure(ways: Ways, inspection: Inspection) -> Axes:
    """Of the findings, a large map shows those on a route from the depot. Gaps are few, and all are shown."""
    axes = map_figure(ways.world)
    mark_barred(axes, ways.roadmap(0))
    shown = (finding for finding, places in inspection.uses.items() if places or finding.kind == "gap")
    mark_findings(axes, shown, (s.place for s in inspection.services if s.cause and s.place.level == 0))
    return axes


def write_world_report(folder: Path, ways: Ways, inspection: Inspection) -> dict[str, Any]:
    places = [
        {"name": s.place.name, "x": s.place.x, "y": s.place.y, "level": s.place.level, "served": not s.cause}
        | (
            {"cause": s.cause, "osm": s.osm, "yaml": s.yaml}
            if s.cause
            else {"route_m": round(s.route_m), "assists": s.assists}
        )
        for s in inspection.services
    ]
    facts: dict[str, Any] = {"world": ways.world.name, "profile": ways.profile.name, "depot": inspection.depot.name}
    facts |= {"served": sum(not s.cause for s in inspection.services), "places": places}
    facts |= {section: [] for section in SECTIONS.values()}
    for finding, uses in inspection.uses.most_common():
        x, y = (round(value, 1) for value in finding.shape.interpolate(0.5, normalized=True).coords[0])
        entry = {"what": finding.title, "osm": finding.osm, "x": x, "y": y, "routes": uses, "yaml": finding.yaml}
        facts[SECTIONS[finding.kind]].append(entry)
    write_json(folder / "check.json", facts)
    save_picture(checked_figure(ways, inspection), folder / "map.png", dpi=200)
    picture = base64.b64encode((folder / "map.png").read_bytes()).decode()
    page = template("world.html").render(title=f"Check of {ways.world.name}", picture=picture, **facts)
    write_text(folder / "report.html", page)
    return facts
