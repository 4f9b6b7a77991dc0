"""The `ground` suite: ground points in real 3D scans, and steps and drops in real depth frames."""

import importlib.util
import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from pydantic import PositiveFloat
from scipy.spatial import KDTree

from courier.autonomy.ground import tracing
from courier.autonomy.ground.incline import Lean
from courier.autonomy.ground.segmentation import segment
from courier.autonomy.intake.clouds import OPTICAL, Clouds
from courier.autonomy.intake.faults import Faults
from courier.bench.runner import Row, Suite, Summary, figures_by_episode, outcome
from courier.core.errors import InputError
from courier.core.files import Frozen, atomic, validate
from courier.core.geometry import Array, norms
from courier.core.messages import Footing
from courier.core.readings import DepthImage, DepthInfo

GROUND, IGNORED = (40, 44, 48, 49, 60, 72), (0, 1, 70)  # SemanticKITTI's classes
KITTI_HEIGHT_M, REPEATS = 1.723, 5
FLOOR, OBSTACLE = 1, 2  # in a depth frame's labels
FOUND_M, BLOCKED_M = 0.15, 0.05  # from a mark: an obstacle is found, and the floor is blocked
COLOURS = {Footing.STEP: "tab:red", Footing.DROP: "tab:blue", Footing.OVERHANG: "tab:orange"}


class _Camera(Frozen):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    height_m: PositiveFloat
    pitch_down_deg: float
    roll_deg: float = 0.0


@dataclass(frozen=True, kw_only=True)
class GroundSuite(Suite):
    """The folder holds NAME.bin with NAME.label, or NAME.depth.png with cameras.json and perhaps NAME.label.png."""

    folder: Path
    resumes, alone = False, True

    @property
    def title(self) -> str:
        return "The ground in real scans and depth frames"

    def settings(self) -> dict[str, Any]:
        return {"folder": str(self.folder.resolve())} | self.config.model_dump(mode="json", include={"profile"})

    def episodes(self) -> list[str]:
        files = [*self.folder.glob("*.bin"), *self.folder.glob("*.depth.png")]
        return sorted(path.name.removesuffix(".bin").removesuffix(".depth.png") for path in files)

    def check(self) -> None:
        if not self.episodes():
            raise InputError(f"'{self.folder}' is no folder with .bin scans or .depth.png frames in it.")
        for episode in self.episodes():
            (self._scan if self._is_scan(episode) else self._frame)(episode)

    def replay(self, episode: str) -> str:
        return self.command_line()

    def run(self, episode: str, folder: Path) -> Row:
        return outcome("", 0) | (self._score_scan if self._is_scan(episode) else self._score_frame)(episode, folder)

    def summarize(self, rows: Sequence[Row]) -> Summary:
        scans, frames = ([row for row in rows if ("f1" in row) == wanted] for wanted in (True, False))
        summary: Summary = {"frames": figures_by_episode(frames)} if frames else {}
        for who in [name for name in ("", "peer_") if scans and f"{name}f1" in scans[0]]:
            hits, false, missed, ms = (
                sum(row[who + key] for row in scans) for key in ("hits", "false", "missed", "ms")
            )
            summary |= {f"{who}f1": _f1(hits, false, missed), f"{who}mean_ms": round(ms / len(scans), 2)}
        if "peer_f1" in summary:
            summary["share_of_peer_time"] = round(summary["mean_ms"] / summary["peer_mean_ms"], 3)
        return summary

    def _is_scan(self, episode: str) -> bool:
        return (self.folder / f"{episode}.bin").exists()

    def _scan(self, episode: str) -> tuple[Array, Array]:
        points, labels = (self.folder / f"{episode}.{suffix}" for suffix in ("bin", "label"))
        if not labels.is_file() or 4 * labels.stat().st_size != points.stat().st_size or points.stat().st_size % 16:
            raise InputError(f"{points} needs a {labels.name} with 4 bytes for each point of 16.")
        return np.fromfile(points, np.float32).reshape(-1, 4), np.fromfile(labels, np.uint32) & 0xFFFF

    def _score_scan(self, episode: str, folder: Path) -> Row:
        points, labels = self._scan(episode)
        methods = {"": _ours} | ({"peer_": _patchwork()} if importlib.util.find_spec("pypatchworkpp") else {})
        row: Row = {}
        truth, counts = np.isin(labels, GROUND), ~np.isin(labels, IGNORED)
        for who, method in methods.items():
            found, ms = _timed(method, points)
            tally = [int(part.sum()) for part in (found & truth, found & ~truth & counts, ~found & truth)]
            row |= dict(zip((who + key for key in ("f1", "hits", "false", "missed", "ms")), (_f1(*tally), *tally, ms)))  # noqa: B905
            if not who:
                with atomic(folder / "ground.npy") as draft:
                    np.save(draft, found)
        return row

    def _frame(self, episode: str) -> tuple[Array, _Camera]:
        path, cameras = self.folder / f"{episode}.depth.png", self.folder / "cameras.json"
        depths = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if depths is None or depths.dtype != np.uint16 or depths.ndim != 2:
            raise InputError(f"{path} is no 16-bit picture of millimetres.")
        try:
            return depths / 1000, validate(_Camera, json.loads(cameras.read_bytes())[episode], cameras)
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{cameras} must give fx, fy, cx, cy, height_m and pitch_down_deg for {episode}."
            ) from None

    def _score_frame(self, episode: str, folder: Path) -> Row:
        """With the robot's own limits, and that camera on its front."""
        depths_m, camera = self._frame(episode)
        (rows, columns), profile = depths_m.shape, self.config.profile
        across, down = (math.degrees(2 * math.atan(n / 2 / f)) for n, f in ((columns, camera.fx), (rows, camera.fy)))
        mount = {"frame": "", "x_m": profile.body.front_m, "z_m": camera.height_m, "roll_deg": -camera.roll_deg}
        lens = {"pitch_deg": camera.pitch_down_deg, "field_of_view_deg": across, "vertical_view_deg": down}
        rest = {"width_px": 16, "height_px": 16, "rate_hz": 10, "range_min_m": 0.2, "range_max_m": 6}
        profile = profile.changed(depth=mount | lens | rest)
        assert profile.depth
        matrix = np.array(((camera.fx, 0, camera.cx), (0, camera.fy, camera.cy), (0, 0, 1)))
        intake, outlook = Clouds(profile, Faults()), tracing.Outlook.of(profile, profile.depth)
        intake.admit(DepthInfo(0.0, columns, rows, matrix, np.zeros(5)))

        def find(depths_m: Array) -> Array:
            cloud = intake.admit(DepthImage(0.0, depths_m))
            assert cloud
            return tracing.trace(cloud.points, Lean(), outlook).marks

        marks, ms = _timed(find, depths_m)
        pixels = np.dstack((*np.meshgrid(np.arange(columns), np.arange(rows)), np.ones(depths_m.shape)))
        rays = pixels @ (np.array(profile.depth.rotation) @ OPTICAL @ np.linalg.inv(matrix)).T
        points = np.where(depths_m[..., None] > 0, profile.depth.position + depths_m[..., None] * rays, np.nan)
        _draw(points[::4, ::4].reshape(-1, 3), marks, folder / "ground.png")
        row: Row = {"ms": ms}
        for footing in COLOURS:
            own = marks[marks[:, tracing.FOOTING] == footing, :2]
            nearest = own[norms(own).argmin()].round(2).tolist() if len(own) else None
            row |= {f"{footing.name.lower()}s": len(own), f"nearest_{footing.name.lower()}": nearest}
        if (path := self.folder / f"{episode}.label.png").exists():
            row |= _against_labels(points, marks, cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), outlook)
        return row


