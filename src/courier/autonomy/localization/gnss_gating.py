"""Deciding between GNSS and dead reckoning when they disagree.

A gate on each fix is not enough: a receiver that sticks or wanders off does so in steps that each pass it, and a
filter that has drifted fails it for ever. So the gating also compares how the two have moved of late.
"""

import cmath
import math
from enum import Enum, auto

GATE = 3.5  # sigmas
MEMORY_S, LONG_MEMORY_S, GAP_S = 10.0, 300.0, 5.0
HALF_TRUST, IN_STEP, JUMP = 3.0, 4.0, 30.0  # differences between the two movements, in units of a fix's noise
STUCK_SHARE, SAME_LENGTH_SHARE = 0.3, 0.15
MIN_PATIENCE_S, MAX_PATIENCE_S, ASTRAY_M = 10.0, 180.0, 40.0
LOYALTY = 10.0  # each second of agreeing fixes buys the belief this many against others
RECOVERY = 4.0  # each metre with good fixes makes up for this many without
STANDING_M = 3.0  # fixes that agree with a standing robot prove no more than over this distance
MAX_VEER_RAD = 0.6


class Heading(Enum):
    UNKNOWN = auto()
    RECKONED = auto()  # by the gyro or the wheels, so that it wanders without fixes
    HELD = auto()  # by a compass


class GnssGating:
    """Positions and movements on the map are complex numbers, so that a quotient is a turn."""

    def __init__(self) -> None:
        self._last: tuple[float, complex] | None = None
        self._pending = 0j  # reckoned since the last fix
        self._pending_m = 0.0
        self._unaided_m = 0.0  # driven without the help of fixes, and not yet made up for
        self._noise_m, self._heading = 1.0, Heading.UNKNOWN
        self.supported_s = 0.0  # for how long fixes have agreed with the belief
        self._dt = 0.0  # between the last two fixes
        self._discord = self._roughness = 0.0  # running means of the squared offset, and difference in movement
        self.start_afresh()

    def start_afresh(self) -> None:
        """Forget the movements, as after a gap or a jump in the fixes, or a new heading."""
        self._seen = self._reckoned = 0j  # the recent movement by the fixes, and by dead reckoning
        self._refused_s = self._steady_s = self._steady_m = self._astray_m = 0.0

    def vouch(self) -> None:
        """A measured pose has borne the belief out, so what the fixes have held against it so far is void."""
        self._refused_s = self._steady_s = self._steady_m = self._astray_m = self._unaided_m = 0.0

    def reckon(self, movement: complex) -> None:
        self._pending += movement
        self._pending_m += abs(movement)

    def hear(self, stamp: float, position: complex, noise_m: float, surprise: float, heading: Heading) -> bool:
        """Returns whether to fuse a fix that lies `surprise` sigmas from the belief."""
        self._noise_m, self._heading = noise_m, heading
        travel_m = self._follow(stamp, position)
        believable, in_step = surprise < GATE and not self.is_stuck, self._difference < IN_STEP
        seen_m, reckoned_m = abs(self._seen), abs(self._reckoned)
        as_far = abs(seen_m - reckoned_m) < SAME_LENGTH_SHARE * reckoned_m + 2 * noise_m

        self._unaided_m = max(0.0, self._unaided_m + (-RECOVERY * travel_m if believable and in_step else travel_m))
        self._astray_m = max(0.0, self._astray_m + (travel_m if as_far and not in_step else -travel_m))
        self.supported_s += self._dt * believable
        self._refused_s = 0.0 if believable or self.is_stuck else self._refused_s + self._dt
        if not believable and (in_step or (as_far and heading is Heading.RECKONED)):
            self._steady_s, self._steady_m = self._steady_s + self._dt, self._steady_m + travel_m
        else:
            self._steady_s = self._steady_m = 0.0
        roughness = min((self._difference / HALF_TRUST) ** 2, GATE**2 / 2)
        self._roughness += (roughness - self._roughness) * self._dt / LONG_MEMORY_S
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

    def overrules(self, offset_m: float) -> bool:
        """Whether to believe the fixes after all, which lie this far from the belief.

        They must have moved with the wheels: the further, the less dead reckoning could explain such an offset.
        Without a compass it explains any offset up to the distance driven.
        """
        proof_m = max(self._steady_m, STANDING_M, 0.0 if self._heading is Heading.HELD else offset_m)
        proven = self._steady_s >= MIN_PATIENCE_S and proof_m * self._unaided_m > offset_m**2
        patience_s = min(MIN_PATIENCE_S + LOYALTY * self.supported_s, MAX_PATIENCE_S)
        return proven or self._refused_s > patience_s or self._astray_m > ASTRAY_M

    @property
    def turn(self) -> float | None:
        """The turn that the belief lacks, if the fixes have clearly gone another way than the wheels."""
        if self._difference < (IN_STEP if self._heading is Heading.HELD else HALF_TRUST):
            return None
        moved = min(abs(self._seen), abs(self._reckoned)) > IN_STEP * self._noise_m
        return cmath.phase(self._seen / self._reckoned) if moved else None

    def veer(self, offset_m: float) -> float:
        """How far the heading must have wandered to end this far off, if it alone is to blame."""
        return min(2 * offset_m / max(self._unaided_m, 1.0), MAX_VEER_RAD)

    def _follow(self, stamp: float, position: complex) -> float:
        """Add to the two movements. Returns the distance driven since the last fix, or zero after a gap or a jump."""
        (last, self._last), pending, travel_m = (self._last, (stamp, position)), self._pending, self._pending_m
        self._pending, self._pending_m, self._dt = 0j, 0.0, 0.0
        if not last or stamp - last[0] >= GAP_S or abs(position - last[1]) > travel_m + JUMP * self._noise_m:
            self.start_afresh()
            self._unaided_m += travel_m
            return 0.0
        self._dt = max(0.0, stamp - last[0])
        memory = math.exp(-self._dt / MEMORY_S)
        self._seen, self._reckoned = memory * self._seen + position - last[1], memory * self._reckoned + pending
        return travel_m

    @property
    def _difference(self) -> float:
        seen, reckoned = self._seen, self._reckoned
        return abs(abs(seen) - abs(reckoned) if self._heading is Heading.UNKNOWN else seen - reckoned) / self._noise_m
