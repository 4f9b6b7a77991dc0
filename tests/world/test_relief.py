"""Heights from a world's YAML, an export's tags and a GeoTIFF, and what routes make of them."""

import numpy as np
import pytest
import rasterio
import yaml

from commands import called
from courier.core.energy import charge_for
from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.sim import ground
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.relief import Relief
from courier.world.routing import Ways
from exports import Export

TERRACE = {"kind": "plaza", "box": [10, -6, 20, 6], "height": 0.5}


def world_of(folder, *features, **keys):
    content = {"format": 1, "bounds": [-30, -30, 30, 30], "places": {"A": [-15, 0], "B": [15, 0]}, "features": features}
    (path := folder / "site.yaml").write_text(yaml.safe_dump(content | keys))
    return load_world(path)


def ramp(length_m, y=0):
    return {"kind": "footpath", "line": [[10 - length_m, y], [10, y]], "height": [0, 0.5]}


def route(world, profile="courier"):
    legs = Ways(world, load_profile(profile)).legs(*world.places[:2])
    return legs and legs[0].points


def write_tif(path, heights, west, north, cell, crs="EPSG:4326", **more):
    layout = {"width": heights.shape[1], "height": len(heights), "count": 1, "dtype": heights.dtype, "crs": crs}
    with rasterio.open(
        path, "w", "GTiff", transform=rasterio.Affine(cell, 0, west, 0, -cell, north), **layout, **more
    ) as tif:
        tif.write(heights, 1)
    return path


def test_hills_ramps_terraces_and_pits_have_the_heights_that_they_are_given(tmp_path):
    hill, pit = (
        {"kind": "hill", "at": [-15, 15], "width": 20, "height": 2},
        {"kind": "pit", "box": [0, 9, 1, 10], "depth": 0.7},
    )
    world = world_of(
        tmp_path, TERRACE, ramp(6), hill, pit, {"kind": "block", "box": [0, -9, 1, -8], "height": 0.1, "above": 0.4}
    )
    save_world(world, tmp_path / "again.yaml")
    for each in (world, load_world(tmp_path / "again.yaml")):
        points = np.array(((15, 0), (7, 0), (-15, 15), (-10, 15), (0.5, 9.5), (0, 0)), float)
        assert each.levels[0].relief.heights(points) == pytest.approx([0.5, 0.25, 2, 1, -0.7, 0])
        assert each.levels[0].solids.features[0].extent_m == (0.4, 0.5)


@pytest.mark.parametrize(
    ("feature", "words"),
    [
        ({"kind": "hill", "at": [0, 0]}, "needs a height"),
        ({"kind": "pit", "at": [0, 0], "height": 1}, "give its depth"),
        ({"kind": "plaza", "box": [0, 0, 1, 1], "height": [0, 1]}, "each end of a line"),
        ({"kind": "block", "at": [0, 0], "height": -1}, "more than zero"),
        ({"kind": "lawn", "at": [0, 0], "above": 1}, "only something solid"),
    ],
)
def test_a_height_that_means_nothing_is_refused(tmp_path, feature, words):
    with pytest.raises(InputError, match=words):
        world_of(tmp_path, feature)


def test_a_route_goes_up_by_a_ramp_that_the_robot_can_take(tmp_path):
    assert route(world_of(tmp_path, TERRACE)) is None
    assert route(world_of(tmp_path, TERRACE, ramp(2))) is None
    points = route(world_of(tmp_path, TERRACE, ramp(2), ramp(6, y=4)))
    assert np.interp(9, *points.T) == pytest.approx(4, abs=0.7)


def test_a_route_goes_round_a_steep_hill_and_over_a_gentle_one(tmp_path):
    widest_m = [
        abs(route(world_of(tmp_path, {"kind": "hill", "at": [0, 0], "width": 16, "height": h}))[:, 1]).max()
        for h in (0.1, 0.7)
    ]
    assert widest_m[0] < 1 < 5 < widest_m[1]


