"""Changing a site: what goes where, and what stays as it was typed."""

import json
import random
import re

import pytest
import shapely
import yaml

from courier.core.errors import InputError
from courier.core.files import share
from courier.world.features import Feature
from courier.world.formats.load import load_world
from courier.world.formats.sitefile import SiteFile
from courier.world.model import Place
from exports import Export, ring

ZONE = Feature("keep_out", shapely.box(1, 1, 2, 2.5), name="Stairs")
TYPED = """\
# Our yard — café side 🚚
bounds: [-20, -20, 20, 20]
places:   # by the doors
    Café: [0, 0]   # the back one

    # Rooms
    1.10:
      - 3
      - 4
    # the last
markers:
  Café: {id: 3, at: [0, 1], facing_deg: -90}
features:
- kind: Keep out  # the ramp - steep
  box: [5, 5, 6, 6]
# Trees
- {kind: tree, at: [[9, 9],
                    [8, 8]]}
# The end"""


def test_comments_and_spellings_outlive_edits(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(TYPED)
    path.chmod(0o640)
    site = SiteFile(str(path), tmp_path / "run")
    path.write_text(TYPED.replace("The end", "Typed while it ran"))
    site.add_place(Place("No", 7, -1.5), at_robot=False)
    site.rename_place(site.places[0], "Bar: east")
    site.remove_place(site.places[1])
    site.remove_zone(*site.zones)
    site.add_zone(ZONE)
    assert (
        re.sub(r"outline: .*]", "outline: …", path.read_text())
        == """\
# Our yard — café side 🚚
bounds: [-20, -20, 20, 20]
places:   # by the doors
  'Bar: east': [0, 0] # the back one

    # Rooms
    # the last
  'No': [7, -1.5]
markers:
  'Bar: east': {id: 3, at: [0, 1], facing_deg: -90}
features:
# Trees
  - {kind: tree, at: [[9, 9], [8, 8]]}
  - {kind: keep_out, name: Stairs, outline: …}
# Typed while it ran
"""
    )
    assert (path.stat().st_mode & 0o777, site.places[0].marker.id) == (0o640, 3)


PLAIN = {
    "bounds": [-20, -20, 20, 20],
    "places": {"A": [0, 0], "É": [1, 1]},
    "features": [{"kind": "tree", "at": [9, 9]}],
}
STYLES = {
    "json": json.dumps(PLAIN).encode(),
    "indented json": json.dumps(PLAIN, indent=2).encode(),
    "block": yaml.safe_dump(PLAIN, explicit_start=True, explicit_end=True).encode(),
    "notepad": yaml.safe_dump(PLAIN, allow_unicode=True).replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": yaml.safe_dump(PLAIN).replace("\n", "\r").encode(),
    "utf-16": yaml.safe_dump(PLAIN, allow_unicode=True).encode("utf-16"),
    "flow sections": b"bounds: [-20, -20, 20, 20]\nplaces: {A: [0, 0], # first\n  B: [1, 1],}\nfeatures: [ ] # none",
    "empty sections": b"  places: ~\n  features:\n  # none\n  bounds: [-20, -20, 20, 20]\n",
}


@pytest.mark.parametrize("style", STYLES)
def test_any_run_of_changes_reads_back_in_any_style(tmp_path, style):
    (path := tmp_path / "mine.yaml").write_bytes(STYLES[style])
    site, rng = SiteFile(str(path), tmp_path), random.Random(style)
    site.add_place(Place("Fixed", 5, 5), at_robot=False)
    places, zones = {place.name: (place.x, place.y) for place in site.places}, set()
    for step in range(30):
        name, place = rng.choice(("{}", "# {}", "- {}: é", "'{}", "🚚{}", "*{}", "{}.10")).format(step), site.places[-1]
        match rng.randrange(5):
            case 0:
                site.add_place(Place(name, step, 1), at_robot=False)
                places[name] = step, 1
            case 1:
                site.rename_place(place, name)
                places[name] = places.pop(place.name)
            case 2 if len(places) > 1:
                site.remove_place(place := rng.choice(site.places))
                del places[place.name]
            case 3:
                site.add_zone(Feature("keep_out", shapely.box(step, 5, step + 1, 6), name=name))
                zones.add(name)
            case 4 if zones:
                key, zone = rng.choice(list(site.zones.items()))
                site.remove_zone(key)
                zones.remove(zone.name)
    world = load_world(path)
    assert {place.name: (place.x, place.y) for place in world.places} == places
    assert {zone.name for zone in world.levels[0].zones} == zones
    assert (b"\r\n" in path.read_bytes()) == (style == "notepad")
    assert all(comment in path.read_bytes() for comment in re.findall(rb"# (?:first|none)", STYLES[style]))


def test_an_alias_outlives_the_place_that_it_stood_for(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("places:\n  A: &door [0, 1.10]\n  B: *door\n")
    site = SiteFile(str(path), tmp_path)
    site.remove_place(site.places[0])
    assert load_world(path).places == (Place("B", 0, 1.1),)


@pytest.mark.parametrize("typed", ["places: {<<: {A: [0, 0]}, B: [1, 1]}", "<<: {places: {A: [0, 0], B: [1, 1]}}"])
def test_an_edit_of_a_merge_is_refused(tmp_path, typed):
    (path := tmp_path / "mine.yaml").write_text(typed)
    site = SiteFile(str(path), tmp_path)
    with pytest.raises(InputError, match="by hand"):
        site.remove_place(site.places[0])
    assert (path.read_text(), len(site.places), list(tmp_path.iterdir())) == (typed, 2, [path])


def test_a_shipped_world_is_copied_and_no_earlier_copy_is_replaced(tmp_path):
    shipped = (share() / "worlds/campus.yaml").read_text()
    for name in ("First", "Second"):
        SiteFile("campus", tmp_path).add_place(Place(name, 0, 10), at_robot=False)
    assert (share() / "worlds/campus.yaml").read_text() == shipped
    assert (tmp_path / "site.yaml").read_text().replace("  First: [0, 10]\n", "").split() == shipped.split()
    assert {"First", "Second"} & {place.name for place in load_world(tmp_path / "site-2.yaml").places} == {"Second"}


def test_a_map_gets_an_overlay_in_which_its_own_places_can_be_changed(tmp_path):
    town = Export()
    for west, name in ((-30, "Gym"), (0, "Hall"), (30, "Lab")):
        town.way(ring(west, 10, west + 10, 20), building="yes", name=name)
    (source := tmp_path / "town.osm").write_text(town.xml())
    site = SiteFile(str(source), tmp_path / "run")
    gym, hall, lab = site.places
    site.remove_place(gym)
    site.rename_place(hall, "Aula")
    site.add_zone(ZONE)
    world = load_world(tmp_path / "run/site.yaml")
    assert world.places == site.places == (lab, Place("Aula", hall.x, hall.y))
    assert (len(world.levels[0].zones), source.read_text()) == (1, town.xml())
