"""The `link` bench: a small pilot on wall time, with real processes, over a link that loses, delays and goes down.

It uses only what people have: the commands, the HTTP API and the recipients' links. It judges by the stand-ins' truth
and the robots' own logs. Each stand-in has the site to itself, so nothing but the leases keeps the two apart.
"""

import math
import os
import re
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier.bench.fleet.dispatcher_process import DispatcherProcess
from courier.bench.fleet.radio import LOOPBACK, Radio
from courier.bench.runner import Summary, write_results
from courier.core import durable_state
from courier.core.errors import RunError
from courier.core.files import write_yaml
from courier.core.geometry import Array
from courier.core.profile import load_profile
from courier.fleet.credentials import issue
from courier.ros.domains import Claim
from courier.ros.processes import EXIT_S, check_alive, children, end, spawn
from courier.runs.metrics import ARRIVAL_M
from courier.testing.standin.bases import find_base
from courier.testing.standin.process import standing_in
from courier.web.api.errors import ApiError
from courier.web.api.schemas import Status

PROFILE, SKEW_S, DOWN_S, LOOK_PERIOD_S, LIMIT_S_AN_ORDER = "generic", 60.0, 5.0, 0.3, 300.0
BOX_M = 0.6  # a parcel box, without which the robots could not see each other
PLACES = {"West": (-5.5, 0.0), "East": (5.5, 0.0)}
PASSAGE, HALF_LENGTH_M = "Passage", 1.0
STARTS = {"ada": "-4,2.5", "bo": "4,-2.5"}
SITE = {
    "name": "two halls",
    "bounds": [-9, -5, 9, 5],
    "places": {name: list(xy) for name, xy in PLACES.items()},
    "features": [
        {"kind": "floor", "box": [-8.5, -4.5, 8.5, 4.5]},
        {"kind": "wall", "line": [[-8.5, -4.5], [8.5, -4.5], [8.5, 4.5], [-8.5, 4.5], [-8.5, -4.5]], "width": 0.1},
        *({"kind": "building", "box": [-HALF_LENGTH_M, low, HALF_LENGTH_M, low + 3.8]} for low in (-4.5, 0.7)),
        {"kind": "narrow", "name": PASSAGE, "line": [[-HALF_LENGTH_M, 0], [HALF_LENGTH_M, 0]], "width": 1.4},
    ],
}
HANDOVER = "-p", "handover.loading_s:=5", "-p", "handover.unloading_s:=3"  # short, since nobody is there


class Faults(NamedTuple):
    loss: float
    delay_s: float
    outage_s: float


class Robot:
    """A stand-in base, and `courier robot` on it."""

    def __init__(self, name: str, domain: int, radio: Radio, out: Path, running: ExitStack) -> None:
        self.name, self.radio, self.folder = name, radio, out / name
        self.folder.mkdir()
        site, base = str(out / "site.yaml"), find_base(PROFILE)
        self.base = running.enter_context(standing_in(base, self.folder, site, domain, start=STARTS[name]))
        issue(out / "dispatcher", name, credential := self.folder / "robot.credential")
        boxed = load_profile(PROFILE).changed(body={"height_m": BOX_M})
        write_yaml(profile := self.folder / "profile.yaml", boxed.model_dump(mode="json"))
        given = {"profile": profile, "world": site, "domain": domain, "console": 0, "out": self.folder / "robot"}
        given |= {"dispatcher": f"http://{LOOPBACK}:{radio.port}/", "credential": credential}
        self._words = "robot", *(f"--{option}={value}" for option, value in given.items())
        self._start(STARTS[name], 0.0)
        running.callback(lambda: end([self.process], 4 * EXIT_S))

    def _start(self, at: str, heading_deg: float) -> None:
        words = *self._words, f"--from={at}", f"--heading={heading_deg}"
        with (self.folder / "robot.log").open("ab") as log:
            self.process = spawn("courier", words, {durable_state.VARIABLE: str(self.folder.resolve())}, log)

    def kill(self) -> None:
        """All its processes at once. Then someone says where it came to rest, and starts it again."""
        for pid in (*children(self.process.pid), self.process.pid):
            os.kill(pid, signal.SIGKILL)
        self.process.wait()
        time.sleep(DOWN_S)
        _, x, y, yaw, *_ = self.base.truth()[-1]
        self._start(f"{x:.1f},{y:.1f}", round(math.degrees(yaw)))

    def check(self) -> None:
        self.base.check()
        check_alive(self.process, f"robot {self.name}", self.folder / "robot.log")

    def finished(self, phase: str) -> int:
        """How often its own log has a job end well from that phase."""
        log = (self.folder / "robot/logs/mission.log").read_text()
        phases = re.findall(r": (\w+)(?:, .*)?$", log, re.MULTILINE)
        return sum(pair == (phase, "done") for pair in pairwise(phases))


