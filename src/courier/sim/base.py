"""The simulated base: a URDF body, and firmware that turns commands into torque-limited wheel speeds."""

import math
import tempfile
from collections import deque
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from courier.files import share
from courier.geometry import Array, Pose, Twist, quaternion_yaw
from courier.motion.dynamics import ramp
from courier.robot import Profile
from courier.sim.physics import CHASSIS, FIXED, GROUND, PHYSICS_HZ, RAYS, STOREY_M, WHEELS, Physics
from courier.sim.randomization import Conditions

LEFT_WHEEL, RIGHT_WHEEL, CASTERS, PAYLOAD = range(4)  # links, in the order of config/robot.urdf
DRIVE = (LEFT_WHEEL, RIGHT_WHEEL)


class BodyState(NamedTuple):
    """Where `base_link` is and how it moves, in the world frame."""

    position: Array
    rotation: Array
    velocity: Array
    spin: Array
    pose: Pose

    @property
    def level(self) -> int:
        return round(self.position[2] / STOREY_M)

    @property
    def twist(self) -> Twist:
        return Twist(float(self.velocity @ self.rotation[:, 0]), float(self.spin[2]))

    def velocity_at(self, point: Array) -> Array:
        return self.velocity + np.cross(self.spin, point - self.position)


@cache
def _urdf_template() -> jinja2.Template:
    return jinja2.Template((share() / "config" / "robot.urdf").read_text())


class Base:
    def __init__(self, physics: Physics, profile: Profile, conditions: Conditions, start: Pose, veer: float) -> None:
        """`veer` is +1 or −1: which wheel is the larger."""
        self._physics, self._profile = physics, profile
        self._delay_s = conditions.command_delay_s
        self._torques_nm = (profile.body.wheel_torque_nm * conditions.motor_scale,) * 2
        self._payload_kg = profile.body.max_payload_kg * conditions.payload_share
        self._in_transit: deque[tuple[float, Twist]] = deque()
        self._command = self._setpoint = self._reached = Twist()
        lag_s = conditions.motor_lag_s
        self._lag_kept = math.exp(-1 / (PHYSICS_HZ * lag_s)) if lag_s else 0.0  # of the motors' shortfall, each step
        self._heard_at = -math.inf
        self.powered = True
        self.id, self._meets = self._spawn(conditions, start, veer), GROUND | FIXED | CHASSIS
        self._enrol()
        self.centre_of_mass = np.array(physics.getDynamicsInfo(self.id, -1)[3])  # PyBullet's frame for the body

    def _spawn(self, conditions: Conditions, start: Pose, veer: float) -> int:
        physics, body = self._physics, self._profile.body
        radius_m = body.wheel_radius_m * conditions.wheel_scale
        urdf = _urdf_template().render(
            body=body,
            track_m=body.wheel_track_m / conditions.turn_scale,  # skidding wheels turn it as wider ones would
            mass_kg=body.mass_kg * conditions.mass_scale * 0.96,  # the wheels are the rest
            left_radius_m=radius_m * (1 - veer * conditions.wheel_mismatch / 2),
            right_radius_m=radius_m * (1 + veer * conditions.wheel_mismatch / 2),
        )
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "robot.urdf").write_text(urdf)
            heading = (0, 0, math.sin(start.yaw / 2), math.cos(start.yaw / 2))
            robot = physics.loadURDF(
                str(path), (start.x, start.y, 0), heading, flags=physics.URDF_USE_INERTIA_FROM_FILE
            )
        physics.changeDynamics(robot, -1, linearDamping=0, angularDamping=0)
        for link, friction in ((LEFT_WHEEL, 1.0), (RIGHT_WHEEL, 1.0), (CASTERS, 0.0)):  # multiplied by the ground's
            physics.changeDynamics(robot, link, lateralFriction=friction)
        return robot

    def show_to_lidars(self) -> None:
        """Its own lidar still sees past it, because a ray misses the shape that it starts in."""
        self._meets |= RAYS
        self._enrol()

    def _enrol(self) -> None:
        """Say what each part collides with. That also makes Bullet forget the part's contacts."""
        self._physics.setCollisionFilterGroupMask(self.id, -1, CHASSIS, self._meets)
        for link in (*DRIVE, CASTERS):
            self._physics.setCollisionFilterGroupMask(self.id, link, WHEELS, GROUND)

    def command(self, twist: Twist, now: float) -> None:
        if math.isfinite(twist.v + twist.w):
            self._in_transit.append((now, twist))

    def carry(self, loaded: bool) -> None:
        self._physics.changeDynamics(self.id, PAYLOAD, mass=max(0.01, self._payload_kg * loaded))

    def lift_by(self, height_m: float) -> None:
        """A ride in a lift is a jump, which no sensor feels."""
        (x, y, z), orientation = self._physics.getBasePositionAndOrientation(self.id)
        self._physics.resetBasePositionAndOrientation(self.id, (x, y, z + height_m), orientation)
        self._enrol()  # or Bullet may keep a contact with the floor above, take it for 10 m deep, and throw the robot

    def drive(self, now: float) -> None:
        """Run the firmware for one step of the physics."""
        while self._in_transit and self._in_transit[0][0] + self._delay_s <= now + 1e-9:
            self._heard_at, self._command = now, self._in_transit.popleft()[1]
        obeying = self.powered and now - self._heard_at <= self._profile.envelope.watchdog_s
        target = self._command if obeying else Twist()
        if target == self._setpoint == self._reached and self._heard_at > -math.inf:
            return
        limits, body = self._profile.limits, self._profile.body
        gain, loss = limits.acceleration_mps2 / PHYSICS_HZ, limits.deceleration_mps2 / PHYSICS_HZ
        turn = limits.turn_acceleration_rps2 / PHYSICS_HZ
        v, w = ramp(self._setpoint.v, target.v, gain, loss), ramp(self._setpoint.w, target.w, turn, turn)
        self._setpoint = Twist(v, w)
        short_v, short_w = (self._reached.v - v) * self._lag_kept, (self._reached.w - w) * self._lag_kept
        if abs(short_v) + abs(short_w) > 1e-6:
            v, w = v + short_v, w + short_w
        self._reached = Twist(v, w)
        spread = w * body.wheel_track_m / 2
        speeds = ((v - spread) / body.wheel_radius_m, (v + spread) / body.wheel_radius_m)
        self._physics.setJointMotorControlArray(
            self.id, DRIVE, self._physics.VELOCITY_CONTROL, targetVelocities=speeds, forces=self._torques_nm
        )

    def wheels(self) -> Array:
        """Rows of angle (rad), speed (rad/s) and motor torque (N m); columns are left and right."""
        return np.array([(s[0], s[1], s[3]) for s in self._physics.getJointStates(self.id, DRIVE)]).T

    def state(self) -> BodyState:
        centre, orientation = self._physics.getBasePositionAndOrientation(self.id)
        rotation = np.reshape(self._physics.getMatrixFromQuaternion(orientation), (3, 3))
        linear, angular = self._physics.getBaseVelocity(self.id)
        arm = rotation @ self.centre_of_mass
        position = centre - arm
        (wx, wy, wz), (x, y, z) = angular, arm.tolist()
        velocity = np.subtract(linear, (wy * z - wz * y, wz * x - wx * z, wx * y - wy * x))
        pose = Pose(float(position[0]), float(position[1]), quaternion_yaw(*orientation))
        return BodyState(position, rotation, velocity, np.array(angular), pose)
