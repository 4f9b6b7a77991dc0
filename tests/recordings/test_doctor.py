"""The doctor's checks, on a simulated drive with planted faults and on real bags."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import bagfiles
from courier.autonomy.safety.gate import Gate
from courier.bench.bases.doctor import complaint, healthy_drive, recorded
from courier.bench.bases.faults import RECORDED, Recorded
from courier.bench.bases.recording import write_bag
from courier.cli.app import app
from courier.core.errors import InputError
from courier.core.geometry import Twist
from courier.core.messages import BaseCommand
from courier.core.profile import load_profile
from courier.core.readings import Imu, Odometry, Scan
from courier.core.settings import load_settings
from courier.recordings import scan_motion
from courier.recordings.bag import Bag, Choices
from courier.recordings.doctor import exercise
from courier.recordings.doctor.checks import examine, faults
from courier.recordings.doctor.computer import judge
from courier.recordings.doctor.evidence import Patient, from_bag
from courier.recordings.doctor.findings import Verdict
from courier.recordings.doctor.readings import check_scans
from courier.recordings.doctor.timing import check_timing
from courier.recordings.doctor.wiring import check_commanders, check_topics
from courier.recordings.frames import Frames
from courier.recordings.storage import Topic

UNKNOWN = Patient(load_profile(), load_settings(), has_profile=False)
KINDS = {"odom": Odometry, "imu": Imu, "scan": Scan}


@pytest.fixture(autouse=True)
def fewer_scan_matches(monkeypatch):
    """They take most of the time. The benchmark uses them all."""
    monkeypatch.setattr(scan_motion, "MAX_PAIRS", 25)


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return recorded(Recorded("", ""), healthy_drive("default", 0), tmp_path_factory.mktemp("healthy"))


def having_heard(healthy, told):
    """The evidence with other messages, which is quicker than writing and reading another bag."""
    streams = {}
    for key, kind in KINDS.items():
        if heard := [(at, one) for at, one in told if isinstance(one, kind)]:
            arrivals, readings = map(list, zip(*heard, strict=True))
            streams[key] = replace(healthy.streams[key], readings=readings, arrivals=arrivals)
    return replace(healthy, streams=streams, commands=[one for _, one in told if isinstance(one, BaseCommand)])


def by_name(evidence):
    return {finding.name: finding for finding in examine(evidence)}


def test_a_healthy_drive_passes_all_that_a_bag_can_show(healthy):
    unpassed = {name: finding.verdict for name, finding in by_name(healthy).items() if finding.verdict != Verdict.OK}
    assert unpassed == dict.fromkeys(
        ("graph.qos", "cmd_vel.second_publisher", "cmd_vel.watchdog", "ground.unseen"), Verdict.UNDECIDED
    )


@pytest.mark.parametrize("name", RECORDED)
def test_each_planted_fault_is_named_and_nothing_else(healthy, name):
    fault = RECORDED[name]
    evidence = having_heard(healthy, fault.spoil(healthy_drive("default", 0)))
    assert not complaint(fault, examine(evidence if fault.with_mounts else replace(evidence, frames=Frames())))


def spoiling(kind, **changes):
    def spoil(message):
        return replace(message, **{key: change(message) for key, change in changes.items()})

    return lambda told: [(at, spoil(one) if isinstance(one, kind) else one) for at, one in told]


def frozen(told):
    first = next(one for _, one in told if isinstance(one, Scan))
    return spoiling(Scan, ranges=lambda _: first.ranges)(told)


SHARED = {
    **{
        RECORDED[name].finding: RECORDED[name].spoil
        for name in ("acceleration_in_g", "gyro_in_degrees", "gyro_negated")
    },
    **{RECORDED[name].finding: RECORDED[name].spoil for name in ("empty_twist", "zeros_for_open_space")},
    "imu.no_gravity": spoiling(Imu, acceleration=lambda _: (0.0, 0.0, 0.0)),
    "imu.acceleration_units milli-g": spoiling(Imu, acceleration=lambda imu: tuple(102 * np.array(imu.acceleration))),
    "odom.garbage": spoiling(Odometry, twist=lambda _: Twist(math.nan)),
    "scan.units degrees": spoiling(Scan, angle_step=lambda scan: math.degrees(scan.angle_step)),
    "scan.units millimetres": spoiling(Scan, ranges=lambda scan: 1000 * scan.ranges, range_max=lambda _: 30_000.0),
    "scan.no_return": spoiling(Scan, ranges=lambda scan: np.where(scan.ranges > 4.3, scan.range_min, scan.ranges)),
    "scan.frozen": frozen,
}


@pytest.mark.parametrize("case", SHARED)
def test_the_doctor_the_gate_and_a_bag_command_name_a_fault_in_the_same_words(healthy, case, tmp_path, caplog):
    name, told = case.split()[0], SHARED[case](healthy_drive("default", 0)[:900])
    gate = Gate(healthy.patient.profile, healthy.patient.settings.safety)
    for at, message in told:
        gate.observe(message, at)
    with Bag(write_bag(tmp_path / "bag", told, healthy.patient.profile)) as bag:
        list(bag.readings())
    finding = by_name(having_heard(healthy, told))[name]
    words = f"{finding.text} {finding.fix}"[1:]
    assert (words in gate.findings[name], words in caplog.text) == (True, True)


def test_a_second_lidar_is_timed_by_itself_and_named_if_it_has_no_mount(tmp_path):
    mounts = bagfiles.tf(*(("base_link", frame, (x, 0, 0), (0, 0, 0, 1)) for frame, x in (("a", -0.2), ("b", 0.2))))
    records = [("/tf_static", bagfiles.EPOCH, mounts)]
    for step, stamp in enumerate(bagfiles.EPOCH + 0.1 * np.arange(50)):
        frames = ["a"] * (step < 20) + ["b", "c"]
        records += [("/scan", stamp, bagfiles.scan(stamp, frame=frame)) for frame in frames]
    found = by_name(from_bag(bagfiles.write_bag(tmp_path, records), UNKNOWN))
    assert "'b' at x 0.20" in found["scan.mount"].text
    assert "from 'a' drops out" in found["scan.dropout"].text
    assert "'c' are left out" in found["scan.frames"].text
    assert (found["scan.clock"].verdict, found["scan.slow"].verdict) == (Verdict.OK, Verdict.OK)


def test_it_finds_four_posts_and_with_those_declared_no_more(healthy):
    def with_posts(scan):
        return np.where((np.degrees(scan.angles) - 42) % 90 < 6, 0.12, scan.ranges)

    evidence = having_heard(healthy, spoiling(Scan, ranges=with_posts)(healthy_drive("default", 0)[:400]))
    advice = next(each for each in check_scans(evidence) if each.cause == "sees_itself").fix
    declared = evidence.patient.profile.changed(lidar={"masked_deg": json.loads(re.search(r"\[.*\]", advice)[0])})
    assert np.mean(sorted(declared.lidar.masked_deg), axis=1) == pytest.approx([-135, -45, 45, 135], abs=1)
    assert declared.lidar.widest_mask_deg < 9
    assert not [
        each for each in check_scans(replace(evidence, patient=replace(evidence.patient, profile=declared))) if each.fix
    ]


def test_a_create_3_is_told_what_to_turn_off(healthy):
    create = replace(
        healthy, topics=[*healthy.topics, Topic("/hazard", "irobot_create_msgs/msg/HazardDetectionVector")]
    )
    advice = ["".join(each.fix for each in check_commanders(evidence)) for evidence in (healthy, create)]
    assert (advice[0], "reflexes.REFLEX_BUMP" in advice[1], "buttons" in advice[1]) == ("", True, True)


def test_a_receiver_that_is_silent_indoors_is_only_a_warning(healthy):
    with_receiver = replace(
        healthy, patient=replace(UNKNOWN, profile=UNKNOWN.profile.changed(depth=None), has_profile=True)
    )
    assert {f.name: f.verdict for f in check_topics(with_receiver) if f.fix} == {"fix.silent": Verdict.WARNING}


def test_a_robot_that_stands_is_not_passed_on_what_only_motion_shows(healthy):
    told = RECORDED["lidar_reversed"].spoil(healthy_drive("default", 0))
    found = by_name(having_heard(healthy, [timed for timed in told if timed[0] < told[0][0] + 1.9]))
    for name in ("scan.reversed", "scan.mirrored", "odom.scale", "odom.turn", "imu.heading", "cmd_vel.obeyed"):
        assert found[name].verdict is Verdict.UNDECIDED


def test_the_rate_that_it_suggests_mends_the_fault(healthy):
    slow = having_heard(healthy, RECORDED["slow_scan"].spoil(healthy_drive("default", 0)))
    assert "lidar.rate_hz: 2.5" in by_name(slow)["scan.slow"].fix
    patient = replace(slow.patient, profile=slow.patient.profile.changed(lidar={"rate_hz": 2.5}))
    assert not faults(examine(replace(slow, patient=patient)))


@pytest.mark.parametrize(("every", "verdict"), [(2, Verdict.WARNING), (5, Verdict.FAULT)])
def test_with_no_profile_a_usual_rate_is_only_a_warning(healthy, every, verdict):
    scans = healthy.streams["scan"]
    kept = scans.readings[::every]
    fewer = replace(scans, readings=kept, arrivals=[scan.stamp + 0.16 for scan in kept])
    found = {f.name: f for f in check_timing(replace(healthy, patient=UNKNOWN, streams={"scan": fewer}))}
    assert found["scan.slow"].verdict is verdict


def test_a_base_that_drives_on_without_commands_has_no_watchdog(healthy):
    start = healthy.commands[0].stamp
    gappy = [command for command in healthy.commands if not 2.8 < command.stamp - start < 4.5]
    assert "no watchdog" in by_name(replace(healthy, commands=gappy))["cmd_vel.watchdog"].text


def test_it_moves_only_with_room_and_stops_for_danger(healthy):
    evidence = having_heard(healthy, healthy_drive("default", 0)[:180])
    scans, odometry = evidence.streams["scan"], evidence.streams["odom"]
    now, clear = odometry.arrivals[-1], scans.readings[-1]

    def with_behind(range_m):
        scans.readings[-1] = replace(clear, ranges=np.where(np.arange(360) < 5, range_m, clear.ranges))
        return exercise.objection(replace(evidence)), exercise.danger(evidence, now, 0)

    assert with_behind(2.0) == ("", "")
    assert with_behind(1.0) == ("something is 1.00 m from the robot's centre, and it needs 1.25 m", "")
    assert "0.50 m" in with_behind(0.5)[1]
    scans.readings[-1] = replace(clear, ranges=np.where(np.abs(np.arange(360) - 180) < 40, math.nan, clear.ranges))
    assert "way ahead" in exercise.objection(replace(evidence))
    assert "silent" in exercise.danger(evidence, now + 1, 0)
    odometry.readings[-3:] = [replace(reading, twist=Twist(1.0, 0.0)) for reading in odometry.readings[-3:]]
    assert "faster" in exercise.danger(evidence, now, 0)


def test_the_suggested_samples_fit_half_of_the_controllers_time():
    slow, fast = judge(2000, step_s=0.04, fields_s=0.002), judge(500, step_s=0.0005, fields_s=0.002)
    assert (slow.verdict, slow.fix) == (Verdict.FAULT, "Set control.samples: 500")
    assert fast.verdict is Verdict.OK
    assert "control.samples: 800" in fast.text


@pytest.mark.parametrize("count", [1, 4, 40])
@pytest.mark.parametrize("value", [0.0, math.nan, math.inf])
def test_garbage_gets_findings_and_no_traceback(tmp_path, count, value):
    records = []
    for stamp in bagfiles.EPOCH + 0.1 * np.arange(count):
        messages = {"/odom": bagfiles.odom(stamp, value, v=value), "/scan": bagfiles.scan(stamp, [value] * 8)}
        messages |= {"/imu": bagfiles.imu(stamp, (value,) * 3, (value,) * 3), "/fix": bagfiles.fix(stamp, value)}
        records += bagfiles.at_once(messages, stamp)
    assert by_name(from_bag(bagfiles.write_bag(tmp_path, records), UNKNOWN))["scan.blind"].fix


def test_the_command_exits_with_1_for_faults_and_writes_them_down(tmp_path):
    bag = bagfiles.write_bag(tmp_path, bagfiles.at_once({"/scan": bagfiles.imu(bagfiles.EPOCH)}))
    done = CliRunner().invoke(app, ["doctor", str(bag), "--out", str(tmp_path / "out")], catch_exceptions=False)
    found = {each["name"]: each for each in json.loads((tmp_path / "out/result.json").read_text())["findings"]}
    assert done.exit_code == 1
    assert (found["odom.missing"]["verdict"], found["scan.type"]["verdict"]) == ("fault", "fault")
    assert "control.samples" in done.output


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_without_a_yes_it_does_not_even_join_the_graph(answer):
    with pytest.raises(InputError, match="not confirmed"):
        CliRunner().invoke(app, ["doctor", "--move", "--profile", "generic"], input=answer, catch_exceptions=False)


@bagfiles.on_public_recordings
@pytest.mark.parametrize(
    ("bag", "expected", "words"),
    [
        ("neato_drive_square", {"scan.clock_offset"}, "It faces as its mount says"),
        ("turtlebot4_stationary", set(), "turned by 90°"),
        ("husky", {"scan.missing", "imu.mount", "fix.mount", "imu.axes"}, "its +y axis points up"),
    ],
)
def test_real_bags(bag, expected, words):
    findings = examine(from_bag(bagfiles.PUBLIC / bag, UNKNOWN))
    assert {finding.name for finding in faults(findings)} == expected
    assert any(words in finding.text for finding in findings)


def test_a_lidar_on_its_own_topic_is_examined_and_replayed_and_missed(tmp_path):
    trolley = Patient(load_profile("trolley"), load_settings(), has_profile=True)
    stamps, lidars = bagfiles.EPOCH + 0.1 * np.arange(50), (("/rear/scan", "rear_laser"), ("/scan", "front_laser"))
    records = [(topic, stamp, bagfiles.scan(stamp, frame=frame)) for stamp in stamps for topic, frame in lidars]
    whole, one = (bagfiles.write_bag(tmp_path / name, some) for name, some in (("a", records), ("b", records[1::2])))
    assert "scan.other_lidar" not in by_name(from_bag(whole, trolley))
    assert "/rear/scan" in by_name(from_bag(one, trolley))["scan.other_lidar"].text
    cut_short = bagfiles.write_bag(tmp_path / "c", records[:40] + records[41::2])
    assert "from 'rear_laser' drops out" in by_name(from_bag(cut_short, trolley))["scan.dropout"].text
    with Bag(whole, Choices(trolley.profile), needs=("scan",)) as bag:
        assert (len(list(bag.readings())), bag.topics["scan"].name, bag.share_read) == (50, "/scan", 1.0)
