"""What a robot expects of its battery. The figures are on the high side, since erring the other way strands it."""

from courier.core.body import Body

ELECTRONICS_W = 35.0
DRIVING_J_PER_KG_M = 0.9  # rolling, and speeding up again after each person it has slowed for
CLIMBING_J_PER_KG_M = 16.0  # gravity, through motors of 60% efficiency. Going down gives nothing back
RESERVE = 0.08  # of a full battery, which is never planned away
CHARGE_PER_S = 1 / 3600  # on a charger


def charge_for(body: Body, distance_m: float, seconds: float, climb_m: float = 0.0) -> float:
    """The share of a full battery that this much driving, time and climbing take, fully laden."""
    work_j_per_kg = DRIVING_J_PER_KG_M * distance_m + CLIMBING_J_PER_KG_M * climb_m
    joules = ELECTRONICS_W * seconds + work_j_per_kg * (body.mass_kg + body.max_payload_kg)
    return joules / 3600 / body.battery_wh
