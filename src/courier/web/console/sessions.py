"""The console's server: it shows the robot to every viewer, and carries out what they ask."""

import asyncio
import json
import math
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.messages import (
    Autonomy,
    AutonomyRequest,
    ConsoleInput,
    Estimate,
    GoAhead,
    GoalRequest,
    MissionStatus,
    Phase,
)
from courier.runs.run_config import BY_HAND, RunConfig
from courier.web.access import Keys
from courier.web.console import requests
from courier.web.console.control_lock import ControlLock
from courier.web.console.robot import Robot
from courier.web.console.viewer import MESSAGES_PER_S, ORDERS_PER_S, Viewer
from courier.web.server import Answer, WebServer, gzipped_json

if TYPE_CHECKING:
    from courier.web.console.scene import Scene
    from courier.web.console.site_editor import SiteEditor

STATE_PERIOD_S = 0.1
IDLE_PERIOD_S = 0.25
LATE_S = 1.0  # for a request; the control lock is stricter with driving
MAX_VIEWERS = 16
TRY_AGAIN_LATER = 1013  # a WebSocket close code
FLOOD_PAUSE_S = 0.001  # after each message past the limit, so that a flood cannot take a core
GO_AHEAD_SENT = Answer(True, "Go-ahead sent. If the robot stays, look again before you give another.")


