"""Simulated sensors but the lidar. Each turns the true state into the reading that a real one would give."""

import math

import numpy as np
import shapely

from courier.autonomy.schedule import TICK_S
from courier.core import profile as robot
from courier.core import readings
from courier.core.body import Body
from courier.core.geometry import Pose, Twist, wrap
from courier.sim.base import BodyState, Pair
from courier.sim.physics import GRAVITY, Physics
from courier.sim.randomization import Conditions
from courier.sim.weather import TIMES, WEATHERS
from courier.world.datum import Datum
from courier.world.shapes import nearest_m

Rng = np.random.Generator


class Encoders:
    """Dead reckoning from whole encoder counts and the nominal wheel size. Slip fools it, as it would a real base."""

    RAD_PER_COUNT = math.tau / 16_384

    def __init__(self, body: Body) -> None:
        self._body = body
        self._counts = 0, 0
        self._pose = Pose()

    def read(self, now: float, angles: Pair, elapsed_s: float = TICK_S) -> readings.Odometry:
        before, metres_per_count = self._counts, self.RAD_PER_COUNT * self._body.wheel_radius_m
        self._counts = counts = round(angles[0] / self.RAD_PER_COUNT), round(angles[1] / self.RAD_PER_COUNT)
        left, right = (counts[0] - before[0]) * metres_per_count, (counts[1] - before[1]) * metres_per_count
        travel, turn = (left + right) / 2, (right - left) / self._body.turning_track_m
        self._pose = self._pose.compose(Pose(travel * math.cos(turn / 2), travel * math.sin(turn / 2), turn))
        return readings.Odometry(now, self._pose, Twist(travel / elapsed_s, turn / elapsed_s))


class Imu:
    """Reports the mean since its last reading, as a real one's filter would."""

    ACCELERATION_NOISE = 0.05

    def __init__(self, state: BodyState, conditions: Conditions, rng: Rng) -> None:
        self._rng, self._previous = rng, state
        biases = np.concatenate((conditions.gyro_bias_rps * rng.choice((-1, 1), 3), rng.normal(0, 0.05, 3)))
        self._biases, self._sigmas = biases.tolist(), (conditions.gyro_noise_rps,) * 3 + (self.ACCELERATION_NOISE,) * 3

    def read(self, now: float, state: BodyState, elapsed_s: float = TICK_S) -> readings.Imu:
        previous, self._previous = self._previous, state
        up_x, up_y, _ = state.to_body(previous.axes[2])
        roll_rps, pitch_rps = up_y / elapsed_s, -up_x / elapsed_s
        ax, ay, az = ((new - old) / elapsed_s for new, old in zip(state.velocity, previous.velocity, strict=True))
        yaw_rps, force = wrap(state.pose.yaw - previous.pose.yaw) / elapsed_s, state.to_body((ax, ay, az + GRAVITY))
        truths, draws = (roll_rps, pitch_rps, yaw_rps, *force), self._rng.standard_normal(6).tolist()
        parts = zip(truths, self._biases, self._sigmas, draws, strict=True)
        values = [truth + bias + sigma * draw for truth, bias, sigma, draw in parts]
        return readings.Imu(now, tuple(values[:3]), tuple(values[3:]))


class Gnss:
    """A consumer receiver: a slow drift, quicker multipath near buildings, and outages. It admits only the drift."""

    MULTIPATH_TIME_S, OUTAGE_S = 4.0, 15.0
    MULTIPATH_REACH_M, JITTER_M = 12.0, 0.2

    def __init__(
        self, spec: robot.Gnss, datum: Datum, buildings: shapely.STRtree, conditions: Conditions, rng: Rng
    ) -> None:
        self._spec, self._datum, self._buildings, self._conditions, self._rng = spec, datum, buildings, conditions, rng
        self._wander = rng.standard_normal((2, 2))  # two Gauss-Markov processes of unit variance
        self._memory = np.exp(
            -1 / (spec.rate_hz * np.array([[conditions.gnss_drift_time_s + 1e-9], [self.MULTIPATH_TIME_S]]))
        )
        self._out = False

    def read(self, now: float, pose: Pose) -> readings.Fix:
        conditions, rng = self._conditions, self._rng
        self._wander = self._memory * self._wander + np.sqrt(1 - self._memory**2) * rng.standard_normal((2, 2))
        ending = 1 / (self.OUTAGE_S * self._spec.rate_hz)
        starting = ending * conditions.gnss_outage_share / max(1e-9, 1 - conditions.gnss_outage_share)
        self._out ^= rng.random() < (ending if self._out else starting)
        if self._out:
            return readings.Fix(now, math.nan, math.nan, math.nan, valid=False)
        antenna = pose.compose(self._spec.pose).xy
        nearness = (
            1 - nearest_m(self._buildings, shapely.points(antenna), self.MULTIPATH_REACH_M) / self.MULTIPATH_REACH_M
        )
        sizes = np.array((conditions.gnss_drift_m, conditions.gnss_multipath_m * nearness))
        latitude, longitude = self._datum.to_earth(*antenna + sizes @ self._wander + rng.normal(0, self.JITTER_M, 2))
        return readings.Fix(now, latitude, longitude, conditions.gnss_drift_m)


