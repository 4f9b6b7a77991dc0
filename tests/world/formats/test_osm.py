import osmium
import pytest
import shapely

from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.places import find_place
from courier.world.routing import Ways
from exports import Export, ring


@pytest.fixture(scope="module")
def export():
    export = Export()
    export.node((-30, 10), entrance="yes")
    export.node((-40, 20), entrance="main")
    export.node((-20, 20), entrance="emergency")
    outline = [(-40, 10), (-30, 10), (-20, 10), (-20, 20), (-20, 30), (-40, 30), (-40, 20), (-40, 10)]
    export.way(outline, building="yes", name="Café & Bar")
    export.node((25, 20), entrance="main")  # in the courtyard, out of reach
    outer = export.way([(10, 10), (40, 10), (40, 40)]), export.way([(40, 40), (10, 40), (10, 10)])
    inner = export.way([(20, 20), (25, 20), (30, 20), (30, 30), (20, 30), (20, 20)])
    export.multipolygon([(outer[0], "outer"), (outer[1], "outer"), (inner, "inner")], building="college", name="Court")
    export.multipolygon([(9999, "outer")], building="yes", name="Half Mapped")
    export.way(ring(200, 0, 220, 20), building="yes", name="Far Away")
    export.way(ring(-55, -45, -50, -40), building="roof")
    export.way([(-5000, 0), (-45, 0), (0, 0), (5000, 0)], highway="footway", width="10 ft")
    export.way([(-45, 0), (-45, 25)], highway="footway")
    export.way([(0, 0), (0, -10)], highway="steps")
    export.way([(-50, -10), (-10, -10)], highway="footway", tunnel="yes")
    export.way([(50, -5), (50, 5)], barrier="fence")
    export.way(ring(20, -40, 30, -30), building="yes")
    export.way([(15, -35), (35, -35)], highway="service", tunnel="building_passage")
    export.node((-10, -20), natural="tree")
    return export


@pytest.fixture(scope="module", params=["xml", "ways first", "pbf"])
def world(request, export, tmp_path_factory):
    path = tmp_path_factory.mktemp("osm") / "town.osm"
    path.write_text(export.xml(("<rela", "<way ", "<node")) if request.param == "ways first" else export.xml(), "utf-8")
    if request.param == "pbf":
        source, path = osmium.FileProcessor(path), path.with_suffix(".osm.pbf")
        with osmium.SimpleWriter(path, header=source.header) as writer:
            for element in source:
                writer.add(element)
    return load_world(path)


def test_things_stand_where_they_were_drawn(world):
    (level,) = world.levels
    expected = {
        (-30, 20): "building",
        (15, 15): "building",
        (25, 25): None,  # the courtyard
        (0, -5): "steps",
        (-10, -20): "tree",
        (50, 4): "wall",
        (50, 0): "footpath",  # through the fence
        (25, -35): "road",  # through a building
        (25, -32): "building",
        (-30, 1.45): "footpath",
        (-30, 1.6): None,
        (-30, -10): "footpath",  # the tunnel
        (-52, -42): None,  # the roof
    }
    found = {
        xy: level.solids.covering(xy) or level.hazards.covering(xy) or level.surfaces.covering(xy) for xy in expected
    }
    assert {xy: feature and feature.kind for xy, feature in found.items()} == expected


def test_the_world_is_clipped_to_its_bounds(world):
    assert (world.datum.latitude, world.datum.longitude) == pytest.approx((47, 8), abs=1e-6)
    assert world.levels[0].bounds == pytest.approx((-60, -50, 60, 50), abs=0.02)
    assert shapely.total_bounds([f.drawn for f in world.levels[0].features])[::2] == pytest.approx((-60, 60), abs=0.02)


def test_buildings_become_places_at_the_main_door_or_by_the_path(world):
    assert [place.name for place in world.places] == ["Café & Bar", "Court"]
    assert find_place(world, "cafe").xy == pytest.approx((-41, 20), abs=0.05)
    assert find_place(world, "court").xy == pytest.approx((25, 0), abs=2)
    assert Ways(world, load_profile()).reachable(world.places) == [True, True]


def test_an_import_keeps_everything(world, tmp_path):
    save_world(world, tmp_path / "town.yaml")
    copy = load_world(tmp_path / "town.yaml")
    assert (copy.places, copy.datum, copy.credit) == (world.places, world.datum, world.credit)
    before, after = ([f.shape for f in w.levels[0].features] for w in (world, copy))
    assert shapely.hausdorff_distance(before, after).max() < 0.002


def test_an_incomplete_building_is_named(export, tmp_path, caplog):
    (tmp_path / "town.osm").write_text(export.xml(), "utf-8")
    load_world(tmp_path / "town.osm")
    assert "left out the building 'Half Mapped'" in caplog.text


def footpath(latitude=47.0, span=0.001):
    nodes = "".join(f'<node id="{n}" lat="{latitude + n * span:.4f}" lon="{n * span}"/>' for n in (1, 2))
    way = '<way id="3"><nd ref="1"/><nd ref="2"/><tag k="highway" v="path"/></way>'
    return f'<osm version="0.6">{nodes}{way}</osm>'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("empty.osm", "", "not a readable OpenStreetMap file"),
        ("cut.osm", footpath()[:-20], "not a readable OpenStreetMap file"),
        ("page.osm", "<html>Too many requests</html>", "not a readable OpenStreetMap file"),
        ("text.osm.pbf", footpath(), "not a readable OpenStreetMap file"),
        ("bare.osm", '<osm version="0.6"/>', "holds no buildings, paths or roads"),
        ("nowhere.osm", footpath(latitude=95), "not on Earth"),
        ("text.osm.gz", footpath(), "not a readable OpenStreetMap file"),
        ("region.osm", footpath(span=1), "the limit is 10 km"),
        ("pole.osm", footpath(latitude=89.9), "latitude"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_export_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_world(tmp_path / name)


@pytest.mark.parametrize(("name", "megabytes"), [("big.osm", 300), ("big.osm.pbf", 20)])
def test_an_oversized_export_is_refused(tmp_path, name, megabytes):
    with (tmp_path / name).open("wb") as file:
        file.truncate(megabytes * 1_000_000 + 1)
    with pytest.raises(InputError, match=f"limit of {megabytes} MB"):
        load_world(tmp_path / name)
