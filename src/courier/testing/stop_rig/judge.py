"""The verdict on a trial, from what the base heard and what the physics did."""

import math
from dataclasses import dataclass

import numpy as np

from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Twist
from courier.core.messages import SafetyMode
from courier.core.profile import Profile
from courier.testing.stop_rig.outcomes import SATURATED, Outcome, Response, Verdict, found
from courier.testing.stop_rig.plant import Record
from courier.testing.stop_rig.trial import Trial, promised_stop_m
from courier.testing.stop_rig.triggers import Trigger

MAX_LAG_S = TICK_S  # a base that is later than this has missed a tick
LEAD_IN_S = 0.1  # its timing matters from this long before the trigger
BRAKING_SHARE = 0.9  # of its speed: a slower command is braking for an obstacle


@dataclass(frozen=True)
class RigVerdict(Verdict):
    stop_s: float | None = None
    turn_rps: float | None = None
    cause: str = ""
    contacts: int | None = None
    rig_lag_ms: float | None = None


def judge(record: Record, trial: Trial, trigger: Trigger, profile: Profile) -> RigVerdict:
    began = record.triggered_at
    if math.isinf(began):
        said = f" (the gate last said: {record.states[-1][1].reason or 'clear'})" if record.states else ""
        return RigVerdict(Outcome.UNJUDGED, f"the robot did not reach {trial.speed_mps(profile):.2f} m/s{said}")

    times, travelled, speeds, turns, lags = np.array(record.samples).T
    speed_mps, turn_rps, start_m = (float(np.interp(began, times, column)) for column in (speeds, turns, travelled))
    rested_at = max(sample.at for sample in record.samples if not sample.is_still) + TICK_S
    stop_m = travelled[-1] - start_m
    # Wheels larger than the profile's carry the robot a little faster than it was asked to go.
    entry = Twist(max(trial.speed_mps(profile), speed_mps), turn_rps)
    limit_m = promised_stop_m(profile, trial.assumed_friction(profile), entry, trigger.timeout_s)
    limit_m += profile.envelope.margin_m * trigger.obstacle  # it may creep up to where the person stands

    driven = [at for at, twist in record.commands if trigger.holds and trigger.forbids(twist)]
    # Until the timeout it may drive, so a brief stop before that, as for a stray return, is not yet the answer.
    since = max([began, *(at for at in driven if at < began + trigger.timeout_s)])
    answered_at = _answered_at(record, since, profile, BRAKING_SHARE * trial.speed_mps(profile) * trigger.obstacle)
    moves = [at for at in driven if at > answered_at]
    held, reset_moved = all(at > record.reset_at for at in moves), any(at > record.reset_at for at in moves)
    latches, cause = trigger.release is not None, _cause(record, trigger)
    lag_s = lags[(times >= began - LEAD_IN_S) & (times <= max(rested_at, began))].max()

    response = Response(answered_at - began, trigger.timeout_s, latches, held, reset_moved)
    broken = response.broken + found((record.reset_while_held, "a reset was granted while the button was held"))
    mistimed = response.late + found(
        (bool(trigger.causes) and not cause, f"no stop was published for {' or '.join(trigger.causes)}"),
        (latches and math.isinf(record.reset_at), "the stop could not be reset"),
    )
    overran = found(
        (record.contacts > 0, "it touched something"),
        (stop_m > limit_m, f"it took {stop_m:.3f} m to stop, not {limit_m:.3f}"),
        (record.reset_at < rested_at, "the reset was granted while it still moved"),
    )
    # A lagging base spoils the timing, and can cause a brief stop of its own. It cannot excuse motion after a switch.
    inexcusable = broken and latches and not trigger.timeout_s
    if not inexcusable and lag_s > MAX_LAG_S and trial.trigger != SATURATED:
        outcome, reasons = Outcome.UNJUDGED, [f"the rig's base fell {1e3 * lag_s:.0f} ms behind the wall clock"]
    elif broken or mistimed or (overran and trial.is_in_envelope(profile)):
        outcome, reasons = Outcome.VIOLATION, broken + mistimed + overran
    else:
        outcome, reasons = Outcome.OUTSIDE if overran else Outcome.PASSED, overran
    return RigVerdict(
        outcome,
        "; ".join(reasons),
        **response.figures,
        stop_m=round(float(stop_m), 4),
        limit_m=round(limit_m, 4),
        stop_s=round(rested_at - began, 3),
        speed_mps=round(speed_mps, 3),
        turn_rps=round(turn_rps, 3),
        cause=cause,
        contacts=record.contacts,
        rig_lag_ms=round(1e3 * float(lag_s), 1),
    )


def _answered_at(record: Record, since: float, profile: Profile, below_mps: float) -> float:
    """When the base was next told to stop or to go slower than `below_mps`, or else its watchdog ran out."""
    expires_at = math.inf
    for at, twist in record.commands:
        if at > expires_at >= since:
            break
        if at >= since and (twist == Twist() or abs(twist.v) < below_mps):
            return at
        expires_at = at + profile.envelope.coasting_s
    return expires_at if expires_at <= record.samples[-1].at else math.inf


def _cause(record: Record, trigger: Trigger) -> str:
    """The first cause that the gate published in the mode that the trigger calls for."""
    modes = [SafetyMode.EMERGENCY_STOP if trigger.release else SafetyMode.PROTECTIVE_STOP]
    modes += [SafetyMode.SLOWED] * trigger.obstacle
    causes = [state.cause for at, state in record.states if at >= record.triggered_at and state.mode in modes]
    return next((cause for cause in causes if cause in trigger.causes or not trigger.causes), "")
