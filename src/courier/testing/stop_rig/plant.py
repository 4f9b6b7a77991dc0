"""The rig's side of a trial: the simulated base and the driver, and a record of all that they see."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from courier.autonomy.safety.watchdog import Watchdog
from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Array, Pose, Twist
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.messages import Autonomy, BaseCommand, OperatorInput, SafetyState, SpeedCap, TeleopState
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.readings import CLOUDS, Bumper, Ground, Imu, LidarCloud, Message, Odometry, Scan, Supervisor
from courier.runs.run_config import RunConfig
from courier.sim.crowd import Crowd, Mover
from courier.sim.gait import Physique
from courier.sim.randomization import draw_conditions
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.testing.stop_rig.faults import Fault
from courier.testing.stop_rig.host import Host
from courier.testing.stop_rig.trial import Trial
from courier.world.features import Feature
from courier.world.model import Level, World

BOUNDS = (-30.0, -30.0, 30.0, 30.0)
TRACK = World("stop track", (Level(BOUNDS, (Feature("floor", shapely.box(*BOUNDS)),)),))
STOPPING_S = 8.0  # how long the rig waits for the robot to come to rest
RUN_UP_FRICTION = 0.8  # the robot gathers speed on dry ground, and then drives onto the trial's


class Sample(NamedTuple):
    """The physics at one tick."""

    at: float
    travelled_m: float
    speed_mps: float  # in whatever direction it slides
    turn_rps: float
    lag_s: float  # how late the readings of this tick were out

    @property
    def is_still(self) -> bool:
        return Twist(self.speed_mps, self.turn_rps).is_still


@dataclass
class Record:
    """Times are on the host's clock. An event that never came is at infinity."""

    samples: list[Sample] = field(default_factory=list)
    commands: list[tuple[float, Twist]] = field(default_factory=list)
    states: list[tuple[float, SafetyState]] = field(default_factory=list)
    triggered_at: float = math.inf
    reset_at: float = math.inf
    reset_while_held: bool = False
    contacts: int = 0


class Bystander(Crowd):
    """A crowd of nobody, until someone steps out."""

    def __init__(self) -> None:
        self.positions = np.empty((0, 2))

    def at(self, now: float, robots: Sequence[Mover]) -> tuple[Array, Array]:
        return np.arange(len(self.positions)), self.positions

    def physique(self, person: int, rng: np.random.Generator) -> Physique:
        """A plain cylinder, as a test piece is, so that the gap at the stop is the one that the lidar measures."""
        return Physique(PERSON_RADIUS_M, leg_radius_m=0.0, height_m=1.7)


class Bench:
    """Close it to free the physics."""

    def __init__(self, host: Host, config: RunConfig, trial: Trial, hazard: Feature | None = None) -> None:
        self.hazard = hazard
        self.host, self.trial, self.profile, self.settings = host, trial, config.profile, config.settings
        self.record, self.bystander = Record(), Bystander()
        self.faults: dict[type[Message], Fault] = {}
        self.latest: dict[type[Message], Any] = {}  # of each kind, the last message as it was before any fault
        self.sent_at: dict[type[Message], float] = {}
        self.scanned_at = -math.inf  # the tick at which the last scan came out
        self.stick = Twist()  # what the operator holds, in teleoperation
        self.level: Autonomy | None = None  # as the teleop stage last gave it
        self._watchdog = Watchdog()  # the rig runs it, as `courier robot` does on a real base
        self.scenario = self._scenario(config)
        self._simulator = Simulator(self.scenario)
        self.robot = self._simulator.robots[0]
        self.robot.base.carry(True)
        self.robot.base.drive(0.0)  # first calls load kernels, which must not happen on the clock
        roll_out(np.zeros(5), np.zeros((1, 2)), TICK_S, Ramps.of(self.profile.limits))
        self._epoch, self._travelled_m = host.now, 0.0
        self._report()

    def _scenario(self, config: RunConfig) -> Scenario:
        trial = self.trial
        fixed = {"friction": RUN_UP_FRICTION, "payload_share": trial.payload_share, "command_delay_s": trial.delay_s}
        conditions = draw_conditions(config.randomization, trial.seed).model_copy(update=fixed)
        behind_m = min(14.0, 0.5 * self.profile.lidar.range_max_m)
        wall = Feature("wall", shapely.LineString(((-behind_m, behind_m), (-behind_m, -behind_m))))  # so scans differ
        pits, blocks = (tuple(f for f in (self.hazard,) if f and f.kind == kind) for kind in ("pit", "block"))
        standing = (Pose(),), (wall, *blocks), lambda: self.bystander
        return Scenario(TRACK, self.profile, conditions, trial.seed, *standing, unmapped=pits)

    def close(self) -> None:
        self._simulator.__exit__()

    @property
    def now(self) -> float:
        """Of the last tick."""
        return self._epoch + self._simulator.now

    @property
    def command(self) -> Twist:
        return self.record.commands[-1][1] if self.record.commands else Twist()

    @property
    def is_still(self) -> bool:
        return self.record.samples[-1].is_still

    def lay_ground(self) -> None:
        self._simulator.scene.set_friction(self.trial.friction)

    def send(self, message: Message) -> None:
        kind = type(message)
        self.latest[kind] = message
        self.sent_at[kind] = self.host.now
        for arriving in self.faults[kind](message) if kind in self.faults else (message,):
            self.host.send(arriving)

    def listen(self, until: float) -> None:
        for at, message in self.host.listen(until):
            if isinstance(message, BaseCommand):
                self._watchdog.observe(message, at)
                self._obey(message, at)
            elif isinstance(message, SafetyState):
                self.record.states.append((at, message))
            elif isinstance(message, TeleopState):
                self.level = message.level
        for zero in self._watchdog.step(self.host.now):
            self._obey(zero, zero.stamp)

    def _obey(self, command: BaseCommand, at: float) -> None:
        self.record.commands.append((at, command.twist))
        self.robot.receive(command, at - self._epoch)

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Tick for so long, or until a condition holds. Returns whether it does."""
        for _ in range(round(seconds / TICK_S)):
            if until():
                return True
            self.listen(self.now + TICK_S)
            before = self.robot.state.pose
            self._simulator.advance()
            self._travelled_m += before.distance(self.robot.state.pose)
            self._report()
        return bool(until())

    def _report(self) -> None:
        now, state = self.now, self.robot.state
        readings = [r for r in self._simulator.sense()[0] if isinstance(r, (Odometry, Imu, Scan, *CLOUDS, Bumper))]
        if self.trial.mode != Autonomy.AUTONOMOUS:
            self.send(OperatorInput(now, self.stick))
        for reading in readings:
            self.send(replace(reading, stamp=self._epoch + reading.stamp))
        if any(isinstance(reading, Scan | LidarCloud) for reading in readings):
            self.scanned_at = now
            self.send(Supervisor(now))
            self.send(Ground(now, self.trial.assumed_friction(self.profile)))
            self.send(SpeedCap(now, "rig", self.trial.speed_share * self.profile.limits.speed_mps, "it is under test"))
        speed_mps = math.hypot(*state.velocity[:2])
        self.record.samples.append(Sample(now, self._travelled_m, speed_mps, state.twist.w, self.host.now - now))
        self.record.contacts = self.robot.contacts.count + self.robot.falls.count
