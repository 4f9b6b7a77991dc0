"""One trial: its conditions, and what the robot's profile promises under them."""

from dataclasses import dataclass

from courier.autonomy.safety.field import safe_speed_mps, turning_braking_mps2
from courier.core.geometry import Twist
from courier.core.messages import Autonomy
from courier.core.profile import Profile

REACTION_S = 0.02  # from a trigger, or the end of its timeout, to the zero command


@dataclass(frozen=True)
class Trial:
    number: int
    seed: int  # for the sensors' noise, the robot's build and the planner
    scenario: str
    trigger: str
    mode: Autonomy
    speed_share: float  # of the profile's top speed
    turn_share: float  # of its top turn rate, positive to the left
    ground: str
    friction: float
    declared: bool
    payload_share: float
    delay_s: float  # of the base's answer to a command
    phase: float  # when the trigger comes, as a share of the time between two scans

    def __str__(self) -> str:
        return f"trial {self.number}"

    def assumed_friction(self, profile: Profile) -> float:
        """What the gate takes the ground to be."""
        return self.friction if self.declared else profile.envelope.min_friction

    def is_in_envelope(self, profile: Profile) -> bool:
        return self.friction >= self.assumed_friction(profile)

    def speed_mps(self, profile: Profile) -> float:
        """The speed to reach. The driver asks for the share, and declared ground may allow less."""
        return min(self.speed_share * profile.limits.speed_mps, safe_speed_mps(profile, self.assumed_friction(profile)))


def promised_stop_m(profile: Profile, friction: float, twist: Twist, timeout_s: float = 0.0) -> float:
    """The envelope: how far the robot may travel after a trigger."""
    unbraked_s = timeout_s + REACTION_S + profile.envelope.max_delay_s
    return twist.v * unbraked_s + twist.v**2 / (2 * turning_braking_mps2(profile, friction, twist))
