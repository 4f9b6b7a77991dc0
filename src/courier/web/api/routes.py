"""The HTTP API's routes, limits and errors. docs/api.md describes it."""

import asyncio
import gzip
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from functools import lru_cache, partial, wraps
from typing import Any

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from courier.fleet.protocol import Service
from courier.web.access import Caller, TokenBucket
from courier.web.api.errors import CODES, ApiError
from courier.web.api.handlers import Handlers
from courier.web.api.inbox import LOOK_PERIOD_S, Inbox
from courier.web.api.schemas import (
    Crossing,
    Driver,
    Form,
    Guess,
    Listing,
    NewOrder,
    Position,
    Stick,
    Stopped,
    Trip,
    read,
)
from courier.web.api.takeover import Takeovers
from courier.web.server import Answer, gzipped_json

MAX_BODY_BYTES = 8192
READS_PER_S, WRITES_PER_S, DRIVES_PER_S = 100, 50, 200  # of all operators together, and as many of all others
GUEST_READS_PER_S, GUEST_WRITES_PER_S = 10, 2  # of each sender and recipient
OPERATORS, SENDERS, RECIPIENTS = ("operator",), ("operator", "sender"), ("recipient",)
ANSWER_S = 10.0  # for a robot
GO_AHEAD_WAITS_S = 1.0  # for the fleet's thread
WRONG_CODE = "Wrong code."  # as the robot says it

Handler = Callable[
    ..., Awaitable[Any]
]  # given the request's body or query, if it has a form, its path's parts, and any `caller`


class Api:
    """The calls that do more than take one turn in the fleet's thread."""

    def __init__(self, handlers: Handlers, inbox: Inbox) -> None:
        self._handlers, self._inbox, self._do = handlers, inbox, inbox.do
        self._chart: asyncio.Future[bytes] | None = None
        self._pressing: asyncio.Future[None] | None = None
        self._stopping: asyncio.Future[Stopped] | None = None
        self.takeovers = Takeovers(handlers.fleet, inbox)

    async def world(self) -> Response:
        if not self._chart:
            self._chart = asyncio.ensure_future(
                asyncio.to_thread(lambda: gzip.compress(to_json(self._handlers.chart())))
            )
        return gzipped_json(await asyncio.shield(self._chart))

    async def order(self, new: NewOrder, caller: Caller) -> Response:
        order, is_new = await self._do(partial(self._handlers.order, new, caller))
        return _json(order, 201 if is_new else 200)

    async def unlock(self, guess: Guess, order: str) -> object:
        await self._opened(partial(self._handlers.unlock, guess, order))
        return {"open": True}

    async def open_own(self, caller: Caller) -> object:
        return {"open": True, "message": await self._opened(partial(self._handlers.open_own, caller))}

    async def _opened(self, ask: Callable[[], Future[Answer]]) -> str:
        if not (answer := await self._heard(await self._do(ask))):
            raise ApiError("no_answer", "The robot did not answer. It may have heard the code all the same.")
        if not answer.ok:
            raise ApiError("wrong_code" if answer.text.startswith(WRONG_CODE) else "conflict", answer.text)
        return answer.text

    async def press(self, button: Service, robot: str | None = None) -> object:
        return await self._answers(await self._do(partial(self._handlers.press, button, robot)))

    async def go_ahead(self, at: Crossing, robot: str) -> object:
        deadline = time.monotonic() + GO_AHEAD_WAITS_S

        def unless_late() -> dict[str, Future[Answer]]:
            if time.monotonic() > deadline:
                raise ApiError("unavailable", "The fleet was busy, so that go-ahead was dropped. Look again.")
            return self._handlers.go_ahead(at, robot)

        return await self._answers(await self._do(unless_late))

    async def choose(self, button: Service, who: Driver, robot: str) -> object:
        self.takeovers.choose(robot, who.driver, button == "take_over")
        return await self.press(button, robot)

    async def _answers(self, asked: dict[str, Future[Answer]]) -> object:
        heard = await asyncio.gather(*map(self._heard, asked.values()))
        answers = [answer or Answer(False, "It did not answer.") for answer in heard]
        robots = [{"name": name, "ok": a.ok, "message": a.text} for name, a in zip(asked, answers, strict=True)]
        return {"robots": robots}

    async def stop(self) -> Response:
        """Presses that come together share one turn of the fleet's, and one wait for the robots."""
        if not self._pressing or self._pressing.done():
            self._handlers.fleet.alarm()
            self._pressing = asyncio.ensure_future(self._do(partial(self._handlers.stop, None), urgent=True))
        await asyncio.shield(self._pressing)
        if not self._stopping or self._stopping.done():
            self._stopping = asyncio.ensure_future(self._confirmations())
        return _verdict(await asyncio.shield(self._stopping))

    async def stop_one(self, robot: str) -> Response:
        self._handlers.fleet.alarm(robot)
        await self._do(partial(self._handlers.stop, robot), urgent=True)
        return _verdict(await self._confirmations(robot))

    async def _heard(self, answer: Future[Answer]) -> Answer | None:
        await self._inbox.wait(answer, ANSWER_S)
        return answer.result() if answer.done() else None

    async def _confirmations(self, robot: str | None = None) -> Stopped:
        deadline = time.monotonic() + ANSWER_S
        while (stopped := await self._do(partial(self._handlers.stopped, robot), urgent=True)).unconfirmed:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(LOOK_PERIOD_S)
        return stopped


