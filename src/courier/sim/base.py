"""The simulated base: a URDF body, and firmware that turns commands into torque-limited wheel speeds."""

import math
import tempfile
from collections import deque
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from courier.core.body import Body
from courier.core.files import share
from courier.core.geometry import Array, Pose, Twist, quaternion_yaw
from courier.core.messages import STILL
from courier.core.motion.dynamics import ramp
from courier.core.profile import Profile, Vector
from courier.sim.physics import CHASSIS, FIXED, GROUND, PHYSICS_HZ, RAYS, WHEELS, Physics
from courier.sim.randomization import Conditions
from courier.sim.scene import Scene

ROCKER, LEFT_WHEEL, RIGHT_WHEEL, CASTER, PAYLOAD = range(5)  # links, in the order of config/robot.urdf
DRIVE = (LEFT_WHEEL, RIGHT_WHEEL)
HOLDING_MPS = 0.03
CASTER_SHARE = 0.8  # of the body's reach ahead of the drive wheels, and behind

Pair = tuple[float, float]  # for the left wheel and the right


class BodyState(NamedTuple):
    """Where `base_link` is and how it moves, in the world frame."""

    position: Vector
    axes: tuple[Vector, Vector, Vector]  # ahead, left and up
    velocity: Vector
    spin: Vector
    pose: Pose
    level: int = 0

    @property
    def twist(self) -> Twist:
        return Twist(self.to_body(self.velocity)[0], self.spin[2])

    def to_body(self, vector: Vector) -> Vector:
        return _times(self.axes, vector)

    def velocity_at(self, point: Array) -> Array:
        return self.velocity + np.cross(self.spin, point - self.position)


def _times(matrix: tuple[Vector, Vector, Vector], vector: Vector) -> Vector:
    ((a, b, c), (d, e, f), (g, h, i)), (x, y, z) = matrix, vector
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


def _at_the_motors(left: float, right: float, bite: float) -> Pair:
    scrubbed = (right - left) / 2 * (1 / bite - 1)
    return left - scrubbed, right + scrubbed


def feet(body: Body) -> Array:
    """Where it rests on the ground in the base frame: in front, behind, on the left and on the right."""
    ahead_m, behind_m = (body.wheelbase_m / 2 or CASTER_SHARE * reach_m for reach_m in (body.front_m, body.back_m))
    return np.array(((ahead_m, 0), (-behind_m, 0), (0, body.wheel_track_m / 2), (0, -body.wheel_track_m / 2)))


def _prism(body: Body) -> str:
    """The body's corners as an OBJ file, of which PyBullet takes the convex hull."""
    points = [f"v {x} {y} {z}" for x, y in body.outline for z in (body.wheel_radius_m / 2, body.height_m)]
    count = len(points)
    sides = [f"f {n + 1} {(n + 2 - n % 2) % count + 1} {(n + 1 + n % 2) % count + 1}" for n in range(count)]
    lid = [f"f 2 {n} {n + 2}" for n in range(4, count, 2)]
    return "\n".join((*points, *sides, *lid))


@cache
def _urdf_template() -> jinja2.Template:
    return jinja2.Template((share() / "config" / "robot.urdf").read_text())


