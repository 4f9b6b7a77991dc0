"""Two campaigns side by side, and whether the second is worse by more than chance."""

import csv
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from courier.bench.intervals import Interval, mean, mean_change, rate, rate_change
from courier.core.errors import InputError
from courier.core.files import is_file, read_yaml
from courier.core.geometry import Array
from courier.core.parameters import flattened
from courier.runs.run_config import FILE_NAME

NUMBERS = ("success", "seconds", "contacts", "at_fault_contacts")
SLOWER = 0.05  # the same seeds show the least change of time as certain, so one under this share does not count


@dataclass(frozen=True)
class Campaign:
    episodes: list[str]
    columns: dict[str, Array]  # those of NUMBERS, in the order of the episodes
    causes: Counter[str]  # of its failures
    settings: dict[str, Any]  # flat, as `settings.control.samples`


class Measure(NamedTuple):
    name: str
    unit: Literal["%", "s"]
    before: Interval
    after: Interval
    change: Interval
    verdict: Literal["worse", "better", "no clear change"]


def read_campaign(folder: Path) -> Campaign:
    path = folder if is_file(folder) else folder / "episodes.csv"
    if not is_file(path):
        raise InputError(f"{folder} is not a finished campaign: it has no episodes.csv.")
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = [row for row in csv.DictReader(file, restval="") if any(row.values())]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from None
    if not rows:
        raise InputError(f"{path} holds no episodes.")
    if missing := [name for name in ("episode", *NUMBERS) if name not in rows[0]]:
        raise InputError(f"{path} has no column '{missing[0]}', so it cannot be compared.")
    rows.sort(key=lambda row: row["episode"])
    columns = {name: np.array([_number(row, name, path) for row in rows]) for name in NUMBERS}
    causes = Counter(row.get("failure") or "unnamed" for row in rows if not float(row["success"]))
    settings = read_yaml(path.parent / FILE_NAME) if is_file(path.parent / FILE_NAME) else {}
    return Campaign([row["episode"] for row in rows], columns, causes, dict(flattened(settings)))


def compare(before: Campaign, after: Campaign) -> list[Measure]:
    """Campaigns of the same episodes are compared in pairs, which shows smaller changes."""
    paired, a, b = before.episodes == after.episodes, before.columns, after.columns
    rates = (("success", "success", 1), ("with a contact", "contacts", -1), ("at fault", "at_fault_contacts", -1))
    measures = []
    for name, column, good in rates:
        sides = a[column] > 0, b[column] > 0
        change = rate_change(sides[0].astype(float), sides[1].astype(float), paired)
        first, second = (rate(side.sum(), len(side)) for side in sides)
        measures.append(Measure(name, "%", first, second, change, _verdict(change, good)))

    timed = a["success"] > 0, b["success"] > 0
    if paired:
        timed = (timed[0] & timed[1],) * 2
    times = a["seconds"][timed[0]], b["seconds"][timed[1]]
    if min(map(len, times)) >= 2:
        change = mean_change(*times, paired)
        verdict = _verdict(change, -1) if abs(change.value) > SLOWER * times[0].mean() else "no clear change"
        first, second = (side._replace(low=max(side.low, 0.0)) for side in map(mean, times))
        measures.append(Measure("time of a success", "s", first, second, change, verdict))
    return measures


def flipped(before: Campaign, after: Campaign, to: bool) -> list[str]:
    """The episodes of both that came to succeed, or to fail."""
    was, now = (dict(zip(each.episodes, each.columns["success"] > 0, strict=True)) for each in (before, after))
    return [episode for episode, success in now.items() if success == to != was.get(episode, to)]


def changed_settings(before: Campaign, after: Campaign) -> dict[str, tuple[Any, Any]]:
    both = ((name, before.settings.get(name), after.settings.get(name)) for name in before.settings | after.settings)
    return {name: (a, b) for name, a, b in both if a != b}


def _verdict(change: Interval, good: int) -> Literal["worse", "better", "no clear change"]:
    """`good` is the sign of an improvement."""
    if change.low <= 0 <= change.high:
        return "no clear change"
    return "better" if change.value * good > 0 else "worse"


def _number(row: Mapping[str, str], column: str, path: Path) -> float:
    try:
        number = float(row[column])
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf or (column == "success" and number not in (0, 1)):
        wanted = "0 or 1" if column == "success" else "a number, 0 or more"
        raise InputError(f"{path}, episode {row['episode']}: {column} must be {wanted}, not '{row[column]}'.")
    return number
