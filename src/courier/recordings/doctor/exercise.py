"""The little drive of `courier doctor --move`, and what must hold before and during it."""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.intake.scan_checks import MIN_INFORMATIVE_SHARE
from courier.autonomy.safety.allowances import sensor_timeouts_s, unarmed_speed_mps
from courier.core.geometry import Twist, norms
from courier.core.visibility import View
from courier.recordings.doctor.checks import examine, faults
from courier.recordings.doctor.evidence import Evidence, Patient
from courier.recordings.doctor.obedience import watchdog_deadline_s

TRAVEL_M, SPEED_MPS, TURN_RPS = 0.5, 0.15, 0.5
SPARE_M, NEAREST_M = 0.3, 0.15  # beyond the circle that the corners sweep: at the end of the drive, and at any time
OVERSPEED = 3.0  # times what is asked
NEEDED = ("odom", "scan", "cmd_vel")


class Leg(NamedTuple):
    seconds: float
    twist: Twist | None  # None: no command at all


def legs(patient: Patient) -> list[Leg]:
    """The watchdog is tried in a turn on the spot, so that a base without one goes nowhere."""
    profile = patient.profile
    speed_mps = min(SPEED_MPS, unarmed_speed_mps(profile, patient.settings.safety))
    turn, rest = Twist(0.0, min(TURN_RPS, profile.limits.turn_rate_rps)), Leg(1.0, Twist())
    silence = Leg(watchdog_deadline_s(profile) + 1.5, None)
    ahead = Leg(TRAVEL_M / speed_mps, Twist(speed_mps, 0.0))
    return [rest, ahead, rest, Leg(2.5, turn), rest, Leg(2.5, turn.scaled(-1)), rest, Leg(1.5, turn), silence, rest]


def room_m(patient: Patient) -> float:
    """All round the robot's centre, since neither the lidar nor the wheels are yet known to face ahead."""
    return patient.profile.body.turning_radius_m + TRAVEL_M + SPARE_M


def objection(evidence: Evidence) -> str:
    """Why the drive may not begin, if there is a reason."""
    if grave := [finding.name for finding in faults(examine(evidence)) if finding.subject in NEEDED]:
        return f"these faults must be mended first: {', '.join(grave)}"
    name = evidence.patient.name_of("cmd_vel")
    if others := [end.node for end in evidence.ends or () if end.publishes and end.topic.name == name]:
        return f"{others[0]} commands the base. Stop it first"
    view = _view(evidence)
    ahead = np.exp(1j * np.radians(np.arange(-30, 31, 5))).view(float).reshape(-1, 2) * room_m(evidence.patient)
    if not len(view.points) or np.mean(np.isnan(view.free_beyond(ahead, spread_rad=0.1))) > 0.2:
        return "the lidar does not show the way ahead"
    return _crowding(view, room_m(evidence.patient))


def danger(evidence: Evidence, now: float, first: int) -> str:
    """Why the drive must end now, if there is a reason. It began at the odometry's reading number `first`."""
    profile = evidence.patient.profile
    timeouts_s = sensor_timeouts_s(profile, evidence.patient.settings.safety)
    for key, timeout_s in (("scan", timeouts_s["scan"]), ("odom", timeouts_s["odometry"])):
        if now - evidence.streams[key].arrivals[-1] > 2 * timeout_s:
            return f"{evidence.streams[key].topic.name} fell silent"
    odometry, view = evidence.streams["odom"].readings, _view(evidence)
    v, w = np.median(np.abs([reading.twist for reading in odometry[-3:]]), axis=0)
    if not (v < OVERSPEED * SPEED_MPS and w < OVERSPEED * TURN_RPS):
        return "the base went much faster than it was asked to"
    if not odometry[first].pose.distance(odometry[-1].pose) < TRAVEL_M + SPARE_M:
        return "the base went further than it was asked to"
    if view.informative_share < MIN_INFORMATIVE_SHARE:
        return "the lidar went blind"
    return _crowding(view, profile.body.turning_radius_m + NEAREST_M)


def _view(evidence: Evidence) -> View:
    return View(evidence.streams["scan"].readings[-1], evidence.mount("scan"))


def _crowding(view: View, needed_m: float) -> str:
    nearest_m = float(norms(view.points).min(initial=math.inf))
    if nearest_m < needed_m:
        return f"something is {nearest_m:.2f} m from the robot's centre, and it needs {needed_m:.2f} m"
    return ""
