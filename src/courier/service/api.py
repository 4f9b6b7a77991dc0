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

from courier.console.access import Budget
from courier.console.server import Answer, gzipped_json
from courier.service.counter import Counter
from courier.service.forms import Filled, Guess, Listing, NewOrder, Position, Stopped, Trip, read
from courier.service.inbox import LOOK_PERIOD_S, Inbox
from courier.service.refusal import CODES, Refusal

MAX_BODY_BYTES = 8192
READS_PER_S, WRITES_PER_S = 100, 50  # of all clients together
ANSWER_S = 10.0  # for a robot
WRONG_CODE = "Wrong code."  # as the robot says it

Handler = Callable[[Request], Awaitable[Any]]


class Api:
    def __init__(self, counter: Counter, inbox: Inbox) -> None:
        self._counter, self._inbox, self._do = counter, inbox, inbox.do
        self._chart: asyncio.Future[bytes] | None = None
        self._pressing: asyncio.Future[None] | None = None
        self._stopping: asyncio.Future[Stopped] | None = None

    async def world(self, _: Request) -> Response:
        if not self._chart:
            self._chart = asyncio.ensure_future(
                asyncio.to_thread(lambda: gzip.compress(to_json(self._counter.chart())))
            )
        return gzipped_json(await asyncio.shield(self._chart))

    async def places(self, _: Request) -> object:
        return await self._do(self._counter.places)

    async def status(self, _: Request) -> object:
        return await self._do(self._counter.status)

    async def orders(self, request: Request) -> object:
        return await self._do(partial(self._counter.orders, read(Listing, dict(request.query_params))))

    async def look_up(self, request: Request) -> object:
        return await self._do(partial(self._counter.look_up, **request.path_params))

    async def estimate(self, request: Request) -> object:
        return await self._do(partial(self._counter.estimate, await _body(request, Trip)))

    async def order(self, request: Request) -> Response:
        order, is_new, code = await self._do(partial(self._counter.order, await _body(request, NewOrder)))
        return _json(order.model_dump() | ({"code": code} if code else {}), 201 if is_new else 200)

    async def collect_code(self, request: Request) -> object:
        return {"code": await self._do(partial(self._counter.collect_code, **request.path_params))}

    async def cancel(self, request: Request) -> object:
        return await self._do(partial(self._counter.cancel, **request.path_params))

    async def unlock(self, request: Request) -> object:
        guess = await _body(request, Guess)
        asked = await self._do(partial(self._counter.unlock, code=guess.code, **request.path_params))
        answer = await self._heard(asked)
        if not answer:
            raise Refusal("no_answer", "The robot did not answer. It may have heard the code all the same.")
        if not answer.ok:
            raise Refusal("wrong_code" if answer.text.startswith(WRONG_CODE) else "conflict", answer.text)
        return {"open": True}

    async def clear(self, request: Request) -> object:
        return await self._do(partial(self._counter.clear, **request.path_params))

    async def closures(self, _: Request) -> object:
        return {"closures": await self._do(lambda: self._counter.closures.paths)}

    async def close(self, request: Request) -> object:
        return await self._do(partial(self._counter.closures.close, await _body(request, Position)))

    async def reopen(self, request: Request) -> object:
        return await self._do(partial(self._counter.closures.reopen, **request.path_params))

    async def press(self, button: str, request: Request) -> object:
        asked = await self._do(partial(self._counter.press, button, **request.path_params))
        heard = await asyncio.gather(*map(self._heard, asked.values()))
        answers = [answer or Answer(False, "It did not answer.") for answer in heard]
        robots = [{"name": name, "ok": a.ok, "message": a.text} for name, a in zip(asked, answers, strict=True)]
        return {"robots": robots}

    async def stop(self, _: Request) -> Response:
        """Presses that come together share one turn of the fleet's, and one wait for the robots."""
        if not self._pressing or self._pressing.done():
            self._pressing = asyncio.ensure_future(self._do(self._counter.stop_all, urgent=True))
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
        while (stopped := await self._do(self._counter.stopped, urgent=True)).unconfirmed:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(LOOK_PERIOD_S)
        return stopped


def routes(counter: Counter, inbox: Inbox) -> list[Route]:
    api, reads, writes = Api(counter, inbox), Budget(READS_PER_S), Budget(WRITES_PER_S)
    gets: dict[str, Handler] = {"/world": api.world, "/places": api.places, "/status": api.status}
    gets |= {"/orders": api.orders, "/orders/{order:path}": api.look_up, "/closures": api.closures}
    posts: dict[str, Handler] = {
        "/estimate": api.estimate,
        "/orders": api.order,
        "/orders/{order:path}/code": api.collect_code,
        "/orders/{order:path}/cancel": api.cancel,
        "/orders/{order:path}/unlock": api.unlock,
        "/robots/{robot}/clear": api.clear,
        "/closures": api.close,
        "/closures/{closure}/reopen": api.reopen,
    }
    for button in ("reset", "resume"):
        posts[f"/{button}"] = posts[f"/robots/{{robot}}/{button}"] = partial(api.press, button)
    return [
        Route("/stop", _endpoint(api.stop, None), methods=["POST"]),
        *(Route(path, _endpoint(handler, reads)) for path, handler in gets.items()),
        *(Route(path, _endpoint(handler, writes), methods=["POST"]) for path, handler in posts.items()),
    ]


def _endpoint(handler: Handler, budget: Budget | None) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            if budget and not budget.spend():
                raise Refusal("rate_limited", "Too many requests.", retry_after_s=budget.wait_s)
            answer = await handler(request)
        except Exception as error:
            return _refuse(Refusal.of(error))
        return answer if isinstance(answer, Response) else _json(answer)

    return endpoint


async def _body(request: Request, form: type[Filled]) -> Filled:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal("not_json", "Send the body as JSON, with Content-Type: application/json.")
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                raise Refusal("too_large", f"A body may have at most {MAX_BODY_BYTES} bytes.")
    except ClientDisconnect:
        raise Refusal("invalid", "The body was cut short.") from None
    return read(form, body)


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")


def _refuse(refusal: Refusal) -> Response:
    later = {"Retry-After": str(math.ceil(refusal.retry_after_s))} if refusal.retry_after_s else {}
    return _json({"error": refusal.details}, CODES[refusal.code], later)
