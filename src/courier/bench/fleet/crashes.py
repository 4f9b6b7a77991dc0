"""The `crashes` suite: the dispatcher's process is killed with SIGKILL again and again, and its robots drive on.

The robots and the customers live outside it, and keep their own account. A customer who has had no answer asks again.
"""

import itertools
import os
import signal
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from sys import settrace
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from courier.bench.fleet.graphsuite import GraphSuite
from courier.bench.fleet.workload import make_orders
from courier.bench.runner import Row, Summary, outcome, totals
from courier.core.errors import InputError, RunError
from courier.core.tasks import Action, Brief, Report
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.graph_model import TICK_S, GraphFleet, make_robots
from courier.fleet.orders import Status
from courier.fleet.store import FILE_NAME, Store
from courier.fleet.travel import Travel
from courier.runs.run_config import robot_names

WRITERS = {"Store.__init__", "Store._load", "Store.accept", "Store.save", "Store._transaction", "_claim"}
LONGEST_LIFE_LINES = 160
LONGEST_KILL_DELAY_S, LONGEST_DOWN_S = 0.003, 40
NOTICE_S, CANCEL_EVERY, CANCEL_WITHIN_S, LIMIT_S = 30.0, 3, 60.0, 20_000.0
# What the robots must have done with a parcel, for each status that it can end in here.
HANDLED = {
    Status.DELIVERED: [Action.DROPOFF, Action.PICKUP],
    Status.RETURNED: [Action.PICKUP, Action.RETURN],
    Status.CANCELLED: [],
}


class Answer(NamedTuple):
    receipts: dict[str, tuple[str, str]]  # by key: the order's id and code
    cancelled: list[str]
    briefs: dict[str, Brief]
    finished: bool


def _schedule_kill(lines: int, delay_s: float) -> None:
    """Die after so many lines of the store's writing: at once, or a moment later, which can be inside SQLite."""
    count = itertools.count(1)

    def trace(frame: FrameType, event: str, _: object) -> Callable[..., Any] | None:
        if event == "line" and next(count) == lines:
            if delay_s:
                threading.Timer(delay_s, os.kill, (os.getpid(), signal.SIGKILL)).start()
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        return trace if frame.f_code.co_qualname in WRITERS else None

    settrace(trace)


def _dispatch(pipe: Connection, travel: Travel, path: Path, names: Sequence[str]) -> None:
    store = Store(path)
    dispatcher = Dispatcher(travel.world, travel.profile, store, names)
    while True:
        now, requests, cancellations, reports = pipe.recv()
        orders, cancelled = [dispatcher.submit(request, now) for request in requests], []
        for order in cancellations:
            with suppress(InputError):  # it is too late, or the order is lost, which the audit will find
                cancelled.append(dispatcher.cancel(order, now).id)
        for name, report in reports.items():
            dispatcher.hear(name, report, now)
        dispatcher.step(now)
        receipts = {order.key: (order.id, store.code(order.id)) for order in orders}
        pipe.send(
            Answer(receipts, cancelled, {name: dispatcher.brief(name, now) for name in names}, dispatcher.finished)
        )


