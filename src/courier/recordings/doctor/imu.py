"""Checks of the IMU's axes and bias. Gravity shows which way is up, and the wheels which way is ahead."""

import math
from collections.abc import Iterator

import numpy as np

from courier.autonomy.intake.inertia import GRAVITY_MPS2, GRAVITY_TOLERANCE, WEIGHTLESS
from courier.core.geometry import Array, wrap
from courier.core.profile import TiltedMount
from courier.recordings.cross_checks import regress
from courier.recordings.doctor.evidence import Evidence, is_negated
from courier.recordings.doctor.findings import Finding, fault, ok, undecided
from courier.recordings.drive import Drive, integral, sampled

MAX_TILT_DEG, SQUARE_DEG = 15.0, 12.0  # an angle this near to a multiple of 90° is taken for that
MAX_BIAS_RPS, MAX_NOISE_RPS = 0.05, 0.08


def check_imu(evidence: Evidence) -> Iterator[Finding]:
    if "imu" not in evidence.streams:
        return
    force, drive = evidence.usual_force, evidence.drive
    size = float(np.linalg.norm(force))
    if abs(size / GRAVITY_MPS2 - 1) < GRAVITY_TOLERANCE:
        yield ok("imu", "acceleration_units", f"Gravity reads {size:.2f} m/s².")
    if size > WEIGHTLESS:
        yield from _axes(evidence.mount("imu"), force, drive)
    else:
        yield undecided("imu", "axes", "Without gravity, nothing shows which of its axes points up.")
    if drive:
        yield _at_rest(drive)


def _axes(mount: TiltedMount, force: Array, drive: Drive | None) -> Iterator[Finding]:
    up, by_mount = force / np.linalg.norm(force), np.array(mount.rotation[2])
    tilt_deg = math.degrees(math.acos(np.clip(up @ by_mount, -1, 1)))
    if is_negated(up, by_mount, drive):
        text = "The acceleration has the wrong sign: at rest it points down, although the gyro fits the mount."
        yield fault("imu", "acceleration_sign", text, "Let the driver negate it, to read +9.81 m/s² upward")
        return
    if tilt_deg > MAX_TILT_DEG:
        pitch_deg = _squared(-math.asin(up[0]))
        roll_deg = _squared(math.atan2(up[1], up[2])) * (abs(pitch_deg) < 90)
        mount = TiltedMount(frame=mount.frame, roll_deg=roll_deg, pitch_deg=pitch_deg)
    turn = _turn_about_the_vertical(drive, mount, float(np.linalg.norm(force))) if drive else None
    yaw = "" if turn is None else f", yaw_deg: {_squared(wrap(mount.angles[2] + turn), within_deg=30)}"
    angles = f"roll_deg: {mount.roll_deg + 180 * mount.upside_down:g}, pitch_deg: {mount.pitch_deg:g}{yaw}"
    fix = f"Correct its transform, or set imu: {{{angles}}} and ros.mounts_from_tf: false"
    if tilt_deg > MAX_TILT_DEG:
        axis = int(np.argmax(np.abs(up)))
        how = "is upside down" if tilt_deg > 135 else "lies on its side" if tilt_deg > 60 else "is tilted"
        text = f"its {'-+'[int(up[axis] > 0)]}{'xyz'[axis]} axis points up, {tilt_deg:.0f}° from where its mount says"
        yield fault("imu", "axes", f"The IMU {how}: {text}.", fix)
        return
    yield ok("imu", "axes", f"Gravity is {tilt_deg:.0f}° from where its mount says.")
    if turn is None:
        yield undecided("imu", "heading", "The robot sped up too little to show which of its axes points ahead.")
    elif abs(turn) > math.pi / 4:
        yield fault("imu", "heading", f"The IMU's axes are turned by {math.degrees(turn):.0f}° from its mount's.", fix)
    else:
        yield ok("imu", "heading", "It feels the robot speed up along the right axis.")


def _squared(angle: float, within_deg: float = SQUARE_DEG) -> int:
    degrees = math.degrees(angle)
    return 90 * round(degrees / 90) if abs(math.remainder(degrees, 90)) < within_deg else round(degrees)


def _turn_about_the_vertical(drive: Drive, mount: TiltedMount, gravity: float) -> float | None:
    """What to add to the mount's yaw, so that the IMU feels the acceleration that the wheels report."""
    if len(drive.forces) < 2 or len(marks := drive.marks(drive.forces, 0.3, readings=3)) < 4:
        return None
    middles, spans_s = (marks[1:] + marks[:-1]) / 2, np.diff(marks)[:, None]
    w, v = (np.diff(drive.wheels(marks)[:, 2:], axis=0) / spans_s).T
    ahead, left = np.diff(v) / np.diff(middles), (v * w)[1:] / 2 + (v * w)[:-1] / 2
    felt = np.diff(sampled(integral(drive.forces), middles), axis=0) / np.diff(middles)[:, None]
    felt = (felt - felt.mean(axis=0)) @ np.array(mount.rotation)[:2].T * GRAVITY_MPS2 / gravity
    causes = np.block([[ahead, left], [-left, ahead]]).T
    along, across = regress(causes, felt.T.ravel(), least_noise=0.02)
    size = math.hypot(along.value, across.value)
    return -math.atan2(across.value, along.value) if size > max(0.3, 5 * along.sigma) else None


def _at_rest(drive: Drive) -> Finding:
    rates = drive.rates[drive.at_rest(drive.rates[:, 0]), 1:]
    if len(rates) < 10:
        return undecided("imu", "bias", "There is no reading of the gyro at rest, to show its bias.")
    usual = np.median(rates, axis=0)  # an engine or a fan may shake some axes, so the noise is the quietest one's
    bias, noise = float(np.abs(usual).max()), 1.48 * float(np.median(np.abs(rates - usual), axis=0).min())
    text = f"At rest the gyro reads {bias:.3f} rad/s, with noise of {noise:.3f}"
    if noise > MAX_NOISE_RPS:
        return fault("imu", "rate_units", f"{text}, which looks like degrees a second.", "Let the driver give rad/s")
    if bias > MAX_BIAS_RPS:
        return fault("imu", "bias", f"{text}: its bias is too large.", "Calibrate it, and keep it still as it starts")
    return ok("imu", "bias", f"{text}.")
