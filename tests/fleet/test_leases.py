import math
from dataclasses import replace

import pytest

from courier.core.geometry import Pose
from courier.core.messages import MissionStatus
from courier.core.tasks import Report
from courier.fleet.leases import PATIENCE_S, Leases


def report(wants=(), holds=(), stopped=False):
    return Report(0, Pose(), 1.0, 0, MissionStatus(0.0), (), tuple(wants), tuple(holds), stopped)


def table(robots="abc"):
    leases = Leases(robots)
    for robot in robots:
        leases.hear(robot, report(), 0.0)
    return leases


def test_turns_come_in_the_order_of_asking():
    leases = table()
    for now, robot in enumerate("acb"):
        leases.hear(robot, report(["lift"]), now / 10)
    turns = []
    for now in (0.5, 0.6, 0.7, 0.8):
        turns.append(holder := leases.holders()["lift"])
        leases.hear(holder, report(), now)
        leases.hear(holder, report(["lift"]), now)
    assert turns == list("acba")


def test_one_that_needs_two_things_gets_both_or_neither_and_is_not_passed_for_ever():
    leases = table()
    leases.hear("a", report(["door"]), 0.1)
    leases.hear("b", report(["door", "lift"]), 0.2)
    leases.hear("c", report(["lift"]), 0.3)
    assert leases.holders() == {"door": "a"}
    leases.hear("a", report(), 0.4)
    assert leases.holders() == {"door": "b", "lift": "b"}


def test_of_a_ring_only_the_last_to_ask_is_told_to_give_up():
    leases, ring = table(), {"a": "xy", "b": "yz", "c": "zx"}
    for robot, (held, _) in ring.items():
        leases.hear(robot, report(held), 0.1)
    for now, robot in enumerate("bca", 1):
        assert not any(leases.refused(other, now) for other in ring)
        leases.hear(robot, report(ring[robot], ring[robot][0]), now)
    assert [leases.refused(robot, 3.0) for robot in ring] == [("y",), (), ()]


@pytest.mark.parametrize("word", ["report", "operator"])
def test_what_a_silent_robot_held_stays_blocked_until_it_is_seen_clear(word):
    leases, later = table(), 10 * PATIENCE_S
    leases.hear("a", report(["lift"]), 0.1)  # the brief that grants it may or may not have arrived
    leases.hear("b", report(["lift"]), 1.0)
    assert leases.refused("b", 1.0) == ()
    leases.hear("b", report(["lift"]), later)
    assert (leases.granted("b"), leases.refused("b", later), leases.blocked(later)) == ((), ("lift",), {"lift": "a"})
    if word == "report":
        leases.hear("a", report(), later)
    else:
        leases.clear("a")
    leases.hear("b", report(["lift"]), later)
    assert (leases.granted("b"), leases.refused("b", later)) == (("lift",), ())


def test_nobody_waits_for_ever_behind_a_robot_that_has_stopped_in_a_passage():
    leases = table()
    leases.hear("a", report(["door"], ["door"]), 1.0)
    leases.hear("a", report(["door"], ["door"], stopped=True), PATIENCE_S + 2)
    leases.hear("b", report(["door"]), PATIENCE_S + 2)
    assert leases.refused("b", PATIENCE_S + 2) == ("door",)


def test_a_robot_that_falls_silent_in_the_queue_is_passed_over():
    leases = table()
    for now, robot in enumerate("abc", 1):
        leases.hear(robot, report(["door"]), now)
    leases.hear("c", report(["door"]), 10.0)
    leases.hear("a", report(), 10.0)
    assert leases.holders() == {"door": "c"}


def test_after_a_restart_nothing_is_granted_until_everyone_is_accounted_for():
    leases = Leases("abc")
    leases.hear("a", report(["door"]), 0.0)
    leases.hear("b", report(["lift"], ["lift"]), 0.0)
    assert leases.holders() == {"lift": "b"}
    leases.clear("c")
    leases.hear("a", report(["door"]), 0.5)
    assert leases.holders() == {"door": "a", "lift": "b"}


def test_a_robot_that_has_restarted_keeps_its_leases_until_it_knows_where_it_is():
    leases = table()
    leases.hear("a", report(["door"]), 0.1)
    leases.hear("a", replace(report(), pose=Pose(*[math.nan] * 3)), 0.2)
    leases.hear("b", report(["door"]), 0.3)
    assert leases.holders() == {"door": "a"}
    leases.hear("a", report(), 0.4)
    assert leases.holders() == {"door": "b"}
