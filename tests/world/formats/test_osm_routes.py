"""Routes on made-up exports. Each runs from 0,-10 to 0,10 unless it says otherwise."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
import shapely

from courier.autonomy.planning.router import Router
from courier.bench.planning.osm_judge import RawMap
from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.runs.preview import planned_path
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.inspection import Inspection
from courier.world.places import find_place
from courier.world.routing import Ways
from courier.world.sight_distance import needs_assist
from courier.world.streets import streets
from exports import Export, ring

EXPORTS = Path(__file__).with_name("exports")
COURIER, JACKAL = load_profile(), load_profile("jackal")


def legs_on(world, start="0,-10", end="0,10", profile=COURIER):
    return Ways(world, profile).checked_legs(find_place(world, start), find_place(world, end))


def path_on(world, start="0,-10", end="0,10", profile=COURIER):
    legs = legs_on(world, start, end, profile)
    return shapely.LineString(planned_path(Ways(world, profile), legs, load_settings()))


def crossings_on(*arguments):
    return [leg.name for leg in legs_on(*arguments) if leg.kind == "crossing"]


def over_at(path, y=0):
    """The x at which it passes."""
    return shapely.get_coordinates(path & shapely.LineString([(-500, y), (500, y)]))[:, 0]


@pytest.fixture
def world_of(tmp_path):
    def world_of(export, overlay=""):
        (tmp_path / "town.osm").write_text(export.xml())
        (tmp_path / "town.yaml").write_text(f"osm: town.osm\ndatum: {{latitude: 47, longitude: 8}}\n{overlay}\n")
        return load_world(tmp_path / ("town.yaml" if overlay else "town.osm"))

    return world_of


def with_a_way_round(node=None, **tags):
    """A straight way with these tags, and a plain one by x = 30."""
    export = Export()
    export.node((0, 0), **node or {})
    export.way([(0, -15), (0, -10), (30, -10), (30, 10), (0, 10), (0, 15)], highway="footway")
    export.way([(0, -10), (0, 0), (0, 10)], **{"highway": "footway"} | tags)
    return export


@pytest.mark.parametrize(
    ("name", "x"),
    [
        *((name, 40) for name in ("canal", "river_cut", "bridge_over_water", "construction", "trunk", "rail")),
        *((name, 25) for name in ("steps_with_ramp", "steps_area")),
        *((name, 0) for name in ("upper_building", "josm_delete")),
    ],
)
def test_it_takes_the_bridge_the_ramp_or_the_way_underneath(name, x):
    world = load_world(EXPORTS / f"{name}.osm")
    path = path_on(world)
    assert over_at(path) == pytest.approx([x], abs=0.9)
    assert path.within(world.levels[0].paving.buffer(0.15))
    assert crossings_on(world) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [("basin", "water"), ("cliff", "cliff"), ("retaining_wall", "wall"), ("locked_gate", "access=private")],
)
def test_with_no_safe_way_it_says_what_is_in_the_way(name, cause):
    with pytest.raises(InputError, match=rf"cut off .*{cause} \((way|node)/\d+\)"):
        legs_on(load_world(EXPORTS / f"{name}.osm"))


def test_a_river_whose_relation_is_cut_is_water():
    assert load_world(EXPORTS / "river_cut.osm").levels[0].hazards.covering(np.zeros(2)).kind == "water"


def test_each_hall_keeps_its_own_bank():
    world = load_world(EXPORTS / "footbridge.osm")
    assert path_on(world, "West", "East").bounds == pytest.approx((-16, 0, 16, 0), abs=0.9)


def test_it_follows_the_tagged_sidewalk_of_a_main_road():
    _, south, _, north = path_on(load_world(EXPORTS / "primary_along.osm"), "-40,9", "40,9").bounds
    assert 6.5 < south < north < 9.1


@pytest.mark.parametrize(
    ("name", "ends", "x"),
    [("primary_far_crossing", ("90,-10", "90,10"), -80), ("crossing_signals", (), 0), ("overpass_geom", (), 0)],
)
def test_it_crosses_at_the_crossing_and_will_ask_for_an_assist(name, ends, x):
    world = load_world(EXPORTS / f"{name}.osm")
    assert crossings_on(world, *ends) == ["Main crossing 1"]
    assert over_at(path_on(world, *ends)) == pytest.approx([x], abs=1.0)
    assert needs_assist(world.levels[0], COURIER).all()


def test_an_editors_file_keeps_all_its_bounds_and_may_have_new_ids_or_be_compressed(tmp_path):
    text = (EXPORTS / "two_bounds.osm").read_text()
    (tmp_path / "new.osm").write_text(re.sub(r"(id|ref)='", r"\1='-", text))
    (tmp_path / "small.osm.gz").write_bytes(gzip.compress(text.encode()))
    for path in (EXPORTS / "two_bounds.osm", tmp_path / "new.osm", tmp_path / "small.osm.gz"):
        assert path_on(load_world(path), "Alpha", "Beta").length == pytest.approx(78, abs=5)


@pytest.mark.parametrize(
    ("tags", "is_open"),
    [
        ({}, True),
        ({"highway": "steps", "tunnel": "yes"}, False),
        ({"highway": "steps", "ramp:wheelchair": "yes"}, False),
        ({"highway": "track"}, False),
        ({"highway": "track", "surface": "asphalt"}, True),
        ({"wheelchair": "no"}, False),
        ({"wheelchair": "limited"}, False),
        ({"incline": "-20%"}, False),
        ({"incline": "10°"}, False),
        ({"incline": "10%"}, True),
        ({"incline": "up"}, True),
        ({"access": "private"}, False),
        ({"access": "private", "foot": "permissive"}, True),
        ({"foot": "no"}, False),
        ({"surface": "sand"}, False),
        ({"surface": "gravel", "smoothness": "good"}, True),
        ({"smoothness": "bad"}, False),
        ({"width": "60 cm"}, False),
        ({"width": "4'6\""}, True),
        ({"indoor": "yes"}, False),
        ({"node": {"kerb": "raised"}}, False),
        ({"node": {"barrier": "kerb"}}, False),
        ({"node": {"barrier": "kerb", "kerb": "lowered"}}, True),
        ({"node": {"kerb": "raised", "kerb:height": "3.5 cm"}}, True),
        ({"node": {"barrier": "gate"}}, True),
        ({"node": {"barrier": "gate", "access": "no"}}, False),
        ({"node": {"barrier": "stile"}}, False),
        ({"node": {"barrier": "bollard"}}, True),
        ({"node": {"railway": "crossing"}}, False),
        ({"node": {"ford": "yes"}}, False),
    ],
    ids=str,
)
def test_it_reads_what_a_wheelchair_router_reads(world_of, tags, is_open):
    route = np.vstack([leg.points for leg in legs_on(world_of(with_a_way_round(**tags)))])
    assert route[:, 0].max() == pytest.approx(0 if is_open else 30, abs=1.0)


def test_what_it_can_climb_comes_from_its_profile(world_of):
    world = world_of(with_a_way_round(incline="20%", surface="gravel"))
    assert [over_at(path_on(world, profile=robot)).round() for robot in (JACKAL, COURIER)] == [0, 30]


def test_a_bridge_and_the_path_under_it_join_only_by_their_ramp(world_of, tmp_path):
    export = Export()
    export.way([(-20, 0), (0, 0), (20, 0)], highway="footway", bridge="yes")
    export.way([(20, 0), (20, -20), (0, -20), (0, 1e-4), (0, 20)], highway="footway")
    save_world(world := world_of(export), tmp_path / "flat.yaml")
    for same in (world, load_world(tmp_path / "flat.yaml")):
        assert path_on(same, "-15,0", "0,15").length == pytest.approx(107, abs=5)


def test_it_does_not_cut_between_the_legs_of_a_zigzag(world_of):
    export = Export()
    export.way([(0, 0), (9, 0), (9, 2), (0, 2), (0, 4), (9, 4)], highway="footway")
    assert path_on(world_of(export), "0,0", "9,4").length > 20


@pytest.mark.parametrize(("gap_m", "fence", "is_bridged"), [(3, False, True), (8, False, False), (3, True, False)])
def test_only_a_short_and_clear_gap_is_bridged(world_of, gap_m, fence, is_bridged):
    export = Export()
    export.way([(0, -15), (0, -gap_m / 2)], highway="footway")
    export.way([(0, gap_m / 2), (0, 15)], highway="footway")
    export.way([(-9, 0), (9, 0)], **{"barrier": "fence"} if fence else {"name": "nothing"})
    world = world_of(export)
    assert Ways(world, COURIER).roadmap(0).connected(np.array((0, -10)), np.array((0, 10))) == is_bridged
    assert sum(feature.kind == "gap" for feature in world.levels[0].features) >= is_bridged


def car_park(with_footway):
    export = Export()
    export.way(ring(-40, -6, 40, 6), amenity="parking")
    export.way([(-40, 0), (-30, 0), (30, 0), (40, 0)], highway="service", service="parking_aisle")
    for x, name in ((-30, "Music"), (30, "Theatre")):
        export.way([(x, 0), (x, 18), (x, 20)], highway="footway")
        export.way(ring(x - 4, 22, x + 4, 28), building="yes", name=name)
    if with_footway:
        export.way([(-30, 18), (-40, 18), (-40, 45), (40, 45), (40, 18), (30, 18)], highway="footway")
    return export


def test_it_takes_the_edge_of_a_car_park_only_where_no_footway_serves(world_of):
    assert path_on(world_of(car_park(True)), "Music", "Theatre").bounds[1] > 15
    world = world_of(car_park(False))
    along = path_on(world, "Music", "Theatre") & shapely.box(-20, -9, 20, 9)
    assert 1.2 < along.bounds[1] < along.bounds[3] < 2.3
    assert [f.kind for f, uses in Inspection(Ways(world, COURIER), world.places[0]).uses.items() if uses] == [
        "shared_road"
    ]
    for spot in ("0,1.8", "0,5"):
        with pytest.raises(InputError, match="on a roadway"):
            legs_on(world, "Music", spot)


@pytest.mark.parametrize(
    ("tags", "kmh"),
    [
        ({"maxspeed": "40 mph"}, 64.4),
        ({"maxspeed": "30", "maxspeed:backward": "50"}, 50),
        ({"maxspeed": "DE:zone30"}, 30),
        ({"maxspeed": "signals"}, 70),
        ({}, 70),
    ],
    ids=str,
)
def test_every_road_has_traffic_at_its_limit_or_that_of_its_class(world_of, tags, kmh):
    export = Export()
    export.way([(-50, 0), (50, 0)], highway="primary", **tags)
    (street,) = streets(world_of(export).levels[0])
    assert 3.6 * street.speed_mps == pytest.approx(kmh, abs=0.1)
    assert street.fastest_mps > street.speed_mps


def test_a_path_that_only_meets_a_main_road_is_no_crossing_and_a_route_prefers_one_with_no_assist(world_of):
    export = with_a_way_round()
    export.way([(-50, 0), (0, 0), (10, 0)], highway="secondary")
    assert over_at(path_on(world_of(export))) == pytest.approx([30], abs=1)
    export = with_a_way_round({"highway": "crossing"})
    export.way([(-50, 0), (0, 0), (10, 0)], highway="secondary")
    assert crossings_on(world_of(export)) == []


def test_each_line_that_the_check_offers_does_what_it_says(world_of):
    export = Export()
    export.node((-20, 0), barrier="gate", locked="yes")
    export.node((30, 0), highway="crossing")
    export.way([(-45, 0), (-20, 0), (0, 0), (30, 0), (50, 0)], highway="footway")
    export.way([(30, -50), (30, 0), (30, 50)], highway="primary")
    export.way([(0, 0), (0, -20)], highway="footway")
    export.way([(0, -23), (0, -40)], highway="footway")
    export.way([(0, 20), (0, 35)], highway="footway")
    places = "places: {Depot: [0, 0], Gated: [-40, 0], Over: [45, 0], Beyond: [0, -35], Island: [0, 30]}\n"

    def check(yaml=""):
        world = world_of(export, places + yaml)
        inspection = Inspection(Ways(world, COURIER), world.places[0])
        return inspection, {service.place.name for service in inspection.services if service.cause}

    inspection, unserved = check()
    assert unserved == {"Gated", "Island"}
    assert inspection.services[1].osm == ("node/1",)
    for service in (service for service in inspection.services if service.cause):
        assert check(service.yaml)[1] == unserved - {service.place.name}
    closed = {finding.kind: check(finding.yaml)[1] - unserved for finding, uses in inspection.uses.items() if uses}
    assert closed == {"assist": {"Over"}, "gap": {"Beyond"}}


def test_closing_what_a_newer_export_lacks_is_an_error(world_of):
    with pytest.raises(InputError, match="closes way/99"):
        world_of(with_a_way_round(), "overrule: {Way 99: Closed}")


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("basin", "water_m"),
        ("canal", "water_m"),
        ("steps_area", "steps_m"),
        ("rail", "railway_m"),
        ("trunk", "main_road_m"),
    ],
)
def test_the_judge_finds_the_straight_line_unsafe_and_the_bridge_safe(name, fault):
    judge = RawMap(EXPORTS / f"{name}.osm", 52, 0.1)
    assert {key for key, metres in judge.faults(np.array([(1, -10), (1, 10)])).items() if metres} == {fault}
    assert not any(judge.faults(np.array([(0, -10), (40, -10), (40, 10), (0, 10)])).values())


@pytest.mark.parametrize("seed", range(4))
def test_no_path_through_a_random_town_offends_the_judge(world_of, tmp_path, seed):
    rng, export = np.random.default_rng(seed), Export()
    barriers = {"highway": "primary"}, {"railway": "rail"}, {"waterway": "canal"}
    for y, tags in zip((-30, 0, 30), rng.permutation(barriers), strict=True):
        export.way([(-60, y + rng.uniform(-2, 2)), (60, y)], **tags)
        over = rng.permutation(4)
        for x, kind in zip((-45, -15, 15, 45), over, strict=True):
            how = ({"bridge": "yes"}, {"tunnel": "yes"}, {}, {"highway": "steps", "bridge": "yes"})[kind]
            export.way([(x, y - 15), (x, y + 15)], **{"highway": "footway"} | how)
    for y in (-45, -15, 15, 45):
        export.way([(x, y) for x in (-45, -15, 15, 45)], highway="footway")
    world = world_of(export)
    path = path_on(world, f"{rng.uniform(-40, 40)},-45", f"{rng.uniform(-40, 40)},45")
    assert not any(RawMap(tmp_path / "town.osm", 47, 8).faults(shapely.get_coordinates(path)).values())


def test_a_robot_that_is_pushed_past_its_crossing_still_goes_by_it(world_of):
    export = Export()
    export.way([(-40, 0), (40, 0)], highway="service", width="3")
    roadmap = Ways(world_of(export), COURIER).roadmap(0)
    router = Router(roadmap, np.array((30.0, 0.9)), 0.25)
    route = router.route_from(np.array((-30.0, -0.9)))
    ((_, crossing),) = roadmap.level.passages_on(shapely.LineString(route))
    for x in np.arange(-30, crossing.middle.x + 2.3, 0.25):
        route = router.route_from(np.array((x, -0.9)))
    assert [passage for _, passage in roadmap.level.passages_on(shapely.LineString(route))] == [crossing]
