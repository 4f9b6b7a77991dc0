"""The whole stack in PyBullet, when its clock is set back in the middle of a drive."""

from dataclasses import replace

from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health, Phase
from drives import block, start_run

BLOCKS = [block("building", *box) for box in ((-4, 3, 3, 6), (6, 2.5, 9, 6), (-1, -6, 5, -3.5), (11, -6, 13, 1))]
EPOCH_S, JUMP_S = 1000.0, 600.0


def test_motion_stops_and_the_estimators_reset_and_the_job_goes_on():
    with start_run((-4, -6, 13, 6), Pose(), BLOCKS) as run:
        step, ahead_s, estimates = run.stack.step, EPOCH_S, []

        def on_another_clock(now, readings, stalled):
            published = step(now + ahead_s, [replace(each, stamp=each.stamp + ahead_s) for each in readings], stalled)
            estimates.extend(each for each in published if isinstance(each, Estimate))
            return [replace(each, stamp=each.stamp - ahead_s) for each in published]

        def speeds_over(seconds):
            end = run.now + seconds
            while run.now < end and not run.log.status.finished:
                run.tick()
                yield abs(run.log.truths[-1].twist.v)

        run.stack.step = on_another_clock
        run.stack.mission.go_to(Pose(8, 0), EPOCH_S)
        assert list(speeds_over(2.5))[-1] > 0.8

        ahead_s -= JUMP_S
        estimates.clear()
        assert min(speeds_over(1.2)) < 0.02
        assert all(each.health is Health.LOST or "clock" in each.reason for each in estimates[2:])

        list(speeds_over(25))
        assert run.log.status.phase is Phase.DONE
        assert run.robot.state.pose.distance(Pose(8, 0)) < 0.5
        assert estimates[-1].pose.distance(run.robot.state.pose) < 0.2
        assert estimates[-1].stamp < EPOCH_S
