"""Learning where each mapped solid really stands, and so where the robot is on the ground itself.

The tracked pose is relative to the walls in sight, which is what driving between them needs. But a wall that is out of
place carries that pose with it, and a delivery would end as far from its place. This second filter holds each solid's
displacement as an unknown (EKF-SLAM, with the map as the prior), so seeing one wall for long adds no faith in it.
"""

import math

import numpy as np
from scipy.linalg import block_diag

from courier.autonomy.localization.kalman import Gaussian
from courier.autonomy.localization.outlines import POINT_NOISE_M, Tile
from courier.core.geometry import Array, Pose
from courier.core.motion.odometry import Motion

X, Y, YAW, GYRO_BIAS, WHEEL_SCALE, SOLIDS = range(6)  # then two numbers for each solid
BIAS_SIGMA_RPS, SCALE_SIGMA, DISPLACEMENT_SIGMA_M = 0.015, 0.04, 0.3
ROLLING_M, GYRO_RAD, TURNING_RAD, SLIPPING_M = 0.01, 0.0015, 0.005, 0.3  # sigmas after one metre, second or radian
REACH_M = 1.0  # a return that is further from every outline is of something else
LEAST_SPOTS, MOST_SOLIDS = 4, 24
FACE_WORTH = 6  # spots, however many lie on one face
ITERATIONS, ON_OUTLINE_M = 4, 0.15
LEAST_EXPLAINED, FAIRLY_EXPLAINED, WELL_EXPLAINED = 0.15, 0.3, 0.5
MOST_SHIFT_M, ASTRAY_M = 0.8, 1.2  # no wall is that far out of place