class Pilot:
    def __init__(self, dispatcher: DispatcherProcess, robots: dict[str, Robot], faults: Faults) -> None:
        self._dispatcher, self._robots, self._faults = dispatcher, robots, faults
        self._people, self._busy = ThreadPoolExecutor(16), dict[object, Future[Any]]()
        self._tokens: dict[str, str] = {}
        self._inside: set[str] = set()
        self.misses_m: dict[str, float] = {}  # from the true robot to the drop-off, when its recipient came
        self.events: list[str] = []
        self.entries = self.entries_without_lease = 0
        self.stop_shown_as_unconfirmed, self.faults_left = False, True

    def run(self, orders: int) -> Status:
        api, began, mishaps = self._dispatcher.api, time.monotonic(), self._mishaps()
        for number in range(orders):
            pickup, dropoff = sorted(PLACES, reverse=bool(number % 2))
            order = api.call("POST", "orders", {"pickup": pickup, "dropoff": dropoff})
            self._tokens[order["id"]] = order["link"].partition("#")[2]
        with self._people:
            while True:
                self.status = status = api.status()
                if (
                    all(order.finished for order in status.orders)
                    or time.monotonic() > began + LIMIT_S_AN_ORDER * orders
                ):
                    return status
                self._dispatcher.check()
                for robot in self._robots.values():
                    robot.check()
                self._watch_the_passage(status)
                self._play_the_people(status)
                if event := next(mishaps, ""):
                    self.events.append(f"{time.monotonic() - began:.0f} s: {event}")
                time.sleep(LOOK_PERIOD_S)

    def _mishaps(self) -> Iterator[str]:
        """Each comes while a parcel is on its way, and after the last has passed."""
        first, second = self._robots.values()
        for robot, kill in ((first, "the dispatcher"), (second, second.name)):
            yield from self._until_delivering(robot)
            robot.radio.down_until = time.monotonic() + self._faults.outage_s
            yield f"the link of {robot.name} goes down"
            if robot is first:
                self._press("stop", f"robots/{robot.name}/stop")
            while time.monotonic() < robot.radio.down_until:
                self.stop_shown_as_unconfirmed |= bool(self.status.stop and robot.name in self.status.stop.unconfirmed)
                yield ""
            yield from self._until_delivering(robot)
            if kill == robot.name:
                robot.kill()
            else:
                self._dispatcher.process.kill()
                time.sleep(DOWN_S)
                self._dispatcher.skew_s = -SKEW_S
                self._dispatcher.__enter__()
            self.faults_left = robot is first
            yield f"{kill} was killed, and has been started again"

    def _until_delivering(self, robot: Robot) -> Iterator[str]:
        """A robot that is waiting at a drop-off counts, since its recipient could not open it while it was cut off."""
        while not any(
            each.name == robot.name and each.link == "ok" and each.aboard and not (each.stopped or each.paused)
            for each in self.status.robots
        ):
            yield ""

    def _play_the_people(self, status: Status) -> None:
        """An operator who does what the queue asks, and recipients who press Open."""
        for robot in status.robots:
            if robot.link == "ok" and (robot.stopped or robot.paused or not robot.armed):
                button = "reset" if robot.stopped else "resume" if robot.paused else "arm"
                self._press(robot.name, f"robots/{robot.name}/{button}")
        for order in status.orders:
            if order.awaiting_code and order.robot:
                miss_m = math.dist(self._robots[order.robot].base.truth()[-1, 1:3], PLACES[order.dropoff])
                self.misses_m.setdefault(order.id, miss_m)
                self._press(order.id, "parcel/open", self._tokens[order.id])

    def _press(self, who: object, path: str, token: str = "") -> None:
        def press() -> None:
            with suppress(ApiError, RunError):
                self._dispatcher.api.call("POST", path, token=token)

        if who not in self._busy or self._busy[who].done():
            self._busy[who] = self._people.submit(press)

    def _watch_the_passage(self, status: Status) -> None:
        """A dispatcher that has just started again has yet to hear who holds what."""
        for robot in (each for each in status.robots if each.silent_s is not None):
            is_inside = bool(_is_inside(self._robots[robot.name].base.truth()[-1:])[0])
            if is_inside and robot.name not in self._inside:
                self.entries += 1
                self.entries_without_lease += PASSAGE not in robot.leases
            self._inside = self._inside | {robot.name} if is_inside else self._inside - {robot.name}


