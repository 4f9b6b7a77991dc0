"""The endurance run's verdict."""

import pytest

from courier.bench.web.soak import judge

STEADY = {
    "memory_mb": 2000.0,
    "controller_hz": 20.0,
    "gate_hz": 33.0,
    "console_hz": 10.0,
    "real_time_factor": 1.0,
    "speed_mps": 1.0,
    "cores": 0.8,
}


def failed_checks(minutes):
    verdict = judge(minutes, 60)
    failed = [name for name, held in verdict["checks"].items() if not held]
    assert verdict["passed"] == (not failed)
    return failed


@pytest.mark.parametrize(
    ("at_the_end", "failed"),
    [
        ({"memory_mb": 2099.0, "gate_hz": 25.0}, []),
        ({"memory_mb": 2101.0}, ["memory_held"]),
        ({"controller_hz": 19.5}, ["control_rate_held"]),
        ({"gate_hz": 15.0}, ["gate_kept_up"]),
        ({"console_hz": 0.0}, ["watched_throughout"]),
        ({"speed_mps": 0.0}, ["still_driving"]),
    ],
)
def test_each_kind_of_decay_fails_its_own_check(at_the_end, failed):
    assert failed_checks([STEADY] * 50 + [STEADY | at_the_end] * 10) == failed


def test_memory_counts_from_the_tenth_minute():
    small = STEADY | {"memory_mb": 1000.0}
    assert failed_checks([small] * 9 + [STEADY] * 51) == []
    assert failed_checks([small] * 10 + [STEADY] * 50) == ["memory_held"]


def test_a_run_that_was_cut_short_does_not_pass():
    assert failed_checks([STEADY] * 59) == ["ran_to_the_end"]
    assert not judge([], 60)["passed"]
