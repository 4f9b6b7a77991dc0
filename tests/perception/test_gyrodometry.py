import pytest

from courier.geometry import Pose, Twist
from courier.perception.gyrodometry import Gyrodometry
from courier.readings import Imu, Odometry


@pytest.mark.parametrize(("gyro_rps", "turned"), [(0.7, 0.7), (1.02, 1.0)], ids=["slip", "bias"])
def test_the_gyro_corrects_slip_and_its_bias_stays_out(gyro_rps, turned):
    motion = Gyrodometry()
    for tick in range(41):  # the wheels report a turn of one radian in one second
        motion.observe(Odometry(tick / 40, Pose(yaw=tick / 40), Twist(0, 1)))
        motion.observe(Imu(tick / 40, (0, 0, gyro_rps), (0, 0, 9.81)))
    steady, wheels = motion.poses_at(1.0)
    assert (steady.yaw, wheels.yaw) == pytest.approx((turned, 1.0))
