"""Checks of what each sensor's readings say by themselves."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import find_objects, label

from courier.autonomy.intake.scan_checks import FURTHEST_M
from courier.autonomy.safety.field import BLIND_SECTOR_RAD
from courier.core.profile import MAX_MASK_DEG
from courier.core.rays import Fan
from courier.recordings.doctor.evidence import Evidence
from courier.recordings.doctor.findings import Finding, fault, ok, undecided, warning

SAMPLED_SCANS = 50
MIN_MOTION = 0.3  # metres or radians


def check_scans(evidence: Evidence) -> Iterator[Finding]:
    if not (stream := evidence.streams.get("scan")) or "scan.units" in evidence.told:
        return
    fans = [Fan(scan, evidence.mount("scan")) for scan in stream.readings[:: 1 + len(stream.readings) // SAMPLED_SCANS]]
    field_deg = float(np.median([math.degrees(abs(fan.bearing_step)) * len(fan.ranges) for fan in fans]))
    hits = np.isfinite(np.concatenate([fan.ranges for fan in fans]))
    if not hits.any():
        yield warning("scan", "blind", "No beam has hit anything.", "If anything is in range, see to the lidar")
    else:
        beams_seen = f"{len(fans[0].ranges)} beams over {min(field_deg, 360):.0f}°"
        yield ok("scan", "blind", f"{beams_seen}; {hits.mean():.0%} hit something.")
        if evidence.patient.has_profile and "scan.blind" not in evidence.told:
            yield from _against_the_profile(evidence, field_deg)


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
        inside = profile.body.inset_m(points) > 0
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
    """Whether the intake has had the motion to compare the twist with the pose."""
    if (drive := evidence.drive) and drive.motion(drive.stamps[-1:])[0] > MIN_MOTION:
        yield ok("odom", "twist", "Its twist matches its pose.")
    elif drive:
        yield undecided("odom", "twist", "The robot hardly moved, so its twist cannot be compared with its pose.")


def check_intake(evidence: Evidence) -> Iterator[Finding]:
    """What the running robot would say. `check_motion` has more sensors to tell whether it is the gyro that errs."""
    return (finding for name, finding in evidence.told.items() if not name.startswith("imu.rate"))


def check_fixes(evidence: Evidence) -> Iterator[Finding]:
    if stream := evidence.streams.get("fix"):
        if share := float(np.mean([fix.valid for fix in stream.readings])):
            yield ok("fix", "no_fix", f"{share:.0%} of the fixes are valid.")
        else:
            yield warning(
                "fix", "no_fix", "The receiver has no position.", "Indoors that is usual. Else see to the antenna"
            )
