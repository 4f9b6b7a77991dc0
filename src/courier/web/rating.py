"""The page on which a person says which of two clips was better."""

from collections.abc import Callable, Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from courier.core.geometry import Array
from courier.learning.preferences import Answer, Clip
from courier.web.access import http_error


class Rating:
    """A question is known by its number, so that a second press, or a second tab, cannot answer the next one."""

    def __init__(
        self,
        clips: Sequence[Sequence[Clip]],
        outline: Array,
        asked: Sequence[Answer],
        wanted: int,
        keep: Callable[[Answer], int],
    ) -> None:
        """`clips` is by style and encounter. `keep` stores an answer, and gives how many there are."""
        self._clips, self._outline, self._asked, self._wanted, self._keep = clips, outline, asked, wanted, keep
        self.number = self.answered = 0

    @property
    def routes(self) -> list[Route]:
        return [
            Route("/question", self._question),
            Route("/question/{number:int}/{side}", self._answer, methods=["POST"]),
        ]

    @property
    def is_over(self) -> bool:
        return self.answered >= self._wanted or self.number >= len(self._asked)

    async def _question(self, _: Request) -> Response:
        if self.is_over:
            return JSONResponse({"over": True})
        encounter, *styles = self._asked[self.number]
        progress = {"number": self.number, "answered": self.answered, "wanted": self._wanted}
        clips = [_shown(self._clips[style][encounter]) for style in styles]
        return JSONResponse(progress | {"outline": self._outline.tolist(), "clips": clips})

    async def _answer(self, request: Request) -> Response:
        if (side := request.path_params["side"]) not in ("a", "b", "neither"):
            return http_error(request, 404, "Answer a, b or neither.")
        if request.path_params["number"] == self.number and not self.is_over:
            encounter, a, b = self._asked[self.number]
            if side != "neither":
                self.answered = self._keep(Answer(encounter, a, b) if side == "a" else Answer(encounter, b, a))
            self.number += 1
        return await self._question(request)


def _shown(clip: Clip) -> dict[str, Any]:
    return {name: getattr(clip, name).astype(float).round(2).tolist() for name in ("robot", "people", "things")}
