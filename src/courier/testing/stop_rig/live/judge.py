"""The verdict on a live trial, from what the gate said and what the robot's own sensors showed."""

import math
from dataclasses import dataclass
from typing import Any

from courier.core.geometry import Twist
from courier.core.messages import STILL, BaseCommand, SafetyMode, SafetyState
from courier.core.profile import Profile
from courier.core.readings import Odometry, Scan
from courier.testing.stop_rig.live.course import Record, Trigger, last_word
from courier.testing.stop_rig.live.measures import Track, by_odometry
from courier.testing.stop_rig.outcomes import Outcome, Response, Verdict, found
from courier.testing.stop_rig.trial import REACTION_S, promised_stop_m

MOTOR_LAG_S = 0.05  # at a crawl even good brakes take this much longer than their deceleration implies
SCAN_ERROR_M = 0.01
OWN_CAUSES = ("estop", "no_command", "bad_command")  # of the stops that the triggers bring about
AGREEMENT, AGREEMENT_M = 0.1, 0.02  # on the length of the whole run: this share of it, and this much more


@dataclass(frozen=True)
class LiveVerdict(Verdict):
    odometry_stop_m: float | None = None  # `stop_m` is the longer of these two
    scan_stop_m: float | None = None
    braking_mps2: float | None = None
    odometry_run_m: float | None = None
    scan_run_m: float | None = None


def _other_stop(record: Record, answered_at: float) -> str:
    """A stop that came first, say for a late scan, would pass for the answer to the trigger."""
    ended = answered_at + REACTION_S if math.isfinite(answered_at) else record.triggered_at
    states = (each for at, each in record.heard if isinstance(each, SafetyState) and record.cruise_from <= at <= ended)
    stops = (state for state in states if state.mode in (SafetyMode.PROTECTIVE_STOP, SafetyMode.EMERGENCY_STOP))
    return next((stop.reason for stop in stops if stop.cause not in OWN_CAUSES), "")


def judge(record: Record, trigger: Trigger, profile: Profile) -> tuple[LiveVerdict, dict[str, Track]]:
    """The verdict, and the track by each measure, from the time and place of the trigger."""
    began = record.triggered_at
    if math.isinf(began):
        return LiveVerdict(Outcome.UNJUDGED, f"it did not keep a steady speed ({last_word(record.heard)})"), {}

    def heard(kind: type) -> list[Any]:
        return [message for _, message in record.heard if isinstance(message, kind)]

    commands = [(at, message.twist) for at, message in record.heard if isinstance(message, BaseCommand) and at >= began]
    answered_at = next((at for at, twist in commands if twist == STILL), math.inf)
    if other := _other_stop(record, answered_at):
        return LiveVerdict(Outcome.UNJUDGED, f"the gate stopped it for another reason: {other}"), {}
    moves = [at for at, twist in commands if at > answered_at and twist != STILL]
    states = [(at, message.mode) for at, message in record.heard if isinstance(message, SafetyState)]
    latched = [mode is SafetyMode.EMERGENCY_STOP for at, mode in states if answered_at <= at < record.reset_at]
    held = all(at > record.reset_at for at in moves) and (not trigger.latches or (any(latched) and latched[-1]))
    reset_moved = any(at > record.reset_at for at in moves)
    response = Response(answered_at - began, trigger.timeout_s, trigger.latches, held, reset_moved)
    broken, figures = response.broken + response.late, response.figures

    wheels, lidar = by_odometry(heard(Odometry)), record.scan_odometer.track(heard(Scan))
    by_wheels, by_lidar = wheels.cruise(record.cruise_from, began), lidar.cruise(record.cruise_from, began)
    if not (by_wheels and by_wheels[0] > 0 and by_lidar and lidar.stamps[-1] > began) or math.isinf(answered_at):
        outcome = Outcome.VIOLATION if broken else Outcome.UNJUDGED
        lost = f"the {'scan' if by_wheels and by_wheels[0] > 0 else 'odometry'} did not follow the run"
        return LiveVerdict(outcome, "; ".join(broken or [lost]), **figures), {}

    speed_mps, envelope = by_wheels[0], profile.envelope
    wheels_m, lidar_m = wheels.furthest_m - by_wheels[1], lidar.furthest_m - by_lidar[1]
    stop_m = max(wheels_m, lidar_m)
    limit_m = promised_stop_m(profile, envelope.min_friction, Twist(speed_mps), trigger.timeout_s)
    # At a crawl the allowance for delay would hide weak brakes, so they are judged apart. A skid shows only in the
    # scan, whose stamp may lie anywhere in its sweep.
    skid_m = max(0.0, lidar_m - wheels_m - speed_mps / profile.lidar.rate_hz / 2 - SCAN_ERROR_M)
    braking_s = wheels.braking_s(answered_at, speed_mps) + 2 * skid_m / speed_mps
    braking_mps2 = speed_mps / braking_s
    broken += found(
        (stop_m > limit_m, f"it took {stop_m:.3f} m to stop, not {limit_m:.3f}"),
        (
            braking_s > speed_mps / envelope.braking_mps2 + MOTOR_LAG_S,
            f"it braked at {braking_mps2:.2f} m/s², and its profile counts on {envelope.braking_mps2:g}",
        ),
        (
            abs(wheels.furthest_m - lidar.furthest_m) > AGREEMENT * wheels.furthest_m + AGREEMENT_M,
            f"the run was {wheels.furthest_m:.2f} m by odometry, but {lidar.furthest_m:.2f} m by scan",
        ),
    )
    measured = {"stop_m": stop_m, "limit_m": limit_m, "odometry_stop_m": wheels_m, "scan_stop_m": lidar_m}
    measured |= {"speed_mps": speed_mps, "braking_mps2": braking_mps2}
    measured |= {"odometry_run_m": wheels.furthest_m, "scan_run_m": lidar.furthest_m}
    figures |= {name: round(value, 4) for name, value in measured.items()}
    tracks = {
        name: Track(track.stamps - began, track.ahead_m - reached_m)
        for name, track, reached_m in (("odometry", wheels, by_wheels[1]), ("scan", lidar, by_lidar[1]))
    }
    return LiveVerdict(Outcome.VIOLATION if broken else Outcome.PASSED, "; ".join(broken), **figures), tracks
