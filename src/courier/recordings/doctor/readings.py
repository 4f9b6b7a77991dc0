"""Checks of what each sensor's readings say by themselves."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import find_objects, label

from courier.fan import Fan
from courier.lidar import View
from courier.recordings.doctor.evidence import Evidence
from courier.recordings.doctor.findings import Finding, fault, ok, undecided, warning
from courier.recordings.drive import integral, sampled
from courier.robot import MAX_MASK_DEG
from courier.safety.field import BLIND_SECTOR_RAD
from courier.safety.inputs import MIN_INFORMATIVE_SHARE

SAMPLED_SCANS = 50
FURTHEST_M = 300.0  # no lidar of this kind usually sees further
MIN_MOTION, MAX_MISMATCH = 0.3, 0.35  # metres or radians, and the share of them


def check_scans(evidence: Evidence) -> Iterator[Finding]:
    if not (stream := evidence.streams.get("scan")):
        return
    patient, scans = evidence.patient, stream.readings[:: 1 + len(stream.readings) // SAMPLED_SCANS]
    views = [View(scan, evidence.mount("scan")) for scan in scans]
    ranges = np.concatenate([scan.ranges for scan in scans])
    returns = np.concatenate([view.ranges[np.isfinite(view.ranges)] for view in views])
    field_deg = float(np.median([math.degrees(abs(scan.angle_step)) * len(scan.ranges) for scan in scans]))
    informative = float(np.median([view.informative_share for view in views]))
    if not 0 < field_deg < 380:
        text = f"A scan's angles add up to {field_deg:.0f}°, so angle_increment is missing or in degrees."
        yield fault("scan", "units", text, "Let the driver give radians")
    elif np.median(np.append(ranges[np.isfinite(ranges) & (ranges > 0)], 0)) > FURTHEST_M:
        yield fault("scan", "units", "The ranges are in the hundreds, so not in metres.", "Let the driver give metres")
    elif informative < MIN_INFORMATIVE_SHARE:
        text = (
            f"{1 - informative:.0%} of the beams are zero, NaN or out of range, so the gate takes the lidar for dead."
        )
        fix = "Let the driver give +inf for open space"
        far = np.isfinite(ranges) & (ranges > scans[0].range_max)
        for key, beams in (("zero", ranges == 0), ("far", far), ("nan", np.isnan(ranges))):
            if np.mean(beams) > (1 - informative) / 2:
                fix = f"If {ranges[beams][0]:g} means open space, set lidar.{key}_is_no_return: true"
        yield fault("scan", "blind", text, f"{fix}. If the lidar is covered, uncover it")
    elif _is_frozen(evidence):
        yield fault("scan", "frozen", "The scans stay the same while the robot moves.", "Restart the lidar's driver")
    elif not len(returns):
        yield warning("scan", "blind", "No beam has hit anything.", "If anything is in range, see to the lidar")
    else:
        beams_seen = f"{len(scans[0].ranges)} beams over {min(field_deg, 360):.0f}°"
        yield ok("scan", "blind", f"{beams_seen}; {len(returns) / len(ranges):.0%} hit something.")
        if patient.has_profile:
            yield from _against_the_profile(evidence, field_deg)


def _is_frozen(evidence: Evidence) -> bool:
    if not (drive := evidence.drive):
        return False
    moved = np.flatnonzero(np.diff(drive.stirred(np.array([scan.stamp for scan in drive.scans]))) > 0.01)
    pairs = [(drive.scans[at].ranges, drive.scans[at + 1].ranges) for at in moved]
    same = [np.array_equal(before, after, equal_nan=True) for before, after in pairs if np.isfinite(before).any()]
    return sum(same) > max(5, len(same) / 2)


def _against_the_profile(evidence: Evidence, field_deg: float) -> Iterator[Finding]:
    profile = evidence.patient.profile
    if field_deg < profile.lidar.field_of_view_deg - 15:
        text = f"The scans cover {field_deg:.0f}°, and the profile says {profile.lidar.field_of_view_deg:g}°."
        yield fault("scan", "field", text, f"Set lidar.field_of_view_deg: {field_deg:.0f}")
    if posts := _posts(evidence):
        text = "Some beams tell nothing or hit the robot itself, so the gate will not drive that way."
        masks = ", ".join(f"[{start:.0f}, {end:.0f}]" for start, end in (*profile.lidar.masked_deg, *posts))
        fix = f"If those are posts, set lidar.masked_deg: [{masks}]. Else correct the profile's body or field of view"
        yield warning("scan", "sees_itself", text, fix)


def _posts(evidence: Evidence) -> list[tuple[float, float]]:
    """The sectors, in the scan's own degrees, where every scan is blind or sees the body, and that are not declared."""
    profile, mount, scans = evidence.patient.profile, evidence.mount("scan"), evidence.streams["scan"].readings
    blind, hits_body, beams = np.zeros((3, 360))
    for scan in (scan for scan in scans[:: 1 + len(scans) // SAMPLED_SCANS] if scan.is_a_fan):
        fan, degrees = Fan(scan, mount), np.round(np.degrees(scan.angles)).astype(int) % 360
        is_new, ranges = ~profile.lidar.is_masked(scan.angles), fan.ranges
        points = fan.ends(np.arange(len(ranges)), np.where(np.isfinite(ranges), ranges, FURTHEST_M))
        inside = (profile.body.half_size > np.abs(points)).all(axis=1)
        for counts, holds in ((blind, is_new & np.isnan(ranges)), (hits_body, is_new & inside), (beams, 1.0)):
            np.add.at(counts, degrees, holds)
    seen = np.flatnonzero(beams)
    is_post = (blind + hits_body)[seen] > 0.9 * beams[seen]
    turned = np.roll(np.arange(len(seen)), -int(is_post.argmin()))  # so that no post lies across the ends
    runs = [turned[run] for (run,) in find_objects(label(is_post[turned])[0])]
    sectors = [(seen[run[0]] - 1.0, seen[run[-1]] + 1.0, hits_body[seen[run]].any()) for run in runs]
    return [
        (math.remainder(start, 360), math.remainder(end, 360))
        for start, end, is_body in sectors
        if is_body or math.degrees(BLIND_SECTOR_RAD) < (end - start) % 360 <= MAX_MASK_DEG
    ]


def check_odometry(evidence: Evidence) -> Iterator[Finding]:
    """The gate believes the twist, and localization the pose."""
    if not (stream := evidence.streams.get("odom")):
        return
    if np.mean([not math.isfinite(sum(reading.pose) + sum(reading.twist)) for reading in stream.readings]) > 0.05:
        yield fault("odom", "garbage", "The odometry holds NaN or infinite values.", "See the base's driver")
    if not (drive := evidence.drive):
        return
    marks = drive.marks(drive.twists, 2.0, readings=10)
    by_pose = np.diff(drive.wheels(marks)[:, (3, 2)], axis=0)
    by_twist = np.diff(sampled(integral(drive.twists), marks), axis=0)
    motions = np.maximum(np.abs(by_pose), np.abs(by_twist)).sum(axis=0)
    wrong = (motions > MIN_MOTION) & (np.abs(by_pose - by_twist).sum(axis=0) > MAX_MISMATCH * motions)
    if wrong.any():
        text = f"The odometry's {'speed' if wrong[0] else 'turn rate'} does not match the way that its pose changes."
        yield fault(
            "odom", "twist", text, "Let the driver fill in both, with the twist in m/s and rad/s in the base frame"
        )
    elif motions.max() > MIN_MOTION:
        yield ok("odom", "twist", "Its twist matches its pose.")
    else:
        yield undecided("odom", "twist", "The robot hardly moved, so its twist cannot be compared with its pose.")


def check_fixes(evidence: Evidence) -> Iterator[Finding]:
    if stream := evidence.streams.get("fix"):
        if share := float(np.mean([fix.valid for fix in stream.readings])):
            yield ok("fix", "no_fix", f"{share:.0%} of the fixes are valid.")
        else:
            yield warning(
                "fix", "no_fix", "The receiver has no position.", "Indoors that is usual. Else see to the antenna"
            )
