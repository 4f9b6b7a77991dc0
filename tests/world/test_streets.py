"""Crossings from OpenStreetMap, and what it means to close a path."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.world.closures import closure_at
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.model import Place
from courier.world.routing import Ways
from exports import Export

STREET = load_world(Path(__file__).parents[1] / "support" / "street.yaml")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    export = Export()
    export.node((-30, 0), highway="crossing")
    export.node((50, 0), highway="crossing", crossing="no")
    export.way(
        [(-70, 0), (-30, 0), (0, 0), (30, 0), (50, 0), (70, 0)], highway="residential", name="Mill Lane", width="5"
    )
    export.way([(-30, -20), (-30, 0), (-30, 20)], highway="footway")
    export.way([(0, -6), (0, 0), (0, 6)], highway="footway", footway="crossing")
    export.way([(30, -20), (30, 0), (30, 20)], highway="footway")
    export.way([(15, -20), (15, 20)], highway="footway", bridge="yes")
    export.way([(-30, -20), (30, -20)], highway="footway")
    export.way([(-30, 20), (30, 20)], highway="footway")
    path = tmp_path_factory.mktemp("osm") / "town.osm"
    path.write_text(export.xml())
    return load_world(path)


def test_a_tagged_node_a_tagged_way_and_a_plain_path_over_a_street_each_give_one_crossing(town, tmp_path):
    save_world(town, tmp_path / "town.yaml")
    for world in (town, load_world(tmp_path / "town.yaml")):
        crossings = sorted(world.levels[0].passages.values(), key=lambda crossing: crossing.middle.x)
        ends = np.array([crossing.line.bounds for crossing in crossings])
        assert ends == pytest.approx(np.array([(x, -2.5, x, 2.5) for x in (-30, 0, 30)]), abs=0.05)
        assert all(crossing.name.startswith("Mill Lane crossing") for crossing in crossings)


def test_a_route_takes_a_street_only_at_a_crossing(town):
    legs = Ways(town, load_profile()).legs(Place("", -20, -20), Place("", -20, 20))
    assert [leg.kind for leg in legs if leg.name] == ["crossing"]
    on_street = shapely.LineString(np.vstack([leg.points for leg in legs])) & shapely.box(-60, -2.5, 60, 2.5)
    assert on_street.within(shapely.box(-31.6, -3, -28.4, 3))


def closed(*xy):
    level = STREET.levels[0]
    return replace(STREET, levels=(replace(level, features=(*level.features, closure_at(level, np.array(xy)))),))


def test_a_path_closes_between_its_junctions_and_the_route_goes_round():
    world, (_, shop, depot) = closed(6, 5), STREET.places
    (closure,) = world.levels[0].zones
    assert closure.shape.bounds == pytest.approx((1.25, 3.75, 10.75, 6.25))
    before, after = (shapely.LineString(Ways(w, load_profile()).legs(shop, depot)[0].points) for w in (STREET, world))
    assert (before.intersects(closure.shape), after.intersects(closure.shape)) == (True, False)


def test_closing_the_only_crossing_cuts_the_way():
    assert Ways(closed(0, 0), load_profile()).legs(*STREET.places[:2]) is None


@pytest.mark.parametrize(("xy", "words"), [((25, 10), "no path there"), ((-0.5, 5), "a junction")])
def test_only_a_stretch_of_path_can_be_closed(xy, words):
    with pytest.raises(InputError, match=words):
        closed(*xy)
