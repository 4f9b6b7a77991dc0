"""Who may talk to the server, and how often. Every request and WebSocket passes through here first."""

import hmac
import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from courier.web.address import is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
ERROR_CODES = {401: "unauthorized", 403: "forbidden", 404: "not_found", 405: "wrong_method"}
BURST_S = 2.0
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::([0-9]{1,5}))?")


class Caller(NamedTuple):
    role: str  # operator, sender or recipient
    name: str = ""  # a recipient goes by their order
    origin: str = ""  # the address at which they reached the server


OPERATOR = Caller("operator")


class Keys:
    """Whoever has the one token is an operator. With none, everybody is."""

    public: frozenset[str] = frozenset()  # the paths of files that anyone may fetch

    def __init__(self, token: str) -> None:
        self.token = token

    def holder(self, given: str) -> Caller | None:
        return OPERATOR if not self.token or is_same(given, self.token) else None


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class TokenBucket:
    """A rate limit."""

    def __init__(self, per_s: float, at_once: float | None = None) -> None:
        self._per_s, self._at_once = per_s, at_once or per_s * BURST_S
        self._left, self._counted_at = self._at_once, time.monotonic()

    @property
    def wait_s(self) -> float:
        """After a refusal: until there is enough again."""
        return round((1 - self._left) / self._per_s + 0.005, 2)

    def spend(self) -> bool:
        now = time.monotonic()
        self._left = min(self._left + (now - self._counted_at) * self._per_s, self._at_once)
        self._counted_at = now
        allowed = self._left >= 1
        self._left -= allowed
        return allowed


def http_error(request: HTTPConnection, status: int, words: str, headers: Mapping[str, str] | None = None) -> Response:
    """In the API's form for a program, and as plain words for a person who asked for a page."""
    if not _is_api(request):
        return PlainTextResponse(words, status, headers)
    return JSONResponse({"error": {"code": ERROR_CODES.get(status, "invalid"), "message": words}}, status, headers)


def _is_api(request: HTTPConnection) -> bool:
    return request.scope["path"].startswith("/api/")


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer: ASGIApp | None = self._intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            answer = WebSocketClose()
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that must not reach the console."""
        host = request.headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        # Another site can point its own name at this machine. It cannot know the token, so with one any name will do.
        if not parts or not (self._keys.token or is_loopback(parts[1] or parts[2])):
            return http_error(request, 403, "This console answers only to localhost and 127.0.0.1.")
        origin = request.headers.get("origin")  # browsers send it with every POST and WebSocket; scripts need not
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # Another site's <img> sends no Origin. It could read nothing, but it could use up the rate limit.
        if is_foreign or (_is_api(request) and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return http_error(request, 403, "Pages from other sites may not use this console.")
        return self._check_token(request, cookie=f"courier_{parts[3] or 0}")

    def _check_token(self, request: HTTPConnection, cookie: str) -> Response | None:
        """Lets the routes know the `caller`. Only an operator's token becomes a cookie, so no other can replace it."""
        keys, token = self._keys, request.query_params.get("token", "")
        if request.scope["path"] in keys.public:
            return None
        if token and not keys.holder("") and (named := keys.holder(token)) and named.role == OPERATOR.role:
            welcome = RedirectResponse("./", 303)  # which takes the token out of the address bar
            welcome.set_cookie(cookie, token, httponly=True, samesite="lax", secure=request.url.is_secure)
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer").strip()
        if not (caller := keys.holder(bearer or request.cookies.get(cookie, ""))):
            words = (
                "That token is not valid." if bearer else "This console needs its token. Add ?token=… to the address."
            )
            return http_error(request, 401, words, {"WWW-Authenticate": "Bearer"})
        if caller.role != OPERATOR.role and not _is_api(request):
            return http_error(request, 403, "This page is for operators.")
        request.scope["caller"] = caller._replace(origin=str(request.base_url))
        return None
