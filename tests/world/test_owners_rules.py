"""What a site's owner adds to a map: Nav2's masks, approved ways, and ways that are taught."""

import numpy as np
import PIL.Image
import pytest
import shapely

from courier.autonomy.mission.speed_limits import Pace
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.core.geometry import Pose, length
from courier.core.messages import Estimate, Health, Site
from courier.core.profile import load_profile
from courier.sim.scenario import polyline
from courier.world.formats.load import load_world
from courier.world.formats.sitefile import SiteFile
from courier.world.formats.worldfile import save_world
from courier.world.model import Place
from courier.world.routing import Ways
from courier.world.teaching import taught_ways
from exports import Export

PROFILE = load_profile()
WEST, EAST = Place("west", 1, 1), Place("east", 9, 1)


def ros_map(folder, name, paint=(), **keys):
    """10 m square and white, but for boxes of (west, south, east, north) and a grey."""
    pixels = np.full((100, 100), 255, np.uint8)
    for (west, south, east, north), grey in paint:
        pixels[10 * south : 10 * north, 10 * west : 10 * east] = grey
    PIL.Image.fromarray(pixels[::-1]).save(folder / f"{name}.pgm")
    usual = {
        "image": f"{name}.pgm",
        "resolution": 0.1,
        "origin": [0, 0, 0],
        "occupied_thresh": 0.65,
        "free_thresh": 0.25,
    }
    write_yaml(folder / f"{name}.yaml", usual | keys)
    return f"{name}.yaml"


def world_of(folder, **content):
    write_yaml(folder / "site.yaml", content)
    return load_world(folder / "site.yaml")


def route(world, start=WEST, end=EAST, site=None):
    ways = Ways(world, PROFILE)
    legs = (ways.with_site(site) if site else ways).legs(start, end)
    return legs and shapely.LineString(polyline(legs))


def test_a_keep_out_mask_is_driven_round_whatever_zones_an_operator_sends(tmp_path):
    mask = ros_map(tmp_path, "keep", [((4, 0, 6, 7), 0)])
    world = world_of(tmp_path, ros_map=ros_map(tmp_path, "map"), keep_out_mask=mask)
    for site in (None, Site(0.0, (), ())):
        assert route(world, site=site).distance(shapely.box(4, 0, 6, 7)) > PROFILE.passing_radius_m


def test_a_mask_moves_with_its_map(tmp_path):
    files = {"ros_map": ros_map(tmp_path, "map"), "keep_out_mask": ros_map(tmp_path, "keep", [((4, 0, 6, 7), 0)])}
    world = world_of(tmp_path, **files, align={"at": [100, 0], "turn_deg": 90})
    assert world.levels[0].hazards.shapes[0].bounds == pytest.approx((93, 4, 100, 6))


@pytest.mark.parametrize(
    ("meaning", "speeds_mps"),
    [({"type": "percent", "base": 100, "multiplier": -1}, (0.6, 1.2)), ({"type": 2, "multiplier": 0.01}, (0.6, 0.2))],
)
def test_a_speed_mask_means_what_it_does_in_nav2_also_when_spelt_out(tmp_path, meaning, speeds_mps):
    """In scale mode, greys of 102 and 204 are cells of 60 and 20."""
    paint = [((0, 0, 2, 2), 102), ((8, 8, 10, 10), 204)]
    mask = ros_map(tmp_path, "speed", paint, mode="scale", occupied_thresh=1.0, free_thresh=0.0)
    world = world_of(tmp_path, ros_map=ros_map(tmp_path, "map"), speed_mask={"map": mask} | meaning)
    save_world(world, tmp_path / "flat.yaml")
    for each in (world, load_world(tmp_path / "flat.yaml")):
        pace, caps = Pace(each, PROFILE), []
        pace.observe(Site(0.0, (), ()), 0.0)
        for x, y in ((1, 1), (9, 9), (9, 1)):
            pace.observe(Estimate(0.0, 0, Pose(x, y), np.zeros((3, 3)), Pose(), Health.GOOD), 0.0)
            caps.append(pace.step(0.0)[0].speed_mps)
        assert caps == pytest.approx([*speeds_mps, 1.5])


@pytest.fixture
def two_ways(tmp_path):
    """From (0, 0) to (40, 0): straight, or round by the north, which is way/6."""
    export = Export()
    export.way([(0, 0), (40, 0)], highway="footway")
    export.way([(0, 0), (0, 20), (40, 20), (40, 0)], highway="footway", layer="-1")
    (tmp_path / "site.osm").write_text(export.xml())
    return {"osm": "site.osm", "datum": {"latitude": 47, "longitude": 8}}, (Place("", 0, 0), Place("", 40, 0))


def test_a_site_is_held_to_the_approved_ways(tmp_path, two_ways):
    head, ends = two_ways
    assert route(world_of(tmp_path, **head), *ends).length < 41
    assert route(world_of(tmp_path, **head, approved=["Way 6"]), *ends).length > 75
    assert not route(world_of(tmp_path, **head, approved=None, places={"a": [0, 0]}), *ends)
    with pytest.raises(InputError, match="way/7, which is no way"):
        world_of(tmp_path, **head, approved=["way/7"])


def test_a_way_that_is_taught_joins_the_paths_and_is_then_taken(tmp_path, two_ways):
    head, (one, other) = two_ways
    world = world_of(tmp_path, **head, approved=["way/6"])
    rng, straight = np.random.default_rng(0), np.linspace(one.xy, other.xy, 400)
    track = np.vstack(([one.xy] * 50, straight)) + rng.normal(0, 0.01, (450, 2))
    site = SiteFile(str(tmp_path / "site.yaml"), tmp_path)
    site.add_zone(*taught_ways(Ways(world, PROFILE).roadmap(0), track, "Desire line"))
    taught = load_world(tmp_path / "site.yaml")
    assert route(taught, one, other).length == pytest.approx(length(straight), abs=1)
    with pytest.raises(InputError, match="may already drive"):
        taught_ways(Ways(taught, PROFILE).roadmap(0), track)


@pytest.mark.parametrize(
    ("track", "words"),
    [
        (np.linspace((1, 1), (1.5, 1)), "less than 1 m"),
        (np.array([(1, 1), (2, 1), (9, 1)]), "jumps by 7 m"),
        (np.linspace((1, 8), (9, 8)), "leads through the pond"),
    ],
)
def test_a_drive_that_shows_no_safe_way_is_refused(tmp_path, track, words):
    pond = {"kind": "water", "name": "the pond", "box": [4, 5, 6, 10]}
    world = world_of(tmp_path, bounds=[0, 0, 10, 10], paths_only=True, places={"a": [1, 1]}, features=[pond])
    with pytest.raises(InputError, match=words):
        taught_ways(Ways(world, PROFILE).roadmap(0), track)
