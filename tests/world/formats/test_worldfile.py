import itertools

import numpy as np
import PIL.Image
import PIL.ImageColor
import pyproj
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg

from courier.core.errors import InputError
from courier.world.datum import Datum
from courier.world.features import KINDS
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.model import Level, Place, World
from courier.world.picture import map_figure, save_picture
from courier.world.places import find_place


def load(folder, text):
    (path := folder / "mine.yaml").write_text(text)
    return load_world(path)


def test_each_way_of_drawing_covers_the_right_ground(tmp_path):
    world = load(
        tmp_path,
        """
        places: {1.10: [010, 1e1], No: [1, 1]}
        features:
          - {kind: Keep out, box: [0, 0, 4, 3]}
          - {kind: building, outline: [[0, 0], [10, 0], [10, 10], [0, 10]], holes: [[[1, 1], [3, 1], [1, 3]]]}
          - {kind: wall, line: [[0, 5], [10, 5]], width: 0.5}
          - {kind: tree, at: [[5, 5], [7, 7]], width: 2}
        """,
    )
    assert [f.shape.area for f in world.levels[0].features] == pytest.approx((12, 98, 5, np.pi, np.pi), rel=0.03)
    assert world.levels[0].bounds == (-5, -5, 15, 15)
    assert world.places == (Place("1.10", 10, 10), Place("No", 1, 1))


def test_a_saved_world_loads_the_same(tmp_path):
    world = load_world("campus")
    save_world(world, tmp_path / "copy.yaml")
    copy = load_world(tmp_path / "copy.yaml")
    assert (copy.name, copy.datum, copy.places) == (world.name, world.datum, world.places)
    assert copy.levels[0].bounds == world.levels[0].bounds
    for before, after in zip(world.levels[0].features, copy.levels[0].features, strict=True):
        assert (before.kind, before.name) == (after.kind, after.name)
        assert shapely.hausdorff_distance(before.shape, after.shape) < 0.002


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: void", "no bounds, features or places"),
        ("plces: {}", "unknown key 'plces'. Did you mean 'places'"),
        ("bounds: [0, 0, -5, 5]", "enclose nothing"),
        ("bounds: [0, 0, 20000, 5]", "20.0 km across; the limit is 10 km"),
        ("bounds: [0, 0, 5]", r"'bounds\[3\]' is missing"),
        ("places: {A: [.nan, 0]}", r"places.A\[0\]"),
        ("places: {A: [1e300, 0]}", r"places.A\[0\]"),
        ("places: {' ': [0, 0]}", "each place needs a name of its own"),
        ("places: {Cafe: [0, 0], 'Cafe ': [1, 1]}", "each place needs a name of its own"),
        ("datum: {latitude: 120, longitude: 40}", "datum.latitude"),
        ("features: [{kind: bilding, at: [0, 0]}]", r"features\[0\].kind: .*Did you mean 'building'"),
        ("features: [{kind: tree, at: [0, 0], widht: 1}]", "Did you mean 'width'"),
        ("features: [{kind: tree, at: [0, 0], width: 1e308}]", r"features\[0\].width"),
        ("features: [{kind: tree}]", "exactly one of box, outline, line and at"),
        ("features: [{kind: lawn, box: [0, 0, 9, 9], holes: [[[1, 1], [2, 1], [1, 2]]]}]", "holes need an outline"),
        ("features: [{kind: lawn, outline: [[0, 0], [1, 1], [1, 0], [0, 1]]}]", "Self-intersection"),
        ("features: [{kind: wall, line: [[1, 1], [1, 1]]}]", "not a proper shape"),
    ],
)
def test_a_bad_world_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("line", "times", "message"),
    [
        ("  - {kind: tree, at: [10.5, 20.5]}\n", 1_000_000, "limit of 30 MB"),
        (f"  - {{kind: tree, at: [0, 0], name: {'x' * 200_000}}}\n", 1, r"features\[0\].name: .* 1000 characters"),
    ],
    ids=["a million features", "a long name"],
)
def test_a_world_over_a_limit_is_refused_in_a_short_message(tmp_path, line, times, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(tmp_path, "features:\n" + line * times)
    assert len(str(refusal.value)) < 400


def test_the_longest_name_that_openstreetmap_allows_is_kept(tmp_path):
    assert load(tmp_path, f"places: {{{'é' * 255}: [0, 0]}}").places[0].name == "é" * 255


@pytest.mark.parametrize("name", ["Café", "Café Nord", "Zoë\N{RIGHT SINGLE QUOTATION MARK}s"])
def test_a_world_saved_as_windows_1252_says_how_to_save_it(tmp_path, name):
    (path := tmp_path / "mine.yaml").write_text(f"places:\n  {name}: [0, 0]\n", "cp1252")
    with pytest.raises(InputError, match=r"mine\.yaml .*Save it as UTF-8"):
        load_world(path)


def test_the_wrong_file_is_named(tmp_path):
    (tmp_path / "map.pgm").touch()
    with pytest.raises(InputError, match="is not a world"):
        load_world(tmp_path / "map.pgm")
    with pytest.raises(InputError, match=r"Did you mean '.*/map\.pgm'"):
        load_world(tmp_path / "mpa.pgm")


def test_the_datum_agrees_with_the_geodesic():
    datum = Datum(latitude=-33.9, longitude=151.2)
    longitude, latitude, _ = pyproj.Geod(ellps="WGS84").fwd(151.2, -33.9, np.degrees(np.arctan2(3, 4)), 5000)
    assert datum.to_map(latitude, longitude) == pytest.approx((3000, 4000), abs=0.01)
    assert datum.to_earth(3000, 4000) == pytest.approx((latitude, longitude), abs=1e-7)


NAMES = ("Hall", "Taft Hall (TH)", "Taft Hall Annex", "Café Noir", "Art Barn", "Earth Lab")
NAMED = World(
    "town", (Level((0, 0, 100, 100)),), tuple(Place(name, 90 + n, 50 + 2 * n) for n, name in enumerate(NAMES))
)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("HALL", "Hall"),
        (" taft  hall", "Taft Hall (TH)"),
        ("cafe", "Café Noir"),
        ("art", "Art Barn"),
        ("nex", NAMES[2]),
    ],
)
def test_a_place_is_found_by_part_of_its_name(text, name):
    assert find_place(NAMED, text).name == name


