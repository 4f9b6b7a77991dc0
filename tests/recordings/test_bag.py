import math
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bagfiles import EPOCH, at_once, fix, imu, odom, scan, tf, write_bag
from courier.core.errors import InputError
from courier.core.files import read_yaml, write_yaml
from courier.core.profile import TiltedMount, load_profile
from courier.core.readings import Fix, Imu, Odometry, Scan
from courier.core.visibility import View
from courier.recordings.bag import Bag, Choices

KINDS = ["mcap", "sqlite3", "ros1"]
LEVEL = (0, 0, 0, 1)
WHEELS = {"/odom": odom(EPOCH)}


def drive(seconds=3):
    for t in range(seconds):
        now = EPOCH + t
        messages = {
            "/wheels": odom(now, x=t, yaw=0.5, v=1.0),
            "/bump": ("vendor/msg/Bump", b"\x00\x01\x00\x00junk"),
            "/gyro": imu(now, rate=(0, 0, 0.25)),
            "/gnss": fix(now),
            "/laser": scan(now, (1, 2, math.inf, 1 + t)),
        }
        yield from ((topic, now + 0.01 * i, message) for i, (topic, message) in enumerate(messages.items()))


def read(path, **choices):
    with Bag(path, Choices(**choices)) as bag:
        return bag, list(bag.readings())


