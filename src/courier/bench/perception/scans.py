"""The `scans` suite: a recording's scans beside those of a simulated lidar of the same make, and the faults of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import minimum_filter1d

from courier.bench.bases.recording import HALL
from courier.bench.recorded import RecordedSuite
from courier.bench.runner import Row, Summary, figures_by_episode, outcome
from courier.core.errors import InputError
from courier.core.files import atomic
from courier.core.geometry import Pose
from courier.core.profile import Mount
from courier.core.rays import Fan
from courier.core.readings import Scan
from courier.recordings.bag import Bag, Choices
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.world.formats.scenariofile import ScenarioFile, Walker
from courier.world.model import World

MOST_SCANS, SIMULATED_SCANS, WALKERS = 1000, 200, 4
SHOWN_M, MOMENTS, FAR_M = 5.0, 3, 99.0


@dataclass(frozen=True, kw_only=True)
class ScansSuite(RecordedSuite):
    @property
    def title(self) -> str:
        return "Real and simulated scans"

    def truth(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder '{folder}'.")

    def run(self, episode: str, folder: Path) -> Row:
        with Bag(self.source(episode), Choices(self.config.profile), needs=("scan",)) as bag:
            real = list(islice((each for each in bag.readings() if isinstance(each, Scan)), MOST_SCANS))
        if len(real := [scan for scan in real if scan.is_a_fan and len(scan.ranges) == len(real[0].ranges)]) < MOMENTS:
            raise InputError(f"'{episode}' has fewer than {MOMENTS} scans of one length.")
        both = {"real": real, "simulated": self._simulated(real[0])}
        _draw(both, folder / "scans.png")
        counted = {kind: faults(scans) for kind, scans in both.items()}
        return outcome("", 0) | {f"{kind}_{name}": counted[kind][name] for name in counted["real"] for kind in both}

    def _simulated(self, like: Scan) -> list[Scan]:
        """The robot stands in a hall, and a few people cross it."""
        config, field_deg = self.config, min(math.degrees(abs(like.angle_step)) * len(like.ranges), 360)
        profile = config.profile.changed(lidar={"beams": len(like.ranges), "field_of_view_deg": field_deg})
        paths = stream(config.seed, "walks").uniform((1, -2.5), (5.5, 2.5), (WALKERS, 12, 2)).tolist()
        conditions, scans = draw_conditions(config.randomization, config.seed), list[Scan]()
        scenario = Scenario(World("hall", (HALL,)), profile, conditions, config.seed, (Pose(),), HALL.features)
        with Simulator(scenario.with_script(ScenarioFile(people=[Walker(path=path) for path in paths]))) as simulator:
            while len(scans) < SIMULATED_SCANS:
                scans += (reading for reading in simulator.sense()[0] if isinstance(reading, Scan))
                simulator.advance()
        return scans

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return {"recordings": figures_by_episode(rows)}


def faults(scans: Sequence[Scan]) -> dict[str, float]:
    """Shares: of edges with a mixed return, of beams with a return that no neighbour repeats, and of returns lost."""
    ranges = np.nan_to_num([scan.known_ranges for scan in scans], nan=FAR_M).clip(max=FAR_M)
    outer, before, after, beyond = (np.roll(ranges, shift, axis=1) for shift in (2, 1, -1, -2))
    near, far = np.minimum(before, after), np.maximum(before, after)
    is_edge = (abs(outer - before) < 0.08) & (abs(beyond - after) < 0.08) & (far - near > 0.3) & (far - near < 2)
    mixed = np.count_nonzero(is_edge & (ranges > near + 0.1) & (ranges < far - 0.1))
    edges = (np.count_nonzero(is_edge & (ranges < FAR_M)) + mixed) / 2  # a clean one spans two beams
    around = minimum_filter1d(ranges, 2 * int(math.radians(3) / abs(scans[0].angle_step)) + 1)
    is_stray = (ranges[1:-1] < np.minimum(around[:-2], around[2:]) - 0.5) & (ranges < np.minimum(outer, beyond) - 0.3)[
        1:-1
    ]
    is_steady = (ranges[:-2] < FAR_M) & (abs(ranges[:-2] - ranges[2:]) < 0.1)
    lost = np.count_nonzero(is_steady & (ranges[1:-1] == FAR_M)) / max(int(is_steady.sum()), 1)
    return {"mixed": round(mixed / max(edges, 1), 3), "stray": round(float(is_stray.mean()), 5), "lost": round(lost, 4)}


def _draw(both: dict[str, list[Scan]], path: Path) -> None:
    figure = Figure((4 * MOMENTS, 8), layout="constrained")
    for row, (kind, scans) in zip(figure.subplots(2, MOMENTS, sharex=True, sharey=True), both.items(), strict=True):
        for moment, axes in enumerate(row, 1):
            fan = Fan(scan := scans[moment * len(scans) // (MOMENTS + 1)], Mount(frame=""))
            beams = np.flatnonzero(np.isfinite(fan.ranges))
            axes.plot(*fan.ends(beams, fan.ranges[beams]).T, "k.", 0, 0, "r>", markersize=3)
            limits = {"xlim": (-SHOWN_M / 2, 1.5 * SHOWN_M), "ylim": (-SHOWN_M, SHOWN_M)}
            axes.set(title=f"{kind}, after {scan.stamp - scans[0].stamp:.0f} s", xlabel="m", aspect=1, **limits)
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
