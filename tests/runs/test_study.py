"""`courier study`, against sums done by hand."""

import csv
import json
from pathlib import Path

import pytest

from commands import called
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.runs.run_config import make_config
from courier.runs.study import Demand, Study, _figures

LAB = "<b>=Lab"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A straight 200 m from the depot to the one place that can be reached."""
    path = tmp_path_factory.mktemp("study") / "line.yaml"
    walls = {"kind": "wall", "line": [[96, 8], [104, 8], [104, 14], [96, 14], [96, 8]], "width": 0.3}
    places = {"Depot": [0, 0], LAB: [200, 0], "Vault": [100, 11]}
    write_yaml(path, {"name": "line", "bounds": [-15, -15, 215, 15], "places": places, "features": [walls]})
    return path


def figures(world, robots, orders, hours, *params):
    study = Study(make_config(str(world), params=params), None, Demand(None, None, None, orders, hours, 1800.0, 1))
    return _figures(robots, [study._day((robots, 0), Path())])


def test_a_lone_order_waits_for_the_loading_the_drive_and_its_recipient(world):
    row = figures(world, 1, 1, 0.1, "handover.loading_s:=300", "handover.coming_s:=0")
    assert 300 + 200 / 1.5 < 60 * row["median_wait_min"] < 300 + 200 / 1.0
    assert row["use_percent"] > 97 and figures(world, 4, 1, 0.1)["use_percent"] == pytest.approx(25, abs=1)


def test_a_rush_drains_a_parcel_a_round_trip_and_sooner_with_more_robots_or_compartments(world):
    one, two, roomy = (figures(world, n, 8, 0.1, f"mission.compartments:={c}") for n, c in ((1, 1), (2, 1), (1, 8)))
    round_trip_min = (45 + 2 * 200 / 1.3 + 60 + 15) / 60
    assert one["p95_wait_min"] == pytest.approx(8 * round_trip_min - 6, rel=0.15)
    assert two["p95_wait_min"] == pytest.approx(4 * round_trip_min - 6, rel=0.25)
    assert roomy["p95_wait_min"] < two["p95_wait_min"] + 8 and one["late_percent"] >= 3 / 8 * 100 > two["late_percent"]


def test_the_command_takes_a_sheet_and_says_what_cannot_be_served(world, tmp_path):
    (sheet := tmp_path / "day.csv").write_text(f"From;To;Ready;Due\nDepot;{LAB};9:00;9:02\nDepot;Vault;9:00;10:00\n")
    done = called("study", sheet, "--world", world, "--robots", 1, "--jobs", 1, "--out", tmp_path / "out")
    summary, page = json.loads((tmp_path / "out/summary.json").read_text()), (tmp_path / "out/report.html").read_text()
    assert "1 of 2 places" in done.stdout and "Row 3" in done.stderr and "Row 3" in page and "<b>=" not in page
    assert (summary["fleets"][0]["late_percent"], summary["robots_needed"], summary["assumed_charger"]) == (
        100,
        None,
        True,
    )
    vault, lab = csv.DictReader((tmp_path / "out/places.csv").read_text().splitlines())
    assert (vault["served"], float(lab["route_m"])) == ("False", pytest.approx(200, rel=0.02))


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--depot", "Vault"], "depot 'Vault' is"), (["x.csv", "--days", 2], "takes no --days"), (["x.csv"], "x.csv")],
)
def test_bad_options_are_named(world, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        called("study", "--world", world, *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