class Budget:
    """Senders and recipients cannot use up the operators' requests, nor one of them all the others'."""

    def __init__(self, per_s: float, guest_per_s: float = 1.0) -> None:
        self._operators, self._guests = TokenBucket(per_s), TokenBucket(per_s)
        self._own = lru_cache(10_000)(lambda *_: TokenBucket(guest_per_s, at_once=10 * guest_per_s))

    def spend(self, caller: Caller) -> None:
        for bucket in [self._operators] if caller.role in OPERATORS else [self._own(*caller[:2]), self._guests]:
            if not bucket.spend():
                raise ApiError("rate_limited", "Too many requests.", retry_after_s=bucket.wait_s)


def routes(handlers: Handlers, inbox: Inbox) -> list[Route]:
    """A call is for operators alone, unless it says otherwise."""

    def in_turn(work: Callable[..., object]) -> Handler:
        return wraps(work)(lambda *form, **parts: inbox.do(partial(work, *form, **parts)))

    api, closures = Api(handlers, inbox), handlers.closures
    get = partial(_route, "GET", Budget(READS_PER_S, GUEST_READS_PER_S))
    post = partial(_route, "POST", Budget(WRITES_PER_S, GUEST_WRITES_PER_S))
    buttons: tuple[Service, ...] = "reset", "resume", "release", "arm"
    return [
        _route("POST", None, "/stop", api.stop),
        _route("POST", None, "/robots/{robot}/stop", api.stop_one),
        _route("POST", Budget(DRIVES_PER_S), "/robots/{robot}/drive", api.takeovers.drive, Stick),
        get("/world", api.world),
        get("/places", in_turn(handlers.places), roles=SENDERS),
        get("/status", in_turn(handlers.status)),
        get("/assists", in_turn(lambda: {"assists": handlers.assists()})),
        get("/orders", in_turn(handlers.orders), Listing, SENDERS),
        get("/orders/{order:path}", in_turn(handlers.look_up), roles=SENDERS),
        get("/closures", in_turn(lambda: {"closures": closures.paths})),
        get("/parcel", in_turn(handlers.progress), roles=RECIPIENTS),
        post("/parcel/open", api.open_own, roles=RECIPIENTS),
        post("/estimate", in_turn(handlers.estimate), Trip, SENDERS),
        post("/orders", api.order, NewOrder, SENDERS),
        post("/orders/{order:path}/link", in_turn(handlers.link), roles=SENDERS),
        post("/orders/{order:path}/code", in_turn(handlers.collect_code)),
        post("/orders/{order:path}/cancel", in_turn(handlers.cancel)),
        post("/orders/{order:path}/unlock", api.unlock, Guess),
        post("/reset", partial(api.press, "reset")),
        post("/resume", partial(api.press, "resume")),
        *(post(f"/robots/{{robot}}/{button}", partial(api.press, button)) for button in buttons),
        post("/robots/{robot}/take_over", partial(api.choose, "take_over"), Driver),
        post("/robots/{robot}/hand_back", partial(api.choose, "hand_back"), Driver),
        post("/robots/{robot}/go_ahead", api.go_ahead, Crossing),
        post("/robots/{robot}/retry", in_turn(handlers.retry)),
        post("/robots/{robot}/clear", in_turn(handlers.clear)),
        post("/robots/{robot}/remove", in_turn(handlers.remove)),
        post("/closures", in_turn(closures.close), Position),
        post("/closures/{closure}/reopen", in_turn(closures.reopen)),
    ]


def _route(
    method: str,
    budget: Budget | None,
    path: str,
    handler: Handler,
    form: type[Form] | None = None,
    roles: tuple[str, ...] = OPERATORS,
) -> Route:
    wants_caller = "caller" in inspect.signature(handler).parameters

    async def endpoint(request: Request) -> Response:
        caller: Caller = request.scope["caller"]
        try:
            if caller.role not in roles:
                raise ApiError("forbidden", f"That is not for {caller.role}s.")
            if budget:
                budget.spend(caller)
            given = await _body(request) if form and method == "POST" else dict(request.query_params)
            named = request.path_params | ({"caller": caller} if wants_caller else {})
            answer = await handler(*([read(form, given)] if form else []), **named)
        except Exception as error:
            refusal = ApiError.of(error)
            later = {"Retry-After": str(math.ceil(refusal.retry_after_s))} if refusal.retry_after_s else {}
            return _json({"error": refusal.details}, CODES[refusal.code], later)
        return answer if isinstance(answer, Response) else _json(answer)

    return Route(path, endpoint, methods=[method])


async def _body(request: Request) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise ApiError("not_json", "Send the body as JSON, with Content-Type: application/json.")
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                raise ApiError("too_large", f"A body may have at most {MAX_BODY_BYTES} bytes.")
    except ClientDisconnect:
        raise ApiError("invalid", "The body was cut short.") from None
    return body


def _verdict(stopped: Stopped) -> Response:
    return _json(stopped, CODES["no_answer"] if stopped.unconfirmed else 200)


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")
