"""A job on a real base. There is no truth, so its figures are the robot's own account."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from courier.core.geometry import Pose
from courier.core.ground_truth import Truth
from courier.core.messages import MissionStatus, Phase
from courier.core.profile import Profile
from courier.core.readings import Bumper, Message, Odometry
from courier.runs.log import EpisodeLog
from courier.world.model import World

ROW_S = 0.05


@dataclass(frozen=True)
class RealSite:
    """What a report has in place of a scenario."""

    world: World
    profile: Profile
    seed: int


class JobLog(EpisodeLog):
    """Its rows are the estimated pose, and its contacts those of the bumper."""

    def __init__(self) -> None:
        super().__init__(Pose())
        self._bumps, self._is_pressed = 0, False

    def add(self, message: Message) -> None:
        super().add(message)
        if isinstance(message, Bumper):
            self._bumps, self._is_pressed = self._bumps + (message.pressed > self._is_pressed), message.pressed
        is_due = not self.truths or message.stamp >= self.truths[-1].stamp + ROW_S
        if isinstance(message, Odometry) and is_due and (estimate := self.estimate):
            pose, nobody = estimate.map_from_odom.compose(message.pose), (np.empty(0, int), np.empty((0, 2)))
            if math.isfinite(sum(pose) + sum(message.twist)):
                super().add(
                    Truth(message.stamp, pose, message.twist, math.inf, 0.0, self._bumps, 0, *nobody, estimate.level)
                )


def title_of(status: MissionStatus) -> str:
    if not status.places:
        return f"Job {status.job}, to a pose"
    return f"Job {status.job}, from {status.places[0] or 'where it stood'} to {status.places[-1]}"


def outcome_of(status: MissionStatus) -> dict[str, Any]:
    """What `result.json` says of a job whose last word this is."""
    cut_off = "the job was cut off before its end" + f" ({status.reason})" * bool(status.reason)
    done = "delivered" if status.places else "arrived"
    return {
        "delivered": status.phase is Phase.DONE,
        "failure": status.failure or "interrupted" * (not status.finished),
        "reason": status.reason if status.failure else done if status.finished else cut_off,
        "job": status.job,
        **({"from": status.places[0], "to": status.places[-1]} if status.places else {}),
        "returned": status.returned,
        "assists": status.assists,
        "recoveries": status.recoveries,
    }


def judge_job(log: EpisodeLog) -> dict[str, Any]:
    first, last = log.truths[0], log.truths[-1]
    figures = {"seconds": round(last.stamp - first.stamp, 2), "distance_m": round(log.distance_m(), 2)}
    return outcome_of(log.status) | figures | {"contacts": last.contacts, "gate_stops": log.stops.total()}
