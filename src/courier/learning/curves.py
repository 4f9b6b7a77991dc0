"""A training run's learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from courier.core.files import atomic
from courier.learning.curriculum import BUDGETS
from courier.learning.rewards import COSTS


def save_curves(path: Path, rounds: Sequence[Mapping[str, float]]) -> None:
    table = {name: np.array([row[name] for row in rounds]) for name in rounds[0]}
    millions, window = table["steps"] / 1e6, 1 + len(rounds) // 40

    def smooth(name: str) -> np.ndarray:
        totals, episodes = (
            uniform_filter1d(values, window) for values in (table[name] * table["episodes"], table["episodes"])
        )
        return totals / np.maximum(episodes, 1e-9)

    figure = Figure((13, 6), layout="constrained")
    top, bottom = figure.subplots(2, len(COSTS), sharex=True)
    titles = {"return": "return", "arrived": "share that arrive", "length": "steps in an episode", "level": "level"}
    for axes, (name, title) in zip(top, titles.items(), strict=True):
        axes.plot(millions, table[name] if name == "level" else smooth(name))
        axes.set_title(title)
    for axes, name, budget in zip(bottom, COSTS, BUDGETS, strict=True):
        axes.plot(millions, smooth(name))
        axes.axhline(budget, color="grey", linestyle=":")
        axes.set(title=f"{name.replace('_', ' ')}, and its budget", xlabel="million steps", ylim=(0, None))
        price = axes.twinx()
        price.plot(millions, table[f"{name}_price"], color="tab:orange")
        price.set_ylabel("price", color="tab:orange")
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png", dpi=90)
