import numpy as np
import pytest
import shapely

from courier.bench.fleet.dispatching import Dispatching
from courier.bench.fleet.workload import make_orders
from courier.core.errors import InputError
from courier.core.messages import Zone
from courier.core.tasks import Action
from courier.fleet.orders import Conflict, Request, Status
from courier.runs.run_config import make_config
from graphs import campus, dispatcher_of, fleet_at, place

PARCEL = Request("Cafe", "Library")


def under_way(fleet, status, request=PARCEL):
    """Order a parcel, and run until it has this status."""
    order = fleet.dispatcher.submit(request, fleet.now)
    fleet.run(lambda: fleet.dispatcher.store.order(order.id).status is status, limit_s=600)
    assert fleet.dispatcher.store.order(order.id).status is status
    return lambda: fleet.dispatcher.store.order(order.id)


def handled(robot):
    return [(task.action, task.place.name) for task in robot.done if task.order]


def test_each_parcel_is_carried_once_over_a_lossy_link():
    fleet = fleet_at("Cafe", "Library", "Engineering", loss=0.2)
    orders = fleet.dispatcher.submit_all(make_orders(fleet.dispatcher.travel, 12, 3, 0), 0.0)
    fleet.run()
    done = sorted((task.order, task.action) for robot in fleet.robots.values() for task in robot.done if task.order)
    assert done == sorted((order.id, action) for order in orders for action in (Action.PICKUP, Action.DROPOFF))
    assert all(o.status is Status.DELIVERED and o.picked_up_at >= o.ready for o in fleet.dispatcher.orders())


def test_the_planner_is_less_late_than_the_nearest_robot(tmp_path):
    row = Dispatching(make_config(), orders=16, robots=3, burden=2.0, loss=0.0).run("0", tmp_path)
    assert row["success"] and row["planner_mean_lateness_s"] < row["nearest_mean_lateness_s"]


def test_an_absent_recipient_means_a_return_trip():
    fleet = fleet_at("Cafe", absent=["Library"])
    order = under_way(fleet, Status.RETURNING)
    fleet.run()
    assert (order().status, order().failure) == (Status.RETURNED, "no_recipient")
    assert handled(fleet.robots["a"]) == [(Action.PICKUP, "Cafe"), (Action.RETURN, "Cafe")]


@pytest.mark.parametrize("trouble", ["stopped", "silent", "stuck"])
def test_another_robot_collects_for_one_that_fails(trouble):
    fleet = fleet_at("Engineering", "Observatory")
    order = under_way(fleet, Status.COLLECTING)
    fleet.run(lambda: False, limit_s=5)
    assert order().robot == "a"
    if trouble == "stuck":
        fleet.robots["a"].fail("no_progress")
    fleet.robots["a"].stopped, fleet.cut = trouble == "stopped", {"a"} if trouble == "silent" else set()
    fleet.run()
    assert (order().status, order().robot) == (Status.DELIVERED, "b") and not handled(fleet.robots["a"])


def test_a_parcel_aboard_a_stopped_robot_waits_for_it():
    fleet = fleet_at("Cafe", "Mail Room")
    order = under_way(fleet, Status.ABOARD)
    fleet.robots["a"].stopped = True
    fleet.run(limit_s=100)
    assert order().status is Status.STRANDED and "aboard a" in order().explanation
    assert "emergency stop" in fleet.dispatcher.stuck()
    fleet.robots["a"].stopped = False
    fleet.run()
    assert order().status is Status.DELIVERED and not handled(fleet.robots["b"])


def test_a_low_robot_charges_before_it_collects():
    fleet = fleet_at("Mail Room")
    fleet.robots["a"].charge = 0.07
    under_way(fleet, Status.DELIVERED)
    assert fleet.now > 200 and fleet.robots["a"].charge > 0.08


def test_a_low_robot_spends_a_short_wait_on_the_charger():
    fleet = fleet_at("Mail Room")
    fleet.robots["a"].charge = 0.11
    order = under_way(fleet, Status.ABOARD, Request("Mail Room", "Cafe", ready=200.0))
    assert order().picked_up_at < 230 + fleet.dispatcher.handover.loading_s and fleet.robots["a"].charge > 0.14


def test_one_of_a_busy_fleet_charges_before_all_run_low_and_then_works_again():
    fleet = fleet_at("Mail Room", "Cafe", "Library", strategy="nearest")
    for robot in fleet.robots.values():
        robot.charge = 0.3
    fleet.dispatcher.submit_all([Request("Cafe", "Library", 60.0 * n) for n in range(60)], 0.0)
    fleet.run(limit_s=600)
    charging = [robot for robot in fleet.robots.values() if robot.charge > 0.4]
    assert len(charging) == 1 and [robot for robot in fleet.robots.values() if not handled(robot)] == charging
    charging[0].charge = 0.97
    fleet.run(limit_s=600)
    assert handled(charging[0])


