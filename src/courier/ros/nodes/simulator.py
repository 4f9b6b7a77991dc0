"""The simulator's node. It plays each robot's base, and keeps a clock that waits for the graph."""

import math
import time
from collections.abc import Callable, Sequence

from campus_courier.msg import Heartbeat
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from courier.autonomy.schedule import SCHEDULE, TICK_S, Metronome, running, sensed
from courier.autonomy.teleop.inputs import DISCOVERY_S
from courier.core import readings as r
from courier.core.errors import InputError
from courier.core.ground_truth import Truth
from courier.core.messages import (
    BaseCommand,
    Compartment,
    Estimate,
    Floor,
    GoAhead,
    Health,
    InitialPose,
    MissionStatus,
    PassageRequest,
    PassageState,
    SpeedCap,
)
from courier.core.profile import Profile
from courier.core.settings import Settings
from courier.ros.conversion import fields
from courier.ros.conversion.base_messages import mounts_to_tf
from courier.ros.nodes.base import CourierNode, another_base
from courier.ros.topics import CLOCK, HEARTBEAT, LATCHED, RELIABLE, STALL
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.sim.timing import Computer

PATIENCE_S = 2.0  # on the wall, for a node's result. Then the world goes on without it until it speaks again
CATCH_UP_S = 0.5  # how far behind the wall the world may fall and still make it up

BASE_GIVES = (r.Odometry, r.Imu, r.Fix, r.Image, r.CameraInfo, r.Battery, r.Bumper, InitialPose, Truth)
FORECAST = (r.Ground, r.Visibility, r.Illuminance)


class BaseNode(CourierNode):
    """One simulated base, in its robot's namespace."""

    def __init__(
        self, simulator: Simulator, scenario: Scenario, number: int, profile: Profile, tells_start: bool
    ) -> None:
        caps = [SpeedCap] if simulator.robots[number].own_sensor else []
        super().__init__(
            "sim", profile, (*BASE_GIVES, *sensed(profile), *FORECAST, PassageState, Floor, GoAhead, *caps)
        )
        self._robot = simulator.robots[number]
        self._start = Floor(0.0, scenario.start_level), scenario.told_start(number)
        self.create_publisher(TFMessage, profile.ros.topics.tf_static, LATCHED).publish(mounts_to_tf(profile))
        for kind in (BaseCommand, Compartment, PassageRequest, *[MissionStatus] * scenario.conditions.assists):
            self.listen(kind, lambda message: self._robot.receive(message, simulator.now))
        self._telling_start, self._reminders = tells_start, Metronome(0.5)
        self.listen(Estimate, self._on_estimate)
        self.finished: dict[str, float] = {}  # for each node that it waits for, the last instant that it finished
        self.create_subscription(Heartbeat, HEARTBEAT, self._on_heartbeat, RELIABLE)
        self._computer = Computer(scenario.conditions, scenario.seed, number)
        self._stalls = self.create_publisher(Heartbeat, STALL, RELIABLE)
        self.report_health(lambda: simulator.now)

    def offer_camera(self) -> None:
        self._robot.camera_wanted = self.outlets[r.Image][0][1].get_subscription_count() > 0

    def pass_on(self, readings: Sequence[r.Message], now: float) -> None:
        is_reminding = self._telling_start and self._reminders.due(now)
        for message in (*self._start * is_reminding, *readings):
            self.publish(message)
        for name in self._computer.stalled(now):
            self._stalls.publish(Heartbeat(stamp=fields.time(now), node=name))

    def _on_estimate(self, estimate: Estimate) -> None:
        self._telling_start &= estimate.health is Health.LOST

    def _on_heartbeat(self, heartbeat: Heartbeat) -> None:
        if heartbeat.node in SCHEDULE:
            self.finished[heartbeat.node] = fields.seconds(heartbeat.stamp)


class SimNode(BaseNode):
    """The first robot's base, which also keeps the clock. `mates` are the other robots of a fleet."""

    def __init__(
        self,
        scenario: Scenario,
        mates: Sequence[Profile],
        settings: Settings,
        speed: float,
        gui: bool,
        tells_start: bool,
    ) -> None:
        self._simulator = Simulator(scenario, gui, settings.plugins.sensor)
        self._stages, self._speed = set(running(settings)), speed
        super().__init__(self._simulator, scenario, 0, scenario.profile, tells_start)
        self._created_at = time.monotonic()
        others = [BaseNode(self._simulator, scenario, n, mate, tells_start) for n, mate in enumerate(mates, 1)]
        self.spin_along(others)
        self._bases = [self, *others]
        self._clock_out = self.create_publisher(Clock, CLOCK, RELIABLE)

    def run(self, stopping: Callable[[], bool]) -> None:
        with self._simulator as simulator:
            self._wait_for_the_graph(stopping)
            next_tick_at = time.monotonic()
            while not stopping():
                for base in self._bases:
                    base.offer_camera()
                readings_of_each = simulator.sense()
                self._wait_for_results(begun_by=simulator.now - TICK_S)
                self.spin_until(stopping, next_tick_at - time.monotonic())
                next_tick_at = max(next_tick_at, time.monotonic() - CATCH_UP_S) + TICK_S / self._speed
                for base, readings in zip(self._bases, readings_of_each, strict=True):
                    base.pass_on(readings, simulator.now)
                self._tell_time()
                self._wait_for_results(begun_by=simulator.now)
                simulator.advance()

    def _wait_for_the_graph(self, stopping: Callable[[], bool]) -> None:
        """Hold time at zero until every stage answers. Refuse to share the graph with another base."""
        self.spin_until(stopping, self._created_at + DISCOVERY_S - time.monotonic())
        if complaint := another_base(self, self.get_name()):
            raise InputError(complaint)
        while not self.spin_until(
            lambda: stopping() or all(b.finished.keys() >= self._stages for b in self._bases), 0.1
        ):
            self._tell_time()

    def _wait_for_results(self, begun_by: float) -> None:
        """Wait for the work that began by an instant and, by the schedule, must be out by now."""
        now = self._simulator.now
        due = {
            name: math.floor(min(begun_by, now - slot.latency_s) / slot.period_s + 1e-6) * slot.period_s - 1e-6
            for name, slot in SCHEDULE.items()
        }

        def late() -> list[tuple[BaseNode, str]]:
            return [(base, name) for base in self._bases for name, at in base.finished.items() if at < due[name]]

        if not self.spin_until(lambda: not late(), PATIENCE_S):
            for base, name in late():
                base.get_logger().warning(f"The {name} node does not answer. The world goes on without it.")
                del base.finished[name]

    def _tell_time(self) -> None:
        self._clock_out.publish(Clock(clock=fields.time(self._simulator.now)))