def test_climbing_costs_at_least_the_work_against_gravity():
    body = load_profile().body
    joules = (charge_for(body, 100, 60, 10) - charge_for(body, 100, 60)) * 3600 * body.battery_wh
    assert 1 < joules / (10 * 9.81 * (body.mass_kg + body.max_payload_kg)) < 2


def test_the_mesh_has_a_kerb_that_is_lowered_only_at_the_crossing(tmp_path):
    street = {"kind": "street", "line": [[-30, 10], [30, 10]], "width": 6}
    level = world_of(tmp_path, street, {"kind": "crossing", "name": "Zebra", "line": [[10, 7], [10, 13]]}).levels[0]
    faces = ground.faces(Relief(level.features, level.roads, kerb_m=0.14, lip_m=0.02), (0, 0, 25, 20))
    x, jump_m = faces.jumps[:, 0, 0], faces.jumps[:, 0, 2] - faces.jumps[:, 3, 2]
    assert jump_m[abs(x - 10) < 1.71] == pytest.approx(0.02, abs=0.001)
    assert jump_m[abs(x - 10) > 3.2] == pytest.approx(0.14)
    normals = np.cross(faces.tops[:, 1] - faces.tops[:, 0], faces.tops[:, 2] - faces.tops[:, 0])
    assert normals[:, 2].sum() / 2 == pytest.approx(25 * 20)
    assert (np.hypot(*normals[:, :2].T) / normals[:, 2]).max() < 1 / 11


@pytest.fixture
def valley(tmp_path):
    """An export with a bridge, and in degrees and whole metres a valley 6 m deep that runs north under it."""
    export = Export()
    export.way([(-50, 0), (-30, 0)], highway="footway")
    export.way([(-30, 0), (30, 0)], highway="footway", bridge="yes", layer="1")
    export.way([(30, 0), (50, 0)], highway="footway")
    (path := tmp_path / "valley.osm").write_text(export.xml())
    east_m = (np.arange(200) - 99.5) * 2e-5 * 75_900
    heights = np.tile(np.round(400 - 6 * (1 - abs(east_m) / 20).clip(0)), (200, 1)).astype(np.int16)
    heights[100, 130] = -32768
    return path, write_tif(tmp_path / "land.tif", heights, 7.998, 47.002, 2e-5, nodata=-32768)


@pytest.mark.parametrize("flags", [(), ("--flat",)])
def test_a_bridge_spans_the_valley_of_a_geotiff(valley, tmp_path, flags):
    assert not called(
        "world", "import", valley[0], "--elevation", valley[1], "--out", tmp_path / "w.yaml", *flags
    ).exit_code
    level = load_world(tmp_path / "w.yaml").levels[0]
    rim, deck, bed = level.relief.heights(np.array(((45.0, 0), (0, 0), (0, 20))))
    assert (deck - rim, rim - bed) == pytest.approx((0, 5.2), abs=0.5)


def test_a_geotiff_in_a_projection_gives_the_same_slope(tmp_path):
    heights = np.tile(np.arange(300, dtype=np.float32) * 0.05, (300, 1))  # rising to the east, in UTM zone 32
    write_tif(tmp_path / "utm.tif", heights, 499_850, 5_205_300, 1.0, "EPSG:32632")
    relief = world_of(tmp_path, datum={"latitude": 47, "longitude": 9}, elevation="utm.tif").levels[0].relief
    assert np.diff(relief.heights(np.array(((-10.0, 3), (10, -8))))) == pytest.approx(1.0, abs=0.01)


@pytest.mark.parametrize(("content", "words"), [(None, "only 0% of the map"), (b"<VRTDataset/>", "cannot be read")])
def test_a_wrong_elevation_file_is_named(valley, tmp_path, content, words):
    if content:
        valley[1].write_bytes(content)
    with pytest.raises(InputError, match=words):
        world_of(tmp_path, datum={"latitude": 47.5, "longitude": 8}, elevation="land.tif")
