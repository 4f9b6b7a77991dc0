"""Tying the map to the Earth."""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.localization.mapping.pose_graph import Pin, PoseGraph
from courier.core.geometry import Array, Pose, norms, rigid_fit
from courier.core.readings import Fix
from courier.core.settings import LocalizationSettings
from courier.world.datum import Datum

FIX_PERIOD_S = 1.0
MAX_SIGMA_M = 30.0
MIN_FIXES, MIN_SPREAD_SIGMAS = 8, 2.2  # the track must be this much wider than the error before it gives a heading
INLIER_SIGMAS, MEDIAN_SIGMAS = 3.0, 1.18  # half of all errors in the plane are within 1.18 sigma
BETTER_TIE = 0.5  # a tie is made anew if another has this share of its error
TRIALS = 40


class Sighting(NamedTuple):
    keyframe: int
    antenna: complex  # in that keyframe's frame
    fix: Fix


class EarthTie:
    """Until there is a `datum`, the map's origin and heading are those of the first keyframe."""

    def __init__(self, settings: LocalizationSettings) -> None:
        self._settings = settings
        self.datum: Datum | None = None
        self._sightings: list[Sighting] = []

    @property
    def has_fixes(self) -> bool:
        return bool(self._sightings)

    def observe(self, fix: Fix, keyframe: int, antenna: Pose) -> None:
        """Keep at most one fix for each keyframe, so that standing still adds no weight."""
        if not (fix.valid and abs(fix.latitude) < 89 and abs(fix.longitude) <= 180) or fix.sigma_m > MAX_SIGMA_M:
            return
        last = self._sightings[-1] if self._sightings else None
        if last is None or (keyframe > last.keyframe and abs(fix.stamp - last.fix.stamp) >= FIX_PERIOD_S):
            self._sightings.append(Sighting(keyframe, complex(antenna.x, antenna.y), fix))

    def pins(self, graph: PoseGraph) -> list[Pin]:
        """The fixes on the map. First the graph is turned to face north, if it does not and they show where that is."""
        if len(self._sightings) < MIN_FIXES:
            return []
        keyframes, antennas, fixes = zip(*self._sightings, strict=True)
        stamps, latitudes, longitudes, claims = np.array(
            [(f.stamp, f.latitude, f.longitude, f.sigma_m) for f in fixes]
        ).T
        claims = np.fmax(claims, self._settings.gnss_drift_m)

        def on_map(datum: Datum) -> Array:
            return np.nan_to_num(np.column_stack(datum.to_map(latitudes, longitudes)), posinf=1e7, neginf=-1e7)

        def arms() -> Array:
            turned = np.exp(1j * graph.poses[keyframes, 2]) * antennas
            return np.column_stack((turned.real, turned.imag))

        track, middle = graph.poses[keyframes, :2] + arms(), np.argsort(latitudes)[len(latitudes) // 2]
        rough = Datum(latitude=latitudes[middle], longitude=longitudes[middle])
        sigma_m = _sigma_m(track, on_map(self.datum)) if self.datum else math.inf
        found = _consensus(track, on_map(rough), float(np.median(claims)))
        if found and found[1] < BETTER_TIE * sigma_m:
            (x, y, yaw), sigma_m = found
            latitude, longitude = rough.to_earth(x, y)
            self.datum = Datum(latitude=latitude, longitude=longitude)
            graph.move(Pose(yaw=yaw))
        if not self.datum:
            return []
        weights = (np.abs(np.gradient(stamps)) / self._settings.gnss_drift_time_s).clip(1e-3, 0.1)
        return list(map(Pin, keyframes, on_map(self.datum) - arms(), np.fmax(claims, sigma_m), weights))


def _sigma_m(track: Array, fixes: Array) -> float:
    """The error that the fixes show, whatever the receiver claims. Up to half of them may be wild."""
    return float(np.median(norms(track - fixes))) / MEDIAN_SIGMAS


def _consensus(track: Array, fixes: Array, claimed_m: float) -> tuple[Pose, float] | None:
    """The motion that lays the track on the fixes by least median, and their error; if that settles the heading."""
    pairs = np.random.default_rng(0).integers(len(track), size=(TRIALS, 2))
    laid = min((rigid_fit(track[pair], fixes[pair]).apply(track) for pair in pairs), key=lambda t: _sigma_m(t, fixes))
    sigma_m = max(claimed_m, _sigma_m(laid, fixes))
    good = norms(laid - fixes) < INLIER_SIGMAS * sigma_m
    spread_m = math.sqrt(min(track[good].var(axis=0).sum(), fixes[good].var(axis=0).sum()))
    return (rigid_fit(track[good], fixes[good]), sigma_m) if spread_m > MIN_SPREAD_SIGMAS * sigma_m else None