class Camera:
    NOISE_LEVELS, HAZE_LEVEL = 2.0, 205.0  # of 255
    NEAR_M, FAR_M = 0.05, 120.0
    SKY = np.array((178, 210, 240), np.float32)[:, None, None]

    def __init__(self, physics: Physics, spec: robot.Camera, conditions: Conditions, rng: Rng) -> None:
        self._physics, self._spec, self._brightness, self._rng = physics, spec, conditions.brightness, rng
        focal_px = spec.width_px / 2 / math.tan(math.radians(spec.field_of_view_deg) / 2)
        self._matrix = np.array(((focal_px, 0, spec.width_px / 2), (0, focal_px, spec.height_px / 2 - 1), (0, 0, 1)))
        upright_deg = 2 * math.degrees(math.atan(spec.height_px / 2 / focal_px))
        self._projection = physics.computeProjectionMatrixFOV(
            upright_deg, spec.width_px / spec.height_px, self.NEAR_M, self.FAR_M
        )
        self._haze_m = WEATHERS[conditions.weather].haze_m
        self._noise = self.NOISE_LEVELS * TIMES[conditions.time].camera_noise
        self._sun = (*rng.uniform(-1, 1, 2), rng.uniform(0.3, 1.5))
        self._daylight = 1 - rng.uniform(0, 0.4 * conditions.texture_contrast, 3)

    def info(self, now: float) -> readings.CameraInfo:
        return readings.CameraInfo(now, self._spec.width_px, self._spec.height_px, self._matrix, np.zeros(5))

    def read(self, now: float, state: BodyState) -> readings.Image:
        spec, rotation = self._spec, np.transpose(state.axes)
        eye = state.position + rotation @ (spec.x_m, spec.y_m, spec.z_m)
        ahead, _, up = (rotation @ spec.rotation).T
        _, _, rgba, depth, _ = self._physics.getCameraImage(
            spec.width_px,
            spec.height_px,
            self._physics.computeViewMatrix(eye, eye + ahead, up),
            self._projection,
            lightDirection=self._sun,
            lightColor=self._daylight,
            lightAmbientCoeff=0.6,
            lightDiffuseCoeff=0.4,
            lightSpecularCoeff=0.0,
            renderer=self._physics.ER_TINY_RENDERER,
            flags=self._physics.ER_NO_SEGMENTATION_MASK,
        )
        depth = np.asarray(depth, np.float32).reshape(spec.height_px, spec.width_px)
        # Colour by colour, and in single precision: NumPy is slow along an axis of three.
        colours = np.reshape(rgba, (*depth.shape, 4)).transpose(2, 0, 1)[:3].astype(np.float32, order="C")
        np.copyto(colours, self.SKY, where=depth >= 0.99999)
        if math.isfinite(self._haze_m):
            depth_m = self.FAR_M * self.NEAR_M / (self.FAR_M - (self.FAR_M - self.NEAR_M) * depth)
            colours = self.HAZE_LEVEL + (colours - self.HAZE_LEVEL) * np.exp(-depth_m / self._haze_m)
        colours *= self._brightness
        colours += self._noise * self._rng.standard_normal(depth.shape, np.float32)
        return readings.Image(now, np.dstack(tuple(colours.clip(0, 255).astype(np.uint8))))