class CrashTest:
    """One day's orders, with some cancelled and nobody at home in one place."""

    def __init__(self, travel: Travel, path: Path, orders: int, robots: int, seed: int) -> None:
        self._travel, self._path, self._rng = travel, path, np.random.default_rng(seed)
        requests = make_orders(travel, orders, robots, seed)
        self.robots = make_robots(
            travel, robot_names(robots), travel.served_places(), seed, absent=[requests[0].dropoff]
        )
        self.requests = [replace(each, deadline=None, key=f"key {n}") for n, each in enumerate(requests)]
        self._cancel_at = {
            each.key: (each.ready or 0.0) + self._rng.uniform(0, CANCEL_WITHIN_S)
            for each in self.requests[1::CANCEL_EVERY]
        }
        self.receipts: dict[str, tuple[str, str]] = {}
        self.cancelled: set[str] = set()
        self.now, self.kills, self._is_over = 0.0, 0, False

    def run(self) -> None:
        self._warm_up()
        while not self._is_over and self.now < LIMIT_S:
            self._run_until_killed()
            for _ in range(self._rng.integers(LONGEST_DOWN_S)):
                self._advance()

    def _warm_up(self) -> None:
        """Fill the map's caches here, so that each new dispatcher need not."""
        travel, names = self._travel, list(self.robots)
        dispatcher = Dispatcher(travel.world, travel.profile, Store(), names)
        dispatcher.submit_all(self.requests, 0.0)
        GraphFleet(dispatcher, make_robots(travel, names, travel.served_places(), 0)).run()

    def _run_until_killed(self) -> None:
        (ours, theirs), lines = Pipe(), int(self._rng.integers(1, LONGEST_LIFE_LINES))
        delay_s = self._rng.uniform(0, LONGEST_KILL_DELAY_S) * (self.kills % 2)
        if not (child := os.fork()):
            try:
                ours.close()
                _schedule_kill(lines, delay_s)
                _dispatch(theirs, self._travel, self._path, list(self.robots))
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        theirs.close()
        try:
            with suppress(EOFError, ConnectionError):
                self._exchange(ours)
        finally:
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
            ours.close()
        if not os.WIFSIGNALED(status):
            raise RunError(f"The dispatcher failed by itself after {self.kills} kills.")
        self.kills += 1

    def _exchange(self, pipe: Connection) -> None:
        reports = dict[str, Report]()
        while not self._is_over and self.now < LIMIT_S:
            due = [r for r in self.requests if r.key not in self.receipts and self.now > (r.ready or 0.0) - NOTICE_S]
            cancelling = [key for key, at in self._cancel_at.items() if at < self.now and key in self.receipts]
            pipe.send((self.now, due, [self.receipts[key][0] for key in cancelling], reports))
            answer: Answer = pipe.recv()
            self.receipts |= answer.receipts
            self.cancelled.update(answer.cancelled)
            self._cancel_at = {key: at for key, at in self._cancel_at.items() if key not in cancelling}
            self._is_over = answer.finished and len(self.receipts) == len(self.requests)
            reports = {name: robot.brief(answer.briefs[name], self.now) for name, robot in self.robots.items()}
            self._advance()

    def _advance(self) -> None:
        self.now += TICK_S
        for robot in self.robots.values():
            robot.advance(self.now)

    def audit(self) -> dict[str, int]:
        """The store against the customers' receipts and what the robots really did."""
        with Store(self._path) as store:
            tasks = [task for robot in self.robots.values() for task in robot.done if task.order]
            found = Counter({"lost": 0, "repeated": max(0, len(store.orders) - len(self.requests)), "wrong": 0})
            for request in self.requests:
                order_id, code = self.receipts.get(request.key, ("", ""))
                order, its = store.orders.get(order_id), [task for task in tasks if task.order == order_id]
                actions = sorted(task.action for task in its)
                if not (order and order.key == request.key and order.outcome):
                    found["lost"] += 1
                elif len(set(actions)) < len(actions):
                    found["repeated"] += 1
                else:
                    found[order.outcome.value] += 1
                    found["wrong"] += (
                        actions != HANDLED.get(order.outcome)
                        or any(task.code != code for task in its if task.action is Action.PICKUP)
                        or (order_id in self.cancelled and order.outcome is Status.DELIVERED)
                    )
        return {name: found[name] for name in ("lost", "repeated", "wrong", *map(str, HANDLED))}


@dataclass(frozen=True, kw_only=True)
class Crashes(GraphSuite):
    orders: int
    robots: int

    title = "Killing the dispatcher"

    def run(self, episode: str, folder: Path) -> Row:
        for left_over in folder.glob(f"{FILE_NAME}*"):  # by a suite that was interrupted
            left_over.unlink()
        crash_test = CrashTest(self.site_model.travel, folder / FILE_NAME, self.orders, self.robots, int(episode))
        crash_test.run()
        found = crash_test.audit()
        faults = ", ".join(f"{found[fault]} {fault}" for fault in ("lost", "repeated", "wrong") if found[fault])
        row = outcome("crashes" if faults else "", round(crash_test.now, 1), faults)
        return row | {"kills": crash_test.kills, "orders": self.orders, **found}

    def summarize(self, rows: Sequence[Row]) -> Summary:
        columns = "kills", "orders", *map(str, HANDLED), "lost", "repeated", "wrong"
        return {"episodes": len(rows), **totals(rows, *columns)}
