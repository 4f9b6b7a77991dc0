"""A stage as a node: convert, call, publish. `courier.autonomy.schedule` says what it takes and when it runs."""

import math
import time
from typing import Any

from campus_courier.msg import Heartbeat
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from courier.autonomy.clock import SteadyClock
from courier.autonomy.intake.intake import Intake
from courier.autonomy.intake.throttle import Throttle
from courier.autonomy.schedule import SCHEDULE, TICK_S, Metronome, Stage, sensed
from courier.core.errors import InputError
from courier.core.messages import Estimate, Obstacles
from courier.core.parameters import LIVE, parameters_of, with_parameter
from courier.core.profile import Profile
from courier.core.readings import CLOUDS, Imu, Message, Odometry, Scan
from courier.core.settings import Settings
from courier.ros.conversion import fields
from courier.ros.nodes.base import CourierNode
from courier.ros.nodes.transform_listener import follow_mounts
from courier.ros.nodes.vitals import Vitals
from courier.ros.topics import CLOCK, HEARTBEAT, RELIABLE, STALL
from courier.ros.views import VIEWS

SILENT_S = 2.0
SLEW_S = 1.0  # the wall clock has jumped if it gains more than this on the monotonic one


class StageNode(CourierNode):
    def __init__(self, name: str, stage: Stage, profile: Profile, wall_time: bool, **options: Any) -> None:
        self._stage, self._slot, self._wall_time = stage, SCHEDULE[name], wall_time
        drivers = sensed(profile)
        takes = [kind for kind in self._slot.takes if kind not in CLOUDS or kind in drivers]
        super().__init__(name, profile, [kind for kind in self._slot.gives if kind not in drivers], **options)
        self._intake, self._throttle, self._steady = Intake(profile), Throttle(), SteadyClock(self._slot.period_s)
        self._simulated_now, self._read_at = 0.0, -math.inf
        self._stalled_at, self._is_behind = -math.inf, False
        regular = (Odometry, Scan, Estimate, Obstacles, *drivers, *([Imu] if profile.imu else []))
        self._heard_at = {kind: self.now for kind in takes if kind in regular}
        self._vitals = Vitals([topic.name for kind in self._heard_at for topic in self.sources(kind)])
        self._views = [(v, self.create_publisher(v.ros_type, v.name, RELIABLE)) for v in VIEWS if v.node == name]
        self._profile = profile
        if wall_time and Scan in self._slot.takes:
            follow_mounts(self, profile)
        for kind in takes:
            if self._is_urgent(kind):
                self.listen(kind, self._on_message)
            else:
                self.collect(kind)
        if wall_time:
            self.create_timer(self._slot.period_s, self.step)
        else:
            self._metronome = Metronome(self._slot.period_s)
            self._heartbeats = self.create_publisher(Heartbeat, HEARTBEAT, RELIABLE)
            self.create_subscription(Heartbeat, STALL, self._on_stall, RELIABLE)
            self._hear_clock()  # last, so a tick's readings come first
        self.report_health(self._host_now, self._problem, self._remark, lambda: self._vitals.values(self.now))

    def _host_now(self) -> float:
        return time.time() if self._wall_time else self._simulated_now

    @property
    def now(self) -> float:
        """The stage's time. The monotonic clock is read on both sides, so that a pause cannot pass for a jump."""
        before, self._read_at, host_s = self._read_at, time.monotonic(), self._host_now()
        most_s = time.monotonic() - before + SLEW_S if self._wall_time else math.inf
        if (jump := self._steady.advance(host_s, most_s)) and self._slot.hears_jumps:
            self._stage.observe(jump, jump.stamp)
        return self._steady.now

    def publish(self, message: Message) -> None:
        super().publish(message := self._steady.to_host(message))
        self._vitals.say(message)
        for view, publisher in self._views:
            if isinstance(message, view.after) and publisher.get_subscription_count():
                publisher.publish(view.draw(self._stage, message, self._profile))

    def offer_parameters(self, settings: Settings) -> None:
        """A stage that can `retune` takes new values of those that are safe to change."""
        retune = getattr(self._stage, "retune", None)

        def on_set(parameters: list[Parameter]) -> SetParametersResult:
            nonlocal settings
            changed = settings
            try:
                for parameter in parameters:
                    changed = with_parameter(changed, parameter.name, parameter.value, "ros2 param set")
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
            assert retune  # or all would be read-only
            retune(settings := changed)
            self.get_logger().info(", ".join(f"{each.name} is now {each.value}" for each in parameters))
            return SetParametersResult(successful=True)

        self.show_parameters(parameters_of(settings, self.get_name()), LIVE if retune else ())
        self.add_on_set_parameters_callback(on_set)

    def _is_urgent(self, kind: type[Message]) -> bool:
        return issubclass(kind, self._slot.on_arrival)

    def catch_up(self) -> None:
        """Show the stage what has arrived since it last ran."""
        for message in self.collected():
            with self.ignoring_bad_input(self.topics[type(message)][0].name):
                self._take_in(message)

    def step(self) -> None:
        self._is_behind = 0 <= self._stalled_at - self._simulated_now < 1.5 * TICK_S  # it is told before the clock
        if self._is_behind:
            return
        self.catch_up()
        began, results = time.perf_counter(), self._stage.step(now := self.now)
        self._vitals.step(now, time.perf_counter() - began)
        for result in results:
            self.publish(result)

    def _on_message(self, message: Message) -> None:
        self.catch_up()
        if self._take_in(message) and isinstance(message, self._slot.on_arrival):
            self.step()

    def _take_in(self, message: Message) -> bool:
        now = self.now
        message = self._steady.to_steady(message)
        self._vitals.hear(self.topic_of(message).name, message.stamp, now)
        if isinstance(message, CLOUDS):  # the intake makes something else of it
            self._heard_at[type(message)] = now
        admitted = message if self._slot.raw else self._intake.admit(message, now)
        if not (admitted and (self._slot.raw or self._throttle.passes(admitted, now))):
            return False
        self._observe(admitted)
        return True

    def _observe(self, message: Message) -> None:
        if type(message) in self._heard_at:
            self._heard_at[type(message)] = self.now
        self._stage.observe(message, self.now)

    def _hear_clock(self) -> None:
        self.create_subscription(Clock, CLOCK, self._on_clock, RELIABLE)

    def _on_stall(self, stall: Heartbeat) -> None:
        """The simulator plays a busy computer: the node that it names gets no time at that instant."""
        if stall.node == self.get_name():
            self._stalled_at = fields.seconds(stall.stamp)

    def _on_clock(self, clock: Clock) -> None:
        previous, self._simulated_now = self._simulated_now, fields.seconds(clock.clock)
        if (due := self._metronome.due(self.now)) or self._is_behind:
            self.step()
        if due or self._simulated_now == previous:  # a repeated time is the simulator asking who is there
            self._finish(self._simulated_now)

    def _finish(self, until: float) -> None:
        self._heartbeats.publish(Heartbeat(stamp=fields.time(until), node=self.get_name()))

    def _problem(self) -> str:
        return self.silence([kind for kind, heard in self._heard_at.items() if self.now - heard > SILENT_S])

    def _remark(self) -> str:
        return ""
