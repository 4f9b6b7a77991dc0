"""A pack that feeds the electronics, the motors' work and their rolling losses. Braking gives nothing back."""

from courier.autonomy.schedule import TICK_S
from courier.core import readings
from courier.core.body import Body
from courier.sim.base import Pair
from courier.sim.physics import GRAVITY

IDLE_W, EFFICIENCY, ROLLING_RESISTANCE = 30.0, 0.7, 0.02
EMPTY_V, FULL_V = 21.0, 29.0
CHARGE_PER_S = 1 / 3600  # of a full pack, on a charger


class Battery:
    def __init__(self, body: Body, charge: float = 1.0) -> None:
        self._capacity_wh = body.battery_wh
        self._rolling_nm = ROLLING_RESISTANCE * body.mass_kg * GRAVITY / 2 * body.wheel_radius_m
        self._power_w = IDLE_W
        self.charge, self.used_wh = charge, 0.0

    def run(self, speeds: Pair, torques: Pair, on_charger: bool = False, elapsed_s: float = TICK_S) -> None:
        """A while, with the wheels' speeds and torques."""
        work_w = sum(max(0.0, s * t + abs(s) * self._rolling_nm) for s, t in zip(speeds, torques, strict=True))
        self._power_w = IDLE_W + work_w / EFFICIENCY
        drawn_wh = self._power_w * elapsed_s / 3600
        self.used_wh += drawn_wh
        change = CHARGE_PER_S * elapsed_s if on_charger else -drawn_wh / self._capacity_wh
        self.charge = min(1.0, max(0.0, self.charge + change))

    def read(self, now: float) -> readings.Battery:
        return readings.Battery(now, self.charge, EMPTY_V + self.charge * (FULL_V - EMPTY_V), self._power_w)
