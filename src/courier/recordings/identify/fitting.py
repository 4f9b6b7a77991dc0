"""Fitting a `Response` to a drive, and finding out which of its values the drive really shows.

The wheels' poses are fitted, not their twists, which many drivers smooth.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import least_squares

from courier.core.geometry import Array
from courier.recordings.drive import Drive, Measured, sampled
from courier.recordings.identify.response import Response, stepwise

WINDOW_S = 0.05
MIN_WINDOWS = 15
SETTLE_S = 1.0  # what happens this soon after the first command may be the answer to one that was not recorded
LEAST_NOISE = np.array((0.004, 0.012))  # m/s and rad/s: no model of a base is truer than this

BOUNDS = {
    "delay_s": (0.0, 2.0),
    "lag_s": (0.0, 3.0),
    "acceleration_mps2": (0.02, 50.0),
    "deceleration_mps2": (0.02, 50.0),
    "turn_acceleration_rps2": (0.05, 200.0),
    "speed_gain": (0.2, 3.0),
    "turn_gain": (0.2, 3.0),
    "top_mps": (0.02, 10.0),
    "top_rps": (0.05, 20.0),
}
RAMPS = ("acceleration_mps2", "deceleration_mps2", "turn_acceleration_rps2")
TIME_UNIT_S = 0.1  # values are fitted by their logarithms, and times by those of themselves plus this

# A value is revealed if moving it either way by this share, or a time by this much, fits three sigmas worse.
PROBE_SHARE, PROBE_S, SIGMAS = 0.2, 0.04, 3.0
MIN_EXPLAINED = 0.6  # of the motion's mean square. With less, the wheels were answering something else


class Windows:
    """Short spans of a drive, in which the robot moved or had lately been told to, with their mean twists."""

    def __init__(self, drive: Drive) -> None:
        self.commands = commands = drive.commands
        self._start = sampled(drive.twists, commands[:1, 0])[0]
        began = commands[0, 0] + SETTLE_S * (not drive.at_rest(commands[:1, 0] - SETTLE_S / 2)[0])
        self.marks = drive.marks(np.array([[began], [commands[-1, 0] + 2 * SETTLE_S]]), WINDOW_S)
        self._asked = stepwise(commands, self.marks.max(initial=commands[0, 0]))
        self.twists = self._means(drive.wheels(self.marks)[:, (3, 2)])
        asked = np.append(0, np.cumsum(commands[:, 1:].any(axis=1)))
        lately, so_far = (asked[np.searchsorted(commands[:, 0], self.marks[1:] - ago)] for ago in (SETTLE_S, 0))
        # Two readings that arrive in a burst, and are stamped on arrival, give a wild speed.
        self.sound = np.diff(self.marks) > max(WINDOW_S, drive.period_s) / 3
        self.active = self.sound & ((so_far > lately) | ~drive.at_rest(self.marks[1:]))

    def predicted(self, response: Response) -> Array:
        return self._means(response.rolled(self._asked, self._start, self.marks))

    @property
    def longest_silence_s(self) -> float:
        """After a command to move."""
        silences = np.diff(self.commands[:, 0], append=self.marks[-1])
        return float(silences[self.commands[:, 1:].any(axis=1)].max(initial=0))

    def _means(self, rolled: Array) -> Array:
        return np.diff(rolled, axis=0) / np.diff(self.marks)[:, None]


class Fit:
    """The `response` that best explains the chosen windows. `given` is believed where they leave a value open."""

    def __init__(self, windows: Windows, chosen: Array, given: Response) -> None:
        self._windows, self._chosen, self._given = windows, chosen, given
        self._seen = windows.twists[chosen]
        self._free = list(BOUNDS)
        self._noise = np.maximum(0.1 * self._seen.std(axis=0), LEAST_NOISE)
        ramped, lagged = (self._search(lag_first) for lag_first in (False, True))
        self._noise = self._noise_of(min(ramped, lagged, key=self._cost))
        ramped, lagged = (self._refine(rough, self._free) for rough in (ramped, lagged))
        # The simulator ramps first, so the other order has to earn its place.
        self.response = lagged if self._cost(lagged) + SIGMAS**2 < self._cost(ramped) else ramped

    @property
    def explains_the_motion(self) -> bool:
        errors, seen = (values / (1, 3) for values in (self._errors(self.response), self._seen))
        return bool(np.sum(errors**2) < (1 - MIN_EXPLAINED) * np.sum(seen**2))

    def reveal(self, period_s: float) -> dict[str, Measured]:
        """The values that the drive shows. Each of the others goes back to the given one, if that fits as well.

        The delay comes last, so that it takes up whatever lateness could not be put down to a ramp or the lag.
        """
        sigmas = {}
        for name in (*RAMPS, "lag_s", "delay_s"):
            least = {"lag_s": PROBE_S, "delay_s": max(PROBE_S, period_s)}.get(name, 0.0)
            step = max(least, PROBE_SHARE * getattr(self.response, name))
            if (sigma := self._sigma(name, step)) * SIGMAS < step:
                sigmas[name] = sigma
            elif self._cost(pinned := self._with(name, getattr(self._given, name))) < self._worst_fair_cost:
                self.response = pinned
                self._free.remove(name)
        return {name: Measured(getattr(self.response, name), sigma) for name, sigma in sigmas.items()}

    @property
    def _worst_fair_cost(self) -> float:
        return self._cost(self.response) + SIGMAS**2

    def _sigma(self, name: str, step: float) -> float:
        """From the lesser rise of the cost to either side, while the other values make up for what they can."""
        value = getattr(self.response, name)
        probes = [probe for probe in (value - step, value + step) if probe >= 0]
        rise = min(self._cost(self._with(name, probe)) for probe in probes) - self._cost(self.response)
        return step / math.sqrt(rise) if rise > 0 else math.inf

    def _with(self, name: str, value: float) -> Response:
        return self._refine(self.response.changed({name: value}), [other for other in self._free if other != name])

    def _search(self, lag_first: bool) -> Response:
        """A ramp or a cap that never binds gives the fit no slope to follow, so each starts where it does bind."""
        tops = np.maximum(np.percentile(np.abs(self._seen), 99, axis=0), 0.05)
        silent = self._windows.longest_silence_s > self._given.watchdog_s
        watchdogs_s = (self._given.watchdog_s, math.inf)[: 1 + silent]
        fits = []
        for rise_s in (0.3, 1.0):
            ramp_mps2, ramp_rps2 = (tops / rise_s).tolist()
            base = Response(0, 0.05, ramp_mps2, ramp_mps2, ramp_rps2, lag_first=lag_first)
            base = base._replace(top_mps=1.05 * tops[0], top_rps=1.05 * tops[1])
            starts = [
                base._replace(delay_s=delay_s, watchdog_s=watchdog_s)
                for delay_s, watchdog_s in product((0.03, 0.15, 0.3, 0.6, 1.0), watchdogs_s)
            ]
            fits.append(self._refine(min(starts, key=self._cost), self._free))
        best = min(fits, key=self._cost)
        uncapped = self._refine(best.changed({name: BOUNDS[name][1] for name in ("top_mps", "top_rps")}), self._free)
        return min(uncapped, best, key=self._cost)

    def _refine(self, start: Response, free: Sequence[str]) -> Response:
        offsets = np.array([TIME_UNIT_S * name.endswith("_s") for name in free])
        lowest, highest = np.log(np.array([BOUNDS[name] for name in free]).T + offsets)
        first = np.log([getattr(start, name) for name in free] + offsets).clip(lowest + 1e-3, highest - 1e-3)

        def response(moves: Array) -> Response:
            return start.changed(dict(zip(free, (np.exp(first + moves - 1) - offsets).tolist(), strict=True)))

        bounds = lowest - first + 1, highest - first + 1
        options = {"loss": "soft_l1", "f_scale": 2, "diff_step": 1e-3, "ftol": 3e-3, "xtol": 1e-3, "max_nfev": 25}
        return response(
            least_squares(lambda x: self._misses(response(x)), np.ones(len(free)), "2-point", bounds, **options).x
        )

    def _errors(self, response: Response) -> Array:
        return self._windows.predicted(response)[self._chosen] - self._seen

    def _misses(self, response: Response) -> Array:
        return (self._errors(response) / self._noise).ravel()

    def _cost(self, response: Response) -> float:
        """χ², in which a wild window counts by its size and not by its square."""
        return float(np.sum(8 * (np.sqrt(1 + (self._misses(response) / 2) ** 2) - 1)))

    def _noise_of(self, response: Response) -> Array:
        """Of the speed and the turn rate. It is raised so that an error that lasts several windows counts once."""
        errors = self._errors(response)
        power = np.mean(errors**2, axis=0) + LEAST_NOISE**2
        lasting = (np.mean(errors[1:] * errors[:-1], axis=0) / power).clip(0, 0.9)
        return np.sqrt(power * (1 + lasting) / (1 - lasting))
