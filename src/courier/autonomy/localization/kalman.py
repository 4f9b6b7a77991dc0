"""A Gaussian belief, and the Kalman update."""

import math

import numpy as np

from courier.core.geometry import Array


class Gaussian:
    def __init__(self, state: Array, covariance: Array) -> None:
        self.state, self.covariance = state, covariance

    def surprise(self, innovation: Array, jacobian: Array, variance: float) -> float:
        """How many sigmas out a measurement is, if each of its parts has noise of this variance."""
        spread = jacobian @ self.covariance @ jacobian.T + variance * np.eye(len(innovation))
        return math.sqrt(innovation @ np.linalg.solve(spread, innovation))

    def correct(self, innovation: Array, jacobian: Array, variance: float) -> None:
        """The update in Joseph form, which keeps the covariance positive however sharp the measurement is."""
        shared = jacobian @ self.covariance
        gain = np.linalg.solve(shared @ jacobian.T + variance * np.eye(len(innovation)), shared).T
        kept = np.eye(len(self.state)) - gain @ jacobian
        self.state = self.state + gain @ innovation
        self.covariance = kept @ self.covariance @ kept.T + variance * gain @ gain.T

    def forget(self, part: slice, covariance: Array | float) -> None:
        """Give part of the state this covariance, and no tie to the rest."""
        self.covariance[part] = self.covariance[:, part] = 0.0
        self.covariance[part, part] = covariance
