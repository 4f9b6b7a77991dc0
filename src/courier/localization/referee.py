"""Deciding between GNSS and dead reckoning when they disagree.

A gate on each fix is not enough: a receiver that sticks or wanders off does so in steps that each pass it, and a
filter that has drifted fails it for ever. So the referee also compares how the two have moved of late.
"""

import cmath
import math

GATE = 3.5  # sigmas
MEMORY_S, LONG_MEMORY_S, GAP_S = 10.0, 300.0, 5.0
HALF_TRUST, IN_STEP = 3.0, 4.0  # differences between the two movements, in units of a fix's noise
STUCK_SHARE, SAME_LENGTH_SHARE = 0.3, 0.15
MIN_PATIENCE_S, MAX_PATIENCE_S, ASTRAY_M = 10.0, 180.0, 40.0
RECOVERY = 4.0  # each metre with good fixes makes up for this many without
STANDING_M = 3.0  # fixes that agree with a standing robot prove no more than over this distance


class Referee:
    """Positions and movements on the map are complex numbers, so that a quotient is a turn."""

    def __init__(self) -> None:
        self._last: tuple[float, complex] | None = None
        self._pending = 0j  # reckoned since the last fix
        self._pending_m = 0.0
        self._unaided_m = 0.0  # driven without the help of fixes, and not yet made up for
        self._noise_m, self._heading_known = 1.0, False
        self._dt = 0.0  # between the last two fixes
        self._discord = self._roughness = 0.0  # running means of the squared offset, and difference in movement
        self.start_afresh()

    def start_afresh(self) -> None:
        """Forget the movements, as after a gap in the fixes or a jump of the heading."""
        self._seen = self._reckoned = 0j  # the recent movement by the fixes, and by dead reckoning
        self._refused_s = self._in_step_s = self._in_step_m = self._astray_m = 0.0

    def reckon(self, movement: complex) -> None:
        self._pending += movement
        self._pending_m += abs(movement)

    def hear(self, stamp: float, position: complex, noise_m: float, surprise: float, heading_known: bool) -> bool:
        """Returns whether to fuse a fix that lies `surprise` sigmas from the belief."""
        self._noise_m, self._heading_known = noise_m, heading_known
        dt, travel_m = 0.0, self._pending_m
        if self._last and stamp - self._last[0] < GAP_S:
            dt = max(0.0, stamp - self._last[0])
            memory = math.exp(-dt / MEMORY_S)
            self._seen = memory * self._seen + position - self._last[1]
            self._reckoned = memory * self._reckoned + self._pending
        else:
            self.start_afresh()
            self._unaided_m, travel_m = self._unaided_m + travel_m, 0.0
        self._last, self._pending, self._pending_m = (stamp, position), 0j, 0.0

        believable, in_step = surprise < GATE and not self.is_stuck, self._difference < IN_STEP
        self._unaided_m = max(0.0, self._unaided_m + (-RECOVERY * travel_m if believable and in_step else travel_m))
        self._refused_s = 0.0 if believable or self.is_stuck else self._refused_s + dt
        if in_step and not believable:
            self._in_step_s, self._in_step_m = self._in_step_s + dt, self._in_step_m + travel_m
        else:
            self._in_step_s = self._in_step_m = 0.0
        seen_m, reckoned_m = abs(self._seen), abs(self._reckoned)
        astray = not in_step and abs(seen_m - reckoned_m) < SAME_LENGTH_SHARE * reckoned_m + 2 * noise_m
        self._astray_m = self._astray_m + travel_m if astray else max(0.0, self._astray_m - travel_m)
        self._dt = dt
        self._roughness += (
            (min((self._difference / HALF_TRUST) ** 2, GATE**2 / 2) - self._roughness) * dt / LONG_MEMORY_S
        )
        return believable

    def note_offset(self, sigmas: float) -> None:
        """Note how far the last fix lies from the believed position, in sigmas of its whole error."""
        self._discord += (min(sigmas, GATE) ** 2 / 2 - self._discord) * self._dt / MEMORY_S

    @property
    def inflation(self) -> float:
        """A factor on the position's covariance. Real errors have long tails, and they show as disagreement."""
        return max(1.0, self._discord + self._roughness)

    @property
    def variance(self) -> float:
        """Of the last fix: the less it has moved with the wheels, the less it counts."""
        return self._noise_m**2 * (1 + (self._difference / HALF_TRUST) ** 4)

    @property
    def is_stuck(self) -> bool:
        """Whether the fixes stand still while the wheels move."""
        return self._difference >= IN_STEP and abs(self._seen) < STUCK_SHARE * abs(self._reckoned)

    @property
    def heading_error(self) -> float | None:
        """The turn that the belief lacks, if the fixes have long gone as far as the wheels but another way."""
        return cmath.phase(self._seen / self._reckoned) if self._astray_m > ASTRAY_M and self._reckoned else None

    def overrules(self, offset_m: float) -> bool:
        """Whether to believe the refused fixes after all, which lie this far from the belief.

        They must have moved with the wheels: the further, the less dead reckoning could explain such an offset.
        """
        proof_m = max(self._in_step_m, STANDING_M)
        proven = self._in_step_s >= MIN_PATIENCE_S and proof_m * self._unaided_m > offset_m**2
        return proven or self._refused_s > MAX_PATIENCE_S

    @property
    def _difference(self) -> float:
        seen, reckoned = self._seen, self._reckoned
        return abs(seen - reckoned if self._heading_known else abs(seen) - abs(reckoned)) / self._noise_m
