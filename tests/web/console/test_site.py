"""Naming places, drawing zones and keeping a map in the making, against the server alone."""

import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import shapely

from commands import YARD
from consoles import PATIENCE_S, Page, running, wait
from courier.core.geometry import Pose, Twist
from courier.core.messages import Estimate, Health, MapGrid, Site
from courier.core.readings import Odometry
from courier.web.address import saved_site
from courier.web.console import sessions, site_editor, viewer
from courier.world.formats.load import load_world
from courier.world.places import find_place

SQUARE = [[6, 2], [7, 2], [7, 3], [6, 3]]


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(sessions, "LATE_S", PATIENCE_S)
    monkeypatch.setattr(viewer, "ORDERS_PER_S", 1000)


@pytest.fixture
def mine(tmp_path):
    return Path(shutil.copy(YARD, tmp_path / "mine.yaml"))


def ask(page, kind, **fields):
    page.send(type=kind, **fields)
    return page.notice()


def told(robot):
    return [message for message in robot.sent if isinstance(message, Site)][-1]


def put_robot(robot, pose, health=Health.GOOD):
    robot.news.add(Odometry(0.0, Pose(), Twist()))
    robot.news.add(Estimate(0.0, 0, pose, np.eye(3), Pose(), health))


def test_a_change_reaches_the_file_the_robot_and_every_page(tmp_path, mine):
    name = "<b>Dock: #1, 'east'"
    with running(tmp_path, world=mine) as robot:
        page, other = Page(robot.connect()), Page(robot.connect())
        put_robot(robot, Pose(2, 1, 1))
        assert "Saved in mine.yaml" in ask(page, "name_place", name=f" {name} ", at=(8, 0.5))
        ask(page, "name_place", name="Gate")
        ask(page, "rename_place", name="Post Room", to="Mail")
        ask(page, "remove_place", name="Vault")
        ask(page, "add_zone", corners=SQUARE)
        assert "there already" in ask(other, "add_zone", corners=SQUARE[::-1])
        assert "shuts off 'Gate'" in ask(page, "add_zone", name="Stairs", corners=[[1, 0], [3, 0], [2, 2]])
        ask(page, "remove_zone", key=robot.get("/api/site").json()["zones"][1]["key"])
        wait(lambda: other.state()["site"]["revision"] == 7)
        shown = robot.get("/api/site").json()

    expected = {"Mail": (0, 0), "Lecture Hall": (11, 1), "Lecture Annexe": (4, 4), name: (8, 0.5), "Gate": (2, 1)}
    world = load_world(saved_site(tmp_path))
    assert {p.name: (p.x, p.y) for p in world.places} == {p.name: (p.x, p.y) for p in told(robot).places} == expected
    assert [place["name"] for place in shown["places"]] == list(expected)
    ((saved,), (sent,)) = world.levels[0].zones, told(robot).keep_out
    assert saved.shape.equals(shapely.Polygon(SQUARE))
    assert shapely.Polygon(sent.outline).equals(saved.shape)
    assert shown["command"] == f"courier sim --world {mine}"


def test_a_bad_change_is_refused_and_changes_nothing(tmp_path, mine, monkeypatch):
    with running(tmp_path, world=mine) as robot:
        page = Page(robot.connect())
        put_robot(robot, Pose(), Health.LOST)
        for words, kind, fields in (
            ("already a place called 'Vault'", "name_place", {"name": "vault", "at": (8, 0)}),
            ("already a place", "rename_place", {"name": "Post Room", "to": "Vault"}),
            ("look like a position", "name_place", {"name": "3, 4", "at": (8, 0)}),
            ("needs a name", "name_place", {"name": " ", "at": (8, 0)}),
            ("its name", "name_place", {"name": "a\nb: c", "at": (8, 0)}),
            ("at most 60", "name_place", {"name": "a" * 61, "at": (8, 0)}),
            ("could not stop there", "name_place", {"name": "Indoors", "at": (15, 0)}),
            ("could not stop there", "name_place", {"name": "Abroad", "at": (500, 0)}),
            ("does not know where it is", "name_place", {"name": "Here"}),
            ("no place 'Moon'", "remove_place", {"name": "Moon"}),
            ("not cross itself", "add_zone", {"corners": [[0, 0], [1, 1], [1, 0], [0, 1]]}),
            ("at most 32", "add_zone", {"corners": [[n, n * n] for n in range(33)]}),
            ("far off the map", "add_zone", {"corners": [[0, 0], [1e6, 0], [0, 1]]}),
            ("gone already", "remove_zone", {"key": 1}),
            ("not making a map", "save_map", {}),
            ("held up", "remove_place", {"name": "Vault", "age_s": PATIENCE_S + 1}),
        ):
            assert words in ask(page, kind, **fields)
        monkeypatch.setattr(site_editor, "MAX_PLACES", 4)
        assert "limit of 4 places" in ask(page, "name_place", name="Fifth", at=(8, 0))
    assert (mine.read_text(), robot.sent, saved_site(tmp_path)) == (Path(YARD).read_text(), [], None)


def test_a_zone_with_a_hole_reaches_the_robot_with_its_hole(tmp_path, mine):
    ring = shapely.box(0, 5, 6, 9).difference(shapely.box(1, 6, 2, 7))
    outline, hole = (json.dumps(list(line.coords)) for line in shapely.get_rings(ring))
    mine.write_text(mine.read_text() + f"  - {{kind: keep_out, outline: {outline}, holes: [{hole}]}}\n")
    with running(tmp_path, world=mine) as robot:
        ask(Page(robot.connect()), "remove_place", name="Vault")
    assert shapely.union_all([shapely.Polygon(zone.outline) for zone in told(robot).keep_out]).equals(ring)


