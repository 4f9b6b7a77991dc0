"""The pose graph: keyframes, held together by their steps, by loops and by GNSS."""

from typing import NamedTuple

import gtsam
import numpy as np

from courier.core.geometry import Array, Pose

LOOP_SIGMAS = 3.0  # a loop that stays further out than this counts for ever less
ANCHOR_SIGMAS = np.array((100.0, 100.0, 10.0))  # weak, for GNSS to overrule


class Loop(NamedTuple):
    """Keyframe `new` as seen from keyframe `old`. The information is in the frame of `new`."""

    old: int
    new: int
    step: Pose
    information: Array


class Pin(NamedTuple):
    """Where GNSS puts a keyframe. Fixes share their error, so each is worth only `weight` of an independent one."""

    keyframe: int
    xy: Array
    sigma_m: float
    weight: float


class PoseGraph:
    def __init__(self) -> None:
        self.poses = np.empty((0, 3))  # x, y and yaw of each keyframe, on the map
        self.loops = 0
        self._factors = gtsam.NonlinearFactorGraph()

    def __len__(self) -> int:
        return len(self.poses)

    def pose(self, keyframe: int) -> Pose:
        return Pose(*self.poses[keyframe].tolist())

    def extend(self, step: Pose, covariance: Array) -> None:
        """Add a keyframe, `step` from the last one or from the origin."""
        if new := len(self):
            noise = gtsam.noiseModel.Gaussian.Covariance(covariance)
            self._factors.add(gtsam.BetweenFactorPose2(new - 1, new, gtsam.Pose2(*step), noise))
        self.poses = np.vstack((self.poses, self.pose(-1).compose(step) if new else step))

    def close(self, loop: Loop) -> None:
        noise = _robust(gtsam.noiseModel.Gaussian.Information(loop.information), LOOP_SIGMAS)
        self._factors.add(gtsam.BetweenFactorPose2(loop.old, loop.new, gtsam.Pose2(*loop.step), noise))
        self.loops += 1

    def move(self, transform: Pose) -> None:
        self.poses = np.column_stack((transform.apply(self.poses[:, :2]), self.poses[:, 2] + transform.yaw))

    def solve(self, pins: list[Pin], iterations: int) -> None:
        factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
        factors.push_back(self._factors)
        anchor = gtsam.noiseModel.Diagonal.Sigmas(ANCHOR_SIGMAS if pins else np.full(3, 1e-3))
        factors.add(gtsam.PriorFactorPose2(0, gtsam.Pose2(*self.pose(0)), anchor))
        for pin in pins:
            root = np.sqrt(pin.weight)
            noise = _robust(gtsam.noiseModel.Isotropic.Sigma(2, pin.sigma_m / root), 2 * root)
            factors.add(gtsam.PoseTranslationPrior2D(pin.keyframe, gtsam.Pose2(0.0, pin.xy), noise))
        for keyframe, pose in enumerate(self.poses.tolist()):
            values.insert(keyframe, gtsam.Pose2(*pose))
        parameters = gtsam.LevenbergMarquardtParams()
        parameters.setMaxIterations(iterations)
        parameters.setRelativeErrorTol(1e-4)
        solved = gtsam.LevenbergMarquardtOptimizer(factors, values, parameters).optimize()
        self.poses = np.array(gtsam.utilities.extractPose2(solved))


def _robust(noise: gtsam.noiseModel.Base, sigmas: float) -> gtsam.noiseModel.Base:
    return gtsam.noiseModel.Robust.Create(gtsam.noiseModel.mEstimator.Cauchy.Create(sigmas), noise)
