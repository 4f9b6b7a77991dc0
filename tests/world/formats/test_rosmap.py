import cmath

import numpy as np
import PIL.Image
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import MapGrid
from courier.world.formats import rosmap
from courier.world.formats.load import load_world
from courier.world.formats.rosmap import MapFile, read_occupancy

KEYS = {"image": "map.png", "resolution": 0.05, "origin": [0, 0, 0], "occupied_thresh": 0.65, "free_thresh": 0.196}
GREYS = np.array(((0, 50, 100), (205, 254, 255)), np.uint8)
TRINARY = [[-1, 0, 0], [100, 100, -1]]  # the image's bottom row comes first


def write(folder, pixels=GREYS, **changes):
    PIL.Image.fromarray(pixels).save(folder / "map.png")
    (path := folder / "map.yaml").write_text(yaml.safe_dump(KEYS | changes))
    return path


def occupancy(folder, **changes):
    return read_occupancy(MapFile(**KEYS | changes), folder / "map.yaml")[0].tolist()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, TRINARY),
        ({"negate": 1}, [[100, 100, 100], [0, -1, -1]]),
        ({"negate": True}, [[100, 100, 100], [0, -1, -1]]),
        ({"mode": "Scale", "free_thresh": 0.1, "occupied_thresh": 0.9}, [[12, 0, 0], [100, 88, 63]]),
        ({"mode": "raw"}, [[-1, -1, -1], [0, 50, 100]]),
        ({"free_thresh": 0.0, "occupied_thresh": 1.0}, [[-1, -1, 0], [100, -1, -1]]),
        ({"image": "/home/someone/maps/map.png", "saved_by": "another tool"}, TRINARY),
        ({"image": "C:\\maps\\map.png"}, TRINARY),
    ],
)
def test_cells_follow_the_ros_rules(tmp_path, changes, expected):
    write(tmp_path)
    assert occupancy(tmp_path, **changes) == expected


@pytest.mark.parametrize("form", ["L.pgm", "L.bmp", "LA.png", "RGB.png", "RGBA.png", "P.png", "16.png", "16.pgm"])
def test_every_kind_of_image_reads_alike(tmp_path, form):
    mode = form.split(".")[0]
    image = PIL.Image.fromarray(GREYS.astype(np.uint16) * 257 if mode == "16" else GREYS)
    if mode == "P":
        image = image.convert("RGB").quantize(8)  # so that the indices are not the greys
    (image if mode == "16" else image.convert(mode)).save(tmp_path / form)
    assert occupancy(tmp_path, image=form) == TRINARY


def test_an_ascii_pgm_with_its_own_white(tmp_path):
    (tmp_path / "map.pgm").write_text("P2\n# a comment\n3 2\n100\n0 20 39\n80 99 100\n")
    assert occupancy(tmp_path, image="map.pgm") == TRINARY


def test_transparency_is_unknown_and_colours_count_by_their_luminance(tmp_path):
    pixels = (0, 0, 0, 0), (255, 255, 255, 128), (0, 255, 0, 255), (255, 255, 0, 255), (128, 0, 255, 255)
    write(tmp_path, np.array([pixels], np.uint8))
    assert occupancy(tmp_path) == [[-1, -1, -1, 0, 100]]  # a mean of the channels would give 100, −1 and −1
    PIL.Image.fromarray(GREYS).convert("P").save(tmp_path / "map.png", transparency=0)
    assert occupancy(tmp_path) == [[-1, 0, 0], [-1, 100, -1]]


@pytest.mark.parametrize(("free_thresh", "unknown"), [(0.196, 2), (0.25, 1)])
def test_turning_grey_205_into_free_space_is_warned_of(tmp_path, caplog, free_thresh, unknown):
    world = load_world(write(tmp_path, free_thresh=free_thresh))
    assert world.cells == {"occupied": 2, "free": 4 - unknown, "unknown": unknown}
    assert ("grey 205" in caplog.text) == (free_thresh == 0.25)