class Base:
    def __init__(self, physics: Physics, profile: Profile, conditions: Conditions, start: Pose, veer: float) -> None:
        """`veer` is +1 or −1: which wheel is the larger. It stands at a height of zero until it is `put_on` a floor."""
        self._level = 0
        self._physics, self._profile = physics, profile
        self._delay_s = conditions.command_delay_s
        self._torques_nm = (profile.body.wheel_torque_nm * conditions.motor_scale,) * 2
        self._payload_kg = profile.body.max_payload_kg * conditions.payload_share
        self._in_transit: deque[tuple[float, Twist]] = deque()
        self._command = self._setpoint = self._reached = Twist()
        lag_s = conditions.motor_lag_s
        self._lag_kept = math.exp(-1 / (PHYSICS_HZ * lag_s)) if lag_s else 0.0  # of the motors' shortfall, each step
        self._heard_at = -math.inf
        self.powered, self._grips, self._is_steady = True, (1.0, 1.0), False
        self._bite = profile.body.wheel_track_m / profile.body.turning_track_m
        self._rolled = self._turned = 0.0, 0.0  # each wheel's angle in the physics, and that of its motor
        self.id, self._meets = self._spawn(conditions, start, veer), GROUND | FIXED | CHASSIS
        self._enrol()
        self.centre_of_mass: Vector = physics.getDynamicsInfo(self.id, -1)[3]  # PyBullet's frame for the body

    def _spawn(self, conditions: Conditions, start: Pose, veer: float) -> int:
        physics, body = self._physics, self._profile.body
        radius_m = body.wheel_radius_m * conditions.wheel_scale
        urdf = _urdf_template().render(
            body=body,
            feet=feet(body),
            track_m=body.wheel_track_m / conditions.turn_scale,  # skidding wheels turn it as wider ones would
            mass_kg=body.mass_kg * conditions.mass_scale * 0.94,  # the wheels and their rocker are the rest
            left_radius_m=radius_m * (1 - veer * conditions.wheel_mismatch / 2),
            right_radius_m=radius_m * (1 + veer * conditions.wheel_mismatch / 2),
        )
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "robot.urdf").write_text(urdf)
            path.with_name("body.obj").write_text(_prism(body))
            heading = (0, 0, math.sin(start.yaw / 2), math.cos(start.yaw / 2))
            robot = physics.loadURDF(
                str(path), (start.x, start.y, 0), heading, flags=physics.URDF_USE_INERTIA_FROM_FILE
            )
        physics.changeDynamics(robot, -1, linearDamping=0, angularDamping=0)
        for link in range(PAYLOAD):  # times the ground's
            physics.changeDynamics(robot, link, lateralFriction=float(link in DRIVE))
        physics.setJointMotorControl2(robot, ROCKER, physics.VELOCITY_CONTROL, force=0)
        return robot

    def show_to_rays(self) -> None:
        """To PyBullet's, which a plug-in sensor on another robot may cast."""
        self._meets |= RAYS
        self._enrol()

    def _enrol(self) -> None:
        """Say what each part collides with. That also makes Bullet forget the part's contacts."""
        self._physics.setCollisionFilterGroupMask(self.id, -1, CHASSIS, self._meets)
        for link in (*DRIVE, ROCKER, CASTER):  # the solver takes them in this order. In any other, the robot creeps
            self._physics.setCollisionFilterGroupMask(self.id, link, WHEELS, GROUND)

    def command(self, twist: Twist, now: float) -> None:
        if math.isfinite(twist.v + twist.w):
            self._in_transit.append((now, twist))

    def carry(self, loaded: bool) -> None:
        self._physics.changeDynamics(self.id, PAYLOAD, mass=max(0.01, self._payload_kg * loaded))

    def put_on(self, scene: Scene, level: int) -> None:
        """Lean it as the ground does under its wheels."""
        start, spots = self.state().pose, feet(self._profile.body)
        front, back, left, right = scene.heights(start.apply(spots), level)
        length_m, track_m = np.ptp(spots, axis=0)
        roll, pitch = math.atan2(left - right, track_m), math.atan2(back - front, length_m)
        foot = start.x, start.y, max(front + (back - front) * spots[0, 0] / length_m, (left + right) / 2)
        leaning = self._physics.getQuaternionFromEuler((roll, pitch, start.yaw))
        placed = self._physics.multiplyTransforms(foot, leaning, self.centre_of_mass, (0, 0, 0, 1))
        self._physics.resetBasePositionAndOrientation(self.id, *placed)
        self._level = level

    def lift_to(self, level: int, height_m: float) -> None:
        """A ride in a lift is a jump by this height, which no sensor feels."""
        self._level = level
        (x, y, z), orientation = self._physics.getBasePositionAndOrientation(self.id)
        self._physics.resetBasePositionAndOrientation(self.id, (x, y, z + height_m), orientation)
        self._enrol()  # or Bullet may keep a contact with the floor above, take it for 10 m deep, and throw the robot

    def drive(self, now: float) -> None:
        """Run the firmware for one step of the physics."""
        while self._in_transit and self._in_transit[0][0] + self._delay_s <= now + 1e-9:
            self._heard_at, self._command = now, self._in_transit.popleft()[1]
        obeying = self.powered and now - self._heard_at <= self._profile.envelope.coasting_s
        target = self._command if obeying else STILL
        if target == self._setpoint == self._reached and self._is_steady:
            return
        self._is_steady = True
        limits, body = self._profile.limits, self._profile.body
        gain, loss = limits.acceleration_mps2 / PHYSICS_HZ, limits.deceleration_mps2 / PHYSICS_HZ
        turn = limits.turn_acceleration_rps2 / PHYSICS_HZ
        v, w = ramp(self._setpoint.v, target.v, gain, loss), ramp(self._setpoint.w, target.w, turn, turn)
        self._setpoint = Twist(v, w)
        short_v, short_w = (self._reached.v - v) * self._lag_kept, (self._reached.w - w) * self._lag_kept
        if abs(short_v) + abs(short_w) > 1e-6:
            v, w = v + short_v, w + short_w
        self._reached = Twist(v, w)
        spread = w * body.turning_track_m * self._bite / 2
        speeds = (
            (v - spread) * self._grips[0] / body.wheel_radius_m,
            (v + spread) * self._grips[1] / body.wheel_radius_m,
        )
        mode, wanted = self._physics.VELOCITY_CONTROL, {"targetVelocities": speeds}
        if self._reached == STILL:  # it holds its wheels once they rest, or Bullet would let them creep down a slope
            angles, rates, *_ = zip(*self._physics.getJointStates(self.id, DRIVE), strict=True)
            self._is_steady = max(map(abs, rates)) * body.wheel_radius_m < HOLDING_MPS
            if self._is_steady:
                mode, wanted = self._physics.POSITION_CONTROL, wanted | {"targetPositions": angles}
        self._physics.setJointMotorControlArray(self.id, DRIVE, mode, forces=self._torques_nm, **wanted)

    def wheels(self) -> tuple[Pair, Pair, Pair]:
        """Their angles (rad), speeds (rad/s) and motor torques (N m)."""
        left, right = self._physics.getJointStates(self.id, DRIVE)
        (grip_l, grip_r), (was_l, was_r), self._rolled = self._grips, self._rolled, (left[0], right[0])
        steps = _at_the_motors((left[0] - was_l) / grip_l, (right[0] - was_r) / grip_r, self._bite)
        self._turned = self._turned[0] + steps[0], self._turned[1] + steps[1]
        return self._turned, _at_the_motors(left[1] / grip_l, right[1] / grip_r, self._bite), (left[3], right[3])

    def slip(self, grips: Pair, bite: float) -> None:
        """Bullet's tyres hold or skid, and never creep. So each wheel now rolls this share of its motor's turn.

        `bite` is the share of the motors' difference that turns the robot. A skid steer scrubs the rest away.
        """
        self._is_steady &= (grips, bite) == (self._grips, self._bite)
        self._grips, self._bite = grips, bite

    def state(self) -> BodyState:
        """In plain floats, since NumPy is slow on so few."""
        (x, y, z), orientation = self._physics.getBasePositionAndOrientation(self.id)
        (vx, vy, vz), (wx, wy, wz) = self._physics.getBaseVelocity(self.id)
        matrix = self._physics.getMatrixFromQuaternion(orientation)
        dx, dy, dz = _times((matrix[:3], matrix[3:6], matrix[6:]), self.centre_of_mass)
        velocity = vx - wy * dz + wz * dy, vy - wz * dx + wx * dz, vz - wx * dy + wy * dx
        axes, pose = (matrix[::3], matrix[1::3], matrix[2::3]), Pose(x - dx, y - dy, quaternion_yaw(*orientation))
        return BodyState((pose.x, pose.y, z - dz), axes, velocity, (wx, wy, wz), pose, self._level)
