import math

import numpy as np
import pytest

from courier.autonomy.clock import SteadyClock
from courier.autonomy.safety.gate import Gate
from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Pose, Twist
from courier.core.messages import BaseCommand, SafetyState, TeleopCommand
from courier.core.profile import load_profile
from courier.core.readings import Imu, Odometry
from courier.core.settings import load_settings
from scans import box_walls, scan_of

SETTINGS = load_settings()
PROFILE = load_profile().changed(depth=None)


class Cart:
    """A gate on an ideal base in a large room. `tamper` may change or drop whatever the gate is about to hear."""

    def __init__(self, profile=PROFILE, start_stopped=False, **safety):
        self.profile = profile
        self.gate = Gate(profile, SETTINGS.safety.model_copy(update=safety), start_stopped)
        self.now, self.pose, self.twist = 100.0, Pose(), Twist()
        self.walls, self.discs = box_walls(-20, -20, 20, 20), []
        self.tamper = lambda message: message
        self.commands, self.state = [BaseCommand(self.now, Twist())], None
        self._rng, self._ticks, self._clock = np.random.default_rng(0), 0, SteadyClock(0.01)

    @property
    def command(self):
        return self.commands[-1].twist

    def hear(self, *messages):
        clock = self._clock
        for message in filter(None, (clock.advance(self.now), *map(clock.to_steady, messages))):
            self.gate.observe(message, clock.now)
        for result in map(clock.to_host, self.gate.step(clock.now)):
            if isinstance(result, SafetyState):
                self.state = result
            else:
                self.commands.append(result)

    def run(self, seconds, twist=None, kind=TeleopCommand, also=lambda now: ()):
        """Hold a command, or none. Returns what the base was told meanwhile."""
        first = len(self.commands)
        for _ in range(round(seconds / TICK_S)):
            before = self.twist
            self._move()
            force = (self.twist.v - before.v) / TICK_S, self.twist.v * self.twist.w, 9.81
            heard = [Odometry(self.now, self.pose, self.twist), Imu(self.now, (0, 0, self.twist.w), force)]
            if self._ticks % 4 == 1:
                heard.append(scan_of(self.walls, self.discs, self.pose, self.now, rng=self._rng))
            heard += [kind(self.now, twist)] if twist else []
            self.hear(*filter(None, map(self.tamper, heard)), *also(self.now))
        return [command.twist for command in self.commands[first:]]

    def reset(self):
        answer = self.gate.reset(self._clock.steady_s(self.now))
        self.hear()
        return answer

    def _move(self):
        most = self.profile.envelope.braking_mps2 * TICK_S
        v = self.twist.v + min(most, max(-most, self.command.v - self.twist.v))
        self.twist = Twist(v, self.command.w)
        self.pose = self.pose.compose(Pose(v * TICK_S, 0.0, math.remainder(self.twist.w * TICK_S, math.tau)))
        self.now, self._ticks = round(self.now + TICK_S, 6), self._ticks + 1


@pytest.fixture(scope="session")
def make_cart():
    return Cart


@pytest.fixture
def cart():
    """Cruising at 1 m/s."""
    cart = Cart()
    cart.run(1.0, Twist(1.0, 0.0))
    assert cart.twist == cart.command == Twist(1.0, 0.0)
    return cart
