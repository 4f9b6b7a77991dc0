"""The assistant on ray-cast scans: what it believes, and that the operator keeps authority."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from courier.autonomy.teleop.assistant import Assistant
from courier.autonomy.teleop.belief import Belief
from courier.autonomy.teleop.gaps import find_gaps
from courier.autonomy.teleop.targets import Target
from courier.core.geometry import Pose, Twist
from courier.core.messages import BaseCommand, Estimate, Health, People
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import clearance, packed, swept_distances
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.core.visibility import View
from courier.world.model import Level, Place, World
from drives import block
from scans import CENTRED, box_walls, scan_of

PROFILE, SETTINGS = load_profile(), load_settings()
STEP_S = 0.05


def wall_with_door(x=3.0, y=0.0, width=0.8):
    return box_walls(x - 0.1, -6, x + 0.1, y - width / 2) + box_walls(x - 0.1, y + width / 2, x + 0.1, 6)


def place_at(x, y):
    return Target("place", np.array((x, y, 0.0, 0.0)), 0.0)


class Drive:
    """The assistant on an ideal base, with no gate behind it."""

    def __init__(self, walls=(), pose=Pose(), places=(), features=(), walker=None, health=Health.GOOD):  # noqa: B008
        self.assistant = Assistant(World("test", (Level((-20, -20, 20, 20), features),), places), PROFILE, SETTINGS)
        self.walls, self.walker, self.health = walls, walker, health
        self.states, self.now = [np.array((*pose, 0.0, 0.0))], 1.0

    @property
    def pose(self):
        return Pose(*self.states[-1][:3].tolist())

    def step(self, asked, strength=1.0):
        now, pose, discs = self.now, self.pose, []
        heard = [Odometry(now, pose, Twist(*self.states[-1][3:])), Estimate(now, 0, pose, np.eye(3), pose, self.health)]
        if self.walker:
            position, velocity = np.array(self.walker(now)).reshape(2, 1, 2)
            heard.append(People(now, np.arange(1), position, velocity, np.zeros(1), np.zeros(1)))
            discs.append((*position[0], 0.2))
        for message in (*heard, scan_of(self.walls, discs, pose, now)):
            self.assistant.observe(message, now)
        given, self.intents = self.assistant.help(asked, now, strength)
        self.assistant.observe(BaseCommand(now, given), now)
        self.states.append(roll_out(self.states[-1], np.array([given], float), STEP_S, Ramps.of(PROFILE.limits))[-1])
        self.now += STEP_S
        return given

    def hold(self, asked, seconds, strength=1.0):
        return [self.step(asked, strength) for _ in range(round(seconds / STEP_S))]

    def least_clearance(self, outlines):
        points = np.concatenate([np.linspace(*edge, 400) for edge in outlines])
        return swept_distances(np.array(self.states), points, PROFILE.body.hull).min()


def test_one_update_of_the_belief_matches_bayes_rule_by_hand():
    belief = Belief()
    belief.update([place_at(3, 0), place_at(0, 3)], Twist(1.0, 0.5), [Pose()], 0.15)

    prior = np.array((math.exp(-1), math.exp(-1 - 1.5), 0.2))  # 3 m ahead, 3 m abeam, and neither
    turn = 0.5 * (1 - math.exp(-0.15 / 0.25))
    aimless, ahead = norm.pdf(turn, 0, 0.8), norm.pdf(turn, 0, 0.3)
    abeam = norm.pdf(turn, 1.0, 0.7) * math.exp(-((math.pi / 2 / 1.2) ** 2))
    posterior = prior * (0.2 * aimless + 0.8 * np.array((ahead, abeam, aimless)))
    assert belief.probabilities == pytest.approx(posterior / posterior.sum())


def test_the_belief_lets_go_within_a_second_however_long_it_was_held():
    belief, targets = Belief(), [place_at(4, 2), place_at(4, -2)]
    for turn, steps, likeliest in ((0.7, 400, 0), (-0.7, 20, 1)):
        for _ in range(steps):
            belief.update(targets, Twist(1.0, turn), [Pose()], STEP_S)
        assert belief.probabilities[likeliest] > 0.5


def test_the_belief_does_not_depend_on_how_often_input_comes():
    beliefs, targets = (Belief(), Belief()), [place_at(4, 2), place_at(4, -2)]
    for belief, rate_hz in zip(beliefs, (20, 50), strict=True):
        for _ in range(rate_hz):
            belief.update(targets, Twist(1.0, 0.3), [Pose()], 1 / rate_hz)
    assert beliefs[0].probabilities == pytest.approx(beliefs[1].probabilities, abs=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_a_door_is_found_where_it_is_and_a_slit_or_a_plain_wall_is_not(seed):
    rng = np.random.default_rng(seed)
    pose = Pose(rng.uniform(0, 1.5), rng.uniform(-1, 1), rng.uniform(-3, 3))

    def gaps(width):
        view = View(scan_of(wall_with_door(width=width) + box_walls(-3, -6, 7, 6), pose=pose, rng=rng), CENTRED)
        return find_gaps(view.points, view.origin, 0.63, 1.55, 5.0)

    assert len(found := gaps(0.85))
    assert pose.apply(found[:, :2]) == pytest.approx(np.tile((3, 0), (len(found), 1)), abs=0.15)
    assert pose.rotate(found[:, 2:])[:, 0].min() > math.cos(math.radians(15))
    assert len(gaps(0.4)) == len(gaps(0.0)) == 0


def test_the_clearance_kernel_matches_the_shared_footprint():
    rng = np.random.default_rng(0)
    for pose in rng.uniform(-1, 1, (20, 3)):
        points = rng.uniform(-2, 2, (30, 2))
        found = clearance(
            packed(points), pose[0], pose[1], math.cos(pose[2]), math.sin(pose[2]), PROFILE.body.hull, 0.0
        )
        assert found == pytest.approx(min(1, swept_distances(pose[None], points, PROFILE.body.hull).min()), abs=2e-4)


@pytest.mark.parametrize("seed", range(8))
def test_whatever_is_asked_it_is_never_faster_and_never_collides(seed):
    rng = np.random.default_rng(seed)
    walls = wall_with_door(1.5, rng.uniform(-1, 1)) + box_walls(-1.5, -1.8, 4, 1.8)
    drive = Drive(walls, places=(Place("Desk", 0.5, 1.0),))
    for _ in range(12):
        asked = Twist(*(rng.uniform((-1, -1.8), (1.5, 1.8)) * (rng.random(2) < 0.75)).tolist())
        strength = rng.uniform(0.05, 1)
        for given in drive.hold(asked, 0.6, strength):
            assert min(asked.v, 0) <= given.v <= max(asked.v, 0)
            added = given.w - np.clip(given.w, min(asked.w, 0), max(asked.w, 0))
            assert abs(added) <= strength * 2.5 * abs(asked.v) + 1e-9  # so no input is no motion
        assert sum(intent.probability for intent in drive.intents) == pytest.approx(1)
    assert drive.least_clearance(walls) > 0


def test_help_grows_with_its_strength_from_none_at_all():
    def steered_rad(strength):
        drive = Drive(wall_with_door(y=0.6))
        drive.hold(Twist(0.8, 0.0), 0.8, strength)
        return drive.pose.yaw

    assert 0 == steered_rad(0.0) < steered_rad(0.1) < steered_rad(1.0)


def test_with_nothing_near_the_input_is_passed_on_exactly():
    drive = Drive()
    for asked in (Twist(1.2, 0.37), Twist(-0.4, 0.0), Twist(0.0, -1.1)):
        assert set(drive.hold(asked, 0.3)) == {asked}
    assert [intent.name for intent in drive.intents] == ["none of these"]


def test_insisting_wins_over_a_target_that_is_believed_in():
    drive = Drive(places=(Place("Library", 10, 0),))
    drive.hold(Twist(0.5, 0.0), 2.0)
    assert (drive.intents[0].name, drive.intents[0].probability > 0.8) == ("Library", True)
    given = drive.hold(asked := Twist(0.5, 0.17), 2.5)
    assert given[10].w < asked.w
    assert set(given[-10:]) == {asked}


def test_insisting_on_a_wall_ends_close_in_front_of_it():
    drive = Drive(walls := box_walls(2, -9, 3, 9))
    drive.hold(Twist(0.6, 0.0), 5.0)
    assert 0.03 < drive.least_clearance(walls) < 0.25


def test_a_lost_robot_offers_gaps_but_no_places():
    drive = Drive(wall_with_door(), places=(Place("Library", 2, 0),), health=Health.LOST)
    drive.hold(Twist(0.5, 0.0), 1.0)
    assert [intent.name for intent in drive.intents] == ["gap", "none of these"]
    assert drive.intents[0].x == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("side", [-1, 1])
def test_it_steers_round_a_post_on_the_side_away_from_mapped_steps(side):
    steps = block("steps", 1, min(0.5 * side, 3 * side), 5, max(0.5 * side, 3 * side))
    drive = Drive(box_walls(2.9, -0.05, 3, 0.05), features=(steps,))
    drive.hold(Twist(0.8, 0.0), 4.5)
    assert drive.pose.x > 3
    assert drive.pose.y * side < -0.3


@pytest.mark.parametrize("bearing_deg", [-120, -105, -90, 90, 120, 150, 180])
def test_it_gets_past_someone_who_walks_across_its_way_or_stands_when_they_touch_it(bearing_deg):
    velocity = 1.2 * np.array((math.cos(math.radians(bearing_deg)), math.sin(math.radians(bearing_deg))))
    drive = Drive(walker=lambda now: ((3, 0) + velocity * (now - 3.6), velocity))
    for _ in range(110):
        drive.step(Twist(1.3, 0.0))
        gap_m = swept_distances(drive.states[-1][None], drive.walker(drive.now)[0][None], PROFILE.body.hull)[0]
        if gap_m < 0.2:
            break
    assert drive.states[-1][3] < 0.05 if gap_m < 0.2 else drive.pose.x > 3.5
