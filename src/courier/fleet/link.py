"""The radio between the dispatcher and its robots, as a simulation has it."""

import numpy as np

BRIEF_PERIOD_S = 0.5


class Link:
    """It loses each message by chance, in either direction, and every message of a robot that is `cut` off."""

    def __init__(self, loss: float, rng: np.random.Generator) -> None:
        self._loss, self._rng = loss, rng
        self.cut: set[str] = set()
        self.sent = self.lost = 0

    def carries(self, robot: str) -> bool:
        """Whether the next message to or from the robot arrives."""
        arrives = self._rng.random() >= self._loss and robot not in self.cut
        self.sent, self.lost = self.sent + 1, self.lost + (not arrives)
        return arrives
