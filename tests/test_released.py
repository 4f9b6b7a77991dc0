"""What users stored with version 0.1.0 works unchanged. released/README.md says how each file was made."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import yaml

from commands import courier
from courier.core.parameters import flattened
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.core.settings import load_settings
from courier.world.formats.load import load_world
from courier.world.formats.sitefile import SiteFile
from courier.world.model import Place
from courier.world.routing import Ways

RELEASED = Path(__file__).with_name("released")
IN_THE_ROOM = "--world", "room", "--pedestrians", 0


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "home")


def succeed(*arguments, home):
    done = courier(*arguments, home=home)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stored(path):
    return dict(flattened(yaml.safe_load(path.read_bytes())))


def read_as(model, keys):
    values = dict(flattened(model.model_dump(mode="json")))
    return {key: values[key] for key in keys}


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.mark.parametrize(
    ("name", "places", "kinds"),
    [
        ("flat", [("East Hall", 16, 0, 0), ("West Hall", 11.25, 0, 0)], {"footpath", "building", "water"}),
        ("floors", [("Porch", -3.5, 0, 0), ("Charger", -4, 2.5, 0), ("Office", 2.5, 1.5, 1)], {"wall", "door", "lift"}),
        ("map", [("Spot 1", -3.85, -1.85, 0), ("Spot 2", -0.38, 1.85, 0)], {"unknown", "floor", "wall"}),
    ],
)
def test_a_world_has_the_places_and_features_that_it_had(name, places, kinds):
    world = load_world(RELEASED / f"worlds/{name}.yaml")
    assert [(p.name, p.x, p.y, p.level) for p in world.places[: len(places)]] == places
    assert {feature.kind for feature in world.levels[0].features} == kinds
    assert all(Ways(world, load_profile()).reachable(world.places))


def test_a_saved_map_has_its_cells_and_datum():
    world = load_world(RELEASED / "worlds/map.yaml")
    assert world.cells == {"occupied": 355, "free": 5564, "unknown": 81}
    assert (world.levels[0].bounds, world.datum.latitude, world.datum.longitude) == ((-5, -3, 5, 3), 47, 8)


def test_a_world_over_an_export_keeps_its_place_and_zone_through_an_edit(home):
    typed = (path := home / "worlds/overlay.yaml").read_text("utf-8")
    SiteFile(str(path), home).add_place(Place("Kiosk", -15, 0), at_robot=False)
    assert path.read_text("utf-8").replace("  Kiosk: [-15, 0]\n", "") == typed
    world = load_world(path)
    assert Ways(world, load_profile()).checked_legs(*world.places[-2:])[0].points[0].tolist() == [16, 0.5]
    (zone,) = world.levels[0].zones
    assert (zone.name, zone.shape.equals(shapely.box(20, 20, 23, 22))) == ("Stairs", True)


@pytest.mark.parametrize("name", ["courier", "generic", "jackal", "turtlebot3", "turtlebot4"])
def test_a_profile_has_every_value_that_it_gives(name):
    given = stored(path := RELEASED / f"profiles/{name}.yaml")
    assert len(given) > 25
    assert read_as(load_profile(path), given) == given


def test_settings_and_ranges_have_every_value_that_they_give():
    settings, ranges = stored(RELEASED / "settings.yaml"), stored(RELEASED / "ranges.yaml")
    assert read_as(load_settings(RELEASED / "settings.yaml"), settings) == settings
    for key, value in read_as(load_ranges(RELEASED / "ranges.yaml"), ranges).items():
        assert np.array_equal(*np.broadcast_arrays(value, ranges[key])), key


@pytest.mark.parametrize(
    ("options", "key", "file"),
    [
        (("--settings", "plugins/plugins.yaml"), "settings.plugins.controller", "plugins/plugins.py:PurePursuit"),
        (
            ("--controller", "policy", "--weights", "policy.safetensors"),
            "settings.control.weights",
            "policy.safetensors",
        ),
    ],
    ids=["plug-ins", "weights"],
)
def test_plug_ins_and_weights_deliver(home, options, key, file):
    route = "--from", "Door", "--to", "Shelf", "--profile", "profiles/courier.yaml"
    succeed("deliver", *IN_THE_ROOM, *route, *options, "--in-process", "--out", "run", home=home)
    assert stored(home / "run/settings.yaml")[key] == str(home.resolve() / file)
    assert json.loads((home / "run/result.json").read_text())["miss_m"] < 0.5


def test_a_delivery_repeats_from_its_settings(home):
    succeed("deliver", "--settings", "delivery/settings.yaml", "--in-process", "--out", "again", home=home)
    before, after = (json.loads((home / run / "result.json").read_text()) for run in ("delivery", "again"))
    assert [after[key] for key in ("from", "to", "seed", "route_m")] == ["Door", "Desk", 3, 3.32]
    assert after["sim_seconds"] == pytest.approx(before["sim_seconds"], rel=0.5)


def test_a_campaign_resumes_and_compares(home):
    succeed("bench", "deliveries", *IN_THE_ROOM, "--episodes", 3, "--jobs", 1, "--out", "campaign", home=home)
    episodes = rows(home / "campaign/episodes.csv")
    assert [row["success"] for row in episodes] == ["1", "1", "1"]
    assert [row["wall_seconds"] for row in episodes[:2]] == ["2.93", "2.42"]  # so these two were not run again
    compared = succeed("bench", "compare", RELEASED / "campaign", "campaign", home=home)
    assert all(words in compared for words in ("campaign, 2 episodes", "campaign, 3 episodes", "No regression"))


def test_an_order_store_gives_its_codes_and_the_fleet_goes_on_from_it(home):
    assert succeed("orders", "code", "fleet", "A2", home=home).strip() == "1357"
    succeed("fleet", "orders.csv", "--robots", 1, "--pedestrians", 0, "--in-process", "--out", "fleet", home=home)
    first, second = rows(home / "fleet/orders.csv")
    assert (first["status"], first["finished_at"], first["note"]) == ("delivered", "66.5", "Books")
    assert (second["id"], second["status"], second["note"]) == ("A2", "delivered", "Crème brûlée")
