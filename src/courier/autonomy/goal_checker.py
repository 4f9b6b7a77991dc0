"""Whether the robot has reached a goal's position, for the mission and for whoever drives."""


class GoalChecker:
    """Once there, it stays there until it is twice as far off: a turn on the spot shifts the pose a little."""

    def __init__(self, tolerance_m: float) -> None:
        self._tolerance_m, self.is_there = tolerance_m, False

    def update(self, distance_m: float) -> None:
        self.is_there = distance_m < self._tolerance_m * (1 + self.is_there)
