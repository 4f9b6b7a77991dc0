"""Global localization on a recording: seeded starts with no pose, judged against a reference trajectory."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier.autonomy.stages import build_stage
from courier.bench.localization.mapping import REFERENCE, SAME_INSTANT_S
from courier.bench.runner import Row, Suite, Summary, outcome, success_rate
from courier.core.errors import InputError
from courier.core.files import is_file
from courier.core.geometry import Array, Pose, arc_lengths, rigid_fit, wrap
from courier.core.messages import Estimate, Health
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.core.tables import read_numbers
from courier.recordings.bag import Bag, Choices
from courier.recordings.replay import replay
from courier.world.formats.load import load_world
from courier.world.model import World

RIGHT_M, RIGHT_RAD = 0.5, math.radians(10)
WITHIN_M, EPISODE_M = 15.0, 20.0  # of travel: by when it must have converged, and until when it must stay so


class Outcome(NamedTuple):
    """The worst errors are those of the moments at which the health was good."""

    success: int
    converged_after_m: float | None
    confident_while_wrong: int
    worst_m: float
    worst_deg: float


class Reference:
    """The true poses in the map's frame, as rows of t, x, y and yaw."""

    def __init__(self, rows: Array, mapped: Array | None = None) -> None:
        """`mapped` is the same drive in the map's frame. Without it, the rows are taken to be in that frame."""
        self._rows = rows[np.argsort(rows[:, 0], kind="stable")]
        if mapped is not None:
            pairs = [(row, mine) for mine, t in enumerate(mapped[:, 0]) if (row := self._row_at(t)) is not None]
            if len(pairs) < 2:
                raise InputError("The map's trajectory shares no stamps with reference.csv: is it of another bag?")
            rows, mine = np.transpose(pairs)
            frame = rigid_fit(self._rows[rows, 1:3], mapped[mine, 1:3])
            self._rows[:, 1:3], self._rows[:, 3] = frame.apply(self._rows[:, 1:3]), self._rows[:, 3] + frame.yaw
        self._travel_m = arc_lengths(self._rows[:, 1:3])

    def episode(self, seed: int) -> tuple[float, float]:
        """The first and last stamp. Starts are spread evenly over the distance driven, not over the time."""
        if (room_m := self._travel_m[-1] - EPISODE_M) < 0:
            raise InputError(f"The reference covers {self._travel_m[-1]:.1f} m; an episode needs {EPISODE_M:.0f} m.")
        first = np.searchsorted(self._travel_m, np.random.default_rng(seed).uniform(0, room_m), "right") - 1
        last = np.searchsorted(self._travel_m, self._travel_m[first] + EPISODE_M)
        return float(self._rows[first, 0]), float(self._rows[last, 0])

    def judge(self, estimates: Iterable[Estimate], start: float) -> Outcome:
        start_m = np.interp(start, self._rows[:, 0], self._travel_m)
        converged_m, wrong, worst_m, worst_rad = None, 0, 0.0, 0.0
        for estimate in estimates:
            if (row := self._row_at(estimate.stamp)) is None:
                continue
            if estimate.health is not Health.GOOD:
                converged_m = None
                continue
            truth = Pose(*self._rows[row, 1:].tolist())
            off_m, off_rad = estimate.pose.distance(truth), abs(wrap(estimate.pose.yaw - truth.yaw))
            worst_m, worst_rad = max(worst_m, off_m), max(worst_rad, off_rad)
            if off_m > RIGHT_M or off_rad > RIGHT_RAD:
                converged_m, wrong = None, wrong + 1
            elif converged_m is None:
                converged_m = round(float(self._travel_m[row] - start_m), 2)
        success = converged_m is not None and converged_m <= WITHIN_M
        return Outcome(int(success), converged_m, wrong, round(worst_m, 3), round(math.degrees(worst_rad), 1))

    def _row_at(self, stamp: float) -> int | None:
        row = int(np.searchsorted(self._rows[:, 0], stamp - SAME_INSTANT_S))
        return row if row < len(self._rows) and self._rows[row, 0] <= stamp + SAME_INSTANT_S else None


@dataclass(frozen=True, kw_only=True)
class GlobalLocalizationSuite(Suite):
    """The config's world is the map of the recording's site."""

    source: Path  # holds `bag/` and `reference.csv`
    resumes = False

    @property
    def title(self) -> str:
        return f"Finding itself in {self.source.resolve().name}"

    @cached_property
    def reference(self) -> Reference:
        beside = Path(self.config.world).parent / "trajectory.csv"
        mapped = read_numbers(beside, REFERENCE) if is_file(beside) else None
        return Reference(read_numbers(self.source / "reference.csv", REFERENCE), mapped)

    def check(self) -> None:
        load_world(self.config.world)
        self.reference.episode(self.config.seed)
        with Bag(self.source, Choices(self.config.profile), needs=("odom", "scan")):
            pass

    def settings(self) -> dict[str, Any]:
        used = self.config.model_dump(mode="json", include={"world", "seed", "profile", "settings"})
        return {"bag": str(self.source.resolve())} | used

    def run(self, episode: str, folder: Path) -> Row:
        world, profile, readings = _opened(self.config.world, self.source, self.config.profile)
        start, end = self.reference.episode(int(episode))
        part = (each for each in readings if start - SAME_INSTANT_S <= each.stamp <= end + SAME_INSTANT_S)
        told = replay(build_stage("localization", world, profile, self.config.settings), part)
        found = self.reference.judge((each for each in told if isinstance(each, Estimate)), start)
        failure = "confident_while_wrong" if found.confident_while_wrong else "" if found.success else "not_converged"
        return outcome(failure, round(end - start, 1)) | {"start_t": start} | found._asdict()

    def summarize(self, rows: Sequence[Row]) -> Summary:
        distances = [row["converged_after_m"] for row in rows if row["success"]]
        return success_rate(rows) | {
            "median_converged_after_m": round(float(np.median(distances)), 2) if distances else None,
            "longest_converged_after_m": max(distances, default=None),
            "episodes_confident_while_wrong": sum(row["confident_while_wrong"] > 0 for row in rows),
            "worst_confident_m": max(row["worst_m"] for row in rows),
            "worst_confident_deg": max(row["worst_deg"] for row in rows),
        }


@lru_cache(1)
def _opened(world: str, source: Path, profile: Profile) -> tuple[World, Profile, list[Message]]:
    """A worker reads the bag once, for all its episodes."""
    with Bag(source, Choices(profile), needs=("odom", "scan")) as bag:
        return load_world(world), bag.profile, list(bag.readings())