def test_automatic_places_lie_on_floor_that_was_seen_whatever_the_threshold(tmp_path):
    pixels = np.full((200, 400), 205, np.uint8)
    pixels[50:150, 100:300] = 254
    places = load_world(write(tmp_path, pixels, free_thresh=0.25, resolution=0.1, origin=[0, 0, 0])).places
    assert len(places) == 8 and all(9.8 < place.x < 30.2 and 4.8 < place.y < 15.2 for place in places)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(arrays(bool, (6, 7), fill=st.nothing()), st.floats(-3, 3), st.sampled_from((0.1, 0.25, 1.0)))
def test_walls_stand_on_exactly_the_occupied_cells(tmp_path_factory, occupied, yaw, resolution):
    pixels = 255 * occupied.astype(np.uint8)
    path = write(tmp_path_factory.getbasetemp(), pixels, negate=1, origin=[-2, 3, yaw], resolution=resolution)
    rows, columns = np.indices(occupied.shape)
    centres = (columns + 0.5 + 1j * (5.5 - rows)) * cmath.rect(resolution, yaw) + (-2 + 3j)
    walls = shapely.union_all(load_world(path).levels[0].solids.shapes)
    assert (shapely.contains_xy(walls, centres.real, centres.imag) == occupied).all()


def test_a_map_gets_places_on_its_known_floor(tmp_path):
    pixels = np.full((200, 400), 205, np.uint8)
    pixels[:, :200] = 254
    spots = np.array([place.xy for place in load_world(write(tmp_path, pixels)).places])
    assert len(spots) == 8
    assert ((spots > 0.9) & (spots < (10.1, 9.1))).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": "mpa.png"}, "'mpa.png', which is missing. Did you mean 'map.png'"),
        ({"image": "x" * 5000}, "which is missing"),
        ({"image": "map.yaml"}, "cannot be read as an image"),
        ({"resolution": 0}, "resolution"),
        ({"resolution": 1e308}, "resolution"),
        ({"origin": [0, 0]}, r"'origin\[2\]' is missing"),
        ({"free_thresh": 0.7}, "free_thresh must be below occupied_thresh"),
        ({"mode": "binary"}, "'trinary', 'scale' or 'raw'"),
    ],
)
def test_a_bad_map_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_world(write(tmp_path, **changes))


@pytest.mark.parametrize(
    ("side", "message"), [(10, "cannot be read"), (9000, "80 megapixels"), (99999, "80 megapixels")]
)
def test_a_truncated_or_huge_image_is_named(tmp_path, side, message):
    (tmp_path / "map.pgm").write_text(f"P5 {side} {side} 255 abc")
    with pytest.raises(InputError, match=message):
        occupancy(tmp_path, image="map.pgm")


def test_speckle_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(rosmap, "MAX_PATCHES", 50)
    pixels = np.full((40, 40), 254, np.uint8)
    pixels[::4, ::4] = 0
    with pytest.raises(InputError, match="limit of 50 separate patches"):
        load_world(write(tmp_path, pixels))


@pytest.mark.parametrize("datum", [None, (48.0123456789, -7.5)])
def test_a_saved_map_follows_the_conventions_and_reads_back(tmp_path, datum):
    cells = np.array(((100, 0, -1), (0, 50, 0)), np.int8)
    rosmap.save_ros_map(MapGrid(0.0, Pose(-1.5, 2e-5, 0.0), 0.05, cells, datum), path := tmp_path / "hall: 2.yaml")
    saved = yaml.safe_load(path.read_text())
    assert (tmp_path / saved["image"]).read_bytes() == b"P5\n3 2\n255\n" + bytes((254, 205, 254, 0, 254, 205))
    assert (saved["origin"], saved["resolution"], saved["free_thresh"]) == ([-1.5, 2e-5, 0.0], 0.05, 0.196)
    world = load_world(str(path))
    assert world.cells == {"occupied": 1, "free": 3, "unknown": 2}
    assert (world.datum and (world.datum.latitude, world.datum.longitude)) == datum