def data_file(path):
    return path if path.is_file() else next(path.glob("run*"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_the_same_readings_and_an_undefined_type_is_skipped(tmp_path, kind):
    bag, readings = read(write_bag(tmp_path, drive(), kind))
    assert [type(reading) for reading in readings] == [Odometry, Imu, Fix, Scan] * 3
    wheels, gyro, gnss, laser = readings[-4:]
    assert (wheels.stamp, *wheels.pose, *wheels.twist) == pytest.approx((EPOCH + 2, 2, 0, 0.5, 1, 0), abs=1e-6)
    assert (gyro.rate, gnss) == ((0, 0, 0.25), Fix(EPOCH + 2, 48.0, 11.0, 1.0))
    assert laser.ranges.tolist() == [1, 2, math.inf, 3]
    assert bag.share_read == 1


@pytest.mark.parametrize(
    ("kind", "compression"), [("mcap", None), ("sqlite3", None), ("sqlite3", "FILE"), ("mcap", "MESSAGE")]
)
def test_a_bag_opens_by_any_path_that_people_give(tmp_path, kind, compression):
    (home := tmp_path / "trip #2, 50% done?").mkdir()
    folder = write_bag(tmp_path, drive(), kind, compression).rename(home / "run")
    for path in (folder, folder / "metadata.yaml", data_file(folder), home):
        assert len(read(path)[1]) == 12
    if not compression:
        data_file(folder).rename(data_file(folder).with_stem("renamed"))
        assert len(read(folder)[1]) == 12
        (folder / "metadata.yaml").unlink()
        assert len(read(folder)[1]) == 12


def test_a_split_bag_is_read_whole_and_a_missing_part_is_named(tmp_path):
    folder, second = write_bag(tmp_path, drive(2)), write_bag(tmp_path / "later", list(drive(3))[10:])
    data_file(second).rename(folder / "part2.mcap")
    about = read_yaml(folder / "metadata.yaml")
    about["rosbag2_bagfile_information"]["relative_file_paths"].append("part2.mcap")
    write_yaml(folder / "metadata.yaml", about)
    assert [reading.pose.x for reading in read(folder)[1] if isinstance(reading, Odometry)] == [0, 1, 2]
    (folder / "part2.mcap").unlink()
    with pytest.raises(InputError, match=r"missing.*part2"):
        read(folder)


def test_messages_that_the_index_lists_in_vain_are_a_warning(tmp_path, caplog):
    path = write_bag(tmp_path, drive(), "sqlite3", "MESSAGE")
    with closing(sqlite3.connect(data_file(path))) as database, database:
        database.execute("DELETE FROM messages WHERE id = 15")
    assert len(read(path)[1]) == 11
    assert "lists 12 readings, but it holds only 11" in caplog.text


def test_readings_are_a_stream(tmp_path):
    with Bag(write_bag(tmp_path, drive(5))) as bag:
        assert [bag.share_read for _ in bag.readings()] == pytest.approx(np.arange(1, 21) / 20)


def test_an_mcap_file_that_was_cut_off_gives_what_it_holds(tmp_path, caplog):
    ranges = np.random.default_rng(0).uniform(1, 9, (40, 20_000))  # several chunks
    records = [
        record
        for i, beams in enumerate(ranges)
        for record in at_once({"/odom": odom(EPOCH + i), "/scan": scan(EPOCH + i, beams)}, EPOCH + i)
    ]
    file = data_file(path := write_bag(tmp_path, records))
    (path / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[:2_500_000])
    with Bag(path) as bag:
        stamps = [reading.stamp - EPOCH for reading in bag.readings()]
    assert (stamps, "cut off" in caplog.text) == ([i // 2 for i in range(len(stamps))], True)
    assert len(stamps) > 40


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "mcap"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_truncated_bag_is_called_so(tmp_path, kind, share):
    path = write_bag(tmp_path, drive(10), kind)
    content = data_file(path).read_bytes()
    data_file(path).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="is truncated or damaged"):
        read(path)


def test_damage_in_the_middle_is_an_error(tmp_path):
    path = write_bag(tmp_path, drive(30), "sqlite3")
    with closing(sqlite3.connect(data_file(path))) as database, database:
        database.execute("UPDATE messages SET data = x'00010000ff' WHERE id = 146")
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("files", "given", "words"),
    [
        ({"run.mcap": b""}, "rum.mcap", "no bag at .* Did you mean .*run.mcap"),
        ({"run.mcap": b""}, "run.mcap", "is empty"),
        ({"run.bag": b"t,x,y\n"}, "run.bag", "is not a bag"),
        ({"run.bag.active": b"#ROSBAG V2.0\n"}, "run.bag.active", r"must end in \.bag"),
        ({"notes.txt": b""}, ".", "holds no metadata.yaml"),
        ({"a.bag": b"", "b.bag": b""}, ".", "holds 2 bags"),
        ({"metadata.yaml": b"title: holiday"}, ".", "rosbag2_bagfile_information"),
        ({}, "x" * 300, "no bag at"),
    ],
)
def test_what_is_no_bag_is_refused_with_the_cause(tmp_path, files, given, words):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        read(tmp_path / given)


def test_a_missing_topic_is_named_with_what_is_there(tmp_path):
    path = write_bag(tmp_path, at_once(WHEELS | {"/fix": fix(EPOCH)}))
    with pytest.raises(InputError, match=r"no laser scans \(sensor_msgs/msg/LaserScan\). Its topics are /fix, /odom"):
        Bag(path, needs=("odom", "scan"))
    with pytest.raises(InputError, match=r"--odom: .* no wheel odometry on '/fix'. It has some on /odom"):
        read(path, topics={"odom": "/fix"})
    with pytest.raises(InputError, match="--odom cannot be none"):
        read(path, topics={"odom": "none"})
    assert read(path)[0].profile.gnss
    assert not read(path, topics={"fix": "none"})[0].profile.gnss


@pytest.mark.parametrize(("other", "frames"), [("/scan", ("front", "rear")), ("/scan_raw", ("laser", "laser"))])
def test_two_topics_that_fit_need_a_flag(tmp_path, other, frames):
    lidars = {other: scan(EPOCH, frame=frames[0]), "/scan2": scan(EPOCH, [5, 6, 7], frames[1])}
    path = write_bag(tmp_path, at_once(WHEELS | lidars))
    with pytest.raises(InputError, match=r"on 2 topics.*--scan /scan"):
        read(path)
    assert read(path, topics={"scan": "scan2"})[1][-1].ranges.tolist() == [5, 6, 7]


def test_of_two_versions_of_one_sensor_the_usual_one_is_taken(tmp_path, caplog):
    bag, _ = read(write_bag(tmp_path, at_once(WHEELS | {"/r1/filtered_scan": scan(EPOCH), "/r1/scan": scan(EPOCH)})))
    assert bag.topics["scan"].name == "/r1/scan"
    assert "not from /r1/filtered_scan" in caplog.text


@pytest.mark.parametrize(("kind", "topic"), [("mcap", "/tf_static"), ("ros1", "/tf")])
@pytest.mark.parametrize("roll_deg", [0, 180])
def test_a_lidar_is_placed_through_a_chain_of_frames(tmp_path, kind, topic, roll_deg):
    left, over = Rotation.from_euler("z", 90, degrees=True), Rotation.from_euler("x", roll_deg, degrees=True)
    links = [
        ("/mast", "/laser", (0.2, 0, 0.1), over.as_quat()),
        ("base_link", "/mast", (0.5, 0, 0.3), left.as_quat()),
        ("base_link", "axle", (0.1, 0, 0), LEVEL),  # the odometry's frame is not the root
    ]
    messages = {"/odom": odom(EPOCH, base="/axle"), "/scan": scan(EPOCH, [math.inf] * 2 + [2, 3], "/laser")}
    records = at_once(messages) + [(topic, EPOCH + 1, tf(link)) for link in links]
    bag, readings = read(write_bag(tmp_path, records, kind))
    points = View(next(r for r in readings if isinstance(r, Scan)), bag.profile.lidar).points
    assert points == pytest.approx(np.array([(0.4, 2.2), (3.4 if roll_deg else -2.6, 0.2)]), abs=1e-5)


def test_with_no_chain_to_the_base_the_profile_gives_the_mount(tmp_path, caplog):
    loop = tf(("a", "laser", (1, 0, 0), LEVEL), ("laser", "a", (1, 0, 0), LEVEL))
    bag, _ = read(write_bag(tmp_path, at_once(WHEELS | {"/scan": scan(EPOCH), "/tf_static": loop})))
    assert bag.profile.lidar.pose == load_profile().lidar.pose
    assert "does not say where 'laser' is" in caplog.text


def test_the_robots_own_pose_is_not_taken_for_a_mount(tmp_path):
    messages = {"/imu": imu(EPOCH, frame="odom"), "/tf": tf(("odom", "base_link", (5, 6, 0), (0, 0, 0.6, 0.8)))}
    assert read(write_bag(tmp_path, at_once(WHEELS | messages)))[0].profile.imu.pose == load_profile().imu.pose


def test_another_robots_transforms_are_not_taken(tmp_path):
    trees = {f"/r{i}/tf_static": tf(("base_link", "laser", (i, 0, 0), LEVEL)) for i in (1, 2, 3)}
    path = write_bag(tmp_path, at_once(trees | {"/r2/odom": odom(EPOCH), "/r2/scan": scan(EPOCH)}))
    assert read(path)[0].profile.lidar.x_m == 2


@pytest.mark.parametrize(("turn", "words"), [((0, 0.707, 0, 0.707), "tilted by 90°"), ((0, 0, 0, 0), "not a position")])
def test_a_useless_lidar_mount_is_refused(tmp_path, turn, words):
    tree = tf(("base_link", "laser", (0, 0, 0), turn))
    with pytest.raises(InputError, match=words):
        read(write_bag(tmp_path, at_once(WHEELS | {"/scan": scan(EPOCH), "/tf_static": tree})))


def turning_imu(angles_deg):
    """What an IMU so mounted reads, on a base that heads 1 rad from east, leans a little and turns at 0.5 rad/s."""
    mount = Rotation.from_euler("xyz", angles_deg, degrees=True)
    attitude = Rotation.from_euler("xyz", (0.1, -0.1, 1.0)) * mount
    return mount, imu(EPOCH, *mount.inv().apply([(0, 0, 0.5), (0.3, 0, 9.81)]), attitude.as_quat())


@pytest.mark.parametrize("source", ["tf_static", "profile", "flag"])
@pytest.mark.parametrize("angles", [(90, 0, -90), (180, 0, 0), (30, 90, 0), (0, -90, 70), (-110, 35, 160)])
def test_an_imu_reports_in_the_base_frame_however_it_lies(tmp_path, source, angles):
    mount, message = turning_imu(angles)
    told = {"tf_static": mount.as_quat(), "flag": LEVEL}  # the flag outranks the bag, and the bag the profile
    tree = {"/tf_static": tf(("base_link", "imu_link", (0, 0, 0), told[source]))} if source in told else {}
    roll, pitch, yaw = angles if source == "profile" else (10, 20, 30)
    own = TiltedMount(frame="imu", roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)
    path = write_bag(tmp_path, at_once(tree | WHEELS | {"/imu": message}))
    profile = load_profile().model_copy(update={"imu": own})
    reading = read(path, profile=profile, imu_mount=angles if source == "flag" else None)[1][-1]
    expected = (0, 0, 0.5, 0.3, 0, 9.81, 1.0)
    assert (*reading.rate, *reading.acceleration, reading.heading) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("angles", [(90, 0, 0), (-90, 0, 0), (180, 0, 0), (0, 90, 0), (0, -90, 0)])
def test_an_imu_that_lies_otherwise_than_told_is_left_out_and_the_suggested_mount_works(tmp_path, caplog, angles):
    path = write_bag(tmp_path, at_once(WHEELS | {"/imu": turning_imu(angles)[1]}))
    bag, readings = read(path)
    assert bag.profile.imu is None
    assert [type(reading) for reading in readings] == [Odometry]
    suggested = tuple(map(float, caplog.text.split("--imu-mount ")[1].split(",")))
    assert read(path, imu_mount=suggested)[1][-1].rate == pytest.approx((0, 0, 0.5))


def test_all_stamps_come_to_the_odometrys_clock_and_keep_their_order(tmp_path, caplog):
    records = []
    for recorded, stamp in enumerate((100, 101, 100.5, 103, 104)):  # simulated time, recorded by the wall's
        messages = {"/odom": odom(stamp), "/imu": imu(0), "/scan": scan(5000 + recorded), "/fix": fix(stamp - 2)}
        records += at_once(messages, EPOCH + recorded)
    readings = read(write_bag(tmp_path, records))[1]
    stamps = {kind: [r.stamp for r in readings if isinstance(r, kind)] for kind in (Odometry, Imu, Scan, Fix)}
    assert stamps[Odometry] == [100, 101, 100.5, 103, 104]
    assert stamps[Imu] == stamps[Scan] == [100, 101, 102, 103, 104]
    assert stamps[Fix] == [98, 99, 98.5, 101, 102]  # only late
    assert "/scan is stamped by another clock" in caplog.text
