import math
from dataclasses import replace

import numpy as np
import pytest

from blocks import SETTINGS, SQUARE, Walk, level_of, walls_of
from courier.autonomy.localization.global_localizer import GlobalLocalizer
from courier.autonomy.localization.scan_filter import Sweep
from courier.core.geometry import Pose
from courier.core.messages import Health, Markers, Phase, Sighting
from courier.world.model import Marker, Place
from scans import CENTRED, scan_of

RVIZ = (0.5, 0.5, 0.2618)
TWINS = [(x + west, south, x + east, north) for x in (0, 90) for west, south, east, north in SQUARE]
TWINS_BOUNDS = (-20, -16, 140, 16)


def healths(told):
    return list(dict.fromkeys(estimate.health for estimate, _, _ in told))


def ends_well_and_was_never_sure_but_wrong(told):
    sure_errors = [error for estimate, error, _ in told if estimate.health is Health.GOOD]
    return told[-1][0].health is Health.GOOD and told[-1][1] < 0.1 and max(sure_errors) < 0.5


def test_scans_correct_large_wheels_and_a_biased_gyro():
    walk = Walk(SQUARE, Pose(-6)).tell(Pose(-6.2, 0.2, 0.1), (0.15, 0.15, 0.1))
    estimate, error_m, cap = walk.go(12, v=1, wheel_scale=1.05)[-1]
    assert error_m < 0.08  # the wheels alone are 0.6 m out
    assert (estimate.health, cap) == (Health.GOOD, math.inf)


def test_it_follows_a_base_that_reports_reversing_as_going_forward():
    told = Walk(SQUARE, Pose(4), gyro=False).tell(Pose(4)).go(4, v=-1, wheel_scale=-1)
    assert healths(told) == [Health.GOOD]
    assert max(error for _, error, _ in told) < 0.2


def test_growing_uncertainty_slows_and_then_stops_the_robot():
    walk = Walk([(150, 150, 160, 160)], Pose(), (-200, -200, 200, 200), gyro=False).tell(Pose())
    told = walk.go(45, v=1.5)
    caps = [cap for _, _, cap in told]
    assert healths(told) == list(Health)
    assert caps == sorted(caps, reverse=True)
    assert (caps[0], caps[-1]) == (math.inf, 0)
    assert len({cap for cap in caps if 0 < cap < 1.5}) > 10


@pytest.mark.parametrize("truth", [Pose(1, -0.5, 0.7), Pose(-14, 2, -2.5)])
def test_it_finds_itself_with_no_starting_pose_and_without_moving(truth):
    told = Walk(SQUARE, truth).go(4)
    assert told[0][0].health is Health.LOST
    assert told[0][2] == 0
    assert ends_well_and_was_never_sure_but_wrong(told)


def test_it_stays_lost_between_twin_squares_until_it_sees_what_sets_them_apart():
    annex = (82, 33, 112, 40)  # out of range at first
    walk = Walk([*TWINS, annex], Pose(97.5, 0, math.pi / 2), (-20, -16, 140, 48))
    waiting = walk.go(3)
    assert healths(waiting) == [Health.LOST]
    assert "cannot yet tell" in waiting[-1][0].reason
    assert waiting[-1][0].covariance[0, 0] > 45**2
    assert ends_well_and_was_never_sure_but_wrong(walk.go(8, v=1.5))


def test_gnss_tells_twin_squares_apart():
    assert ends_well_and_was_never_sure_but_wrong(Walk(TWINS, Pose(91, 0, 2), TWINS_BOUNDS, gnss=True).go(4))


def test_it_stays_lost_in_a_place_that_is_not_on_the_map():
    walk = Walk(SQUARE, Pose(-4))
    walk.walls = walls_of([(-10, 4, 0, 12), (3, 2, 8, 9), (12, -3, 16, 6), (-12, -12, 5, -7)])
    assert healths(walk.go(3, v=1.5)) in ([], [Health.LOST])


@pytest.mark.parametrize(("stamp", "sigmas"), [(0.0, RVIZ), (1.7e9, RVIZ), (0.0, (0, 0, 0))])
def test_a_rough_click_in_rviz_settles_which_twin_it_is(stamp, sigmas):
    walk = Walk(TWINS, Pose(91, 0, 2), TWINS_BOUNDS)
    walk.go(0.5)
    assert ends_well_and_was_never_sure_but_wrong(walk.tell(Pose(92.5, -1.2, 2.5), sigmas, stamp).go(1.5))


def test_an_initial_pose_that_is_not_a_number_is_ignored():
    walk = Walk(SQUARE, Pose()).tell(Pose())
    walk.go(0.2)
    assert ends_well_and_was_never_sure_but_wrong(walk.tell(Pose(math.nan)).go(0.3))


@pytest.mark.parametrize("carried", [Pose(5), Pose(-5), Pose(3, -4), Pose(-4, -3, 2)])
def test_a_kidnap_in_any_direction_is_noticed_and_mended(carried):
    walk = Walk(SQUARE, Pose(0, 1)).tell(Pose(0, 1))
    walk.go(1)
    walk.truth = walk.truth.compose(carried)
    assert walk.go(1.5)[-1][2] == 0
    assert ends_well_and_was_never_sure_but_wrong(walk.go(4))


