import math

import numpy as np
import pybullet
import pytest
import shapely
import trimesh

from commands import called
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Phase
from courier.core.profile import load_profile
from courier.description.sources import expanded
from drives import block, drive_to, start_run
from urdfs import CART, NAV2

CHASSIS = '<box size="0.9 0.5 0.4"/>'
SECOND_AXLE = '<xacro:wheel name="l2" x="-0.25" y="0.21"/><xacro:wheel name="r2" x="-0.25" y="-0.21"/></robot>'


@pytest.fixture
def imported(tmp_path):
    def run(*more, urdf=CART, nav2=NAV2):
        files = {"nav2.yaml": nav2, "cart.urdf.xacro": urdf}
        paths = [(tmp_path / name, text) for name, text in files.items() if text]
        for path, text in paths:
            path.write_text(text)
        said = called("profile", "import", *dict(paths), *more, "--out", tmp_path / "cart.yaml", "--force").output
        return load_profile(tmp_path / "cart.yaml"), said

    return run


def test_mounts_are_where_pybullet_puts_them(imported, tmp_path):
    profile, _ = imported("mast:=0.15")
    (plain := tmp_path / "plain.urdf").write_text(expanded(tmp_path / "cart.urdf.xacro", {}, {"mast": "0.15"}))
    client = pybullet.connect(pybullet.DIRECT)
    robot = pybullet.loadURDF(str(plain), (-0.25, 0, 0.1), physicsClientId=client)
    links = range(pybullet.getNumJoints(robot, client))
    poses = {
        pybullet.getJointInfo(robot, n, client)[12].decode(): pybullet.getLinkState(robot, n, physicsClientId=client)[
            4:6
        ]
        for n in links
    }
    pybullet.disconnect(client)
    for mount in (*profile.lidars, profile.imu):
        position, turn = poses[mount.frame]
        assert mount.position == pytest.approx(position, abs=1e-3)
        assert np.ravel(mount.rotation) == pytest.approx(pybullet.getMatrixFromQuaternion(turn), abs=1e-3)
    assert not profile.ros.mounts_from_tf  # tf's are about a point that the robot does not turn about


def test_it_takes_the_body_the_lowest_limits_and_each_lidars_topic_and_says_so(imported):
    profile, said = imported()
    body, limits = profile.body, profile.limits
    assert (body.front_m, body.back_m, body.side_m, body.wheel_track_m) == pytest.approx((0.2, 0.7, 0.25, 0.42))
    assert (limits.speed_mps, profile.backing_mps, limits.turn_rate_rps) == (0.8, 0.3, 1.2)
    assert (profile.lidar.frame, profile.ros.topics.scan) == ("front_laser", "/scan_front")
    assert [(each.frame, each.topic, each.field_of_view_deg) for each in profile.other_lidars] == [
        ("rear_laser", "scan_back", 270)
    ]
    assert (profile.ros.topics.odom, profile.ros.command_type) == ("wheel/odom", "TwistStamped")
    took, assumed, ignored = (part for half in said.split("Had to assume") for part in half.split("Ignored:"))
    assert "max_velocity" in took and "brakes" in assumed and "inflation" in ignored and "scan_old" not in said


@pytest.mark.parametrize("stated", [0.2, 0.6, 2.5, 50.0])
def test_a_wished_for_deceleration_never_strengthens_the_brakes(imported, stated):
    envelope = imported(nav2=NAV2.replace("-2.5", f"-{stated}").replace("-3.0", f"-{stated}"))[0].envelope
    assert envelope.braking_mps2 <= min(stated, imported(nav2="")[0].envelope.braking_mps2)
    assert envelope.watchdog_s is None


def test_the_imported_robot_drives_through_a_door(imported, tmp_path):
    imported()
    walls = block("wall", 2, -3, 2.2, -0.4), block("wall", 2, 0.4, 2.2, 3)
    with start_run((-2, -3, 6, 3), Pose(0, 0.5), walls, robot=tmp_path / "cart.yaml") as run:
        assert drive_to(run, 4, 1).phase is Phase.DONE
    assert run.log.truths[-1].contacts == 0


def test_two_axles_make_a_skid_steer(imported):
    profile, _ = imported(urdf=CART.replace("</robot>", SECOND_AXLE))
    assert (profile.body.wheelbase_m, profile.body.front_m, profile.ros.mounts_from_tf) == (0.5, 0.45, True)


@pytest.mark.parametrize("suffix", ["stl", "dae", "obj"])
def test_a_mesh_in_a_package_is_covered_by_few_corners(tmp_path, suffix):
    (package := tmp_path / "src" / "folder").mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>cart_description</name></package>")
    trimesh.creation.cylinder(600, 400).export(package / f"shell.{suffix}")
    mesh = f'<mesh filename="package://cart_description/shell.{suffix}" scale="0.001 0.001 0.001"/>'
    (package / "parts.xacro").write_text(CART.replace(CHASSIS, mesh))
    top = '<robot name="disc" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:include filename="{}"/></robot>'
    (package / "top.txt").write_text(top.format("$(find cart_description)/parts.xacro"), "utf-8-sig")
    called("profile", "import", package / "top.txt", "--out", tmp_path / "disc.yaml")
    outline = shapely.Polygon((body := load_profile(tmp_path / "disc.yaml").body).outline)
    assert outline.covers(shapely.Point(-0.25, 0).buffer(0.59)) and len(body.outline) <= 16
    assert outline.area < 1.04 * math.pi * 0.6**2


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"urdf": ""}, "Give one URDF"),
        ({"urdf": CART[:-20]}, "not valid XML"),
        ({"urdf": CART.replace('"continuous"', '"fixed"')}, "no pair of drive wheels"),
        ({"urdf": CART.replace("0.9 0.5 0.4", "0.9 0.5")}, "needs 3 numbers"),
        ({"urdf": CART.replace("$(arg mast)", "$(find nowhere)")}, "package 'nowhere' not found"),
        ({"urdf": CART.replace(CHASSIS, '<mesh filename="package://gone/a.stl"/>'), "nav2": ""}, "size is not known"),
        ({"urdf": CART.replace('<parent link="swivel"/>', '<parent link="roller"/>')}, "make a loop"),
        ({"nav2": "speed: 1"}, "ros__parameters"),
        ({"nav2": NAV2.replace("vx_max: 0.9", "vx_max: fast")}, "vx_max is 'fast'"),
        ({"nav2": NAV2.replace(", [-0.45, -0.25], [0.45, -0.25]", "")}, "three or more corners"),
    ],
)
def test_bad_input_is_refused_by_its_cause_and_writes_nothing(imported, tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        imported(**files)
    assert not (tmp_path / "cart.yaml").exists()


def test_a_profile_that_may_have_been_tuned_is_not_replaced(imported, tmp_path):
    imported()
    with pytest.raises(InputError, match="--force"):
        called("profile", "import", tmp_path / "cart.urdf.xacro", "--out", tmp_path / "cart.yaml")
