"""A sweep of one setting: does a wider berth cost time? Give it the number of seeds, such as 20."""

import sys
from statistics import mean

import courier

SEEDS = range(int(sys.argv[1]) if sys.argv[1:] else 5)

for berth_m in (0.3, 0.9):
    runs = [
        courier.deliver("room", "Door", "Desk", pedestrians=2, seed=seed, settings={"control.berth_m": berth_m})
        for seed in SEEDS
    ]
    delivered, seconds = (mean(run.result[key] for run in runs) for key in ("delivered", "sim_seconds"))
    print(f"berth {berth_m} m: {delivered:.0%} delivered, in {seconds:.1f} s")
