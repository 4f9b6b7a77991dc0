"""The HTTP API's routes, limits and errors. docs/api.md describes it."""

import asyncio
import gzip
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from courier.fleet.fleet import Service
from courier.web.access import TokenBucket
from courier.web.api.errors import CODES, ApiError
from courier.web.api.handlers import Handlers
from courier.web.api.inbox import LOOK_PERIOD_S, Inbox
from courier.web.api.schemas import Form, Guess, Listing, NewOrder, Position, Stopped, Trip, read
from courier.web.server import Answer, gzipped_json

MAX_BODY_BYTES = 8192
READS_PER_S, WRITES_PER_S = 100, 50  # of all clients together
ANSWER_S = 10.0  # for a robot
WRONG_CODE = "Wrong code."  # as the robot says it

Handler = Callable[..., Awaitable[Any]]  # given the request's body or query, if it has a form, and its path's parts


class Api:
    """The calls that do more than take one turn in the fleet's thread."""

    def __init__(self, handlers: Handlers, inbox: Inbox) -> None:
        self._handlers, self._inbox, self._do = handlers, inbox, inbox.do
        self._chart: asyncio.Future[bytes] | None = None
        self._pressing: asyncio.Future[None] | None = None
        self._stopping: asyncio.Future[Stopped] | None = None

    async def world(self) -> Response:
        if not self._chart:
            self._chart = asyncio.ensure_future(
                asyncio.to_thread(lambda: gzip.compress(to_json(self._handlers.chart())))
            )
        return gzipped_json(await asyncio.shield(self._chart))

    async def order(self, new: NewOrder) -> Response:
        order, is_new = await self._do(partial(self._handlers.order, new))
        return _json(order, 201 if is_new else 200)

    async def unlock(self, guess: Guess, order: str) -> object:
        answer = await self._heard(await self._do(partial(self._handlers.unlock, guess, order)))
        if not answer:
            raise ApiError("no_answer", "The robot did not answer. It may have heard the code all the same.")
        if not answer.ok:
            raise ApiError("wrong_code" if answer.text.startswith(WRONG_CODE) else "conflict", answer.text)
        return {"open": True}

    async def press(self, button: Service, robot: str | None = None) -> object:
        asked = await self._do(partial(self._handlers.press, button, robot))
        heard = await asyncio.gather(*map(self._heard, asked.values()))
        answers = [answer or Answer(False, "It did not answer.") for answer in heard]
        robots = [{"name": name, "ok": a.ok, "message": a.text} for name, a in zip(asked, answers, strict=True)]
        return {"robots": robots}

    async def stop(self) -> Response:
        """Presses that come together share one turn of the fleet's, and one wait for the robots."""
        if not self._pressing or self._pressing.done():
            self._pressing = asyncio.ensure_future(self._do(self._handlers.fleet.stop_all, urgent=True))
        await asyncio.shield(self._pressing)
        if not self._stopping or self._stopping.done():
            self._stopping = asyncio.ensure_future(self._confirmations())
        stopped = await asyncio.shield(self._stopping)
        return _json(stopped, CODES["no_answer"] if stopped.unconfirmed else 200)

    async def _heard(self, answer: Future[Answer]) -> Answer | None:
        await self._inbox.wait(answer, ANSWER_S)
        return answer.result() if answer.done() else None

    async def _confirmations(self) -> Stopped:
        deadline = time.monotonic() + ANSWER_S
        while (stopped := await self._do(self._handlers.stopped, urgent=True)).unconfirmed:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(LOOK_PERIOD_S)
        return stopped


def routes(handlers: Handlers, inbox: Inbox) -> list[Route]:
    def in_turn(work: Callable[..., object]) -> Handler:
        return lambda *form, **parts: inbox.do(partial(work, *form, **parts))

    api, closures = Api(handlers, inbox), handlers.closures
    get, post = partial(_route, "GET", TokenBucket(READS_PER_S)), partial(_route, "POST", TokenBucket(WRITES_PER_S))
    return [
        _route("POST", None, "/stop", api.stop),
        get("/world", api.world),
        get("/places", in_turn(handlers.places)),
        get("/status", in_turn(handlers.status)),
        get("/orders", in_turn(handlers.orders), Listing),
        get("/orders/{order:path}", in_turn(handlers.look_up)),
        get("/closures", in_turn(lambda: {"closures": closures.paths})),
        post("/estimate", in_turn(handlers.estimate), Trip),
        post("/orders", api.order, NewOrder),
        post("/orders/{order:path}/code", in_turn(handlers.collect_code)),
        post("/orders/{order:path}/cancel", in_turn(handlers.cancel)),
        post("/orders/{order:path}/unlock", api.unlock, Guess),
        post("/reset", partial(api.press, "reset")),
        post("/resume", partial(api.press, "resume")),
        post("/robots/{robot}/reset", partial(api.press, "reset")),
        post("/robots/{robot}/resume", partial(api.press, "resume")),
        post("/robots/{robot}/release", partial(api.press, "release")),
        post("/robots/{robot}/retry", in_turn(handlers.retry)),
        post("/robots/{robot}/clear", in_turn(handlers.clear)),
        post("/closures", in_turn(closures.close), Position),
        post("/closures/{closure}/reopen", in_turn(closures.reopen)),
    ]


def _route(
    method: str, budget: TokenBucket | None, path: str, handler: Handler, form: type[Form] | None = None
) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            if budget and not budget.spend():
                raise ApiError("rate_limited", "Too many requests.", retry_after_s=budget.wait_s)
            given = await _body(request) if form and method == "POST" else dict(request.query_params)
            answer = await handler(*([read(form, given)] if form else []), **request.path_params)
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


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")
