"""The mission's states and events. A table gives the state after each event, and one that it does not list is ignored.

`Control` and `Activity` hold side by side, so a job goes on from where it was paused. `Docking` and `Gap` last for one
approach to a marker, and for one crossing.
"""

from enum import Enum, auto
from typing import Generic, TypeVar


class Event(Enum):
    # The job.
    NEW_JOB = auto()
    SET_OFF = auto()  # for the next stop
    ARRIVED = auto()
    JOB_OVER = auto()
    # Each report of the gate is one of the first three.
    LATCHED = auto()
    OPERATOR = auto()
    NO_OPERATOR = auto()
    RESUME = auto()
    MOVED_BY_OPERATOR = auto()
    # Each step on the way is one of these.
    POSE_LOST = auto()
    PASSAGE_SHUT = auto()
    PLACE_TAKEN = auto()
    OFF_TARGET = auto()
    ON_TARGET = auto()
    # Near a marker.
    NEAR_DOCK = auto()
    FAR_FROM_DOCK = auto()
    DOCKING_FAILED = auto()
    # At a kerb.
    READY = auto()
    NOT_READY = auto()
    CANNOT_SEE = auto()


class Control(Enum):
    """Whether the job may go on."""

    IDLE = auto()
    RUNNING = auto()
    PAUSED = auto()  # by an emergency stop, and after its reset too
    TAKEN_OVER = auto()


class Activity(Enum):
    """What the robot does for the job's next stop."""

    IDLE = auto()
    DRIVING = auto()
    LOST = auto()
    WAITING = auto()  # at a door, a lift or a crossing, or in the lift
    QUEUING = auto()  # short of a place that another robot has
    SETTLING = auto()  # on target, and coming to rest
    AT_STOP = auto()
    DISPLACED = auto()  # an operator has driven it from the stop, so it must go back


class Docking(Enum):
    ON_ROUTE = auto()
    DOCKING = auto()
    GIVEN_UP = auto()


class Gap(Enum):
    NOT_READY = auto()
    WATCHING = auto()
    ASKING = auto()  # for a go-ahead


State = TypeVar("State", bound=Enum)
Table = dict[State, dict[Event, State]]

_JOB = {Event.NEW_JOB: Control.RUNNING, Event.JOB_OVER: Control.IDLE}
CONTROL: Table[Control] = {
    Control.IDLE: _JOB,
    Control.RUNNING: _JOB | {Event.LATCHED: Control.PAUSED, Event.OPERATOR: Control.TAKEN_OVER},
    Control.PAUSED: _JOB | {Event.RESUME: Control.RUNNING, Event.OPERATOR: Control.TAKEN_OVER},
    # Handing back is as deliberate as resuming.
    Control.TAKEN_OVER: _JOB | {Event.LATCHED: Control.PAUSED, Event.NO_OPERATOR: Control.RUNNING},
}

_STOPS = {Event.SET_OFF: Activity.DRIVING, Event.ARRIVED: Activity.AT_STOP, Event.JOB_OVER: Activity.IDLE}
_MOVING = _STOPS | {
    Event.OPERATOR: Activity.DRIVING,
    Event.POSE_LOST: Activity.LOST,
    Event.OFF_TARGET: Activity.DRIVING,
    Event.ON_TARGET: Activity.SETTLING,
}
_ON_THE_WAY = _MOVING | {Event.PASSAGE_SHUT: Activity.WAITING, Event.PLACE_TAKEN: Activity.QUEUING}
ACTIVITY: Table[Activity] = {
    Activity.IDLE: _STOPS,
    Activity.DRIVING: _ON_THE_WAY,
    Activity.LOST: _ON_THE_WAY,
    Activity.WAITING: _ON_THE_WAY,
    Activity.QUEUING: _ON_THE_WAY,
    Activity.SETTLING: _MOVING,  # it is there already, and has nothing left to wait for
    Activity.AT_STOP: _STOPS | {Event.MOVED_BY_OPERATOR: Activity.DISPLACED},
    Activity.DISPLACED: _STOPS,
}

DOCKING: Table[Docking] = {
    Docking.ON_ROUTE: {Event.NEAR_DOCK: Docking.DOCKING},
    Docking.DOCKING: {Event.FAR_FROM_DOCK: Docking.ON_ROUTE, Event.DOCKING_FAILED: Docking.GIVEN_UP},
    Docking.GIVEN_UP: {},
}

GAP: Table[Gap] = {
    Gap.NOT_READY: {Event.READY: Gap.WATCHING},
    Gap.WATCHING: {Event.NOT_READY: Gap.NOT_READY, Event.CANNOT_SEE: Gap.ASKING},
    Gap.ASKING: {Event.NOT_READY: Gap.NOT_READY},
}


class Machine(Generic[State]):
    """It starts in its table's first state. Timeouts count from `since`, which each change of state restarts."""

    def __init__(self, table: Table[State]) -> None:
        self._table, self.state, self.since = table, next(iter(table)), 0.0

    def fire(self, event: Event, now: float) -> None:
        if (after := self._table[self.state].get(event, self.state)) is not self.state:
            self.state, self.since = after, now
