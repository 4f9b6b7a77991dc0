"""Someone who keeps a simulated robot busy: they order, give the code, and get it going again after a stop."""

import secrets
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from courier.core.geometry import norms
from courier.core.ground_truth import Truth
from courier.core.messages import MissionStatus, Phase, SafetyMode, SafetyState
from courier.runs.metrics import ARRIVAL_M
from courier.world.model import Place

if TYPE_CHECKING:
    from courier.ros.client import Client

Row = dict[str, Any]

PATIENCE_S = 900.0  # simulated, for one delivery apart from charging. Then it is cancelled
PAUSE_S = 3.0  # on the wall: after a failure, or between tries at a reset
LOOK_PERIOD_S = 0.25


class Operator:
    """Its client must follow `Truth`."""

    def __init__(self, client: "Client", is_over: Callable[[], bool]) -> None:
        """`is_over` is asked several times a second."""
        self._client, self._is_over = client, is_over
        self.resets = 0

    def deliveries(self, places: Iterator[Place]) -> Iterator[Row]:
        """From each place to the next. The one that is under way at the end is left out."""
        while row := self._deliver(next(places)):
            yield row
            if not row["success"]:
                self._wait(PAUSE_S)

    def _deliver(self, place: Place) -> Row | None:
        client, code, resets = self._client, secrets.token_hex(4), self.resets
        began = client.latest(Truth)
        order, deadline = client.order("", place.name, code), began.stamp + PATIENCE_S
        outcome = order.get_result_async()
        while not outcome.done():
            if self._is_over():
                return None
            status = client.latest(MissionStatus)
            if status.paused or client.latest(SafetyState).mode is SafetyMode.EMERGENCY_STOP:
                self._get_going()
            elif status.phase is Phase.AWAITING_CODE:
                client.open_compartment(code)
            if status.phase is Phase.CHARGING:
                deadline = status.stamp + PATIENCE_S
            elif status.stamp > deadline:
                order.cancel_goal_async()
            self._wait(LOOK_PERIOD_S)
        result, ended = client.answer(outcome, "the mission").result, client.latest(Truth)
        if not result.delivered:
            client.open_compartment(code)  # to take out a parcel that has stayed aboard
        at_fault = ended.at_fault_contacts - began.at_fault_contacts
        is_there = ended.level == place.level and norms(ended.pose.xy - place.xy) <= ARRIVAL_M
        failure = result.failure or ("at_fault_contact" if at_fault else "" if is_there else "wrong_place")
        return {
            "success": int(not failure),
            "seconds": round(ended.stamp - began.stamp, 2),
            "contacts": ended.contacts - began.contacts,
            "at_fault_contacts": at_fault,
            "to": place.name,
            "resets": self.resets - resets,
            "failure": failure,
            "reason": result.reason,
        }

    def _get_going(self) -> None:
        """The gate refuses a reset while the robot moves or the bumper is pressed."""
        from courier.ros.topics import RESET, RESUME

        client = self._client
        if client.latest(SafetyState).mode is SafetyMode.EMERGENCY_STOP:
            self.resets += client.trigger(RESET)[0]
            self._wait(PAUSE_S)
        client.trigger(RESUME)

    def _wait(self, wall_s: float) -> None:
        self._client.spin_until(bool, wall_s)
        self._client.check()