@pytest.mark.parametrize(
    ("status", "outcome", "stops"),
    [
        (Status.WAITING, Status.CANCELLED, 0),
        (Status.COLLECTING, Status.CANCELLED, 0),
        (Status.ABOARD, Status.RETURNED, 2),
    ],
)
def test_cancelling(status, outcome, stops):
    order = under_way(fleet := fleet_at("Engineering"), status)
    fleet.dispatcher.cancel(order().id, fleet.now)
    fleet.run()
    assert order().status is outcome and len(handled(fleet.robots["a"])) == stops


def test_a_delivered_order_cannot_be_cancelled():
    order = under_way(fleet := fleet_at("Cafe"), Status.DELIVERED)
    with pytest.raises(Conflict, match="too late"):
        fleet.dispatcher.cancel(order().id, fleet.now)


def test_a_key_orders_once():
    dispatcher, request = dispatcher_of(), Request("Cafe", "Library", key="k")
    first, again = dispatcher.submit(request, 0.0), dispatcher.submit(request, 9.0)
    assert dispatcher.orders() == [first] == [again]
    with pytest.raises(Conflict, match="other details"):
        dispatcher.submit(Request("Cafe", "Engineering", key="k"), 9.0)


def test_the_code_goes_to_the_robot_and_into_no_snapshot():
    fleet = fleet_at("Engineering")
    under_way(fleet, Status.COLLECTING, Request("Cafe", "Library", code="open-sesame"))
    brief = fleet.dispatcher.brief("a", fleet.now)
    assert brief.task.code == "open-sesame" and not fleet.dispatcher.robots()[0].task.code
    assert "sesame" not in repr((brief, fleet.dispatcher.robots(), fleet.dispatcher.orders()))


def works_round(name):
    middle = shapely.Point(place(name).x, place(name).y)
    return [Zone("works", np.array(middle.buffer(6, 2).exterior.coords), kind="closed")]


@pytest.mark.parametrize("ends", [("Mail Room", "Library"), ("Library", "Mail Room")])
def test_an_order_that_a_closure_shuts_off_is_refused_before_loading(ends):
    dispatcher = dispatcher_of()
    dispatcher.close_paths(works_round("Library"), 0.0)
    with pytest.raises(InputError, match="closed now, 'Library'"):
        dispatcher.submit(Request(*ends), 0.0)
    dispatcher.close_paths([], 0.0)
    assert dispatcher.submit(Request(*ends), 0.0).status is Status.WAITING


@pytest.mark.parametrize("status", [Status.WAITING, Status.COLLECTING])
def test_an_order_from_before_a_closure_is_held_with_its_cause_until_the_way_reopens(status):
    order = under_way(fleet := fleet_at("Engineering"), status)
    fleet.dispatcher.close_paths(works_round("Library"), fleet.now)
    fleet.run(limit_s=300)
    assert (order().status, handled(fleet.robots["a"])) == (Status.WAITING, [])
    assert "closed now, 'Library'" in order().explanation and "'Library'" in fleet.dispatcher.stuck()
    fleet.dispatcher.close_paths([], fleet.now)
    fleet.run()
    assert (order().status, order().explanation) == (Status.DELIVERED, "")


def test_a_parcel_with_no_way_back_returns_as_soon_as_the_way_reopens():
    order = under_way(fleet := fleet_at("Cafe", absent=["Library"]), Status.RETURNING)
    for _ in range(600):
        fleet.robots["a"].fail("no_path")
        fleet.tick()
    assert order().status is Status.STRANDED and "no way through" in order().explanation
    fleet.dispatcher.close_paths([], fleet.now)
    fleet.run(limit_s=3)
    assert order().status is Status.RETURNING
    fleet.run()
    assert order().status is Status.RETURNED


def test_an_order_to_the_pond_is_refused_before_loading():
    pond = next(feature for feature in campus()[0].levels[0].features if feature.kind == "water")
    middle, dispatcher = pond.shape.representative_point(), dispatcher_of()
    with pytest.raises(InputError, match=r"(?i)water|pond"):
        dispatcher.submit(Request("Cafe", f"{middle.x:.1f},{middle.y:.1f}"), 0.0)
    assert not dispatcher.orders()


def test_an_idle_robot_goes_back_to_where_most_orders_begin():
    fleet = fleet_at("Mail Room")
    fleet.dispatcher.submit_all([Request("Mail Room", "Library")] * 3, 0.0)
    fleet.run()
    fleet.run(until=lambda: False, limit_s=150)
    assert fleet.dispatcher.travel.between(fleet.robots["a"].place, place("Mail Room"))[0] < 15
