from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import shapely

from commands import YARD
from courier.core.errors import InputError
from courier.core.geometry import length
from courier.core.profile import load_profile
from courier.world.features import Feature
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.model import Level, Place, World
from courier.world.places import find_place
from courier.world.routing import Ways

HALL = Path(YARD).with_name("hall.yaml")
UPPER_LIFT = "      - {kind: lift, name: Lift, line: [[5, 0], [7.1, 0]]"


def route(world, start, end):
    return Ways(world, load_profile()).checked_legs(find_place(world, start), find_place(world, end))


def test_a_route_upstairs_is_one_unbroken_line_through_the_door_and_the_lift():
    world = load_world(HALL)
    up, down = route(world, "Porch", "Office"), route(world, "Office", "Porch")
    assert [(leg.kind, leg.level) for leg in up] == [("drive", 0), ("door", 0), ("drive", 0), ("lift", 0), ("drive", 1)]
    assert [(leg.name, leg.level) for leg in down if leg.name] == [("Lift", 1), ("Front door", 0)]
    for legs in (up, down):
        assert all(np.allclose(a.points[-1], b.points[0]) for a, b in pairwise(legs))
    assert up[0].points[-1][0] < -1 < 1 < down[-3].points[-1][0]  # each waits on its own side of the door


def test_a_floor_with_no_lift_to_it_is_unreachable(tmp_path):
    (path := tmp_path / "hall.yaml").write_text("".join(line for line in HALL.open() if "kind: lift" not in line))
    world = load_world(path)
    assert Ways(world, load_profile()).reachable(world.places) == [True, True, False]
    with pytest.raises(InputError, match="'Office' is unreachable: it is cut off"):
        route(world, "Porch", "Office")


def test_the_nearer_lift_is_taken_unless_it_is_shunned():
    lifts = tuple(Feature("lift", shapely.LineString([(x, 5), (x, 7)]), name=name) for name, x in (("A", 2), ("B", 30)))
    ways = Ways(World("", (Level((-5, -5, 40, 10), lifts),) * 2), load_profile())
    start, end = Place("", 0, 0), Place("", 0, 0, level=1)
    for shunned, taken in (((), "A"), (("A",), "B")):
        assert [leg.name for leg in ways.legs(start, end, shunned) if leg.name] == [taken]
    assert ways.legs(start, end, ("A", "B")) is None


@pytest.mark.parametrize("seed", range(10))
def test_only_a_line_across_a_threshold_uses_the_passage(seed):
    rng = np.random.default_rng(seed)
    door = Feature("door", shapely.LineString([(-0.3, 0), (0.3, 0)]), 2.0, "door")
    ways = Ways(World("", (Level((-20, -20, 20, 20), (door,)),)), load_profile())
    (west, east), side = rng.uniform(-3, 3, 2), rng.choice((-1, 1))
    legs = ways.split(np.array(((-10 * side, west), (10 * side, east))), 0)
    assert len(legs) == (3 if abs(west + east) / 2 < 1 else 1)
    assert sum(length(leg.points) for leg in legs) < 25


def test_floors_survive_being_saved(tmp_path):
    world = load_world("campus")
    save_world(world, tmp_path / "copy.yaml")
    copy = load_world(tmp_path / "copy.yaml")
    assert copy.places == world.places
    assert [(v.name, v.bounds, v.passages) for v in copy.levels] == [
        (v.name, v.bounds, v.passages) for v in world.levels
    ]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("Office:", "Porch:", "two places or passages called 'Porch'"),
        (UPPER_LIFT, UPPER_LIFT.replace("Lift", "Hoist"), "on one floor only"),
        (UPPER_LIFT, UPPER_LIFT.replace(", 0]", ", 2]"), "2.0 m out of line"),
        ("name: Front door, ", "", "a door needs a name"),
        ("- name: Upstairs", "- floors: [{}]", "no floors"),
    ],
)
def test_floors_that_do_not_fit_are_refused(tmp_path, old, new, complaint):
    (path := tmp_path / "hall.yaml").write_text(HALL.read_text().replace(old, new))
    with pytest.raises(InputError, match=complaint):
        load_world(path)
