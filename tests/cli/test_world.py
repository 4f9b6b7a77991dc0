import json

import pytest

from commands import YARD, courier
from exports import Export, ring


def test_an_import_is_not_written_under_another_formats_name(tmp_path):
    done = courier("world", "import", YARD, "--out", "yard.geojson", home=tmp_path)
    assert (done.returncode, "must end in .yaml" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_the_check_names_what_cuts_a_place_off_and_its_yaml_opens_the_way(tmp_path):
    town = Export()
    gate = town.node((0, 0), barrier="gate", locked="yes")
    town.way([(-40, 0), (0, 0), (40, 0)], highway="footway")
    town.way(ring(-45, 3, -35, 13), building="yes", name="Depot")
    town.way(ring(35, 3, 45, 13), building="yes", name="Lab")
    (tmp_path / "town.osm").write_text(town.xml())
    head = "osm: town.osm\ndatum: {latitude: 47, longitude: 8}\nplaces: {Depot: [-38, 0], Lab: [38, 0]}\n"
    (tmp_path / "town.yaml").write_text(head)

    done = courier("world", "check", "town.yaml", "--depot", "depot", "--out", "shut", home=tmp_path)
    assert done.stdout.splitlines()[:2] == [
        "1 of 2 places can be served from Depot.",
        f"  Lab: cut off by locked=yes (node/{gate})",
    ]
    assert f"node/{gate}" in (tmp_path / "shut/report.html").read_text()

    _, lab = json.loads((tmp_path / "shut/check.json").read_text())["places"]
    (tmp_path / "town.yaml").write_text(head + lab["yaml"])
    opened = json.loads(courier("world", "check", "town.yaml", "--from", "depot", "--json", home=tmp_path).stdout)
    assert (opened["served"], opened["places"][1]["route_m"]) == (2, pytest.approx(76, abs=1))