class MapOffsetFilter(Gaussian):
    def __init__(self, pose: Pose, covariance: Array) -> None:
        super().__init__(np.array((*pose, 0.0, 1.0)), block_diag(covariance, BIAS_SIGMA_RPS**2, SCALE_SIGMA**2))
        self._solids: list[int] = []
        self.explained = 0.0  # the share of the last scan that lay on the solids, where they are believed to stand

    @property
    def pose(self) -> Pose:
        return Pose(*self.state[:GYRO_BIAS].tolist())

    @property
    def fits_well(self) -> bool:
        return self.explained > WELL_EXPLAINED

    @property
    def heading_information(self) -> float:
        """One over the heading's variance, or zero while the fit is so poor that a wrong heading could give it."""
        return 1 / self.covariance[YAW, YAW] if self.explained > FAIRLY_EXPLAINED else 0.0

    def has_strayed_from(self, tracked: Pose) -> bool:
        """While it fits the scans well, the drift between the two may as well be the other's."""
        return self.pose.distance(tracked) > ASTRAY_M * (2 if self.fits_well else 1)

    def shift_from(self, tracked: Pose) -> tuple[float, float]:
        """How far the walls in sight have carried that pose. With none in sight, it has no better idea."""
        if self.explained < LEAST_EXPLAINED:
            return 0.0, 0.0
        # Among many solids wrong matches add up, and carry them all along. But many should average to nothing.
        drift = self.state[SOLIDS:].reshape(-1, 2).sum(axis=0) * len(self._solids) / MOST_SOLIDS**2
        shift = self.state[:YAW] - drift - tracked.xy
        x, y = (shift * MOST_SHIFT_M / max(MOST_SHIFT_M, math.hypot(*shift))).tolist()
        return x, y

    def predict(self, motion: Motion) -> None:
        step, dt, state = motion.corrected(self.state[GYRO_BIAS]), motion.dt, self.state
        (east, north, _), turn = Pose(yaw=state[YAW]).compose(step), step.yaw
        scale, travel_m = state[WHEEL_SCALE], math.hypot(step.x, step.y)
        state[:GYRO_BIAS] += scale * east, scale * north, turn
        jacobian = np.eye(SOLIDS)
        jacobian[:YAW, YAW], jacobian[:YAW, WHEEL_SCALE], jacobian[YAW, GYRO_BIAS] = (-north, east), (east, north), -dt
        self.covariance[:SOLIDS] = jacobian @ self.covariance[:SOLIDS]
        self.covariance[:, :SOLIDS] = self.covariance[:, :SOLIDS] @ jacobian.T
        position = ROLLING_M**2 * travel_m + SLIPPING_M**2 * motion.slipped_m
        yaw = GYRO_RAD**2 * dt + TURNING_RAD**2 * abs(turn)
        self.covariance[:SOLIDS, :SOLIDS] += np.diag((position, position, yaw, 1e-10 * dt, 1e-8 * travel_m))
        if motion.gyro_turn is not None and motion.step == Pose():
            self.correct(np.array([turn / dt]), np.eye(1, len(state), GYRO_BIAS), GYRO_RAD**2 / dt)

    def look(self, tile: Tile, spots: Array, tracked: Pose) -> None:
        """Fit the pose and the displacements to returns in the base frame, by Gauss-Newton steps."""
        if not self._solids:  # from the heading that it was told it would match the wrong faces, and keep to them
            self.state[YAW] = tracked.yaw
        self.explained, count = 0.0, len(spots)
        gaps, nearest = tile.samples.query(self.pose.apply(spots), distance_upper_bound=REACH_M)
        spots, owners = spots[np.isfinite(gaps)], tile.owners(nearest[np.isfinite(gaps)])
        solids, counts = np.unique(owners, return_counts=True)
        solids = solids[np.argsort(-counts)[: min(MOST_SOLIDS, np.count_nonzero(counts >= LEAST_SPOTS))]]
        if not len(solids):
            return
        self._attend_to(solids.tolist())
        spots, owners = spots[np.isin(owners, solids)], owners[np.isin(owners, solids)]
        rows = np.arange(len(spots))[:, None]
        columns = SOLIDS + 2 * (owners[:, None] == self._solids).argmax(axis=1)[:, None] + (0, 1)
        state, prior = self.state.copy(), np.linalg.inv(self.covariance)
        for iteration in range(ITERATIONS):
            arms = Pose(yaw=state[YAW]).rotate(spots)
            on_map = arms + state[:YAW] - state[columns]
            gaps, nearest = tile.samples.query(on_map)
            normals, faces = tile.normals[nearest], tile.faces[nearest]
            errors = np.einsum("ij,ij->i", on_map - tile.samples.data[nearest], normals)
            jacobian = np.zeros((len(spots), len(state)))
            jacobian[:, :YAW], jacobian[rows, columns] = normals, -normals
            jacobian[:, YAW] = arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]
            doubt = ((jacobian @ self.covariance) * jacobian).sum(axis=1) / 3**iteration + POINT_NOISE_M**2
            trust = (tile.owners(nearest) == owners) / (1 + gaps**2 / doubt) ** 2
            weighted = jacobian.T * trust / POINT_NOISE_M**2 / (1 + np.bincount(faces)[faces] / FACE_WORTH)
            information = prior + weighted @ jacobian
            state -= np.linalg.solve(information, weighted @ errors + prior @ (state - self.state))
        self.explained, covariance = np.count_nonzero(gaps < ON_OUTLINE_M) / count, np.linalg.inv(information)
        self.state, self.covariance = state, (covariance + covariance.T) / 2

    def _attend_to(self, solids: list[int]) -> None:
        """Make room for these in the state, by forgetting those that it has gone longest without."""
        new = [solid for solid in solids if solid not in self._solids]
        known = self._solids + new
        state = np.concatenate((self.state, np.zeros(2 * len(new))))
        covariance = block_diag(self.covariance, DISPLACEMENT_SIGMA_M**2 * np.eye(2 * len(new)))
        self._solids = (solids + [solid for solid in self._solids if solid not in solids])[:MOST_SOLIDS]
        kept = [*range(SOLIDS), *(SOLIDS + 2 * known.index(solid) + axis for solid in self._solids for axis in (0, 1))]
        self.state, self.covariance = state[kept], covariance[np.ix_(kept, kept)]
