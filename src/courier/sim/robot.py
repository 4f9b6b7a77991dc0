"""One simulated robot: its base, its sensors, and the record of what it touched."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from courier.autonomy.schedule import TICK_S, Metronome
from courier.core.geometry import Array, Pose
from courier.core.ground_truth import Truth
from courier.core.messages import BaseCommand, Compartment, MissionStatus, PassageRequest
from courier.core.readings import Bumper, Fix, Message
from courier.sim import sensors
from courier.sim.base import Base
from courier.sim.battery import Battery
from courier.sim.building import Building
from courier.sim.clearance import Clearance
from courier.sim.clouds import DepthCamera, Lidar3d
from courier.sim.contacts import Contacts
from courier.sim.crowd import Mover
from courier.sim.falls import Falls
from courier.sim.lidar import Lidar
from courier.sim.operator import Operator
from courier.sim.people_bodies import Bodies
from courier.sim.physics import Physics
from courier.sim.randomization import stream
from courier.sim.rays import NO_BOXES, Movers, box
from courier.sim.scenario import Scenario
from courier.sim.scene import Scene
from courier.sim.slip import Slip
from courier.sim.timing import Drivers
from courier.sim.traffic import Traffic
from courier.sim.weather import forecast

CHARGER_M = 0.5
SHIN_M = 0.45


class SimulatedRobot:
    def __init__(
        self,
        physics: Physics,
        scene: Scene,
        people: Bodies,
        traffic: Traffic,
        building: Building,
        dress: Callable[[], None],
        scenario: Scenario,
        number: int,
    ) -> None:
        self._dress = dress
        profile, conditions, datum = scenario.profile, scenario.conditions, scenario.world.datum
        self._scene, self._people, self._traffic, self._scenario = scene, people, traffic, scenario
        self._building, self._number, self._chargers = building, number, scenario.world.chargers

        def rng(part: str) -> np.random.Generator:
            return stream(scenario.seed, f"{part} {number}")

        self.base = Base(physics, profile, conditions, scenario.starts[number], veer=rng("wheels").choice((-1, 1)))
        self.base.put_on(scene, scenario.start_level)
        self.state = self.base.state()
        self.contacts = Contacts(physics, self.base.id, scene.floors)
        self.falls = Falls(scene, profile)
        self._clearance = Clearance(scene.indexes, profile.body)
        self.own_sensor: Any = None  # a plug-in, which is read with each scan
        self.camera_wanted = False  # a frame costs as much as a second of physics

        self._encoders = sensors.Encoders(profile.body)
        self.battery = Battery(profile.body, scenario.charges[number] if scenario.charges else 1.0)
        self._lidars = [
            (
                (Lidar3d if spec.is_3d else Lidar)(scene, spec, conditions, rng("lidar" + "+" * n)),
                Metronome(1 / spec.rate_hz),
            )
            for n, spec in enumerate(profile.lidars)
        ]
        self._depth = DepthCamera(scene, profile.depth, conditions, rng("depth")) if profile.depth else None
        self._depths = Metronome(1 / profile.depth.rate_hz if profile.depth else np.inf)
        self._drivers = Drivers(conditions, rng("drivers"))
        self._slip, self._travelled_m = Slip(conditions, profile.body, rng("slip")), 0.0
        self._imu = sensors.Imu(self.state, conditions, rng("imu")) if profile.imu else None
        self._camera = sensors.Camera(physics, profile.camera, conditions, rng("sun")) if profile.camera else None
        self._gnss = None
        if profile.gnss and datum:
            self._gnss = sensors.Gnss(profile.gnss, datum, scene.buildings, conditions, rng("gnss"))
        self._status = Metronome(0.5)
        self._fixes = Metronome(1 / profile.gnss.rate_hz if profile.gnss else np.inf)
        self._frames = Metronome(1 / profile.camera.rate_hz if profile.camera else np.inf)
        self._pressed = False
        self._operator = Operator(scenario.world.levels[0], traffic, profile, rng("operator"))

    def receive(self, message: Message, now: float) -> None:
        """Act on what the stack sends to the hardware."""
        match message:
            case BaseCommand():
                self.base.command(message.twist, now)
            case Compartment():
                self.base.carry(message.locked)
            case PassageRequest():
                self._building.hear(self._number, message, now)
            case MissionStatus() if self._scenario.conditions.assists:
                self._operator.hear(message, now)

    @property
    def mover(self) -> Mover:
        middle, half_size = self._box
        return Mover(middle.xy, np.array(self.state.velocity[:2]), math.hypot(*half_size), middle.yaw, half_size)

    @property
    def _box(self) -> tuple[Pose, tuple[float, float]]:
        """People and other robots' lidars take it for the box round its body."""
        x, y, half_length, half_width = self._scenario.profile.body.box
        return self.state.pose.compose(Pose(x, y)), (half_length, half_width)

    @property
    def box(self) -> Array:
        state, body = self.state, self._scenario.profile.body
        heights_m = state.position[2] + body.wheel_radius_m / 2, state.position[2] + body.height_m
        return box(*self._box, heights_m, state.twist.v)

    def read(self, now: float, robots: Sequence["SimulatedRobot"]) -> list[Message]:
        """What reaches the robot's computer at this tick."""
        self.contacts.check_moving(now, self.state, self._people, self._traffic)
        angles, speeds, torques = self.base.wheels()
        self._travelled_m += abs(self.state.twist.v) * TICK_S * (not self.state.twist.is_still)
        self.base.slip(*self._slip.at(self._travelled_m))
        self.battery.run(speeds, torques, self._is_on_charger())
        self.base.powered = self.battery.charge > 0
        readings: list[Message] = [self._encoders.read(now, angles)]
        if self._imu:
            readings.append(self._imu.read(now, self.state))
        if self._gnss and self._fixes.due(now):
            fix, no_sky = self._gnss.read(now, self.state.pose), self._scene.is_roofed(self.state.position[:2])
            readings.append(Fix(now, math.nan, math.nan, math.nan, valid=False) if no_sky else fix)
        scanning = [lidar for lidar, scans in self._lidars if scans.due(now) and now >= lidar.sweep_s]
        is_filming = self._depths.due(now)
        movers = self._movers(robots) if scanning or is_filming else Movers()
        if self._depth and is_filming:
            readings += self._depth.read(now, self.state, movers)
        readings += [lidar.read(now, self.state, movers) for lidar in scanning]
        if self.own_sensor and self._lidars[0][0] in scanning:
            self._people.place_all()
            self._traffic.place_all()
            readings += self.own_sensor.read(now)
        if self._camera and self.camera_wanted and self._frames.due(now):
            self._dress()
            self._people.place_all()
            self._traffic.place_all()
            readings += self._camera.info(now), self._camera.read(now, self.state)
        was_pressed, self._pressed = self._pressed, self.contacts.touching(now)
        if (status_due := self._status.due(now)) or self._pressed != was_pressed:
            readings.append(Bumper(now, self._pressed))
        readings, conditions = self._drivers.pass_on(now, readings), self._scenario.conditions
        if status_due:
            readings += self.battery.read(now), *self._building.states(self._number, now)
            readings += forecast(conditions.weather, conditions.time, conditions.forecast_scale, now)
        return readings + self._operator.act(self.state.pose.xy, self._people.positions, now)

    def _movers(self, robots: Sequence["SimulatedRobot"]) -> Movers:
        discs = self._people.cylinders(min(self._scenario.profile.lidar.z_m, SHIN_M))
        boxes = [*self._building.boxes, *self._traffic.boxes, *(robot.box for robot in robots if robot is not self)]
        return Movers(discs, np.array(boxes) if boxes else NO_BOXES)

    def rest(self, seconds: float) -> None:
        """Let time pass for the battery alone."""
        self.battery.run((0.0, 0.0), (0.0, 0.0), self._is_on_charger(), seconds)

    def _is_on_charger(self) -> bool:
        state = self.state
        return state.twist.is_still and any(
            charger.level == state.level and math.dist(state.pose[:2], (charger.x, charger.y)) < CHARGER_M
            for charger in self._chargers
        )

    def truth(self, now: float) -> Truth:
        state, people = self.state, self._people
        self.falls.check(now, state)
        totals = self.battery.used_wh, self.contacts.count + self.falls.count, self.contacts.at_fault + self.falls.count
        motion = state.pose, state.twist, self._clearance.at(state.pose, state.level)
        return Truth(
            now, *motion, *totals, people.ids, people.positions, state.level, self._traffic.rows, self.falls.count
        )
