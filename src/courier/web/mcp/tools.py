"""Everything that a language model can do. There is no tool to drive, to unlock, or to reset or resume after a stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel, Field

from courier.web.api.errors import ApiError
from courier.web.api.schemas import Form, Line, OrderInfo, Parcel, Places, Question, Quote, Status, Stopped, Trip, Word

MAX_PLACES = 200  # in one answer, which has to fit a model's context
MAX_ORDERS = 20


class Service(Protocol):
    """A fleet, or one robot by itself."""

    def places(self) -> Places: ...

    def status(self) -> Status: ...

    def look_up(self, order: str) -> OrderInfo: ...

    def estimate(self, trip: Trip) -> Quote: ...

    def offer(self, parcel: Parcel) -> Question:
        """It orders nothing yet. Its text says how the recipient gets at the parcel."""

    def cancel(self, order: str) -> OrderInfo: ...

    def stop(self) -> Stopped: ...


@dataclass(frozen=True)
class Tool:
    run: Callable[[Service, Any], BaseModel | Question]  # its docstring is what the model reads
    takes: type[Form]
    gives: type[BaseModel]
    grant: str = ""  # none is needed to read
    destructive: bool = False
    idempotent: bool = True


class Search(Form):
    containing: Line = Field("", description="Only places with this in their name.")


class Found(Places):
    left_out: int = Field(description="How many more there are. Narrow the search to see them.")


class AnyOrder(Form):
    order_id: Word | None = Field(None, description="List only this order.")


class OneOrder(Form):
    order_id: Word


def list_places(service: Service, search: Search) -> Found:
    """List the places that parcels can go from and to. Level 0 is the ground floor."""
    found = [p for p in service.places().places if search.containing.casefold() in p.name.casefold()]
    return Found(places=found[:MAX_PLACES], left_out=len(found[MAX_PLACES:]))


def read_status(service: Service, which: AnyOrder) -> Status:
    """Read what each robot is doing, and how the orders, or one order, are getting on."""
    status = service.status()
    orders = [service.look_up(which.order_id)] if which.order_id else status.orders[:MAX_ORDERS]
    return status.model_copy(update={"orders": orders})


def estimate_delivery(service: Service, trip: Trip) -> Quote:
    """Say how far a delivery would go and when it would arrive, or why it cannot be made. This orders nothing."""
    return service.estimate(trip)


def order_delivery(service: Service, parcel: Parcel) -> Question:
    """Order a delivery, if a person confirms it. Follow it with read_status. You never get the recipient's code."""
    quote, offer = service.estimate(parcel), service.offer(parcel)
    wait_s = quote.delivered_in_s
    lines = [
        f"Order a delivery of {parcel.weight_kg:g} kg from {quote.pickup!r} to {quote.dropoff!r}?",
        f"It should arrive in about {_minutes(wait_s)}." if wait_s is not None else "No robot can take it just now.",
        f"The parcel is ready in {_minutes(parcel.ready_in_s)}." if parcel.ready_in_s else "",
        f"It is due in {_minutes(parcel.deadline_in_s)}." if parcel.deadline_in_s is not None else "",
        offer.text,
        f"The assistant's note: {parcel.note!r}" if parcel.note else "",
    ]
    return Question("\n".join(filter(None, lines)), offer.act)


def cancel_order(service: Service, which: OneOrder) -> Question:
    """Cancel an order, if a person confirms it."""
    order = service.look_up(which.order_id)
    if order.finished:
        raise ApiError("conflict", f"Order {order.id} is already {order.status}.")
    text = f"Cancel order {order.id}, from {order.pickup!r} to {order.dropoff!r}?"
    return Question(text, lambda: service.cancel(order.id))


def stop_robots(service: Service, _: Form) -> Stopped:
    """Emergency-stop every robot, at once and without confirmation. Only a person can set them going again."""
    return service.stop()


def _minutes(seconds: float) -> str:
    return f"{max(1, round(seconds / 60))} min"


TOOLS = {
    tool.run.__name__: tool
    for tool in (
        Tool(list_places, Search, Found),
        Tool(read_status, AnyOrder, Status),
        Tool(estimate_delivery, Trip, Quote),
        Tool(order_delivery, Parcel, OrderInfo, "order", idempotent=False),
        Tool(cancel_order, OneOrder, OrderInfo, "cancel", destructive=True),
        Tool(stop_robots, Form, Stopped, "stop", destructive=True),
    )
}
GRANTS = [tool.grant for tool in TOOLS.values() if tool.grant]
