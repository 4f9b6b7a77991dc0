"""What a study leaves: its page, and the same figures as JSON and CSV."""

import base64
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from courier.core.files import write_csv, write_json, write_text
from courier.fleet.travel import spot_of
from courier.runs.delivery_scenario import site_ways
from courier.runs.reports.pages import template
from courier.runs.reports.world_page import checked_figure
from courier.runs.study import CHARGER, Study
from courier.world.inspection import Inspection, Service
from courier.world.picture import save_picture

COLUMNS = {
    "robots": "robots",
    "delivered": "delivered",
    "median_wait_min": "median wait, min",
    "p95_wait_min": "95th percentile",
    "late_percent": "late, %",
    "mean_lateness_min": "by, min",
    "use_percent": "in use, %",
    "charging_percent": "charging, %",
    "assists_per_hour": "assists an hour",
}
LATE_PERCENT = 5.0  # at most, of a fleet that is enough
MAX_NOTES = 300


def write_study(folder: Path, study: Study, fleets: Sequence[dict[str, Any]], notes: Sequence[str]) -> dict[str, Any]:
    config, demand = study.config, study.demand
    inspection = Inspection(ways := site_ways(config.world, config.profile), study.depot)
    others = (each for each in inspection.services if each.place not in (study.depot, *ways.world.chargers))
    places = sorted((_place(study, each) for each in others), key=lambda row: (row["served"], row.get("drive_min", 0)))
    enough = next((row["robots"] for row in fleets if row["late_percent"] <= LATE_PERCENT), None)
    on_time = f"{100 - LATE_PERCENT:.0f}% of the orders on time"
    facts = {
        "world": ways.world.name,
        "profile": config.profile.name,
        "depot": study.depot.name,
        "sheet": demand.sheet and demand.sheet.name,
        "days": demand.days,
        "compartments": config.settings.mission.compartments,
        "handover": config.settings.handover.model_dump(),
        "assumed_charger": any(charger.name == CHARGER for charger in study.travel.chargers),
        "robots_needed": enough,
        "verdict": f"The fewest robots tried that get {on_time}: {enough}."
        if enough
        else f"No fleet tried gets {on_time}.",
        "served": sum(row["served"] for row in places),
        "fleets": list(fleets),
        "places": places,
    }
    config.save(folder)
    write_json(folder / "summary.json", facts)
    write_csv(folder / "fleets.csv", list(fleets[0]), (row.values() for row in fleets))
    header = "name", "served", "route_m", "drive_min", "assists", "cause"
    write_csv(folder / "places.csv", header, (map(row.get, header) for row in places))
    save_picture(checked_figure(ways, inspection), folder / "map.png", dpi=150)
    picture = base64.b64encode((folder / "map.png").read_bytes()).decode()
    longest = max(min(row["p95_wait_min"] or 0.0, 90.0) for row in fleets) or 90.0
    shown = {"picture": picture, "columns": COLUMNS, "demand": demand, "notes": notes[:MAX_NOTES], "longest": longest}
    write_text(
        folder / "report.html", template("study.html").render(title=f"A study of {ways.world.name}", **facts, **shown)
    )
    return facts


def _place(study: Study, service: Service) -> dict[str, Any]:
    name, travel = service.place.name, study.travel
    if cause := f"It is {service.cause}." if service.cause else study.problem(service.place):
        return {"name": name, "served": False, "cause": cause}
    ends = spot_of(study.depot), spot_of(service.place)
    metres, seconds = travel.between(*ends)
    assists = sum(link in travel.blind_links for link in pairwise(travel.chain(*ends)))
    return {
        "name": name,
        "served": True,
        "route_m": round(metres),
        "drive_min": round(seconds / 60, 1),
        "assists": assists,
    }
