"""The localization stage for a site that has no map: it makes one, and tells where the robot is on it."""

import math

from courier.autonomy.localization.mapping.live_map import Draft
from courier.autonomy.localization.mapping.slam import Slam
from courier.autonomy.localization.mapping.submap import turned
from courier.autonomy.schedule import Metronome
from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health, MapGrid, SpeedCap
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.core.settings import Settings

LIVE_CELLS, FINAL_CELLS = 6_000_000, 25_000_000
GRID_PERIOD_S = 1.5
DRAWN_PER_STEP = 12
MARGIN_M = 15.0


class Mapper:
    def __init__(self, profile: Profile, settings: Settings, live: bool = True) -> None:
        """One that is not `live` gives no `MapGrid` on the way, and saves the time of drawing them."""
        self.slam = Slam(profile, settings.localization)
        self._draft = Draft(self.slam, LIVE_CELLS, MARGIN_M) if live else None
        self._updates = Metronome(GRID_PERIOD_S)
        self._map_from_tracker = Pose()  # by the last grid that went out, so that the estimate always lies on it

    def observe(self, message: Message, now: float) -> None:
        self.slam.observe(message)

    def step(self, now: float) -> list[Message]:
        self.slam.work()
        odometry, tracker = self.slam.odometer.trail.latest, self.slam.tracker
        if not (self.slam.keyframes and odometry):
            return [SpeedCap(now, "localization", 0.0, "it is waiting for odometry and a first scan")]
        grids = self._draw(self._draft, now) if self._draft else []
        pose = self._map_from_tracker.compose(tracker.pose).compose(self.slam.model.ahead(odometry.stamp))
        covariance = turned(tracker.covariance, pose.yaw)
        reason = self.slam.limit and f"the map grows no more: {self.slam.limit}"
        health = Health.DEGRADED if reason else Health.GOOD
        return [
            *grids,
            Estimate(odometry.stamp, 0, pose, covariance, odometry.pose, health, reason),
            SpeedCap(now, "localization", math.inf, reason),
        ]

    def finish(self) -> MapGrid | None:
        """The best map of all that has been observed, however long it takes. None if no beam has told anything."""
        self.slam.finish()
        if not any(len(keyframe.returns.points) + len(keyframe.open_ends) for keyframe in self.slam.keyframes):
            return None
        draft = Draft(self.slam, FINAL_CELLS)
        draft.update()
        draft.draw(len(self.slam.keyframes))
        return draft.grid(self.slam.keyframes[-1].stamp)

    def _draw(self, draft: Draft, now: float) -> list[MapGrid]:
        if draft.is_drawn:
            if len(draft.poses) == len(self.slam.keyframes) or not self._updates.due(now):
                return []
            draft.update()
        draft.draw(DRAWN_PER_STEP)
        if not draft.is_drawn:
            return []
        last = self.slam.keyframes[len(draft.poses) - 1]
        self._map_from_tracker = Pose(*draft.poses[-1].tolist()).compose(last.pose.inverse())
        return [draft.grid(now)]
