"""Worlds over maps. The truth is drawn in metres from 47° north and 8° east, and each map has a frame of its own."""

import numpy as np
import PIL.Image
import pytest
import shapely
import yaml

from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.world.formats.importing import import_world
from courier.world.formats.load import load_world
from courier.world.places import find_place
from courier.world.registration import registered
from exports import Export, degrees, ring

DATUM = "datum: {latitude: 47, longitude: 8}\n"
SITE = """places: {Dock: [2, 3]}  # by the bins
markers: {Dock: {id: 4, at: [2, 4], facing_deg: -90}}
features: [{kind: keep_out, box: [-9, -9, -7, -8]}]
"""
HALL = shapely.box(-10, 6, 10, 20)
WALLS = shapely.union_all(
    [HALL.boundary.buffer(0.1), shapely.box(12, -6, 12.2, 2), shapely.box(-14, -3, -11, -2), shapely.box(3, -7, 4, -6)]
)
SEEN = shapely.box(-15, -10, 15, 10).difference(HALL)


def export(folder, box=(-60, -50, 60, 50), name="town.osm", hall="Hall"):
    town = Export()
    town.way(ring(-10, 5, 10, 20), building="yes", name=hall)  # drawn a metre too far south
    town.way(ring(30, 30, 40, 40), building="yes", name="Gym")
    town.way(ring(-5, -5, -3, -3), building="shed")  # long gone
    town.way(ring(5, -4, 9, -1), landuse="grass")
    town.way([(0, -2), (0, -8)], highway="steps")
    town.way([(-8, -6), (-6, -6)], barrier="retaining_wall")
    town.way([(13, -5), (13, 1)], barrier="fence")
    (folder / name).write_text(town.xml(box=box))
    return folder / name


def scan(folder, frame, name="map", datum_off_m=None, walls=WALLS, seen=SEEN):
    """A ROS map whose frame truly has the pose `frame`. Its datum, if any, is that far from the frame's origin."""
    local = shapely.transform(seen, frame.inverse().apply).buffer(1).bounds
    centres = np.mgrid[local[0] : local[2] : 0.1, local[1] : local[3] : 0.1].T + 0.05
    x, y = np.moveaxis(frame.apply(centres), -1, 0)
    free, near = (shapely.contains_xy(area, x, y) for area in (seen, seen.buffer(0.2)))
    greys = np.where(shapely.contains_xy(walls, x, y) & near, 0, np.where(free, 254, 205))
    PIL.Image.fromarray(greys[::-1].astype(np.uint8)).save(folder / f"{name}.pgm")
    content = {"image": f"{name}.pgm", "resolution": 0.1, "origin": [*local[:2], 0]}
    content |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
    if datum_off_m is not None:
        content["datum"] = dict(zip(("latitude", "longitude"), degrees(frame.x + datum_off_m, frame.y), strict=True))
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(content))
    return folder / f"{name}.yaml"


def load(folder, text):
    (folder / "site.yaml").write_text(text)
    return load_world(folder / "site.yaml")


def run_import(source, path, **options):
    import_world(load_world(source), source, path, **options)
    return load_world(path)


def kind_at(world, *xy):
    (level,) = world.levels
    found = (layer.covering(np.array(xy)) for layer in (level.solids, level.hazards, level.surfaces))
    return next((feature.kind for feature in found if feature), None)


def walls_off_m(world):
    points = shapely.get_coordinates([f.shape for f in world.levels[0].solids.features])
    return shapely.distance(shapely.points(points), WALLS).max()


def has_the_site(world):
    dock, (zone,) = find_place(world, "Dock"), world.levels[0].zones
    return (dock.x, dock.y, dock.marker.id, dock.marker.pose[:2], zone.shape.bounds) == (
        2,
        3,
        4,
        (2, 4),
        (-9, -9, -7, -8),
    )


@pytest.mark.parametrize(
    ("frame", "datum_off_m", "align"),
    [
        (Pose(7, -4), 0.0, ""),
        (Pose(7, -4, np.pi / 2), None, "align: {at: [7, -4], turn_deg: 90}"),
        (Pose(7, -4), 5.0, "align: {at: [7, -4]}"),
        (
            Pose(7, -4, np.pi / 2),
            None,
            "align: {pairs: [{map: [0, 0], world: [7, -4]}, {map: [10, 2], world: [5, 6]}]}",
        ),
    ],
)
def test_a_scanned_map_is_aligned_and_wins_only_where_a_lidar_can_tell(tmp_path, frame, datum_off_m, align):
    export(tmp_path, (-20, -30, 90, 70))
    scan(tmp_path, frame, datum_off_m=datum_off_m)
    world = load(tmp_path, f"osm: town.osm\nros_map: map.yaml\n{DATUM}{SITE}{align}")
    expected = {
        (0, 5.5): "floor",  # before the hall's true wall
        (0, 6): "wall",
        (0, 15): "building",
        (35, 35): "building",
        (-4, -4): "floor",
        (-12, -2.5): "wall",
        (7, -2): "lawn",
        (0, -5): "steps",
        (-7, -6): "wall",  # which the lidar looked over
        (13, -2): None,  # which the lidar found 0.9 m away
        (-8, -8.5): "keep_out",
    }
    assert {xy: kind_at(world, *xy) for xy in expected} == expected
    assert [place.name for place in world.places] == ["Gym", "Hall", "Dock"]
    assert has_the_site(world)


