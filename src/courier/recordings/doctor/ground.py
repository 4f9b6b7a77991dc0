"""Checks of what the robot can see of the ground."""

import math
from collections.abc import Iterator

import numpy as np

from courier.autonomy.ground.tracing import Outlook
from courier.autonomy.intake.clouds import UNCALIBRATED, Clouds
from courier.autonomy.intake.faults import Faults
from courier.autonomy.safety.field import REACTION_S
from courier.core.geometry import Array, norms
from courier.core.profile import Depth, Profile
from courier.recordings.doctor.evidence import Evidence
from courier.recordings.doctor.findings import Finding, fault, ok, undecided, warning
from courier.recordings.frames import placed

FLOOR_M, FLOOR_SLACK_M, LEAST_POINTS = 1.2, 0.25, 200  # the floor is fitted so far out, to points this near to level
FITS_M, FITS_DEG = 0.025, 2.0
DROP_LOOK = 0.23  # a ray must slope down by this much to tell a drop of 10 cm from a ramp


def check_ground(evidence: Evidence) -> Iterator[Finding]:
    profile = evidence.patient.profile
    if not evidence.patient.has_profile:
        return
    if not profile.sees_the_ground:
        text = f"Its only range sensor scans one plane, {profile.lidar.z_m:g} m up."
        yield undecided(
            "ground", "unseen", f"{text} It sees no drop, stairs down, low obstacle or overhang that the map lacks."
        )
        return
    if not profile.imu:
        fix = "Add an IMU, or keep it to level ground"
        yield warning("ground", "slope", "With no IMU, the gate cannot allow for a slope that the robot is on.", fix)
    yield _reach(profile)
    if profile.depth and evidence.depth_samples:
        yield _floor(evidence, profile.depth)


def _reach(profile: Profile) -> Finding:
    sensor, envelope, speed_mps = profile.depth or profile.lidar, profile.envelope, profile.limits.speed_mps
    reach_m = sensor.z_m / DROP_LOOK + sensor.x_m - profile.body.front_m
    unbraked_s = sensor.latency_s + 1 / sensor.rate_hz + REACTION_S + envelope.max_delay_s
    needed_m = speed_mps * unbraked_s + speed_mps**2 / (2 * envelope.braking_mps2)
    text = f"It sees a drop from about {reach_m:.1f} m, and needs {needed_m:.1f} m to stop."
    if reach_m < needed_m:
        return fault("ground", "reach", text, "Mount the sensor higher, or lower limits.speed_mps")
    return ok("ground", "reach", text)


def _floor(evidence: Evidence, depth: Depth) -> Finding:
    """The robot is taken to stand on a level floor, with some of it in sight."""
    profile, pose = evidence.patient.profile, evidence.frames.placement(depth.frame)
    if pose is not None and profile.ros.mounts_from_tf and "optical" not in depth.frame:
        profile = profile.model_copy(update={"depth": (depth := placed(depth, depth.frame, pose))})  # type: ignore[assignment]
    intake, outlook = Clouds(profile, Faults()), Outlook.of(profile, depth)
    if info := evidence.streams.get("depth_info"):
        intake.admit(info.readings[-1])
    if not (clouds := [cloud.points for sample in evidence.depth_samples if (cloud := intake.admit(sample))]):
        return fault("depth", "calibration", f"{UNCALIBRATED.text.capitalize()}.", UNCALIBRATED.fix)
    points = np.concatenate(clouds) - (depth.x_m, depth.y_m, 0.0)
    near = points[(norms(points[:, :2]) < outlook.near_m + FLOOR_M) & (np.abs(points[:, 2]) < FLOOR_SLACK_M)]
    if len(near) < LEAST_POINTS:
        fix = "Give it a metre of open floor, and see to depth.z_m and depth.pitch_deg"
        return warning("depth", "floor", "The depth camera shows no floor where its mount says that it is.", fix)
    along, across, under_m = _plane(near)
    ahead, left = depth.pose.inverse().rotate(np.array((along, across)))
    pitch_deg, roll_deg = math.degrees(math.atan(ahead)), -math.degrees(math.atan(left))
    if max(abs(pitch_deg), abs(roll_deg)) < FITS_DEG and abs(under_m) < FITS_M:
        return ok("depth", "floor", "The floor is where the depth camera's mount says.")
    roll_deg /= math.cos(math.radians(depth.pitch_deg))  # which is about the pitched camera's own axis
    mount = f"z_m: {depth.z_m - under_m:.2f}, pitch_deg: {depth.pitch_deg + pitch_deg:.1f}"
    mount += f", roll_deg: {depth.roll_deg + roll_deg:.1f}"
    text = f"The floor seems tilted by {math.hypot(pitch_deg, roll_deg):.1f}°, and {under_m:+.2f} m off."
    return warning(
        "depth", "floor", text, f"If it stands on an even floor, give the depth camera {mount}, and the same in tf"
    )


def _plane(points: Array) -> Array:
    """Its slopes in x and y, and its height. Each round leaves out the worst third."""
    terms, kept = np.column_stack((points[:, :2], np.ones(len(points)))), np.ones(len(points), bool)
    for _ in range(4):
        plane = np.linalg.lstsq(terms[kept], points[kept, 2])[0]
        errors_m = np.abs(terms @ plane - points[:, 2])
        kept = errors_m <= np.quantile(errors_m, 2 / 3)
    return plane
