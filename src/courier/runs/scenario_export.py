"""A simulated run as a scenario: the things and the people that the robot met, which then need no seed."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from courier.core.files import validate, write_yaml
from courier.core.geometry import norms
from courier.runs.log import EpisodeLog
from courier.runs.reports.traces import NEAR_M, are_mapped, walks_of
from courier.sim.markers import board
from courier.sim.scenario import Scenario
from courier.world.formats.scenariofile import MAX_PEOPLE, ScenarioFile
from courier.world.formats.worldfile import entries

MET_M, TRUE_TO_M = 3.0, 0.05


def save_scenario(path: Path, scenario: Scenario, log: EpisodeLog) -> None:
    driven, stamps = log.path(), log.table()["t"]
    track, boards = shapely.MultiPoint(driven[::10]), [board(marker).shape for marker in scenario.markers]
    unmapped = [
        solid for solid, is_mapped in zip(scenario.solids, are_mapped(scenario, 0), strict=True) if not is_mapped
    ]
    met = [f for f in (*unmapped, *scenario.unmapped) if f.shape.dwithin(track, NEAR_M) and f.shape not in boards]
    people = []
    for rows, points in walks_of(log, np.arange(len(driven))):
        if (gap_m := norms(points - driven[rows]).min()) < MET_M:
            kept = _corners(stamps[rows], points)
            people.append(
                (gap_m, {"path": points[kept].round(2).tolist(), "times": stamps[rows][kept].round(2).tolist()})
            )
    content: dict[str, Any] = {
        "people": [walker for _, walker in sorted(people, key=lambda pair: pair[0])[:MAX_PEOPLE]],
        "features": [entry for feature in met for entry in entries(feature)],
    }
    validate(ScenarioFile, content, path)
    write_yaml(path, content)


def _corners(stamps: np.ndarray, points: np.ndarray) -> list[int]:
    """The rows between which steady walking stays true to the track."""
    kept = sorted({0, len(stamps) - 1})
    while True:
        errors_m = norms(points - np.column_stack([np.interp(stamps, stamps[kept], axis[kept]) for axis in points.T]))
        if errors_m.max() < TRUE_TO_M:
            return kept
        kept = sorted((*kept, int(errors_m.argmax())))
