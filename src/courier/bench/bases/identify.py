"""`courier bench identify`: simulated bases with hidden values, and real drives with a part withheld."""

import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier.autonomy.schedule import TICK_S
from courier.bench.bases.recording import Script, drive_through, write_bag
from courier.bench.runner import Row, Suite, Summary, mean_of, outcome
from courier.core.profile import Profile, load_profile
from courier.core.ranges import load_ranges
from courier.recordings.bag import Bag
from courier.recordings.identify import outputs
from courier.recordings.identify.fitting import RAMPS
from courier.recordings.identify.identification import Identification, identify
from courier.sim.randomization import Conditions, draw_conditions, stream

TOLERANCE = 0.1  # of the true value; or for a time, one period of the odometry
SCORED = ("command_delay_s", "motor_lag_s", "wheel_scale", "deceleration_mps2")
HIDDEN = {
    "command_delay_s": (0.02, 0.3),
    "motor_lag_s": (0.0, 0.3),
    "wheel_scale": (0.85, 1.15),
    "deceleration_mps2": (0.8, 3.0),
    "acceleration_mps2": (0.5, 1.8),
    "turn_acceleration_rps2": (2.0, 5.0),
    "turn_scale": (0.7, 1.0),
}
SHOWN = (*HIDDEN, "lidar_noise_m", "gyro_noise_rps")

# The drive that docs/recordings.md asks for.
_OUT_AND_BACK = ((2.5, 1.0, 0), (2, 0, 0), (1.5, 0.3, 0), (1.5, 0, 0), (2.6, 0, 1.2), (1.5, 0, 0))
DRIVE: Script = ((5, 0, 0), *_OUT_AND_BACK, *((seconds, v, -w) for seconds, v, w in _OUT_AND_BACK), *_OUT_AND_BACK)


def hidden_base(seed: int) -> tuple[Profile, Conditions]:
    """The default robot under the default conditions, but for the `HIDDEN` values."""
    drawn = {name: stream(seed, f"hidden {name}").uniform(*bounds) for name, bounds in HIDDEN.items()}
    profile = load_profile().changed(depth=None, limits={name: drawn.pop(name) for name in RAMPS})
    return profile, draw_conditions(load_ranges(), seed).model_copy(update=drawn)


@dataclass(frozen=True, kw_only=True)
class Identifications(Suite):
    bags: Mapping[str, Path]
    title = "System identification"

    def check(self) -> None:
        for path in self.bags.values():
            with Bag(path):
                pass

    def settings(self) -> dict[str, Any]:
        bags = {name: str(path.resolve()) for name, path in self.bags.items()}
        return {"suite": "identify", "seed": self.config.seed, "bags": bags}

    def episodes(self) -> Sequence[str]:
        return [*super().episodes(), *self.bags]

    def run(self, episode: str, folder: Path) -> Row:
        began = time.process_time()
        row, reason = (
            self._real(self.bags[episode], folder) if episode in self.bags else self._hidden(int(episode), folder)
        )
        return outcome("missed" if reason else "", round(time.process_time() - began, 2), reason) | row

    def _hidden(self, seed: int, folder: Path) -> tuple[Row, str]:
        profile, conditions = hidden_base(seed)
        bag = write_bag(folder / "bag", drive_through(DRIVE, profile, conditions, seed), profile)
        found, row, missed = _identified(bag, folder), Row(), []
        for name in SHOWN:
            true = getattr(profile.limits if name in RAMPS else conditions, name)
            error = abs(found.revealed[name].value - true) if name in found.revealed else None
            allowed = max(TOLERANCE * true, TICK_S * name.endswith("_s"))
            if name in SCORED and (error is None or error > allowed):
                missed.append(name)
            row |= {f"true_{name}": round(true, 5), f"error_{name}": error and round(error, 5)}
        return row, f"it missed {', '.join(missed)}" * bool(missed)

    def _real(self, bag: Path, folder: Path) -> tuple[Row, str]:
        if not (prediction := _identified(bag, folder).prediction):
            return {}, "the bag shows too little driving on command"
        nominal, identified = prediction.errors("nominal"), prediction.errors("identified")
        row = {
            f"{model}_{name}": error for model in prediction.twists for name, error in prediction.errors(model).items()
        }
        return row, "the nominal model predicts as well" * any(identified[name] >= nominal[name] for name in nominal)

    def summarize(self, rows: Sequence[Row]) -> Summary:
        hidden = [row for row in rows if row["episode"] not in self.bags]
        errors = {}
        for name in SHOWN:
            shown = [row for row in hidden if row[f"error_{name}"] is not None]
            errors[name] = {
                "revealed": len(shown),
                "mean": mean_of(shown, f"error_{name}"),
                "worst": max((row[f"error_{name}"] for row in shown), default=None),
            }
        withheld = {
            row["episode"]: {key: value for key, value in row.items() if key.startswith(("nominal", "identified"))}
            for row in rows
            if row["episode"] in self.bags
        }
        counts = {"hidden_bases": len(hidden), "recovered": sum(row["success"] for row in hidden)}
        return counts | {"errors": errors, "withheld_errors": withheld}

    def replay(self, episode: str) -> str:
        if episode in self.bags:
            return shlex.join(("courier", "identify", str(self.bags[episode])))
        return self.command_line(bags=None, seed=episode, episodes=1)


def _identified(path: Path, folder: Path) -> Identification:
    """As `courier identify` does it with no options, so knowing nothing but the bag."""
    with Bag(path) as bag:
        drive, _ = bag.drive()
    found = identify(drive, bag.profile, load_ranges())
    outputs.save(found, load_profile(), load_ranges(), {"bag": str(bag.path.resolve())}, folder)
    return found