def _against_labels(points: Array, marks: Array, labels: Array | None, outlook: tracing.Outlook) -> Row:
    """The floor is counted by area, as far out as anything is marked, and but for that right round an obstacle."""
    if labels is None or labels.shape != points.shape[:2]:
        raise InputError("A frame's labels must be a picture of the same size.")
    has_depth, marked = np.isfinite(points[..., 0]), KDTree(marks[:, :2])
    count, blobs = cv2.connectedComponents((labels == OBSTACLE).astype(np.uint8))
    things = [points[(blobs == blob) & has_depth, :2] for blob in range(1, count)]
    middles = np.array([np.median(thing, axis=0) for thing in things if len(thing)]).reshape(-1, 2)
    floor = np.unique(points[(labels == FLOOR) & has_depth, :2] // BLOCKED_M, axis=0) * BLOCKED_M + BLOCKED_M / 2
    floor = floor[norms(floor - outlook[:2]) < tracing.MARKING_M]
    floor = floor[KDTree(middles).query(floor)[0] > 2 * FOUND_M]
    return {
        "obstacles": count - 1,
        "obstacles_found": int((marked.query(middles)[0] < FOUND_M).sum()),
        "floor_blocked": round(float((marked.query(floor)[0] < BLOCKED_M).mean()), 4) if len(floor) else None,
    }


def _draw(points: Array, marks: Array, path: Path) -> None:
    axes = (figure := Figure((7, 6), layout="constrained")).subplots()
    shown = axes.scatter(-points[:, 1], points[:, 0], 1, points[:, 2], cmap="Greys", vmin=-0.3, vmax=0.5)
    for footing, colour in COLOURS.items():
        own = marks[marks[:, tracing.FOOTING] == footing]
        axes.scatter(-own[:, 1], own[:, 0], 6, colour, label=footing.name.lower())
    axes.set(xlim=(-2.5, 2.5), ylim=(0, 5), aspect="equal", xlabel="right, m", ylabel="ahead, m")
    axes.legend(loc="lower right")
    figure.colorbar(shown, label="height, m")
    with atomic(path) as draft:
        figure.savefig(draft, format="png", dpi=90)


def _ours(points: Array) -> Array:
    return segment(np.ascontiguousarray(points[:, :3]))[1]


def _patchwork() -> Callable[[Array], Array]:
    import pypatchworkpp

    parameters = pypatchworkpp.Parameters()
    parameters.sensor_height = KITTI_HEIGHT_M
    peer = pypatchworkpp.patchworkpp(parameters)

    def find(points: Array) -> Array:
        peer.estimateGround(points)
        found = np.zeros(len(points), bool)
        found[peer.getGroundIndices()] = True
        return found

    return find


def _timed(method: Callable[[Array], Array], given: Array) -> tuple[Array, float]:
    """Its first answer, and the median of the later times in milliseconds."""
    answer, times_s = method(given), []
    for _ in range(REPEATS):
        began = time.perf_counter()
        method(given)
        times_s.append(time.perf_counter() - began)
    return answer, round(1000 * float(np.median(times_s)), 2)


def _f1(hits: int, false: int, missed: int) -> float:
    return round(2 * hits / max(2 * hits + false + missed, 1), 4)
