"""Checks that the base does as it is told, and stops when it is told nothing."""

from collections.abc import Iterator

import numpy as np

from courier.core.profile import Profile
from courier.recordings.cross_checks import regress
from courier.recordings.doctor.evidence import Evidence
from courier.recordings.doctor.findings import Finding, fault, ok, undecided, warning
from courier.recordings.drive import Drive, Measured, integral, sampled

LATENESSES_S = (0.0, 0.15, 0.3, 0.5, 0.8)
FRESH_S = 0.5  # an older command may have run out
MIN_ASKED = 0.2  # metres or radians
USUAL_WATCHDOG_S = 0.5
SLACK_S = 0.2  # on a watchdog, for the odometry to show it
MOVING = np.array((0.04, 0.15))  # m/s and rad/s


def followed(drive: Drive) -> tuple[Measured, Measured]:
    """The shares of the commanded travel and turn that the wheels report."""
    if len(drive.commands) < 2:
        return Measured(), Measured()
    marks, asked_at = drive.marks(drive.commands, 0.7, readings=3), drive.commands[:, 0]
    ages_s = marks - asked_at[np.searchsorted(asked_at, marks, "right") - 1]
    fresh = np.maximum(ages_s[1:], ages_s[:-1]) < FRESH_S
    asked = np.diff(sampled(integral(drive.commands, held=True), marks), axis=0)[fresh]
    answers = [np.diff(drive.wheels(marks + late_s)[:, (3, 2)], axis=0)[fresh] for late_s in LATENESSES_S]
    speed, turn = (
        min((regress(asked[:, [axis]], answer[:, axis], 0.003)[0] for answer in answers), key=lambda gain: gain.sigma)
        if np.abs(asked[:, axis]).sum() > MIN_ASKED
        else Measured()
        for axis in (0, 1)
    )
    return speed, turn


def check_obedience(evidence: Evidence) -> Iterator[Finding]:
    gains = zip(("speed", "turn rate"), followed(evidence.drive), strict=True) if evidence.drive else ()
    known = {name: gain.value for name, gain in gains if gain.sigma < 0.15 * max(1.0, abs(gain.value))}
    text = "The wheels report " + " and ".join(f"{gain:.0%} of the commanded {name}" for name, gain in known.items())
    if not known:
        yield undecided("cmd_vel", "obeyed", "Too few commands to move were seen, to show that the base obeys.")
    elif min(known.values()) < -0.3:
        fix = "In the base's driver, make forward and a left turn positive, for the motors and the encoders alike"
        yield fault("cmd_vel", "reversed", f"The base goes against its commands. {text}.", fix)
    elif min(known.values()) < 0.2:
        fix = "Release its stop, enable its motors, and see that no multiplexer or clock skew shuts the commands out"
        yield fault("cmd_vel", "ignored", f"The base ignores its commands. {text}.", fix)
    elif not all(0.75 < gain < 1.25 for gain in known.values()):
        yield warning(
            "cmd_vel", "obeyed", f"{text}.", "Tune the base's controller, or lower the profile's limits to its own"
        )
    else:
        yield ok("cmd_vel", "obeyed", f"{text}.")


def watchdog_deadline_s(profile: Profile) -> float:
    """By this long after its last command, a slow base must have lost half its speed."""
    return (profile.envelope.watchdog_s or USUAL_WATCHDOG_S) + profile.envelope.max_delay_s + SLACK_S


def check_watchdog(evidence: Evidence) -> Iterator[Finding]:
    """From any time when the commands fell silent while the robot moved."""
    profile = evidence.patient.profile
    stops = list(_coastings(evidence.drive, profile)) if evidence.drive else []
    if not stops:
        yield undecided("cmd_vel", "watchdog", "The commands never fell silent in motion. --move tests the watchdog.")
        return
    coasted_s, slowed, allowed_s = max(stops, key=lambda stop: stop[0] - stop[2])
    if coasted_s <= allowed_s:
        yield ok("cmd_vel", "watchdog", f"The base's watchdog slowed it {coasted_s:.2f} s after the last command.")
        return
    fix = f"Set the base's command timeout to {profile.envelope.watchdog_s or USUAL_WATCHDOG_S:g} s or less"
    if slowed:
        text = f"The base's watchdog is slow: it drove on for {coasted_s:.1f} s after the last command."
        yield fault("cmd_vel", "watchdog", text, f"{fix}, or set envelope.watchdog_s: {coasted_s:.1f}")
    else:
        text = f"The base has no watchdog: it was still moving {coasted_s:.1f} s after the last command."
        yield fault("cmd_vel", "watchdog", text, f"{fix}. Until then, a crash of this computer leaves it driving")


def _coastings(drive: Drive, profile: Profile) -> Iterator[tuple[float, bool, float]]:
    """For each silence: how long it kept over half its speed, whether it then slowed, and how long it might have."""
    ramps = np.array((profile.limits.deceleration_mps2, profile.limits.turn_acceleration_rps2))
    silences_s = np.diff(drive.commands[:, 0], append=drive.stamps[-1])
    for at in np.flatnonzero((silences_s > watchdog_deadline_s(profile)) & drive.commands[:, 1:].any(axis=1)):
        since_s = drive.stamps - drive.commands[at, 0]
        during = (since_s > 0) & (since_s <= silences_s[at])
        speeds, since_s = np.abs(drive.twists[during, 1:]), since_s[during]
        if len(speeds) < 3 or ((usual := np.median(speeds[:3], axis=0)) < MOVING).all():
            continue
        axis = int(np.argmax(usual / MOVING))
        allowed_s = watchdog_deadline_s(profile) + usual[axis] / 2 / ramps[axis]
        coasted_s = float(since_s[speeds[:, axis] > usual[axis] / 2].max())
        if (slowed := coasted_s < since_s[-1]) or coasted_s > allowed_s:
            yield coasted_s, slowed, allowed_s
