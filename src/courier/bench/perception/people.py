"""The `people` suite: the tracker against labels, by the CLEAR MOT rules (Bernardin and Stiefelhagen, 2008)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from courier.bench.recorded import RecordedSuite
from courier.bench.runner import Row, Summary, figures_by_episode, outcome
from courier.core.errors import InputError
from courier.core.geometry import Array, norms
from courier.core.tables import read_numbers
from courier.recordings.bag import Bag, Choices
from courier.recordings.tracking import Sightings, save_people, track_people

MATCH_M, SAME_INSTANT_S = 0.75, 0.005


@dataclass(frozen=True, kw_only=True)
class PeopleSuite(RecordedSuite):
    """A folder with no `labels.csv` has nobody in it."""

    bearings_deg: tuple[float, float] = (-180.0, 180.0)  # where people were labelled

    @property
    def title(self) -> str:
        return "People in recordings"

    def truth(self, folder: Path) -> Array:
        if not folder.is_dir():
            raise InputError(f"There is no folder '{folder}'.")
        path = folder / "labels.csv"
        return read_numbers(path, ("t", "id", "x", "y")) if path.exists() else np.empty((0, 4))

    def run(self, episode: str, folder: Path) -> Row:
        with Bag(source := self.source(episode), Choices(self.config.profile), needs=("scan",)) as bag:
            scans = list(track_people(bag, bag.readings(), self.config.settings))
            bag.save_settings(folder, self.config.settings, 0)
        save_people(folder / "people.csv", scans)
        cpu_s = [scan.cpu_s for scan in scans]
        figures = score(scans, self.truth(source), self.bearings_deg)
        return outcome("", round(sum(cpu_s), 1)) | figures | {"scan_ms": round(1000 * float(np.median(cpu_s)), 2)}

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return {"recordings": figures_by_episode(rows)}


def score(scans: Sequence[Sightings], labels: Array, bearings_deg: tuple[float, float]) -> Row:
    """A label keeps its track for as long as that stays in reach. A phantom is a track with no label."""

    def in_view(rows: Array) -> Array:
        bearings = np.degrees(np.arctan2(rows[:, 2], rows[:, 1]))
        return rows[(bearings_deg[0] <= bearings) & (bearings <= bearings_deg[1])]

    labelled = matched = phantoms = changes = 0
    followed: dict[float, float] = {}
    for scan in scans:
        truths, tracks = in_view(labels[abs(labels[:, 0] - scan.stamp) < SAME_INSTANT_S, 1:]), in_view(scan.rows)
        apart_m = norms(truths[:, None, 1:3] - tracks[:, 1:3])
        is_kept = np.array([followed.get(person, -1) for person in truths[:, 0]])[:, None] == tracks[:, 0]
        rows, columns = linear_sum_assignment(np.where(apart_m <= MATCH_M, apart_m * ~is_kept, 1e3))
        hits = [(truths[r, 0], tracks[c, 0]) for r, c in zip(rows, columns, strict=True) if apart_m[r, c] <= MATCH_M]
        changes += sum(followed.get(person, track) != track for person, track in hits)
        followed |= hits
        labelled, matched, phantoms = labelled + len(truths), matched + len(hits), phantoms + len(tracks) - len(hits)
    if len(labels) and not labelled:
        raise InputError("No label in labels.csv has the stamp of a scan, and a bearing that is scored.")
    return {
        "scans": len(scans),
        "labels": labelled,
        "recall": round(matched / labelled, 4) if labelled else None,
        "phantoms_per_scan": round(phantoms / len(scans), 4),
        "id_changes": int(changes),
    }
