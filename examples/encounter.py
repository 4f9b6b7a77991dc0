"""A scripted encounter, watched from a loop of our own: someone steps across the robot's way."""

import numpy as np

import courier

CROSSING = {"people": [{"path": [[2.4, 1.5], [2.4, -2.0]], "speed": 1.0, "when_within": 2.5}]}

with courier.Delivery("room", "Door", "Desk", pedestrians=0, scenario=CROSSING, out="runs/encounter") as delivery:
    apart_m, speed_mps = min(
        (np.hypot(*truth.people_positions[0] - truth.pose.xy), truth.twist.v) for truth in delivery
    )
    run = delivery.finish()

print(f"They came within {apart_m:.2f} m, with the robot at {speed_mps:.2f} m/s.")
print(f"{run.result['reason']}, with {run.result['contacts']} contacts. See {run.folder / 'report.html'}")