def test_a_site_survives_a_newer_export_with_other_bounds(tmp_path):
    (site := tmp_path / "sites/town.yaml").parent.mkdir()
    old = run_import(export(tmp_path), site)
    assert old.places == load_world(tmp_path / "town.osm").places
    typed = site.read_text().split("places:")[0] + "hide: gym\n" + SITE
    site.write_text(typed)
    for name in ("town.osm", "newer.osm"):
        world = run_import(export(tmp_path, (-20, -15, 700, 900), name, hall="Great Hall"), site)
        assert site.read_text() == typed.replace("town.osm", name)
        assert has_the_site(world)
        assert [place.name for place in world.places] == ["Great Hall", "Dock"]
        (hall,) = (feature for feature in world.levels[0].features if feature.name == "Great Hall")
        assert hall.shape.bounds == pytest.approx((-10, 5, 10, 20), abs=0.03)


def test_a_marker_keeps_its_place_when_the_building_is_renamed(tmp_path):
    x, y = find_place(run_import(export(tmp_path), site := tmp_path / "site.yaml"), "Hall").xy
    site.write_text(site.read_text() + f"markers: {{Hall: {{id: 1, at: [{x}, {y + 1}], facing_deg: -90}}}}")
    hall = find_place(run_import(export(tmp_path, name="new.osm", hall="Aula"), site), "Hall")
    assert (hall.x, hall.y, hall.marker.id) == (x, y, 1)


def test_a_flat_copy_keeps_its_site_only_by_force(tmp_path):
    run_import(export(tmp_path), site := tmp_path / "site.yaml", flat=True)
    site.write_text(yaml.safe_dump(yaml.safe_load(site.read_text()) | yaml.safe_load(SITE)))
    newer = export(tmp_path, (-20, -15, 700, 900))
    with pytest.raises(InputError, match="--force"):
        run_import(newer, site)
    world = run_import(newer, site, force=True)
    assert (has_the_site(world), kind_at(world, 9.9, 5.1), kind_at(world, 10.1, 5.1)) == (True, "building", None)
    with pytest.raises(InputError, match="not a world YAML"):
        run_import(newer, scan(tmp_path, Pose()), force=True)


@pytest.mark.parametrize(("frame", "datum_off_m"), [(Pose(11, -5, 2.2), None), (Pose(-6, 2), 3.0)])
def test_a_site_survives_a_new_map_in_another_frame(tmp_path, frame, datum_off_m):
    scan(tmp_path, Pose(), datum_off_m=datum_off_m and 0.0)
    load(tmp_path, "ros_map: map.yaml\n" + DATUM * bool(datum_off_m) + SITE)
    newer = scan(tmp_path, frame, "new", datum_off_m, seen=shapely.box(-12, -10, 15, 16).difference(HALL))
    world = run_import(newer, tmp_path / "site.yaml")
    assert has_the_site(world)
    assert walls_off_m(world) < 0.15
    assert kind_at(world, 13, 14) == "floor"  # which only the new map has seen


def test_a_map_that_fits_two_ways_or_none_is_not_guessed_at(tmp_path):
    bare = {"walls": HALL.boundary.buffer(0.1), "seen": HALL}
    old, new = (load_world(scan(tmp_path, frame, **bare)).levels[0] for frame in (Pose(), Pose(1, 2, 0.4)))
    assert registered(new, old) is None
    load(tmp_path, typed := "ros_map: map.yaml\n" + SITE)
    round_room = {"walls": shapely.Point(0, 0).buffer(6).boundary.buffer(0.1), "seen": shapely.box(-7, -7, 7, 7)}
    with pytest.raises(InputError, match="set its ros_map and align by hand"):
        run_import(scan(tmp_path, Pose(), "other", **round_room), tmp_path / "site.yaml")
    with pytest.raises(InputError, match="where on Earth"):
        run_import(export(tmp_path), tmp_path / "site.yaml")
    assert (tmp_path / "site.yaml").read_text() == typed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("osm: twn.osm", "names the osm 'twn.osm', which is missing. Did you mean 'town.osm'"),
        ("osm: town.osm\nplaces: {A: [0, 0]}", r"add the line  datum: \{latitude: 47.0, longitude: 8.0\}"),
        ("osm: town.osm\ndatum: {latitude: 8, longitude: 47}", "over 10 km from the datum"),
        ("osm: town.osm\nros_map: map.yaml", "has no datum, so say with `align`"),
        (f"osm: town.osm\nros_map: map.yaml\n{DATUM}align: {{at: [900, 0]}}", "wholly outside"),
        ("ros_map: map.pgm", "is not a ROS map"),
        ("ros_map: site.yaml", "is not a ROS map"),
        ("osm: map.yaml", "not a readable OpenStreetMap file"),
        ("align: {at: [0, 0]}", "there is no ros_map"),
        ("ros_map: map.yaml\nalign: {at: [0, 0], turn_deg: }", "'align.turn_deg' has no value"),
        ("ros_map: map.yaml\nalign: {}", "either at and turn_deg, or pairs"),
        ("ros_map: map.yaml\nalign: {pairs: [{map: [0, 0], world: [0, 0]}, {map: [9, 0], world: [0, 30]}]}", "m off"),
    ],
)
def test_a_bad_overlay_is_named(tmp_path, text, message):
    export(tmp_path)
    scan(tmp_path, Pose(), seen=shapely.box(0, 0, 2, 2))
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
