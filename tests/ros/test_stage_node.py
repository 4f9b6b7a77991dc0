import time
from types import SimpleNamespace

import pytest

from courier.autonomy.clock import ClockJump
from courier.core.profile import load_profile
from courier.ros.client import joined
from courier.ros.domains import Claim
from courier.ros.nodes import stage as stage_node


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
