"""Made-up input that takes a spare stage through its kernels, so that they are compiled before it counts."""

import numpy as np

from courier.autonomy.intake.intake import Intake
from courier.autonomy.schedule import SCHEDULE, Stage
from courier.core import messages as m
from courier.core.geometry import Pose, Twist
from courier.core.profile import Profile
from courier.core.readings import CLOUDS, DepthImage, DepthInfo, Imu, LidarCloud, Message, Odometry, Scan
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.correlation import LikelihoodField
from courier.core.scan_matching.icp import Icp
from courier.world.model import Level, World

EMPTY_WORLD = World("warm-up", (Level((-10.0, -10.0, 10.0, 10.0)),))


def warm_up(name: str, stage: Stage, profile: Profile) -> None:
    """`stage` must be a spare, built on `EMPTY_WORLD`."""
    if name == "localization":  # an empty world gives it nothing to match to
        _match_a_scan()
    intake, slot = Intake(profile), SCHEDULE[name]
    for now, attempt in ((1.0, 0), (1.05, 0), (1.6, 1), (2.2, 2)):
        for message in _inputs(now, attempt):
            taken = intake.admit(message, now) if isinstance(message, CLOUDS) and not slot.raw else message
            if taken and isinstance(message, slot.takes):
                stage.observe(taken, now)
        stage.step(now)


def _match_a_scan() -> None:
    cloud = Cloud.of_points(np.eye(2))
    (field := LikelihoodField(cloud.points, 1.0)).add(cloud.points)
    field.search(cloud.points, Pose(), np.ones(3), 2)
    Icp(cloud, (0.1,), 0.1).align(cloud, Pose())


def _inputs(now: float, attempt: int) -> list[Message]:
    one, beams = np.array([[1.5, 1.0]]), np.arange(360)
    # Posts that are close but not in the way, and a blind spot behind: with neither, the gate would take a short cut.
    ranges = np.where(beams < 20, np.nan, np.where((beams + 50) % 90 < 8, 0.9, np.inf))
    return [
        m.InitialPose(0.0, Pose(), np.eye(3) / 100),
        Odometry(now, Pose(), Twist()),
        Imu(now, (0.0, 0.0, 0.0), (0.0, 0.0, 9.81)),
        Scan(now, -np.pi, np.pi / 180, 0.1, 30.0, ranges),
        DepthInfo(now, 16, 16, np.array(((16.0, 0, 8), (0, 16, 8), (0, 0, 1))), np.zeros(5)),
        *(DepthImage(now, np.ones((16, 16))), LidarCloud(now, np.eye(3)[:2] - (0, 0, 0.5))),
        m.Estimate(now, 0, Pose(), np.eye(3) / 100, Pose(), m.Health.GOOD),
        m.Obstacles(now, one),
        m.LocalMap(now, Pose(), 0.2, np.triu(np.full((20, 20), m.LocalMap.UNSEEN, np.int8))),
        m.HeightMap(now, (-2.0, -2.0), 0.2, np.zeros((20, 20), np.int8), np.zeros((20, 20), np.float32)),
        m.People(now, np.arange(1), one, one / 2, np.full(1, 0.1), np.full(1, 0.1)),
        m.Goal(now, id=1, x=3.0, attempt=attempt),
        m.Route(now, 1, (m.Leg(0, np.array([[0.0, 0.0], [3.0, 0.0]])),)),
        m.NavCommand(now, Twist(0.5, 0.0)),
        m.OperatorInput(now, Twist(0.5, 0.0)),
    ]
