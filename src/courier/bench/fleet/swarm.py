"""The `swarm` bench: one dispatcher on one core, and many robots that have its protocol and the graph model."""

import asyncio
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from courier.bench.fleet.dispatcher_process import DispatcherProcess
from courier.bench.fleet.radio import LOOPBACK
from courier.bench.fleet.workload import make_orders
from courier.bench.runner import NO_CONTACTS, Summary, write_results
from courier.core.errors import RunError
from courier.core.files import write_yaml
from courier.core.readings import Message, StopRequest
from courier.core.tasks import Brief, Report
from courier.fleet.credentials import issue, load_credential
from courier.fleet.graph_model import GraphRobot, make_robots
from courier.fleet.protocol import hello_of
from courier.fleet.quic import Dialler, Hear
from courier.fleet.site_model import site_model
from courier.fleet.travel import Travel
from courier.fleet.uplink import Reply, Uplink
from courier.ros.processes import usage
from courier.runs.delivery_scenario import site_ways
from courier.runs.run_config import RunConfig, robot_names

STOP_WITHIN_S, JOINING_S, PRESS_EVERY_S = 0.5, 30.0, (0.0, 4.0)
ORDERS_A_SECOND = 20  # at first, until there are two for each robot


class ModelRobots:
    """`Robots` on wall time."""

    def __init__(self, robots: dict[str, GraphRobot]) -> None:
        self.robots, self.stopped_at = robots, dict[str, float]()
        self._briefed_at: dict[str, float] = {}
        self.longest_silence_s = 0.0

    @property
    def now(self) -> float:
        return time.monotonic()

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        since_s = self.now - self._briefed_at.get(robot, self.now)
        self._briefed_at[robot], self.longest_silence_s = self.now, max(self.longest_silence_s, since_s)
        self.robots[robot].advance(self.now, since_s)
        answer(self.robots[robot].brief(brief, self.now))

    def tell(self, robot: str, message: Message) -> None:
        if isinstance(message, StopRequest):
            self.robots[robot].stopped = True
            self.stopped_at.setdefault(robot, self.now)

    def call(self, robot: str, service: str, reply: Reply, code: str = "") -> None:
        self.robots[robot].stopped &= service != "reset"
        reply(True, "")


def run_swarm(config: RunConfig, count: int, stops: int, out: Path) -> Summary:
    shutil.rmtree(out / "dispatcher", ignore_errors=True)
    write_yaml(out / "settings.yaml", {"seed": config.seed, "world": config.world, "robots": count, "stops": stops})
    write_yaml(out / "profile.yaml", config.profile.model_dump(mode="json"))
    travel = site_model(site_ways(config.world, config.profile).world, config.profile).travel
    with DispatcherProcess(out, (f"--world={config.world}", f"--profile={out / 'profile.yaml'}")) as dispatcher:
        core = min(os.sched_getaffinity(0))
        for thread in Path(f"/proc/{dispatcher.process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})
        presses, summary = asyncio.run(_measure(dispatcher, travel, count, stops, config.seed))
    rows = [
        {"episode": str(number), "success": int(seconds <= STOP_WITHIN_S), "seconds": round(seconds, 3), **NO_CONTACTS}
        for number, seconds in enumerate(presses)
    ]
    write_results(out, f"One dispatcher and {count} robots", rows, summary)
    return summary


async def _measure(
    dispatcher: DispatcherProcess, travel: Travel, count: int, stops: int, seed: int
) -> tuple[list[float], Summary]:
    """Each press comes at a moment of chance after the last reset, when the whole fleet is being planned anew."""
    names, rng = robot_names(count), np.random.default_rng(seed)
    swarm, dialling = ModelRobots(make_robots(travel, names, travel.served_places(), seed)), []

    async def call(*request: Any) -> Any:
        return await asyncio.to_thread(dispatcher.api.call, *request)

    def begin(name: str, send: Callable[[bytes], None]) -> Hear:
        return Uplink(name, swarm, send).hear

    for name in names:
        issue(dispatcher.folder, name, path := dispatcher.folder / "robot.credential")
        credential = load_credential(path)
        hello = hello_of(name, credential.token, "", travel.world, travel.profile)
        dialler = Dialler(LOOPBACK, dispatcher.port, hello, credential.certificate)
        dialling.append(asyncio.create_task(dialler.run(partial(begin, name))))
        await asyncio.sleep(0.02)

    async def in_touch() -> int:
        return sum(robot["link"] == "ok" for robot in (await call("GET", "status"))["robots"])

    async def keep_ordering() -> None:
        for number, request in enumerate(make_orders(travel, 2 * count + 10 * stops, count, seed)):
            await call("POST", "orders", {"pickup": request.pickup, "dropoff": request.dropoff})
            await asyncio.sleep(1 / ORDERS_A_SECOND if number < 2 * count else 1.0)

    deadline = time.monotonic() + JOINING_S
    while (joined := await in_touch()) < count:
        if time.monotonic() > deadline:
            raise RunError(f"Only {joined} of {count} robots joined within {JOINING_S:.0f} s.")
        await asyncio.sleep(0.5)
    ordering, presses, fewest, confirmed = asyncio.create_task(keep_ordering()), list[float](), count, count
    began, before, swarm.longest_silence_s = time.monotonic(), usage(dispatcher.process.pid), 0.0
    for _ in range(stops):
        await asyncio.sleep(rng.uniform(*PRESS_EVERY_S))
        swarm.stopped_at, pressed_at = {}, time.monotonic()
        confirmed = min(confirmed, len((await call("POST", "stop"))["confirmed"]))
        presses.append(max(swarm.stopped_at.get(name, time.monotonic()) for name in names) - pressed_at)
        fewest = min(fewest, await in_touch())
        await call("POST", "reset")
    after, status = usage(dispatcher.process.pid), await call("GET", "status")
    for task in (ordering, *dialling):
        task.cancel()
    await asyncio.gather(ordering, *dialling, return_exceptions=True)
    return presses, {
        "passed": fewest == confirmed == count and max(presses) <= STOP_WITHIN_S,
        "robots": count,
        "fewest_in_touch": fewest,
        "fewest_that_confirmed": confirmed,
        "stop_reached_the_last_s": {"median": round(float(np.median(presses)), 3), "worst": round(max(presses), 3)},
        "longest_between_briefs_s": round(swarm.longest_silence_s, 2),
        "share_of_a_core": round((after.cpu_s - before.cpu_s) / (time.monotonic() - began), 2),
        "peak_memory_mb": round(after.peak_memory_mb),
        "orders": status["counts"],
    }