@pytest.mark.parametrize("text", ["-3,4.5", "(-3.0, +4.5)", "-3e0 , 45e-1"])
def test_a_place_can_be_a_position(text):
    assert find_place(NAMED, text).xy.tolist() == [-3, 4.5]


@pytest.mark.parametrize(("text", "message"), [("taft", "fits 2 places"), ("Erth Lab", "Did you mean 'Earth Lab'")])
def test_an_unclear_place_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        find_place(NAMED, text)


def test_the_picture_has_north_up_and_an_open_courtyard(tmp_path):
    axes = map_figure(load_world("campus"), (-62, -50, 62, 50), inches=4)
    save_picture(axes, tmp_path / "campus.png")
    with PIL.Image.open(tmp_path / "campus.png") as picture:
        pond, courtyard = (
            picture.getpixel((int((x + 62) / 124 * picture.width), int((50 - y) / 100 * picture.height)))[:3]
            for x, y in ((24, -8), (-49, 0))
        )
    assert pond == PIL.ImageColor.getrgb(KINDS["water"].colour)
    assert courtyard == PIL.ImageColor.getrgb("#dfe6d2")
    with pytest.raises(InputError, match=r"use \.png"):
        save_picture(axes, tmp_path / "campus.doc")


def test_crowded_labels_neither_overlap_nor_leave_the_picture():
    axes = map_figure(NAMED)
    renderer = FigureCanvasAgg(axes.figure).get_renderer()
    boxes = [label.get_window_extent(renderer) for label in axes.texts if label.get_text() in NAMES]
    assert len(boxes) == len(NAMES)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert max(box.x1 for box in boxes) <= axes.bbox.x1
