"""The gate's real process, on wall time. Only the order of events is asserted, never how long they took."""

import time
from signal import SIGTERM

import numpy as np

from courier.core.geometry import Pose, Twist
from courier.core.messages import BaseCommand, SafetyMode, SafetyState, TeleopCommand
from courier.core.readings import Imu, Odometry
from courier.ros import graph
from courier.testing.stop_rig.graph_host import RIG_GIVES, graph_host
from courier.testing.stop_rig.runner import rig_config, save_config
from scans import box_walls, scan_of

GO = Twist(0.5, 0.0)
PATIENCE_S = 300


def test_sigterm_sends_zero_and_a_restarted_gate_comes_up_stopped(tmp_path, monkeypatch):
    monkeypatch.setitem(graph.MODES, "stop_rig", ("safety",))
    monkeypatch.setattr("courier.testing.stop_rig.graph_host.RIG_GIVES", (*RIG_GIVES, TeleopCommand))
    # With these timeouts a slow machine stops nothing, so a zero can only be the gate's last word.
    timeouts = dict.fromkeys(("scan_timeout_s", "odometry_timeout_s", "command_timeout_s"), 30.0)
    config = rig_config()
    config = config.model_copy(
        update={
            "settings": config.settings.changed(safety=timeouts | {"supervisor_timeout_s": None}),
            "profile": config.profile.changed(depth=None),
        }
    )
    rng, heard = np.random.default_rng(0), []

    with graph_host(config, save_config(config, tmp_path)) as host:

        def hold(twist, until):
            deadline = time.monotonic() + PATIENCE_S
            while not until():
                assert time.monotonic() < deadline
                now = host.now
                host.send(Odometry(now, Pose(), Twist()))
                host.send(Imu(now, (0.0, 0.0, 0.0), (0.0, 0.0, 9.81)))
                host.send(scan_of(box_walls(-9, -9, 9, 9), stamp=now, rng=rng))
                host.send(TeleopCommand(0.0, twist))
                heard.extend(message for _, message in host.listen(now + 0.05))

        def commands():
            return [message.twist for message in heard if isinstance(message, BaseCommand)]

        def states():
            return [(message.mode, message.cause) for message in heard if isinstance(message, SafetyState)]

        granted = False
        while not granted:
            answer = host.request_reset()
            heard.clear()
            hold(Twist(), until=lambda answer=answer: heard and answer() is not None)
            granted, _ = answer()
        hold(GO, until=lambda: commands()[-1:] == [GO])

        heard.clear()
        host.signal("safety", SIGTERM)
        hold(GO, until=lambda: commands()[-1:] == [Twist()])

        host.restart_gate()
        host.wait_until_ready()
        host.listen(host.now)
        heard.clear()
        hold(GO, until=lambda: len(commands()) >= 10 and states())
        assert set(commands()) == {Twist()}
        assert set(states()) == {(SafetyMode.EMERGENCY_STOP, "startup")}
