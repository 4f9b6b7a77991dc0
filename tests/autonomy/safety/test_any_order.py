"""No order of events gives motion while latched, or after a reset without a fresh command."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from courier.core.geometry import Twist
from courier.core.messages import NavCommand, SpeedCap, TeleopCommand
from courier.core.readings import BaseStop, Bumper, Estop, Ground, Odometry, Scan

STILL = Twist()
DRIVERS = st.sampled_from((TeleopCommand, NavCommand))
TWISTS = st.sampled_from((Twist(0.6, 0.0), STILL, Twist(-0.3, 0.5), Twist(0.0, 1.0), Twist(float("nan"), 0.0)))
SILENCE_S = 0.25


class Events(RuleBasedStateMachine):
    """Keeps its own account of what is allowed, from the events alone. `elapsed_s` ignores clock jumps."""

    def __init__(self, cart, seen):
        super().__init__()
        self.cart, self.seen, self.checked = cart, seen, 0
        self.latched, self.pressed, self.elapsed_s = False, set(), 0.0
        self.last = dict.fromkeys((TeleopCommand, NavCommand), (-1.0, STILL))  # when each driver spoke, and what
        self.held, self.needs_fresh_command, self.was_reset = set(), False, False
        cart.run(0.1)

    @rule(kind=st.sampled_from((Estop, BaseStop)), pressed=st.booleans())
    def switch(self, kind, pressed):
        self.latched |= pressed
        self.pressed = self.pressed | {kind} if pressed else self.pressed - {kind}
        self.cart.hear(kind(0.0, pressed))

    @rule(kind=st.sampled_from((Estop, BaseStop, Bumper)))
    def tap(self, kind):
        self.latched |= kind is not Bumper or not self.cart.twist.is_still
        self.pressed -= {kind}
        self.cart.hear(kind(0.0, True), kind(0.0, False))

    @rule(kind=DRIVERS, twist=TWISTS, seconds=st.sampled_from((0.8, 0.025, 0.2)))
    def drive(self, kind, twist, seconds):
        if twist == STILL or self.elapsed_s + 0.025 - self.last[kind][0] > SILENCE_S - 1e-6:
            self.held.discard(kind)
        if twist != STILL and kind not in self.held:
            self.needs_fresh_command = False
        self.cart.run(seconds, twist, kind)
        self.elapsed_s += seconds
        self.last[kind] = self.elapsed_s, twist

    @rule(seconds=st.sampled_from((0.05, 0.8)), without=st.sampled_from(((), Scan, Odometry)))
    def wait(self, seconds, without):
        self.cart.tamper = lambda message: None if isinstance(message, without) else message
        self.cart.run(seconds)
        self.cart.tamper = lambda message: message
        self.cart.run(0.025)
        self.elapsed_s += seconds + 0.025

    @rule()
    def reset(self):
        done, message = self.cart.reset()
        if done and self.latched:
            assert message.startswith("Reset") and not self.pressed and self.cart.twist.is_still
            self.latched, self.needs_fresh_command, self.was_reset = False, True, True
            self.held = {kind for kind, (_, twist) in self.last.items() if twist != STILL}

    @rule(kind=DRIVERS, twist=TWISTS)
    def recover_with_a_command_held(self, kind, twist):
        for step in (lambda: self.switch(Estop, False), lambda: self.switch(BaseStop, False)):
            step()
        for step in (lambda: self.drive(kind, twist, 0.8), self.reset, lambda: self.drive(kind, twist, 0.2)):
            step()
            self.the_base_is_told_only_what_is_allowed()

    @rule(friction=st.sampled_from((0.1, 0.8)), cap_mps=st.sampled_from((None, 0.0, 1.0)))
    def advise(self, friction, cap_mps):
        self.cart.hear(Ground(0.0, friction) if cap_mps is None else SpeedCap(self.cart.now, "stage", cap_mps, ""))

    @rule(seconds=st.sampled_from((0.01, 3.0)))
    def turn_the_clock_back(self, seconds):
        self.cart.now -= seconds
        self.cart.hear()
        self.cart.run(0.025)
        self.elapsed_s += 0.025

    @invariant()
    def the_base_is_told_only_what_is_allowed(self):
        told = {self.cart.command, *(command.twist for command in self.cart.commands[self.checked :])}
        self.checked = len(self.cart.commands)
        if self.latched or self.needs_fresh_command:
            assert told == {STILL}
            self.seen.add("latched" if self.latched else "held" if self.held else "reset")
        elif told != {STILL} and self.was_reset:
            self.seen.add("moving again")


def test_no_order_of_events_gives_forbidden_motion(make_cart):
    seen = set()
    budget = settings(
        max_examples=100,
        stateful_step_count=30,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Events(make_cart(), seen), settings=budget)
    assert seen == {"latched", "held", "reset", "moving again"}
