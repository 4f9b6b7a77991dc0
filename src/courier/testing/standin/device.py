"""A stand-in without its middleware: the simulator's physics and sensors, with the habits of a maker's drivers."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from courier.autonomy.schedule import Metronome
from courier.core import profile as robot
from courier.core import readings as r
from courier.core.geometry import Pose, Twist
from courier.core.ranges import load_ranges
from courier.sim import sensors
from courier.sim.base import Base
from courier.sim.battery import Battery
from courier.sim.contacts import Contacts
from courier.sim.lidar import Lidar
from courier.sim.physics import PHYSICS_HZ, Physics
from courier.sim.randomization import draw_conditions, stream
from courier.sim.rays import Movers
from courier.sim.scenario import Scenario
from courier.sim.scene import Scene
from courier.testing.standin.description import Description, Outlet
from courier.world.model import World

STEP_S = 1 / PHYSICS_HZ
FRICTION = 0.8


class Device:
    """Close it to free the physics."""

    def __init__(self, description: Description, world: World, start: Pose, friction: float = FRICTION) -> None:
        self._description, self._began, self._steps = description, 0.0, 0
        drive, profile = description.drive, _as_profile(description)
        own = {"command_delay_s": drive.delay_s, "wheel_scale": drive.wheel_scale, "friction": friction}
        own |= {"lidar_noise_m": description.lidar.noise_m, "gyro_bias_rps": 0.002, "wheel_mismatch": 0.002}
        conditions = draw_conditions(load_ranges("none"), 0).model_copy(update=own)
        self._physics = physics = Physics()
        scene = Scene(
            physics, Scenario(world, profile, conditions, 0, (start,), tuple(world.levels[0].solids.features))
        )
        self.base = Base(physics, profile, conditions, start, veer=1)
        self.base.put_on(scene, 0)
        self._scene, self.contacts = scene, Contacts(physics, self.base.id, scene.floors)
        self.stop_engaged = False  # the base's own button

        self._rng = stream(0, "stand-in")
        self._encoders, self._pack = sensors.Encoders(description.body), Battery(description.body)
        self._twists = deque[Twist](maxlen=description.odometry.speed_window)
        self._lidar = Lidar(scene, profile.lidar, conditions, self._rng)
        self._imu = sensors.Imu(self.base.state(), conditions, self._rng)
        self._gnss = None
        if profile.gnss and world.datum:
            self._gnss = sensors.Gnss(profile.gnss, world.datum, scene.buildings, conditions, self._rng)
        readers: tuple[tuple[Outlet | None, Callable[[float], r.Message]], ...] = (
            (description.odometry, self._odometry),
            (description.lidar, self._scan),
            (description.imu, lambda elapsed_s: self._imu.read(0.0, self.base.state(), elapsed_s)),
            (description.gnss, self._fix),
            (description.battery, lambda _: self._pack.read(0.0)),
            (description.stop_status, lambda _: r.BaseStop(0.0, self.stop_engaged)),
        )
        self._sensors = [(outlet, Metronome(1 / outlet.rate_hz), read) for outlet, read in readers if outlet]
        self._read_at = [0] * len(self._sensors)  # in steps
        self._on_the_way: list[tuple[float, int, r.Message]] = []
        self._order = itertools.count()

    def close(self) -> None:
        self._physics.disconnect()

    @property
    def now(self) -> float:
        return self._began + self._steps * STEP_S

    def set_clock(self, now: float) -> None:
        self._began = now - self._steps * STEP_S
        self._on_the_way.clear()

    def command(self, twist: Twist, stamp: float = 0.0) -> None:
        drive, limits = self._description.drive, self._description.drive.limits
        if self.stop_engaged or (drive.checks_stamps and stamp and self.now - stamp >= drive.watchdog_s):
            return
        speeds = np.clip(twist, (-limits.reverse_mps, -limits.turn_rate_rps), (limits.speed_mps, limits.turn_rate_rps))
        if drive.resolution:
            speeds = np.trunc(speeds * (1 / drive.resolution)) * drive.resolution
        self.base.command(Twist(*speeds.tolist()), self._steps * STEP_S)

    def toggle_stop(self) -> None:
        """Press the base's own stop button, or release it."""
        self.base.command(Twist(), self._steps * STEP_S)
        self.stop_engaged = not self.stop_engaged

    def run(self, until: float) -> list[r.Message]:
        """Let time pass, and return the readings that have come out of the drivers."""
        while self.now + STEP_S <= until + 1e-9:
            self.base.drive(self._steps * STEP_S)
            self._physics.stepSimulation()
            self._steps += 1
            self.contacts.check_fixed(self.now)
            self._sense()
        self._scene.lay_ground(*self.base.state().position[:2])
        out = []
        while self._on_the_way and self._on_the_way[0][0] <= until + 1e-9:
            out.append(heapq.heappop(self._on_the_way)[2])
        return out

    def _sense(self) -> None:
        for number, (outlet, metronome, read) in enumerate(self._sensors):
            if metronome.due(self._steps * STEP_S):
                elapsed_s, self._read_at[number] = (self._steps - self._read_at[number]) * STEP_S, self._steps
                reading = replace(read(elapsed_s), stamp=self.now + outlet.stamp_offset_s)
                heapq.heappush(self._on_the_way, (self.now + outlet.late_s, next(self._order), reading))

    def _odometry(self, elapsed_s: float) -> r.Odometry:
        angles, speeds, torques = self.base.wheels()
        self._pack.run(speeds, torques, elapsed_s=elapsed_s)
        odometry = self._encoders.read(0.0, angles, elapsed_s)
        self._twists.append(odometry.twist)
        return replace(odometry, twist=Twist(*np.mean(self._twists, axis=0).tolist()))

    def _scan(self, _: float) -> r.Scan:
        spec, seen = self._description.lidar, self._lidar.read(0.0, self.base.state(), Movers())
        ranges = np.nan_to_num(seen.ranges, nan=math.nan, posinf=spec.no_return, neginf=spec.too_close)
        returns = np.flatnonzero(np.isfinite(ranges)).tolist()
        first, last = (returns[0], returns[-1]) if spec.is_trimmed and returns else (0, len(ranges))
        angle_min = math.radians(spec.first_deg) + first * seen.angle_step
        return r.Scan(0.0, angle_min, seen.angle_step, *spec.claims_m, ranges[first : last + 1])

    def _fix(self, _: float) -> r.Fix:
        if self._gnss:
            return self._gnss.read(0.0, self.base.state().pose)
        return r.Fix(0.0, math.nan, math.nan, math.nan, valid=False)  # a world with no datum is indoors


def _as_profile(description: Description) -> robot.Profile:
    """The description in the form from which the simulator builds a robot. Of the envelope it reads the watchdog."""
    spec, gnss = description.lidar, description.gnss
    # The simulator's scan is centred on the lidar's x axis, and a maker's need not be.
    centre_deg = (spec.first_deg + spec.field_deg / 2) * (-1 if spec.mount.upside_down else 1)
    lidar = robot.Lidar(
        **_placement(spec.mount) | {"yaw_deg": spec.mount.yaw_deg + centre_deg},
        beams=spec.beams,
        field_of_view_deg=spec.field_deg,
        rate_hz=10,  # the device keeps its own time
        range_min_m=spec.sees_m[0],
        range_max_m=spec.sees_m[1],
    )
    return robot.Profile.model_construct(
        name=description.name,
        body=description.body,
        limits=description.drive.limits,
        envelope=robot.Envelope.model_construct(watchdog_s=description.drive.watchdog_s),  # type: ignore[call-arg]
        lidar=lidar,
        gnss=robot.Gnss(**_placement(gnss.mount), rate_hz=gnss.rate_hz) if gnss else None,
    )


def _placement(mount: robot.Mount) -> dict:
    return mount.model_dump(include=set(robot.Mount.model_fields))
