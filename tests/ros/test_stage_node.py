import time
from types import SimpleNamespace

import pytest
from campus_courier.msg import Heartbeat
from rosgraph_msgs.msg import Clock

from courier.autonomy.clock import ClockJump
from courier.core.profile import load_profile
from courier.ros.client import joined
from courier.ros.conversion import fields
from courier.ros.domains import Claim
from courier.ros.nodes import stage as stage_node
from courier.ros.topics import CLOCK, RELIABLE, STALL


@pytest.mark.parametrize("jump_s", [-600.0, 600.0])
def test_a_stage_is_told_when_the_wall_clock_is_set_and_its_own_time_runs_on(tmp_path, monkeypatch, jump_s):
    seen, claim = [], Claim(None, tmp_path)
    stage = SimpleNamespace(observe=lambda message, now: seen.append(message), step=lambda now: [])
    with joined(claim.domain) as context:
        node = stage_node.StageNode("perception", stage, load_profile(), wall_time=True, context=context)
        before = node.now
        monkeypatch.setattr(
            stage_node, "time", SimpleNamespace(time=lambda: time.time() + jump_s, monotonic=time.monotonic)
        )
        assert 0 < node.now - before < 60
        assert [type(message) for message in seen] == [ClockJump]
        assert node.now - seen[0].offset_s == pytest.approx(time.time() + jump_s, abs=60)
        node.destroy_node()
    claim.release()


def test_a_stalled_stage_misses_its_period_and_runs_as_soon_as_it_has_time_again(context, keep):
    ran = []
    stage = SimpleNamespace(observe=print, step=lambda now: ran.append(round(now, 3)) or [])
    node = keep(stage_node.StageNode("planner", stage, load_profile(), wall_time=False, context=context))
    clock, stalls = node.create_publisher(Clock, CLOCK, RELIABLE), node.create_publisher(Heartbeat, STALL, RELIABLE)
    assert node.spin_until(lambda: clock.get_subscription_count() and stalls.get_subscription_count(), 60)
    for now in (tick / 40 for tick in range(4, 13)):
        stalls.publish(Heartbeat(stamp=fields.time(now), node="planner" if now in (0.2, 0.225) else "mission"))
        clock.publish(Clock(clock=fields.time(now)))
        assert node.spin_until(lambda now=now: node.now == pytest.approx(now), 60)
    assert ran == [0.1, 0.25, 0.3]
