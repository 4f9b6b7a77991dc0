"""What a robot expects of its battery. The figures are on the high side, since erring the other way strands it."""

from courier.core.profile import Body

ELECTRONICS_W = 35.0
DRIVING_J_PER_KG_M = 0.9  # rolling, and speeding up again after each person it has slowed for
RESERVE = 0.08  # of a full battery, which is never planned away
CHARGE_PER_S = 1 / 3600  # on a charger


def charge_for(body: Body, distance_m: float, seconds: float) -> float:
    """The share of a full battery that this much driving and time take, fully laden."""
    joules = ELECTRONICS_W * seconds + DRIVING_J_PER_KG_M * (body.mass_kg + body.max_payload_kg) * distance_m
    return joules / 3600 / body.battery_wh
