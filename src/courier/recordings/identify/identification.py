"""Everything that one drive shows of a robot."""

import math
from dataclasses import dataclass, field
from statistics import mean

import numpy as np

from courier.core.profile import Profile
from courier.core.ranges import Ranges
from courier.recordings.cross_checks import gnss_scale, gyro_turning, surest
from courier.recordings.drive import Drive, Measured
from courier.recordings.identify import noise
from courier.recordings.identify.fitting import MIN_WINDOWS, RAMPS, Fit, Windows
from courier.recordings.identify.prediction import Prediction
from courier.recordings.identify.response import Response
from courier.recordings.scan_motion import match_scans, scan_account

FITTED_SHARE = 2 / 3  # of the motion, when the rest is withheld
MIN_MOTION = 0.1  # metres or radians
MAX_YAW_ERROR_RAD = 0.35
SCALE_SIGMA, TURN_SIGMA, MISMATCH_SIGMA = 0.015, 0.025, 0.001  # with a larger standard error, it is not revealed
RESPONSE = {"delay_s": "command_delay_s", "lag_s": "motor_lag_s"} | {name: name for name in RAMPS}

# For each value, by its key in the profile's limits or in the ranges: its name, its unit, and what would reveal it.
QUANTITIES = {
    "command_delay_s": ("delay", "s", "start and stop sharply a few times"),
    "motor_lag_s": ("motor lag", "s", "make small and large steps of speed, with odometry of 20 Hz or more"),
    "acceleration_mps2": ("acceleration", "m/s²", "ask at once for a speed that takes half a second to reach"),
    "deceleration_mps2": ("braking", "m/s²", "ask at once for zero, from a speed that takes half a second to lose"),
    "turn_acceleration_rps2": ("turn acceleration", "rad/s²", "ask at once for a fast turn, and then the opposite one"),
    "wheel_scale": ("wheel scale", "", "drive a few metres toward a wall with the lidar on, or 500 m with GNSS"),
    "wheel_mismatch": ("wheel mismatch", "", "drive 20 m straight, with the gyro or the lidar on"),
    "turn_scale": ("turn scale", "", "turn once round each way, with the gyro or the lidar on"),
    "lidar_noise_m": ("lidar noise", "m", "stand for 5 s near a wall, with the lidar on"),
    "lidar_dropout": ("lidar dropout", "", "stand for 5 s near a wall, with the lidar on"),
    "gyro_bias_rps": ("gyro bias", "rad/s", "stand still for 5 s, with the IMU on"),
    "gyro_noise_rps": ("gyro noise", "rad/s", "stand still for 5 s, with the IMU on"),
}


@dataclass
class Identification:
    """`revealed` has keys of `QUANTITIES`. There is a `response` only if the wheels were seen to answer commands."""

    revealed: dict[str, Measured] = field(default_factory=dict)
    response: Response | None = None
    prediction: Prediction | None = None
    remarks: list[str] = field(default_factory=list)


def identify(drive: Drive, profile: Profile, ranges: Ranges) -> Identification:
    """`profile` and `ranges` describe the nominal robot."""
    found = Identification()
    if drive.motion(drive.stamps[-1:])[0] < MIN_MOTION:
        found.remarks.append("The robot did not move, so only the noise of its sensors can be seen.")
    else:
        _find_response(found, drive, nominal(profile, ranges))
        _find_scales(found, drive, profile, ranges)
    noises = noise.lidar_noise_m(drive), noise.lidar_dropout(drive), *noise.gyro_errors(drive)
    names = "lidar_noise_m", "lidar_dropout", "gyro_bias_rps", "gyro_noise_rps"
    found.revealed |= {name: seen for name, seen in zip(names, noises, strict=True) if math.isfinite(seen.sigma)}
    return found


def given_value(name: str, profile: Profile, ranges: Ranges) -> float:
    return getattr(profile.limits, name) if name in RAMPS else mean(getattr(ranges, name))


def nominal(profile: Profile, ranges: Ranges) -> Response:
    values = {ours: given_value(name, profile, ranges) for ours, name in RESPONSE.items()}
    return Response(0, 0, 0, 0, 0, watchdog_s=profile.envelope.coasting_s).changed(values)


def _find_response(found: Identification, drive: Drive, given: Response) -> None:
    if not drive.commands[:, 1:].any():
        found.remarks.append(
            "The bag holds no command to move, so it cannot show how the base answers. Record cmd_vel."
        )
        return
    windows = Windows(drive)
    if len(active := np.flatnonzero(windows.active)) < MIN_WINDOWS:
        found.remarks.append("Too few readings of the odometry follow the commands to show how the base answers.")
        return
    if not (fit := Fit(windows, active, given)).explains_the_motion:
        found.remarks.append(
            "The wheels do not follow these commands. Choose others with --cmd-vel, or run the doctor."
        )
        return
    found.revealed |= {RESPONSE[name]: seen for name, seen in fit.reveal(drive.period_s).items()}
    found.response = fit.response
    for name in RAMPS:
        if name not in found.revealed and getattr(fit.response, name) < getattr(given, name):
            words = QUANTITIES[name][0]
            found.remarks.append(
                f"The {words} seems weaker than the given one, but the drive does not show by how much."
            )
    if (count := round(FITTED_SHARE * len(active))) >= MIN_WINDOWS:
        (early := Fit(windows, active[:count], given)).reveal(drive.period_s)
        twists = {"nominal": windows.predicted(given), "identified": windows.predicted(early.response)}
        found.prediction = Prediction(windows, twists, int(active[count]))


def _find_scales(found: Identification, drive: Drive, profile: Profile, ranges: Ranges) -> None:
    scans = scan_account(match_scans(drive, profile.lidar), drive, profile.lidar)
    scales, turnings = [gnss_scale(drive)], [gyro_turning(drive, np.array((0, 0, 1)))]
    if abs(scans.yaw_error.value) > MAX_YAW_ERROR_RAD or scans.turning.ratio.value < 0:
        found.remarks.append("The scans do not move as the lidar's mount says, so they are left out. Run the doctor.")
    else:
        scales.append(scans.scale)
        turnings.append(scans.turning)
    if (scale := surest(*scales)).sigma < SCALE_SIGMA and 0.5 < scale.value < 2:
        found.revealed["wheel_scale"] = scale
    else:
        scale = Measured(mean(ranges.wheel_scale), 0.0)
    # A gyro with the wrong sign or unit is left out.
    turnings = [turning for turning in turnings if 0.3 < turning.ratio.value < 2]
    if (ratio := surest(*(turning.ratio for turning in turnings))).sigma < TURN_SIGMA:
        found.revealed["turn_scale"] = Measured(ratio.value / scale.value, math.hypot(ratio.sigma, scale.sigma))
    veer, track_m = surest(*(turning.veer for turning in turnings)), profile.body.turning_track_m
    if veer.sigma * track_m < MISMATCH_SIGMA:
        found.revealed["wheel_mismatch"] = Measured(abs(veer.value) * track_m, veer.sigma * track_m)
