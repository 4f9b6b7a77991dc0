from collections import ChainMap
from itertools import permutations

import numpy as np
import pytest

from courier.bench.fleet.workload import make_orders
from courier.core.energy import RESERVE
from courier.core.settings import Handover, load_settings
from courier.core.tasks import Action
from courier.fleet.dispatcher import STRATEGIES
from courier.fleet.forecast import plan_from_rest, waves
from courier.fleet.orders import Order
from courier.fleet.rounds import LEAST_WAVE, Carrier, Stop, follow, in_turn
from courier.fleet.site_model import site_model
from courier.fleet.solver import optimize
from graphs import campus, dispatcher_of, place

QUICK_AND_ROOMY = (), 6, Handover(loading_s=2, coming_s=6, unloading_s=2)


@pytest.fixture(scope="module")
def travel():
    return site_model(*campus()).travel


def orders_for(count, robots, seed):
    dispatcher = dispatcher_of()
    return dispatcher.submit_all(make_orders(dispatcher.travel, count, robots, seed, burden=3.0), 0.0)


def test_travel_times_agree_with_the_map(travel):
    metres, seconds = travel.between(place("-34,-24"), place("-34,24"))
    assert metres == pytest.approx(48, abs=1) and 48 / 1.5 < seconds < 48 / 0.9
    lobby, upstairs = (travel.between(place("Science Hall"), place(end))[1] for end in ("45,4", "Staff Room"))
    assert upstairs > lobby + 20


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("robots", "seed"), [(1, 0), (3, 1), (8, 2)])
def test_rounds_keep_to_capacity_and_charge(travel, strategy, robots, seed):
    orders, charges = orders_for(12, robots, seed), np.linspace(0.12, 0.09, robots)
    carriers = [Carrier(str(n), place("Cafe"), 0.0, charge, 7.0, (), 1 + n % 3) for n, charge in enumerate(charges)]
    rounds, collected = STRATEGIES[strategy](travel, carriers, orders), []
    for carrier in carriers:
        aboard, here, charge = [], carrier.place, carrier.charge
        for stop in rounds[carrier.name]:
            (aboard.append if stop.action is Action.PICKUP else aboard.remove)(stop.order)
            collected += [stop.order.id] * (stop.action is Action.PICKUP)
            here, charge = stop.place, charge - travel.charge_for(*travel.between(here, stop.place))
            assert sum(order.weight_kg for order in aboard) <= 7.0 + 1e-9 and len(aboard) <= carrier.compartments
        assert not aboard and charge - travel.charge_to_charger([here])[0] >= RESERVE
    assert 0 < len(collected) == len(set(collected))


def test_the_planner_meets_deadlines_that_only_one_sequence_can(travel):
    """One drop-off is nearer, but the observatory cannot wait. Every sequence is tried, to be sure of that."""
    carrier = Carrier("a", place("Science Hall"), 0.0, 1.0, 12.0, *QUICK_AND_ROOMY)
    near, far = (
        Order(name, carrier.place, place(name), 0.0, deadline, 1.0)
        for name, deadline in (("35,0", 400.0), ("Observatory", 60.0))
    )

    def is_on_time(stops):
        return all(
            done <= stop.order.deadline for done, stop in zip(follow(travel, carrier, stops)[0], stops, strict=True)
        )

    pickups = [Stop(Action.PICKUP, order) for order in (near, far)]
    dropoffs = permutations(Stop(Action.DROPOFF, order) for order in (near, far))
    assert [is_on_time([*pickups, *each]) for each in dropoffs] == [False, True]
    assert is_on_time(optimize(travel, [carrier], [near, far])["a"])


def test_a_backlog_is_planned_whole_and_the_same_each_time(travel):
    orders = orders_for(50, 8, 0)
    promises = plan_from_rest(optimize, travel, "abcdefgh", orders, load_settings())
    assert all(order.ready <= promises[order.id].picked_up_at < promises[order.id].delivered_at for order in orders)
    assert promises == plan_from_rest(optimize, travel, "abcdefgh", orders, load_settings())


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_flat_robot_charges_while_another_still_works(travel, strategy):
    orders = [Order(str(n), place("Cafe"), place("Library"), 400.0 * n, None, 1.0) for n in range(28)]
    carriers = [Carrier("flat", place("Cafe"), 0.0, RESERVE, 12.0), Carrier("full", place("Library"), 0.0, 1.0, 12.0)]
    first, second = ({p.robot for p in wave.values()} for wave in waves(STRATEGIES[strategy], travel, carriers, orders))
    assert first == {"full"} and "flat" in second


def test_on_a_long_day_the_robots_charge_in_turn(travel):
    """An order a minute for five hours. If all worked until they were flat, none would collect for half an hour."""
    places, rng = [place(name) for name in ("Mail Room", "Library", "Cafe", "Observatory")], np.random.default_rng(0)
    ends = (rng.choice(len(places), 2, replace=False) for _ in range(300))
    orders = [Order(str(n), places[a], places[b], 60.0 * n, 60.0 * n + 900, 2.0) for n, (a, b) in enumerate(ends)]
    carriers = [Carrier(name, places[0], 0.0, 0.4, 12.0, *QUICK_AND_ROOMY) for name in "abcd"]
    promises = dict(ChainMap(*waves(optimize, travel, carriers, orders)))
    assert not any(promises[order.id].is_late_for(order) for order in orders)
    assert np.diff(sorted(promise.picked_up_at for promise in promises.values())).max() < 600


def test_waves_take_orders_in_turn(travel):
    rng, taken = np.random.default_rng(0), []
    times = rng.uniform(0, 1000, (60, 2)).cumsum(axis=1)
    waiting = [Order(str(n), place("Cafe"), place("Library"), ready, due, 1.0) for n, (ready, due) in enumerate(times)]

    def watched(travel, carriers, wave):
        assert wave == in_turn([order for order in waiting if order not in taken], carriers[0].free_at)[:LEAST_WAVE]
        taken.extend(wave)
        return STRATEGIES["nearest"](travel, carriers, wave)

    list(waves(watched, travel, [Carrier("a", place("Cafe"), 0.0, 1.0, 12.0)], waiting))
    assert len(taken) == 60
