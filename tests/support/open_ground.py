"""A robot on open ground in simulated time, with sensors whose faults a test chooses."""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.localization.localizer import Localizer
from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import Estimate, InitialPose
from courier.core.profile import load_profile
from courier.core.readings import Fix, Imu, Odometry
from courier.core.settings import load_settings
from courier.world.datum import Datum
from courier.world.model import Level, World

SETTINGS = load_settings().localization
DATUM = Datum(latitude=45, longitude=9)
GROUND = Level((-500, -500, 500, 500))
COURIER = load_profile()


class Moment(NamedTuple):
    truth: Pose
    estimate: Estimate | None

    @property
    def error_m(self):
        return self.truth.distance(self.estimate.pose)

    @property
    def error_deg(self):
        return abs(math.degrees(wrap(self.truth.yaw - self.estimate.pose.yaw)))


class Drive:
    """Change the public attributes between calls of `go`."""

    def __init__(self, start=None, told=True, seed=0, rate_hz=5, antenna_m=-0.2, world=None, **faults):
        self.antenna = Pose(antenna_m)
        profile = COURIER.model_copy(update={"gnss": COURIER.gnss.model_copy(update={"x_m": antenna_m})})
        self.stage = Localizer(world or World("open", (GROUND,), datum=DATUM), profile, SETTINGS)
        self.rng, self.dt = np.random.default_rng(seed), 1 / rate_hz
        self.now, self.truth, self.odom = 100.0, start or Pose(), Pose(3, -7, 1)
        self.wheel_scale, self.gyro_bias, self.gyro_gain, self.compass = 1.0, 0.0, 1.0, lambda yaw: math.nan
        self.fix_noise_m, self.fix_offset, self.claim_m, self.has_fix = 1.0, (0.0, 0.0), 1.0, True
        self.post = lambda readings: readings  # what the transport does to one instant's readings
        assert faults.keys() <= vars(self).keys()
        vars(self).update(faults)
        if told:
            self.stage.observe(InitialPose(self.now, self.truth, np.diag((0.2, 0.2, 0.05)) ** 2), self.now)
        self.go(self.dt, v=0.0)

    def go(self, seconds, v=1.0, w=0.0):
        return [self._tick(v, w) for _ in range(round(seconds / self.dt))]

    def _tick(self, v, w):
        self.now += self.dt
        turn = w * self.dt
        chord = v * self.dt * np.sinc(turn / math.tau)
        x, y = chord * math.cos(turn / 2), chord * math.sin(turn / 2)
        self.truth = self.truth.compose(Pose(x, y, turn))
        self.odom = self.odom.compose(Pose(self.wheel_scale * x, self.wheel_scale * y, turn))
        rate = self.gyro_gain * w + self.gyro_bias + self.rng.normal(0, 0.002)
        antenna = self.truth.compose(self.antenna).xy + self.fix_offset + self.rng.normal(0, self.fix_noise_m, 2)
        readings = [
            Odometry(self.now, self.odom, Twist(self.wheel_scale * v, w)),
            Imu(self.now, (0.0, 0.0, rate), (0.0, 0.0, 9.81), self.compass(self.truth.yaw)),
            Fix(self.now, *DATUM.to_earth(*antenna), self.claim_m, self.has_fix),
        ]
        for reading in self.post(readings):
            self.stage.observe(reading, self.now)
        estimates = [result for result in self.stage.step(self.now) if isinstance(result, Estimate)]
        return Moment(self.truth, estimates[0] if estimates else None)
