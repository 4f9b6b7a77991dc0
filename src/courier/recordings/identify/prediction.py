"""Judging a model on a part of the drive that it was not fitted to, beside the nominal one."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from courier.core.geometry import Array
from courier.recordings.identify.fitting import Windows

HORIZON_S = 2.0
RECORDED, COLOURS = "#3b3f46", {"nominal": "#e08a00", "identified": "#1f63c6"}


@dataclass(frozen=True)
class Prediction:
    """`twists` has each model's answer to the commands alone, for every window. Those from `first` on were withheld."""

    windows: Windows
    twists: dict[str, Array]
    first: int

    def errors(self, model: str) -> dict[str, float]:
        """Root mean squares over the withheld part, against the wheels. The position is predicted `HORIZON_S` ahead."""
        marks, chosen = self.windows.marks[self.first :], self.windows.active[self.first :]
        speed, turn = np.sqrt(np.mean((self.twists[model] - self.windows.twists)[self.first :][chosen] ** 2, axis=0))
        starts = np.flatnonzero(chosen)
        ends = np.searchsorted(marks, marks[starts] + HORIZON_S).clip(max=len(marks) - 1)
        predicted, recorded = (
            (path[ends] - path[starts]) * np.exp(-1j * yaws[starts])
            for path, yaws in map(self._course, (self.twists[model], self.windows.twists))
        )
        position = np.sqrt(np.mean(np.abs(predicted - recorded) ** 2))
        errors = {"speed_mps": speed, "turn_rate_rps": turn, "position_m": position}
        return {name: round(float(error), 4) for name, error in errors.items()}

    def draw(self) -> Axes:
        figure = Figure(figsize=(13, 6.5), layout="constrained")
        panels = figure.subplot_mosaic("vp;wp", width_ratios=(5, 2))
        windows, times = self.windows, self.windows.marks - self.windows.marks[0]
        middles = (times[1:] + times[:-1]) / 2
        for column, (axes, label) in enumerate(((panels["v"], "speed (m/s)"), (panels["w"], "turn rate (rad/s)"))):
            axes.axvspan(times[self.first], times[-1], color="#eef1f6", label="withheld from the fit")
            asked_at = windows.commands[:, 0] - windows.marks[0]
            axes.step(asked_at, windows.commands[:, column + 1], where="post", color="#b9bdc5", label="commanded")
            axes.plot(
                middles[windows.sound],
                windows.twists[windows.sound, column],
                ".",
                color=RECORDED,
                ms=3.5,
                label="recorded",
            )
            for model, colour in COLOURS.items():
                axes.plot(middles, self.twists[model][:, column], color=colour, linewidth=1.1, label=model)
            axes.set(xlabel="time (s)", ylabel=label, xlim=(0, times[-1]))
        figure.legend(*panels["v"].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
        for model, colour in {"recorded": RECORDED, **COLOURS}.items():
            path, _ = self._course(self.twists.get(model, windows.twists))
            panels["p"].plot(path.real, path.imag, color=colour, marker="o", markevery=[-1])
        panels["p"].set(title="the withheld part", xlabel="x (m)", ylabel="y (m)")
        panels["p"].set_aspect("equal", "datalim")
        return panels["p"]

    def _course(self, twists: Array) -> tuple[Array, Array]:
        """Positions as complex numbers, and headings, from the start of the withheld part."""
        travels, turns = (twists * np.diff(self.windows.marks)[:, None])[self.first :].T
        yaws = np.append(0, np.cumsum(turns))
        return np.append(0, np.cumsum(travels * np.exp(1j * (yaws[:-1] + turns / 2)))), yaws
