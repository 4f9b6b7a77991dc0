"""From scans to people: find legs, pair them, follow them, and judge each track."""

from collections.abc import Iterator

import numpy as np

from courier.autonomy.perception.classifier import MEMORY, Classifier, classify
from courier.autonomy.perception.detection import find_clusters, pair_legs
from courier.autonomy.perception.features import headings, track_features
from courier.autonomy.perception.scan_history import ScanHistory
from courier.autonomy.perception.tracker import Tracker
from courier.core.geometry import Array, Pose, norms
from courier.core.messages import People
from courier.core.settings import PerceptionSettings
from courier.core.visibility import View

SURE, DOUBTFUL = 1.0, 0.0  # log odds at which a track becomes a person, and ceases to be one
HOPELESS, BLINK_S = -4.0, 0.15  # a track with lower log odds ends when it has been unseen this long
YOUNG_SCANS, WALKED_M, STEP_M, BRISK_MPS = 25, 1.5, 0.4, 1.3
BRISK, IDLE, UNSEEN = 1.8, -6.0, -5.0  # added to the log odds of a young track, or of one thing that has stayed put
ROOTED_SCANS = 50  # after which even a pair that has never gone anywhere must look very like someone
PROOF_SCANS, PROOF_M, PROOF_MPS = 6, 0.8, 0.5


class PeopleTracker:
    def __init__(self, classifier: Classifier, settings: PerceptionSettings, ids: Iterator[int]) -> None:
        self._classifier, self._radius_m = classifier, settings.person_radius_m
        self._history, self.tracker = ScanHistory(), Tracker(settings.coast_s, ids, MEMORY)

    def update(self, view: View, pose: Pose) -> tuple[Array, People]:
        """Take a scan from `pose`. Gives each return's track or NOBODY, and the tracks that are people."""
        owners, features = self.follow(view, pose)
        tracks = self.tracker.tracks
        tracks["memory"], verdict = classify(self._classifier, features, tracks["memory"])
        log_odds = verdict.log_odds + _prior(tracks)
        # Whatever plainly moves gets a person's room, however little it looks like what the classifier was taught.
        is_proven = (tracks["moves"] >= PROOF_SCANS) & (norms(tracks["position"] - tracks["origin"]) > PROOF_M)
        is_proven &= norms(tracks["velocity"]) > PROOF_MPS
        tracks["is_mover"] = is_proven | (log_odds > np.where(tracks["is_mover"], DOUBTFUL, SURE))
        people, chosen = self.tracker.movers(), tracks["is_mover"]
        turned = (verdict.corrections[chosen] @ (1, 1j)) * headings(tracks)[chosen, None]
        shifts, gains = np.stack((turned.real.T, turned.imag.T), axis=-1)
        corrected = people.positions + shifts, people.velocities + gains, *verdict.sigmas[chosen].T
        # Left to coast, the track of a wall's end would take whoever steps out there, and give them a wrong velocity.
        is_lost = ~chosen & (verdict.log_odds < HOPELESS) & (view.stamp - tracks["seen_at"] > BLINK_S)
        self.tracker.tracks = tracks[~is_lost]
        return owners, People(people.stamp, people.ids, *corrected)

    def follow(self, view: View, pose: Pose) -> tuple[Array, Array]:
        """Each return's track, and each track's features. Neither depends on the classifier."""
        clusters = find_clusters(view, self._radius_m)
        evidence = self._history.update(view, pose, clusters)
        owners = self.tracker.update(view.stamp, pose, clusters, pair_legs(clusters), evidence)
        return owners, track_features(self.tracker, view, pose, clusters, evidence)


def _prior(tracks: Array) -> Array:
    """Real places hold more glints and leg-like things than made-up ones, and real walkers show less of their legs."""
    (one, other), gone_m = tracks["parts"].T, norms(tracks["position"] - tracks["origin"])
    odds = np.interp(norms(tracks["velocity"]), (0, BRISK_MPS), (IDLE, BRISK)) + UNSEEN * (one < 0)
    is_post = (gone_m < STEP_M) & ((one == other) & ~tracks["is_mover"] | (tracks["hits"] > ROOTED_SCANS))
    return odds * (is_post | (tracks["hits"] < YOUNG_SCANS) & (gone_m < WALKED_M))
