import numpy as np
import pytest
import shapely

from courier.bench.fleet.rush_hours import RushHours
from courier.core.messages import Zone
from courier.core.tasks import Action
from courier.fleet.orders import Request
from courier.fleet.qlearning import QTable
from courier.fleet.routes import Routes
from courier.fleet.site_model import site_model
from courier.fleet.store import Store
from courier.runs.run_config import make_config
from graphs import campus, fleet_at, place

NOON = 12 * 3600.0
ACROSS = place("Mail Room"), place("Observatory")  # by the map, along the diagonal and past the fountain


def test_the_textbook_route_converges():
    """Five squares in a row, walked one move at a time, with −1 a move and +10 for the move onto the goal."""
    origins, targets = np.array([0, 1, 2, 3, 1, 2, 3]), np.array([1, 2, 3, 4, 0, 1, 2])
    table, rng = QTable(origins, targets, 4, np.zeros(7), discount=0.9), np.random.default_rng(0)
    for _ in range(100):
        square = 0
        while square != 4:
            move = table.choose(np.flatnonzero(origins == square), 0.3, rng)
            square = targets[move]
            table.update(np.array([move]), np.array([10.0 if square == 4 else -1.0]), rate=0.5)
    assert table.values[:4] == pytest.approx([4.58, 6.2, 8, 10])


def test_epsilon_is_the_share_of_random_choices():
    table, rng = QTable(np.zeros(3, int), np.arange(1, 4), 3, [0.0, 1.0, 9.0]), np.random.default_rng(0)
    choices = [table.choose(np.array([0, 1]), 0.4, rng) for _ in range(2000)]
    assert np.bincount(choices, minlength=3) / 2000 == pytest.approx([0.2, 0.8, 0.0], abs=0.03)


def learner(store=None, epsilon=None):
    routes = Routes(site_model(*campus()).footpaths, store or Store(), np.random.default_rng(0))
    if epsilon is not None:
        routes.epsilon = lambda hour: epsilon
    return routes


def crawl(now, gap_s=0.0):
    """Along the diagonal at a third of a metre a second."""
    times = np.arange(0.0, 250.0)
    return np.column_stack((now + times + gap_s * (times // 20), np.linspace((-34, -24), (35, 24), len(times))))


def passes_the_fountain(via):
    return not via or min(np.hypot(*np.transpose(via))) < 6


def test_a_slow_path_is_avoided_at_its_hour_only_and_remembered(tmp_path):
    with Store(tmp_path / "orders.sqlite") as store:
        routes = learner(store, epsilon=0.0)
        assert routes.via(*ACROSS, NOON) == ()
        routes.learn(crawl(NOON))
        assert not passes_the_fountain(routes.via(*ACROSS, NOON + 86_400))
        assert routes.via(*ACROSS, NOON + 3600) == ()
    (later := Store()).adopt_experience(tmp_path)
    assert not passes_the_fountain(learner(later, epsilon=0.0).via(*ACROSS, NOON))


def test_time_out_of_sight_is_not_blamed_on_the_path():
    learner(store := Store()).learn(crawl(NOON, gap_s=60.0))
    assert not store.experience()


def test_exploration_decays_with_experience():
    routes = learner()
    for _ in range(25):  # of four paths each
        routes.learn(crawl(NOON))
    assert routes.epsilon(12) == pytest.approx(routes.epsilon(13) / 2)


def test_exploring_keeps_to_permitted_paths():
    routes, paths = learner(epsilon=0.5), site_model(*campus()).footpaths
    routes.close([Zone("Works", shapely.get_coordinates(shapely.box(-6, -6, 6, 6)), kind="closed")])
    tried = {routes.via(*ACROSS, NOON) for _ in range(100)} - {()}
    assert len(tried) > 1 and not any(map(passes_the_fountain, tried))
    assert not shapely.intersects(paths.lines, shapely.box(-4, 13, 4, 16)).any()  # the steps
    assert not shapely.intersects(paths.lines, shapely.box(8, -20, 30, -4)).any()  # a lawn


def test_the_dispatcher_learns_from_reports_and_sends_what_it_has_learned():
    fleet = fleet_at("Mail Room")
    fleet.dispatcher.routes.epsilon = lambda hour: 0.0
    fleet.dispatcher.routes.learn(crawl(0.0))
    timed = len(fleet.dispatcher.store.experience())
    fleet.dispatcher.submit(Request("Mail Room", "Observatory"), 0.0)
    fleet.run()
    (dropoff,) = (task for task in fleet.robots["a"].done if task.action is Action.DROPOFF)
    assert not passes_the_fountain(dropoff.via) and len(fleet.dispatcher.store.experience()) > timed + 3


def test_the_suite_shows_a_gain_only_where_a_crowd_slows_the_way(tmp_path):
    suite = RushHours(make_config(), days=1, rush_hours="8,9,10,11,12", slowdown=6.0)
    saved = suite.summarize([suite.run("0", tmp_path)])["mean_travel_time"]
    assert saved["centre_in_the_rush"]["saved_percent"] > 10 and abs(saved["no_rush"]["saved_percent"]) < 2