def test_a_5_m_kidnap_near_buildings_stops_the_robot_within_3_s_and_then_it_goes_on():
    drives = pytest.importorskip("drives")  # a robot's install has no simulator
    with drives.start_run((-14, -14, 18, 14), Pose(-8, 2), [drives.block("building", *b) for b in SQUARE]) as run:
        run.stack.mission.go_to(Pose(3, 0, math.nan), run.now)
        while run.robot.state.twist.v < 1.2:
            run.tick()
        physics, body, kidnapped_at = run.simulator.physics, run.robot.base.id, run.now
        (x, y, z), turn = physics.getBasePositionAndOrientation(body)
        velocity = physics.getBaseVelocity(body)
        physics.resetBasePositionAndOrientation(body, (x, y - 5, z), turn)
        physics.resetBaseVelocity(body, *velocity)
        while not run.robot.state.twist.is_still and run.now < kidnapped_at + 3:
            run.tick()
        assert run.robot.state.twist.is_still
        assert run.log.safety.cause == "localization"
        while not run.log.status.finished:
            run.tick()
    assert run.log.status.phase is Phase.DONE
    assert run.log.truths[-1].pose.distance(Pose(3, 0)) < 0.5


@pytest.mark.parametrize("bearings", [np.arange(12) * 30, 24 + np.arange(12) * 12], ids=["all round", "on one side"])
def test_40_percent_of_beams_blocked_by_people_raises_no_alarm(bearings):
    walk, shares = Walk(SQUARE, Pose(-4)).tell(Pose(-4)), []

    def spoil(scan):
        shares.append(np.mean(scan.ranges < 2.4))
        return scan

    def people():
        angles = np.radians(bearings) + 0.2 * math.sin(walk.now)
        return [(walk.truth.x + 1.8 * math.cos(angle), 1.8 * math.sin(angle), 0.2) for angle in angles]

    walk.people, walk.spoil = people, spoil
    told = walk.go(8, v=1)
    assert min(shares) >= 0.4
    assert {(estimate.health, cap) for estimate, _, cap in told} == {(Health.GOOD, math.inf)}
    assert told[-1][1] < 0.1


def test_walls_that_give_no_echo_raise_no_alarm():
    walk = Walk(SQUARE, Pose()).tell(Pose())
    walk.spoil = lambda scan: replace(scan, ranges=np.where(np.arange(360) % 40 < 28, np.inf, scan.ranges))
    assert healths(walk.go(3)) == [Health.GOOD]


@pytest.mark.parametrize(
    "changes", [{"ranges": np.empty(0)}, {"ranges": np.full(360, np.nan)}, {"angle_step": 0.0}, {"angle_min": math.nan}]
)
def test_a_broken_scan_neither_moves_nor_finds_the_robot(changes):
    placed, unplaced = Walk(SQUARE, Pose()).tell(Pose()), Walk(SQUARE, Pose())
    placed.spoil = unplaced.spoil = lambda scan: replace(scan, **changes)
    assert ends_well_and_was_never_sure_but_wrong(placed.go(1.5))
    assert unplaced.go(1.5) == []


def test_a_marker_ends_being_lost_and_one_that_was_moved_is_not_believed():
    marker, truth = Marker(7, Pose(2, 0, math.pi)), Pose(0, 0.4, -0.2)
    walk = Walk([(150, 150, 160, 160)], truth, places=(Place("Door", 1, 0, marker=marker),))

    def see(seen, number=marker.id):
        walk.localizer.observe(Markers(walk.now, (Sighting(number, truth.to(seen), 1e-4 * np.eye(3)),)), walk.now)
        return walk.go(0.2)

    assert see(marker.pose, number=8) == []
    assert ends_well_and_was_never_sure_but_wrong([step for _ in range(10) for step in see(marker.pose)])
    assert ends_well_and_was_never_sure_but_wrong([step for _ in range(10) for step in see(Pose(2, 2, math.pi))])


def test_the_first_twin_that_a_slow_search_comes_to_does_not_win():
    far_twins = [(x + west, south, x + east, north) for x in (0, 300) for west, south, east, north in SQUARE]
    global_localizer = GlobalLocalizer(level_of(far_twins, (-16, -16, 330, 16)), SETTINGS.map_error_m)
    elsewhere, square = (Sweep(scan_of(walls), CENTRED, Pose()) for walls in ([((-4, 3), (4, 3))], walls_of(SQUARE)))
    global_localizer.look(elsewhere, 0.0, Pose(), None)
    global_localizer.search(shares=1000)  # so it has been over the whole map once, but with another view
    for second in range(1, 12):
        global_localizer.look(square, second, Pose(30), None)
        global_localizer.search(shares=int(second % 4 == 1))
        assert not global_localizer.is_sure
    assert any(hypothesis.is_at(Pose(), 0.5) for hypothesis in global_localizer.hypotheses)