class Sessions:
    def __init__(self, robot: Robot, config: RunConfig, folder: Path) -> None:
        self._robot, self._config, self._folder = robot, config, folder
        self._control_lock = ControlLock(lambda twist: robot.send(ConsoleInput(0.0, twist)))
        self._run = secrets.token_hex(8)  # jobs are numbered afresh at each start
        self._viewers: set[Viewer] = set()
        self._tasks: set[asyncio.Task[None]] = set()  # the loop itself keeps only weak references
        self._stopping: asyncio.Future[Answer] | None = None

    # These two are made when first needed, and in a thread: loading the world and numba takes seconds.

    @cached_property
    def site_editor(self) -> "asyncio.Future[SiteEditor]":
        def load() -> "SiteEditor":
            from courier.web.console.site_editor import SiteEditor

            return SiteEditor(self._robot, self._config, self._folder)

        return asyncio.ensure_future(asyncio.to_thread(load))

    @cached_property
    def scene(self) -> "asyncio.Future[Scene]":
        def load(site_editor: "SiteEditor") -> "Scene":
            from courier.web.console.scene import Scene

            return Scene(self._config, site_editor.world)

        async def once_there_is_a_world() -> "Scene":
            return await asyncio.to_thread(load, await self.site_editor)

        return asyncio.ensure_future(once_there_is_a_world())

    async def serve(self, listener: socket.socket, token: str, stopping: Callable[[], bool]) -> None:
        api = [
            Route("/world", self._get_world),
            Route("/site", self._get_site),
            Route("/map", self._get_map),
            Route("/stop", self._post_stop, methods=["POST"]),
            WebSocketRoute("/live", self._live),
        ]
        server = WebServer("robot.html", api, Keys(token))
        serving = asyncio.create_task(server.serve([listener]))

        def is_over() -> bool:
            return stopping() or serving.done()

        async def keep_the_map() -> None:
            if self._config.mapping:  # whether or not anybody watches
                await (await self.site_editor).keep_the_map(is_over)

        try:
            await asyncio.gather(self._keep_showing(is_over), keep_the_map())
        finally:
            server.should_exit = True
            await serving

    async def _get_world(self, _: Request) -> Response:
        return gzipped_json((await asyncio.shield(self.scene)).chart)

    async def _get_site(self, _: Request) -> Response:
        return Response((await asyncio.shield(self.site_editor)).chart, media_type="application/json")

    async def _get_map(self, _: Request) -> Response:
        if not (picture := await (await asyncio.shield(self.site_editor)).picture()):
            return PlainTextResponse("There is no map in the making.", 404)
        return Response(picture.png, media_type="image/png", headers={"Placement": json.dumps(picture.placement)})

    async def _post_stop(self, _: Request) -> Response:
        """A way to stop that no backlog on a WebSocket can hold up."""
        answer = await asyncio.shield(self.stop())
        return JSONResponse(answer._asdict(), 200 if answer.ok else 504)

    async def _keep_showing(self, stopping: Callable[[], bool]) -> None:
        try:
            while not stopping():
                began, watched = time.monotonic(), bool(self._viewers) and self.scene.done()
                self._robot.watch(watched, camera=any(viewer.wants_camera for viewer in self._viewers))
                self._robot.poll()
                if self.site_editor.done():
                    self.site_editor.result().follow_the_robot()
                if watched:
                    self._show(self.scene.result())
                await asyncio.sleep(
                    max(0.01, began + (STATE_PERIOD_S if watched else IDLE_PERIOD_S) - time.monotonic())
                )
        finally:
            self._control_lock.brake()

    def _show(self, scene: "Scene") -> None:
        news, holder = self._robot.news, self._control_lock.holder
        state, picture, news.picture = scene.state(news), news.picture, None
        state["run"], state["site"] = self._run, self.site_editor.result().state
        for viewer in self._viewers:
            control_lock = "free" if holder is None else "yours" if holder is viewer else "taken"
            viewer.offer(state | {"control_lock": control_lock}, picture)

    def stop(self) -> Awaitable[Answer]:
        """The emergency stop. Presses that come while one is being confirmed share its answer."""
        self._control_lock.brake()
        if not self._stopping or self._stopping.done():
            self._stopping = asyncio.ensure_future(self._robot.stop())
        return self._stopping

    async def _live(self, link: WebSocket) -> None:
        """Look after one page until it goes."""
        await link.accept()
        if len(self._viewers) >= MAX_VIEWERS:
            await link.close(TRY_AGAIN_LATER, f"The console has its limit of {MAX_VIEWERS} viewers.")
            return
        self._viewers.add(viewer := Viewer(link))
        posting = asyncio.create_task(viewer.keep_posted())
        try:
            while (message := await link.receive())["type"] == "websocket.receive":
                affordable = viewer.messages.spend()
                self._hear(viewer, message.get("text"), affordable)
                await asyncio.sleep(0 if affordable else FLOOD_PAUSE_S)
        finally:
            self._viewers.remove(viewer)
            self._control_lock.leave(viewer)
            posting.cancel()
            with suppress(asyncio.CancelledError, WebSocketDisconnect, RuntimeError):  # it wrote to a closed socket
                await posting

    def _hear(self, viewer: Viewer, text: str | None, affordable: bool) -> None:
        request = None
        try:
            match request := requests.parse(text):
                case requests.Stop():
                    self.stop()
                case requests.Seen():
                    viewer.saw(request.time)
                case _ if not affordable:
                    raise InputError(f"Refused: the limit is {MESSAGES_PER_S} messages a second.")
                case requests.Drive():
                    self._control_lock.drive(viewer, self._twist(request), request.time)
                case requests.ShowCamera():
                    viewer.wants_camera = request.on
                case _ if not viewer.orders.spend():
                    raise InputError(f"Refused: the limit is {ORDERS_PER_S} requests a second.")
                case requests.Timed() if abs(time.monotonic() - request.time) > LATE_S:
                    raise InputError("That request was held up on the way, so it was dropped. Try again.")
                case _:
                    self._carry_out(viewer, request)
        except InputError as error:
            viewer.tell(Answer(False, str(error)), request)

    def _twist(self, drive: requests.Drive) -> Twist:
        limits = self._config.profile.limits
        top_mps = limits.speed_mps if drive.forward > 0 else limits.reverse_mps
        return Twist(drive.forward * top_mps, drive.turn * limits.turn_rate_rps)

    def _carry_out(self, viewer: Viewer, request: requests.Request) -> None:
        phase = (mission := self._robot.news.get(MissionStatus) or MissionStatus(0.0)).phase

        def later(work: Awaitable[Answer]) -> None:
            async def answer() -> None:
                viewer.tell(await work, request)

            self._tasks.add(task := asyncio.create_task(answer()))
            task.add_done_callback(self._tasks.remove)

        match request:
            case requests.Choose():
                self._control_lock.take(viewer)
                if request.level is Autonomy.AUTONOMOUS:
                    self._control_lock.leave(viewer)
                self._robot.send(AutonomyRequest(0.0, request.level, request.help))
            case requests.Edit():
                later(self._change(request))
            case requests.GoTo() | requests.Order() if self._config.mapping:
                raise InputError(BY_HAND)
            case requests.GoTo():
                if phase not in (Phase.IDLE, Phase.TO_GOAL, Phase.DONE, Phase.FAILED):
                    raise InputError("The robot is busy with a delivery. Cancel that first.")
                self._robot.send(GoalRequest(0.0, Pose(request.x, request.y, math.nan)))
            case requests.GoAhead():
                if not (mission.needs_assist and mission.waiting_at == request.crossing):
                    raise InputError("The robot is not asking to cross there now.")
                self._robot.send(GoAhead(0.0, request.crossing))
                viewer.tell(GO_AHEAD_SENT, request)
            case requests.Order():
                later(self._robot.order(request.pickup, request.dropoff, request.code))
            case requests.Unlock():
                later(self._robot.unlock(request.code))
            case requests.Press(type="cancel") if phase is Phase.TO_GOAL:
                self._go_no_further()
            case requests.Press():
                later(self._robot.press(request.type))

    async def _change(self, request: requests.Edit) -> Answer:
        return await (await self.site_editor).change(request)

    def _go_no_further(self) -> None:
        """A goal pose can only be replaced, so it becomes the spot where the robot can come to rest."""
        estimate, odometry = self._robot.news.get(Estimate), self._robot.news.trail.latest
        if estimate and odometry:
            speed = odometry.twist.v
            braking = Pose(speed * abs(speed) / self._config.profile.limits.deceleration_mps2)  # at half its hardest
            x, y, _ = estimate.map_from_odom.compose(odometry.pose).compose(braking)
            self._robot.send(GoalRequest(0.0, Pose(x, y, math.nan)))
