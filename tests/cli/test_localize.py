import math
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pyproj import Geod
from typer.testing import CliRunner

from bagfiles import EPOCH, fix, imu, odom, scan, write_bag
from commands import courier
from courier.cli.app import app
from courier.core.errors import InputError
from courier.core.files import read_yaml
from courier.core.geometry import Pose
from scans import box_walls, scan_of

RECORDINGS = Path(__file__).parents[3] / "shared" / "data" / "recordings"
EARTH = Geod(ellps="WGS84")
ROOM = """
bounds: [-2, -2, 14, 10]
places: {Door: [2, 2]}
features:
  - {kind: building, outline: [[-1, -1], [13, -1], [13, 9], [-1, 9]], holes: [[[0, 0], [12, 0], [12, 8], [0, 8]]]}
"""


def localize(bag, out, *flags):
    CliRunner().invoke(app, ["localize", *map(str, (bag, "--out", out, *flags))], catch_exceptions=False)
    return np.genfromtxt(out / "trajectory.csv", delimiter=",", names=True)


def on_earth(metres):
    """So far to the north-east of the start."""
    longitude, latitude, _ = EARTH.fwd(11.0, 48.0, 45, metres)
    return latitude, longitude


def outdoors(seconds, veer_after_s=math.inf):
    """It drives north-east at 1 m/s, with an IMU on its side. The receiver needs a second for its first fix."""
    for tick in range(5 * seconds):
        t, now = tick / 5, EPOCH + tick / 5
        # Each fix is stamped after the odometry that follows it in the bag.
        metres = t + 0.05 + 2 * (t + 0.05 > veer_after_s)
        yield "/fix", now, fix(now + 0.05, *on_earth(metres)) if t >= 1 else fix(now, 0.0, 0.0, status=-1)
        yield "/imu", now + 0.01, imu(now, force=(0, 9.81, 0))
        yield "/odom", now + 0.02, odom(now, x=t, v=1.0)


def test_with_gnss_and_no_world_the_frame_is_east_and_north_of_the_first_fix(tmp_path):
    rows = localize(write_bag(tmp_path, outdoors(30), "ros1"), tmp_path, "--imu-mount", "90, 0, 0")
    assert rows.dtype.names == ("t", "x", "y", "yaw", "sigma_x", "sigma_y", "lat", "lon")
    end = rows[-1]
    assert end["t"] == pytest.approx(EPOCH + 29.8, abs=1e-5)
    assert (end["x"], end["y"]) == pytest.approx([28.75 / math.sqrt(2)] * 2, abs=0.6)
    assert end["yaw"] == pytest.approx(math.pi / 4, abs=0.1)
    assert EARTH.inv(end["lon"], end["lat"], *on_earth(29.8)[::-1])[2] < 0.8
    saved = read_yaml(tmp_path / "settings.yaml")
    assert saved["topics"] == {"odom": "/odom", "imu": "/imu", "fix": "/fix"}
    assert saved["profile"]["imu"]["roll_deg"] == 90
    assert (saved["datum"]["latitude"], saved["datum"]["longitude"]) == pytest.approx(on_earth(1.05), abs=1e-9)
    picture = np.array(Image.open(tmp_path / "trajectory.png").convert("RGB"))
    assert len(np.unique(picture[::3, ::3].reshape(-1, 3), axis=0)) > 20


def test_a_row_uses_no_later_reading(tmp_path):
    rows = []
    for name, veer_after_s in (("straight", math.inf), ("veering", 15.0)):
        (folder := tmp_path / name).mkdir()
        rows.append(localize(write_bag(folder, outdoors(18, veer_after_s)), folder))
    before = rows[0]["t"] < EPOCH + 15.01
    assert before.sum() > 50
    assert (rows[0][before] == rows[1][before]).all()
    assert rows[0][-1] != rows[1][-1]


def indoors():
    """It crosses the room from 2,3 at 1 m/s, on wheels that read 5% high and count from elsewhere."""
    for tick in range(61):
        t = tick / 10
        yield "/odom", EPOCH + t, odom(EPOCH + t, x=7.0, y=1.05 * t, yaw=math.pi / 2, v=1.05)
        yield "/scan", EPOCH + t, scan(EPOCH + t, scan_of(box_walls(0, 0, 12, 8), pose=Pose(2 + t, 3)).ranges)


def test_with_neither_gnss_nor_a_world_the_frame_is_the_odometrys(tmp_path):
    rows = localize(write_bag(tmp_path, indoors(), "sqlite3"), tmp_path)
    assert rows.dtype.names == ("t", "x", "y", "yaw", "sigma_x", "sigma_y")
    assert rows[["x", "y", "yaw"]][-1].tolist() == pytest.approx((7, 6.3, math.pi / 2), abs=0.01)
    assert rows["sigma_y"][-1] > rows["sigma_y"][0]


def test_in_a_world_the_scans_correct_the_wheels_and_the_given_start(tmp_path):
    (world := tmp_path / "room.yaml").write_text(ROOM)
    rows = localize(write_bag(tmp_path, indoors()), tmp_path, "--world", world, "--start", "2.2,2.8,0.05")
    assert rows[["x", "y", "yaw"]][-1].tolist() == pytest.approx((8, 3, 0), abs=0.1)


def test_a_sensor_that_sent_nonsense_for_a_moment_is_named_at_the_end(tmp_path):
    bag = write_bag(tmp_path, [*outdoors(10), ("/fix", EPOCH + 2, fix(EPOCH + 2, *on_earth(2), variance=-1.0))])
    printed = CliRunner().invoke(app, ["localize", str(bag), "--out", str(tmp_path)]).stdout
    assert re.search(r"GNSS.*covariance.*the last of \d+ such poses", printed)


def test_a_world_elsewhere_on_earth_is_refused(tmp_path):
    (world := tmp_path / "room.yaml").write_text(ROOM + "datum: {latitude: 48.1, longitude: 11}")
    with pytest.raises(InputError, match=r"recorded at 48.0000,11.0000, and no fix is within 2 km of room"):
        localize(write_bag(tmp_path, outdoors(2)), tmp_path, "--world", world)


@pytest.mark.parametrize(("flag", "value"), [("--start", "1,2"), ("--start", "1,2,90"), ("--imu-mount", "nan,0,0")])
def test_a_bad_flag_says_what_it_takes(tmp_path, flag, value):
    with pytest.raises(InputError, match=f"{flag} takes .*, not '{value}'"):
        localize(tmp_path, tmp_path, flag, value)


def test_a_truncated_bag_gets_one_line_and_exit_2(tmp_path):
    path = write_bag(tmp_path, outdoors(2), "ros1")
    path.write_bytes(path.read_bytes()[:-2000])
    done = courier("localize", path, home=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "truncated" in done.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="needs the public recordings")
@pytest.mark.parametrize(("name", "across_m"), [("neato_drive_square", (0.8, 2)), ("turtlebot4_stationary", (0, 0.02))])
def test_real_bags_run_as_they_are(tmp_path, name, across_m):
    rows = localize(RECORDINGS / name, tmp_path)
    assert len(rows) > 150
    assert across_m[0] <= np.ptp(rows["x"]) <= across_m[1]
