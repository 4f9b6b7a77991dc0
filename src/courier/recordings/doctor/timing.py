"""Checks of each sensor's clock and rate, by what the safety gate would make of them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from courier.autonomy.command_source import CLOCK_SKEW_S
from courier.autonomy.safety.allowances import sensor_timeouts_s
from courier.recordings.doctor.evidence import Evidence, Stream
from courier.recordings.doctor.findings import Finding, Verdict, fault, ok, undecided, warning
from courier.recordings.storage import Topic

OFTEN = 0.1  # of the readings: what happens more often than this is a fault, and else a warning
SLOW_SHARE = 0.7  # of the profile's rate
DROPOUT_S = 1.5  # beyond the timeout
FIX_TIMEOUT_S = 2.5  # the gate has none for GNSS
LONGEST_LATENCY_S, LEAST_RATE_HZ = 0.5, 2.0  # that are worth allowing for in a profile
USUAL_AGE_S, USUAL_RATE_HZ = 0.3, 4.0  # sound robots are as late and as slow as this, and their profiles allow for it
SYNCHRONIZE = "Keep the two computers' clocks together with chrony, and leave use_sim_time off in the driver"


def check_timing(evidence: Evidence) -> Iterator[Finding]:
    profile = evidence.patient.profile
    timeouts_s = sensor_timeouts_s(profile, evidence.patient.settings.safety)
    ended_s = max((stream.arrivals[-1] for stream in evidence.streams.values()), default=0.0)
    others = [
        replace(each, topic=Topic(f"{each.topic.name} from '{frame}'", ""))
        for frame, each in evidence.other_lidars.items()
    ]
    for key, stream in (*evidence.streams.items(), *(("scan", each) for each in others)):
        if key == "depth_info":  # the gate needs it only once
            continue
        section = {"scan": "lidar", "fix": "gnss", "odom": "odometry", "imu": "odometry"}.get(key, "depth")
        timeout_s = FIX_TIMEOUT_S if key == "fix" else timeouts_s["scan" if key == "scan" else section]
        promised_hz = getattr(profile, section).rate_hz * evidence.patient.has_profile * (key != "imu")
        if len(stream.readings) < 3 and ended_s - stream.arrivals[0] < 3 * timeout_s:
            yield undecided(key, "slow", f"{stream.topic.name} has too few messages to show its rate and its clock.")
            continue
        clock = _clock(key, stream, timeout_s, section)
        age_s = max(stream.age_s, 0.0) if not clock.fix else 0.0
        for finding in (clock, _rate(key, stream, timeout_s, age_s, section, promised_hz, ended_s)):
            lacks_only_a_profile = not evidence.patient.has_profile and finding.fix and _is_usual(finding, stream)
            if finding.fix or stream is evidence.streams[key]:
                yield finding._replace(verdict=Verdict.WARNING) if lacks_only_a_profile else finding


def _is_usual(finding: Finding, stream: Stream) -> bool:
    if finding.cause == "clock":
        earliest_s, latest_s = np.percentile(stream.arrivals - stream.stamps, (5, 95))
        return bool(earliest_s > -CLOCK_SKEW_S and latest_s < USUAL_AGE_S)
    return finding.cause == "slow" and len(stream.arrivals) - 1 > USUAL_RATE_HZ * np.ptp(stream.arrivals)


def _clock(key: str, stream: Stream, timeout_s: float, section: str) -> Finding:
    name, stamps, age_s = stream.topic.name, stream.stamps, stream.age_s
    stuck = float(np.sum(np.diff(stamps) <= 0) / len(stamps))
    period_s = (stream.arrivals[-1] - stream.arrivals[0]) / max(1, len(stamps) - 1)
    ages_s = [float(np.median(part)) for part in np.array_split(stream.arrivals - stamps, min(5, len(stamps)))]
    restamp = "Let the driver stamp each message with the time of its measurement"
    if np.mean(stamps == 0) > OFTEN:
        return fault(key, "stamps", f"The stamps on {name} are zero.", restamp)
    if stuck > OFTEN:
        return fault(
            key, "stamps", f"{stuck:.0%} of the stamps on {name} do not advance, so the stack drops them.", restamp
        )
    if min(ages_s) < -CLOCK_SKEW_S:
        return fault(key, "clock", f"Clock skew: {name} is stamped {-min(ages_s):.2f} s in the future.", SYNCHRONIZE)
    if max(ages_s) > timeout_s or (period_s < timeout_s < age_s + period_s and age_s > period_s):
        text = f"Clock skew or latency: the stamps on {name} are {max(ages_s):.2f} s old when they arrive."
        allow = f". If it is latency, set {section}.latency_s: {_up(max(ages_s))}"
        return fault(key, "clock", text, SYNCHRONIZE + allow * (max(ages_s) < LONGEST_LATENCY_S and key != "fix"))
    return ok(key, "clock", f"Its stamps are {1000 * max(0, age_s):.0f} ms old when they arrive.")


def _rate(
    key: str, stream: Stream, timeout_s: float, age_s: float, section: str, promised_hz: float, ended_s: float
) -> Finding:
    """`age_s` is the stamps' usual age, or zero if their clock is wrong."""
    name, gaps_s = stream.topic.name, np.diff(stream.arrivals)
    longest_s = max(gaps_s.max(initial=0), ended_s - stream.arrivals[-1])
    steady_s = gaps_s[gaps_s < timeout_s + DROPOUT_S]
    period_s = float(np.mean(steady_s if 2 * len(steady_s) > len(gaps_s) else np.append(gaps_s, longest_s)))
    rate_hz, late = 1 / max(period_s, 1e-4), int(np.sum(gaps_s + age_s > timeout_s))
    stops = f"The gate stops the robot when the newest is {timeout_s:.2f} s old" if key != "fix" else "Fixes are missed"

    def allowing(gap_s: float) -> str:
        latency_s = _up(age_s + max(0.0, gap_s - 2 * period_s))
        latency = f" and {section}.latency_s: {latency_s}" * (key != "fix" and latency_s > 0)
        return f"set {section}.rate_hz: {round(rate_hz, int(rate_hz < 10)):g}{latency}"

    if late > OFTEN * len(gaps_s) or rate_hz < SLOW_SHARE * promised_hz or period_s > timeout_s:
        said = f", and the profile says {promised_hz:g} Hz" * bool(promised_hz)
        text = f"{name} is slow: it comes at {rate_hz:.1f} Hz{said}." + f" {stops}." * bool(late)
        allow = allowing(float(np.percentile(np.append(steady_s, 0), 99)))
        fix = "Raise the driver's rate" + f", or {allow}" * (rate_hz >= LEAST_RATE_HZ or key == "fix")
        return fault(key, "slow", text, fix)
    if longest_s > timeout_s + DROPOUT_S:
        text = f"{name} drops out: it was silent for {longest_s:.1f} s. {stops}."
        return (warning if key == "fix" else fault)(
            key, "dropout", text, "See the driver's log, its cable and the network"
        )
    if late:
        text = f"{name} comes at {rate_hz:.1f} Hz, but {late} of {len(gaps_s)} were late"
        fix = "Lighten the computer or the network" + f", or {allowing(longest_s)}" * (key != "fix")
        return warning(key, "slow", f"{text}, with gaps of up to {longest_s:.2f} s. {stops}.", fix)
    return ok(key, "slow", f"It comes at {rate_hz:.1f} Hz, with gaps of up to {longest_s:.2f} s.")


def _up(seconds: float) -> float:
    return math.ceil(20 * seconds) / 20
