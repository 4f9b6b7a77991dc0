"""Checks that the wheels, the gyro, the scans and the commands tell of one motion. Where two agree, the third errs."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from courier.core.geometry import wrap
from courier.core.profile import Mount
from courier.recordings.cross_checks import gnss_scale, gyro_turning
from courier.recordings.doctor.evidence import Evidence
from courier.recordings.doctor.findings import TOLERANCE, Finding, fault, is_known, is_off, ok, undecided, warning
from courier.recordings.doctor.obedience import followed
from courier.recordings.drive import Drive, Measured
from courier.recordings.scan_motion import ScanAccount, match_scans, scan_account

MAX_YAW_ERROR_DEG, MAX_LATENESS_S, MAX_BACKWARD_SHARE = 8.0, 0.15, 0.1
MOVE = "Drive a little while it listens, or give --move"


def check_motion(evidence: Evidence) -> Iterator[Finding]:
    if not (drive := evidence.drive):
        return
    gyro = gyro_turning(drive, evidence.up_axis).ratio if "imu" in evidence.streams else Measured()
    speed_gain, turn_gain = followed(drive)
    scans, advice = ScanAccount(), MOVE if evidence.ends is not None else "Record a drive near walls"
    if "scan" in evidence.streams:
        mount = evidence.mount("scan")
        scans = scan_account(pairs := match_scans(drive, mount), drive, mount)
        mirrored = _is_negative(scans.turning.ratio) and not (_is_negative(gyro) or _is_negative(turn_gain))
        if mirrored:
            mount = mount.model_copy(update={"upside_down": not mount.upside_down})
            scans = scan_account(pairs, drive, mount)
        if _is_negative(speed_gain):  # it is the wheels that are backward, as the check of the commands says
            scans = scans._replace(yaw_error=scans.yaw_error._replace(value=wrap(scans.yaw_error.value + math.pi)))
        yield from _lidar(scans, mount, mirrored, is_known(gyro), advice)
    sensor, scale = ("scans", scans.scale) if is_known(scans.scale) else ("GNSS fixes", gnss_scale(drive))
    yield _travel(sensor, scale, scans, advice)
    if "imu" in evidence.streams and (wrong := _gyro_fault(evidence.told, drive, gyro, scans.turning.ratio, turn_gain)):
        yield wrong
        gyro = Measured()
    yield _turning({"gyro": gyro, "scans": scans.turning.ratio}, scale, advice)


def _is_negative(ratio: Measured) -> bool:
    return ratio.value < -max(0.3, 4 * ratio.sigma)


def _lidar(scans: ScanAccount, mount: Mount, mirrored: bool, by_gyro: bool, advice: str) -> Iterator[Finding]:
    error_deg, sigma_deg = map(math.degrees, scans.yaw_error)
    known, turned = sigma_deg < MAX_YAW_ERROR_DEG, abs(error_deg) > MAX_YAW_ERROR_DEG + 2 * sigma_deg
    yaw_deg = round(math.remainder(mount.yaw_deg + error_deg * (known and turned), 360)) if known else mount.yaw_deg
    values = f"upside_down: {str(mount.upside_down).lower()}, " * mirrored + f"yaw_deg: {yaw_deg:g}"
    fix = f"Correct its transform, or set lidar: {{{values}}} and ros.mounts_from_tf: false"
    if mirrored:
        doubt = "" if by_gyro else " With no gyro to tell, swapped left and right wheels would look the same."
        text = "The lidar is mirrored: it is upside down, or its angles run in reverse, so it turns against the wheels."
        yield fault("scan", "mirrored", text + doubt, fix)
    elif known and turned:
        how = "reversed" if abs(error_deg) > 135 else "turned"
        text = (
            f"The lidar is {how}: as the robot drives, the scans move {abs(error_deg):.0f}° off the way its mount says."
        )
        yield fault("scan", "reversed", text, fix)
    elif known:
        yield ok("scan", "reversed", f"It faces as its mount says, to {abs(error_deg):.1f}°.")
    else:
        yield undecided(
            "scan", "reversed", f"Too little travel in sight of walls to show which way it faces. {advice}."
        )
    if not mirrored and is_known(scans.turning.ratio):
        yield ok("scan", "mirrored", "It is the way up that its mount says.")
    elif not mirrored:
        yield undecided(
            "scan", "mirrored", f"Too little turning in sight of walls to show if it is upside down. {advice}."
        )
    late_s, sigma_s = scans.lateness_s
    if abs(late_s) > MAX_LATENESS_S + 2 * sigma_s:
        text = f"The scans show each motion {abs(late_s):.2f} s {'after' if late_s > 0 else 'before'} the odometry does"
        fix = "Let both drivers stamp the time of measurement, by one clock"
        fix += f". Until then, add {late_s:.2f} to envelope.max_delay_s" * (late_s > 0)
        yield fault("scan", "clock_offset", f"{text}, so one of the two is stamped with a clock offset.", fix)


def _travel(sensor: str, scale: Measured, scans: ScanAccount, advice: str) -> Finding:
    if not is_known(scale):
        return undecided("odom", "scale", f"Too little travel to compare the wheels with scans or GNSS. {advice}.")
    text = f"for each metre by the wheels, the {sensor} show {scale.value:.2f} m"
    if is_off(scale):
        fix = f"Multiply the wheel radius in the base's driver by {scale.value:.2f}"
        return fault("odom", "scale", f"The odometry disagrees with the {sensor}: {text}.", fix)
    if scans.backward_share > MAX_BACKWARD_SHARE:
        text = f"For {scans.backward_share:.0%} of the way, the scans move the opposite way from the odometry."
        return fault("odom", "direction", text, "Let the base's driver count reversing as negative")
    return ok("odom", "scale", f"It travels true: {text}.")


def _gyro_fault(
    told: Mapping[str, Finding], drive: Drive, gyro: Measured, scans: Measured, turn_gain: Measured
) -> Finding | None:
    """The intake blames the gyro if it turns against the wheels. Here the scans or the commands may side with it."""
    if in_degrees := told.get("imu.rate_units"):
        return in_degrees
    if "imu.rate_sign" in told and not (_is_negative(scans) or _is_negative(turn_gain)):
        return told["imu.rate_sign"]
    if not is_known(gyro):
        return None
    text = f"for each radian by the wheels, it shows {gyro.value:.2f}"
    if abs(gyro.value) < 0.2:
        for name, axis in zip("xyz", np.eye(3), strict=True):
            if is_known(other := gyro_turning(drive, axis).ratio) and abs(other.value) > 0.5:
                text = f"The gyro's axes are not the accelerometer's: the robot's turning shows on its {name} axis."
                return fault("imu", "rate_axes", text, "Let the driver give both in the same axes")
        return fault("imu", "rate_dead", f"The gyro does not feel the robot turn: {text}.", "See the IMU's driver")
    if is_off(gyro) and is_known(scans) and abs(scans.value - 1) < TOLERANCE / 2:
        text = f"The gyro disagrees with both the odometry and the scans: {text}."
        return fault(
            "imu", "rate_scale", text, f"Check its range setting, or multiply its rates by {1 / gyro.value:.2f}"
        )
    return None


def _turning(ratios: dict[str, Measured], scale: Measured, advice: str) -> Finding:
    known = {name: ratio for name, ratio in ratios.items() if is_known(ratio)}
    if not known:
        return undecided("odom", "turn", f"Too little turning to compare the wheels with a gyro or scans. {advice}.")
    shown = " and ".join(f"{ratio.value:.2f} by the {name}" for name, ratio in known.items())
    text, names = f"each radian by the wheels is {shown}", " and the ".join(known)
    ratio = min(known.values(), key=lambda each: each.sigma)
    if not is_off(ratio):
        return ok("odom", "turn", f"It turns true: {text}.")
    if ratio.value < 0:
        text = f"The odometry disagrees with the {names}: it turns the wrong way."
        return fault("odom", "turn_sign", text, "Swap the left and right wheels in the base's driver")
    radius = scale.value if is_known(scale) and is_off(scale) else 1.0
    if not is_off(Measured(ratio.value / radius, ratio.sigma)):
        return warning(
            "odom", "turn", f"Turns are off by as much as travel: {text}.", "The right wheel radius mends both"
        )
    fix = f"Multiply the wheel separation in the base's driver by {radius / ratio.value:.2f}"
    return fault("odom", "turn", f"The odometry disagrees with the {names}: {text}.", fix)
