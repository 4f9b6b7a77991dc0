"""A 3D lidar's messages as scans, for all that reads a recording."""

from collections.abc import Callable
from typing import Any

from courier.autonomy.ground.flattening import flattened
from courier.autonomy.intake.clouds import Clouds
from courier.autonomy.intake.faults import Faults
from courier.core.profile import Profile
from courier.core.readings import LidarCloud, Scan
from courier.recordings.decoding import cloud_from_ros

ANY_3D = {"rings": 32, "elevations_deg": (-25.0, 15.0), "beams": 720, "field_of_view_deg": 360.0}  # if no profile says


def flattener(profile: Profile) -> Callable[[Any], Scan]:
    """It takes a `PointCloud2` from a lidar on the profile's mount."""
    if not profile.lidar.is_3d:
        profile = profile.model_copy(update={"lidar": profile.lidar.model_copy(update=ANY_3D)})
    intake = Clouds(profile, Faults())

    def scan_from_ros(message: Any) -> Scan:
        cloud = intake.admit(cloud_from_ros(LidarCloud, message))
        assert cloud
        return flattened(cloud, profile)

    return scan_from_ros