def test_a_missing_world_leaves_the_console_working(tmp_path, mine):
    with running(tmp_path, world=mine) as robot:
        mine.unlink()
        page = Page(robot.connect())
        assert "mine.yaml" in robot.get("/api/world").json()["name"]
        assert "No map" in ask(page, "remove_place", name="Vault")


def room(stamp, track, datum=None):
    """20 m by 10 m about the origin, with a wall along its north side and its west end unknown."""
    cells = np.zeros((100, 200), np.int8)
    cells[-1], cells[:-1, :10] = 100, -1
    return MapGrid(stamp, Pose(-10, -5), 0.1, cells, datum, np.array(track, float))


def test_places_follow_a_loop_closure_and_the_map_is_saved_at_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(site_editor, "AUTOSAVE_S", math.inf)
    (tmp_path / "map.yaml").write_text("an earlier map")
    with running(tmp_path, mapping=True) as robot:
        page = Page(robot.connect())
        assert robot.get("/api/site").json()["places"] == robot.get("/api/world").json()["layers"] == []
        assert "no map yet" in ask(page, "save_map")
        assert "by hand" in ask(page, "go", x=1, y=1)

        # The robot has come round to its start, where its newest keyframe is not the nearest.
        robot.news.add(room(1.0, [(0, 0, 0, 0), (5, 6, 0, 0), (9, 1, 0, 0)]))
        put_robot(robot, Pose(0.2, 0))
        ask(page, "name_place", name="Here")
        ask(page, "name_place", name="Far", at=(7, 0))
        ask(page, "add_zone", corners=SQUARE)
        assert "could not stop there" in ask(page, "name_place", name="Wall", at=(0, 4.8))
        picture = robot.get("/api/map")
        pixels = np.asarray(PIL.Image.open(io.BytesIO(picture.content)).convert("LA"))
        assert json.loads(picture.headers["placement"]) == [-10, -5, 0, 20, 10]
        assert (pixels[0, 0, 1], pixels[0, 50, 0] > 200, pixels[-1, 50, 0] < 100) == (0, True, True)

        robot.news.add(room(2.0, [(0, 0, 0, 0), (5, 5, 1, math.pi / 2), (9, 1, -2, 0), (11, 0, 0, 0)], (48.1, 11.6)))
        wait(
            lambda: (
                page.state()["site"] | {"revision": 0} == {"revision": 0, "map": 2.0, "saved": False, "teaching": False}
            )
        )
    world = load_world(saved_site(tmp_path))
    assert [find_place(world, name).xy.tolist() for name in ("here", "far")] == [[0.2, -2], [5, 2]]
    assert world.levels[0].zones[0].shape.bounds == (2, 1, 3, 2)
    assert [(place.x, place.y) for place in told(robot).places] == [(0.2, -2), (5, 2)]
    assert (world.datum.latitude, world.cells["occupied"]) == (48.1, 200)
    assert (tmp_path / "map.yaml").read_text() == "an earlier map"


def test_a_map_is_saved_as_it_grows_though_nobody_watches(tmp_path, monkeypatch):
    monkeypatch.setattr(site_editor, "AUTOSAVE_S", 0.0)
    with running(tmp_path, mapping=True) as robot:
        robot.news.add(room(1.0, [(0, 0, 0, 0)]))
        wait(lambda: saved_site(tmp_path))
        assert load_world(tmp_path / "site.yaml").cells["occupied"] == 200


def test_a_path_is_closed_and_reopened_and_a_slow_zone_keeps_its_speed(tmp_path):
    mine = Path(shutil.copy(Path(YARD).with_name("street.yaml"), tmp_path))
    with running(tmp_path, world=mine) as robot:
        page = Page(robot.connect())
        assert "Closed the path" in ask(page, "close_path", x=6, y=5)
        assert "closed already" in ask(page, "close_path", x=7, y=5)
        page.send(type="add_zone", corners=SQUARE, kind="slow", speed=0.4)
        page.notice()
        for zones in (told(robot).keep_out, load_world(mine).levels[0].zones):
            assert [(zone.kind, zone.speed_mps) for zone in zones] == [("closed", 0), ("slow", 0.4)]
        assert "Reopened" in ask(page, "remove_zone", key=robot.get("/api/site").json()["zones"][0]["key"])
        assert [zone.kind for zone in told(robot).keep_out] == ["slow"]


def test_a_drive_by_hand_becomes_a_way_for_the_file_and_the_robot(tmp_path, mine):
    with running(tmp_path, world=mine) as robot:
        page = Page(robot.connect())
        assert "No way is being taught" in ask(page, "teach", step="add")
        put_robot(robot, Pose(6, 0.5))
        ask(page, "teach", step="begin")
        for y in (2.5, 4.5, 6.5):
            put_robot(robot, Pose(6, y))
            wait(lambda y=y: page.state()["robot"]["pose"][1] == y)
        assert "m of way" in ask(page, "teach", step="add")
        wait(lambda: not page.state()["site"]["teaching"])
    for world in (load_world(mine), load_world(YARD).with_zones(told(robot).keep_out)):
        assert world.levels[0].surfaces.covering((6, 5)).kind == "taught"