def _is_inside(truth: Array) -> Array:
    return np.abs(truth[:, 1]) < HALF_LENGTH_M


def run_pilot(orders: int, faults: Faults, seed: int, out: Path) -> Summary:
    for earlier in (out / "dispatcher", *(out / name for name in STARTS)):
        shutil.rmtree(earlier, ignore_errors=True)
    write_yaml(out / "site.yaml", SITE)
    write_yaml(out / "settings.yaml", {"seed": seed, "orders": orders, **faults._asdict()})
    claims, began = [Claim(None, Path()) for _ in STARTS], time.monotonic()
    with ExitStack() as running:
        flags = f"--world={out / 'site.yaml'}", f"--profile={PROFILE}", *HANDOVER
        dispatcher, robots = running.enter_context(DispatcherProcess(out, flags, SKEW_S)), dict[str, Robot]()
        for number, (name, claim) in enumerate(zip(STARTS, claims, strict=True)):
            radio = running.enter_context(Radio(dispatcher.port, faults.loss, faults.delay_s, 2 * seed + number))
            claim.release()
            robots[name] = Robot(name, claim.domain, radio, out, running)
        status = (pilot := Pilot(dispatcher, robots, faults)).run(orders)
        first, second = (robot.base.truth() for robot in robots.values())

    def total(of: Callable[[Robot], int]) -> int:
        return sum(map(of, robots.values()))

    misses_m = {order.id: pilot.misses_m.get(order.id, math.inf) for order in status.orders}
    rows = [
        {"episode": order.id, "success": int(order.status == "delivered" and misses_m[order.id] <= ARRIVAL_M)}
        | {"seconds": round(order.finished_s or status.now_s, 1), "contacts": 0, "at_fault_contacts": 0}
        | {"robot": order.robot, "status": order.status, "reason": order.reason}
        for order in status.orders
    ]
    counts = {
        "delivered": sum(row["success"] == 1 for row in rows),
        "loaded_by_the_robots": total(lambda robot: robot.finished("loading")),
        "handed_over_by_the_robots": total(lambda robot: robot.finished("awaiting_code")),
    }
    together = _is_inside(first) & (np.interp(first[:, 0], second[:, 0], _is_inside(second)) > 0.5)
    faulty = {
        "entries_without_lease": pilot.entries_without_lease,
        "seconds_in_the_passage_together": round(float(np.gradient(first[:, 0])[together].sum()), 1),
        "contacts": int(first[-1, -1] + second[-1, -1]),
    }
    was_tried = not pilot.faults_left and (pilot.stop_shown_as_unconfirmed or not faults.outage_s)
    summary = {
        "passed": set(counts.values()) == {orders} and not any(faulty.values()) and was_tried,
        "orders": orders,
        **counts,
        "entries": pilot.entries,
        **faulty,
        "worst_handover_m": round(max(pilot.misses_m.values(), default=0.0), 2),
        "stop_shown_as_unconfirmed": pilot.stop_shown_as_unconfirmed,
        "events": pilot.events,
        "packets": total(lambda robot: robot.radio.packets),
        "packets_lost": total(lambda robot: robot.radio.lost),
        "seconds": round(time.monotonic() - began),
    }
    write_results(out, "A dispatcher and two robots over a faulty link", rows, summary)
    return summary
