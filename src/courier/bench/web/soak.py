"""An endurance run: `courier sim`'s graph, watched at its console and kept busy, with its memory and rates."""

import itertools
import json
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from courier.bench.web.operator import Operator, Row
from courier.core.errors import InputError, RunError
from courier.core.files import write_csv
from courier.core.geometry import norms
from courier.core.ground_truth import Truth
from courier.core.messages import BaseCommand, NavCommand
from courier.core.readings import Message
from courier.ros.graph import Graph
from courier.ros.processes import age_s
from courier.runs.delivery_scenario import DeliveryScenario, make_delivery
from courier.runs.run_config import RunConfig
from courier.sim.randomization import stream
from courier.web.address import URL_FILE, parse_address
from courier.world.model import Place
from courier.world.places import find_place

MINUTE_S = 60.0
SETTLING_MINUTES = 10  # or a sixth of a shorter run
MAX_GROWTH, MAX_RATE_CHANGE = 0.05, 0.02
RATES = ("controller_hz", "gate_hz", "console_hz", "real_time_factor", "speed_mps", "cores")


class Gauges:
    """One row of figures for each minute on the wall."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.console_states = graph, 0
        self._counts, self._driven_m = Counter[type](), 0.0
        self._truth: Truth | None = None
        self.minutes: list[Row] = []

    def hear(self, message: Message) -> None:
        self._counts[type(message)] += 1
        if isinstance(message, Truth):
            self._driven_m += float(norms(message.pose.xy - (self._truth or message).pose.xy))
            self._truth = message

    def watch_console(self, link: ClientConnection) -> None:
        """As a page that draws nothing. The console does all its work for it."""
        with suppress(ConnectionClosed):  # then no more states are counted
            for text in link:
                link.send(json.dumps({"type": "seen", "time": json.loads(text)["time"]}))
                self.console_states += 1

    def start(self) -> None:
        self._began = self._read_at = time.monotonic()
        self._before = self._totals()

    def is_due(self) -> bool:
        return time.monotonic() >= self._began + MINUTE_S * (len(self.minutes) + 1)

    def read(self) -> Row:
        now, totals = time.monotonic(), self._totals()
        rates = {name: round((total - self._before[name]) / (now - self._read_at), 3) for name, total in totals.items()}
        memory = {f"{name}_mb": round(used.memory_mb, 1) for name, used in self._graph.usage().items()}
        self._read_at, self._before = now, totals
        self.minutes.append({"minute": len(self.minutes) + 1, "memory_mb": round(sum(memory.values()), 1)})
        self.minutes[-1] |= rates | memory
        return self.minutes[-1]

    def _totals(self) -> dict[str, float]:
        """Each under the name of its rate."""
        assert self._truth
        cpu_s = {f"{name}_cores": used.cpu_s for name, used in self._graph.usage().items()}
        return {
            "controller_hz": self._counts[NavCommand],
            "gate_hz": self._counts[BaseCommand],
            "console_hz": self.console_states,
            "real_time_factor": self._truth.stamp,
            "speed_mps": self._driven_m,
            "cores": sum(cpu_s.values()),
        } | cpu_s


def soak(
    config: RunConfig,
    minutes: int,
    first: Sequence[str],
    stopping: Callable[[], bool],
    tell: Callable[[Row], None],
    out: Path,
) -> dict[str, Any]:
    """`first` names the drop-offs to begin with. The results are written afresh each minute, and however it ends."""
    places, path = _round(make_delivery(config), first), config.save(out)
    deliveries, notes = list[Row](), dict[str, Any]()
    (out / URL_FILE).unlink(missing_ok=True)
    with Graph("sim", path, fork=True) as graph, graph.client() as client:
        client.wait_until_ready()
        url, notes["ready_s"] = client.console_url(out), round(age_s(), 1)
        gauges = Gauges(graph)
        with _live_link(url) as link:
            threading.Thread(target=gauges.watch_console, args=(link,), daemon=True).start()
            client.follow((NavCommand, BaseCommand, Truth), gauges.hear)
            client.wait(lambda: gauges.console_states and client.has_heard(Truth), "the console's first state", 300.0)

            def save() -> dict[str, Any]:
                summary = judge(gauges.minutes, minutes) | notes | {"latched_stops_reset": operator.resets}
                return _write(out, summary, gauges.minutes, deliveries)

            def is_over() -> bool:
                if gauges.is_due() and len(gauges.minutes) < minutes:
                    tell(gauges.read())
                    notes["peak_memory_mb"] = graph.peak_memory_mb()
                    save()
                return len(gauges.minutes) == minutes or stopping()

            operator = Operator(client, is_over)
            save()
            gauges.start()
            try:
                for row in operator.deliveries(places):
                    deliveries.append({"episode": len(deliveries), **row})
            except RunError as error:
                notes["error"] = str(error)
            return save()


def _live_link(url: str) -> ClientConnection:
    address, token = urlsplit(url), parse_address(None).token
    direct = socket.create_connection((address.hostname, address.port or 80))  # past any proxy that the shell names
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return connect(f"ws://{address.netloc}/api/live", sock=direct, additional_headers=headers)


def _round(delivery: DeliveryScenario, first: Sequence[str]) -> Iterator[Place]:
    """Every place that the robot can reach, in a seeded order, round and round."""
    ways, world = delivery.ways, delivery.ways.world
    chosen = [find_place(world, name) for name in first]
    for place in chosen:
        ways.checked_legs(delivery.start, place)
    usable = [place for place in world.places if not ways.problem(delivery.start, place)]
    if len(usable) < 2:
        raise InputError(f"{world.name} has fewer than two reachable places.")
    rng = stream(delivery.scenario.seed, "soak")
    rounds = (usable[index] for _ in itertools.count() for index in rng.permutation(len(usable)))
    without_repeats = (place for place, _ in itertools.groupby(itertools.chain([delivery.start], chosen, rounds)))
    return itertools.islice(without_repeats, 1, None)


def judge(minutes: Sequence[Row], wanted: int) -> dict[str, Any]:
    """Memory at the end against the end of settling, and rates in as many last minutes against those of settling."""
    settling = min(max(1, wanted // 6), SETTLING_MINUTES)
    summary: dict[str, Any] = {"passed": False, "minutes": len(minutes), "settling_minutes": settling}
    if len(minutes) <= settling:
        return summary
    early, late = minutes[:settling], minutes[-settling:]

    def change(before: float, after: float) -> dict[str, float]:
        return {"before": round(before, 3), "after": round(after, 3), "change": round(after / (before or 1) - 1, 4)}

    rates = {name: change(*(mean(row[name] for row in rows) for rows in (early, late))) for name in RATES}
    sizes = {name: change(early[-1][name], late[-1][name]) for name in late[-1] if name.endswith("_mb")}
    checks = {
        "ran_to_the_end": len(minutes) == wanted,
        "control_rate_held": abs(rates["controller_hz"]["change"]) <= MAX_RATE_CHANGE,
        # The gate also speaks whenever its decision changes, so its own rate follows the driving.
        "gate_kept_up": all(row["gate_hz"] >= (1 - MAX_RATE_CHANGE) * row["controller_hz"] > 0 for row in minutes),
        "memory_held": sizes["memory_mb"]["change"] < MAX_GROWTH,
        "watched_throughout": all(row["console_hz"] for row in minutes),
        "still_driving": rates["speed_mps"]["after"] > 0.05,  # a robot that is stuck would pass the rest too easily
    }
    return summary | {"passed": all(checks.values()), "checks": checks, "rates": rates, "memory": sizes}


def _write(out: Path, summary: dict[str, Any], minutes: Sequence[Row], deliveries: Sequence[Row]) -> dict[str, Any]:
    from courier.bench.runner import tally, write_results  # with Matplotlib, which every node would inherit

    summary |= tally(deliveries) if deliveries else {}
    columns = list(minutes[0]) if minutes else ["minute"]
    write_csv(out / "minutes.csv", columns, ([row.get(column, "") for column in columns] for row in minutes))
    write_results(out, "Endurance of the graph", deliveries, summary)
    return summary
