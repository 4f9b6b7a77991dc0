"""What a robot's report means for an order that it was sent for. Hearing the same report again changes nothing."""

from dataclasses import replace

from courier.autonomy.mission.failures import FAILURES, NEED_HELP, SEND_BACK
from courier.core.messages import Phase
from courier.core.tasks import Action, Report, Task
from courier.fleet.orders import CANCELLED, Order, Status

MAX_TRIES = 3  # at one stop
NOT_THE_ORDERS_FAULT = NEED_HELP - {"no_progress"} | {"no_room"}  # it may be stuck where the order sent it


def account(order: Order, task: Task | None, report: Report, now: float) -> Order:
    """`task` is the last that the robot was given, unless it is already known to be finished."""
    aboard, status = order.id in report.aboard, report.status
    its_task = task if task and task.order == order.id else None
    is_current = task is None or report.task == task.id
    if order.loaded and not aboard:
        return _unloaded(order, its_task if is_current else None, report, now)
    if aboard and not order.loaded:
        return replace(order, picked_up_at=now, failed_by=(), held="", reason=order.reason if order.failure else "")
    if its_task and is_current and status.phase is Phase.FAILED:
        return _failed(order, its_task.action, status.failure, now)
    if not aboard and is_current and (not its_task or status.finished):  # only now is it sure not to load the parcel
        return released(order, now)
    return order


def released(order: Order, now: float) -> Order:
    """For any robot to collect, unless it has been cancelled meanwhile."""
    order = replace(order, robot="", picked_up_at=None, stranded="")
    return _closed(order, Status.CANCELLED, now) if order.failure else order


def cancelled(order: Order, now: float) -> Order:
    order = replace(order, failure=CANCELLED, reason=FAILURES[CANCELLED], failed_by=())
    return order if order.robot else released(order, now)


def with_its_sender(order: Order, now: float) -> Order:
    """A simulation that starts afresh has every parcel back where it came from."""
    if order.loaded and order.failure:
        return _closed(order, Status.RETURNED, now)
    return released(replace(order, failed_by=()), now)


def left_behind(order: Order, now: float) -> Order:
    """Its robot has been taken out of the fleet."""
    if not order.loaded:
        return released(order, now)
    reason = f"the parcel was aboard {order.robot} when that was taken out of the fleet"
    return _closed(replace(order, failure="no_parcel", reason=reason), Status.FAILED, now)


def _unloaded(order: Order, task: Task | None, report: Report, now: float) -> Order:
    action, status = task and task.action, report.status
    if action is Action.RETURN and status.phase is Phase.DONE:
        return _closed(order, Status.RETURNED, now)
    if action is Action.DROPOFF and (status.phase is Phase.DONE or status.failure == "no_recipient"):  # or came late
        return _closed(order, Status.DELIVERED, now)
    reason = f"the parcel is no longer aboard {order.robot}: an operator took it out, or the robot lost its memory"
    return _closed(replace(order, failure="no_parcel", reason=reason), Status.FAILED, now)


def _failed(order: Order, action: Action, failure: str, now: float) -> Order:
    robot, why = order.robot, FAILURES.get(failure, failure)
    if failure not in NOT_THE_ORDERS_FAULT:
        order = replace(order, failed_by=(*order.failed_by, robot))
    given_up = len(order.failed_by) >= MAX_TRIES
    if action is Action.PICKUP and not order.failure:
        order = replace(released(order, now), reason=f"{robot} could not collect it: {why}")
        return _closed(replace(order, failure=failure), Status.FAILED, now) if given_up else order
    if action is Action.PICKUP:
        return released(order, now)
    if action is Action.DROPOFF and (given_up or failure in SEND_BACK - {"way_taken"}):
        return replace(order, failure=failure, reason=why, failed_by=())
    return replace(order, failed_by=order.failed_by[-MAX_TRIES:])  # the way back is tried for as long as it takes


def _closed(order: Order, outcome: Status, now: float) -> Order:
    return replace(order, outcome=outcome, finished_at=now, stranded="", held="")
