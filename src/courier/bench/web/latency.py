"""How soon the base hears of a key, and how soon it is told to brake when the operator is gone.

Each time runs from just before Playwright is asked to act until a `cmd_vel` arrives in this process.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np

from courier.bench.runner import write_results
from courier.bench.web.browser import chromium, give_focus_back, open_console, take_focus_away
from courier.bench.web.probe import Heard, Probe, brakes, moves, probing
from courier.bench.web.relay import Relay
from courier.core.errors import RunError
from courier.ros.client import START_S
from courier.ros.graph import Graph
from courier.runs.run_config import RunConfig
from courier.web.address import URL_FILE
from courier.web.console.control_lock import LEASE_S

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

KEY_TARGET_MS, BRAKE_TARGET_MS = 100, 300  # at p95, and at worst
PATIENCE_S = 3.0  # a trial with no answer counts as this long
IDLE_S = 3.0
CUTS = ("closed_tab", "lost_focus", "dead_link")


class Trials:
    def __init__(self, browser: "Browser", url: str, probe: Probe, seed: int) -> None:
        self._browser, self._url, self._probe = browser, url, probe
        self._rng, self._keys = np.random.default_rng(seed), itertools.cycle("ws")  # to and fro, so it stays put
        self.times_ms: dict[str, list[float]] = {}
        self.late_motions = 0

    def press(self, page: "Page", kind: str) -> None:
        key = next(self._keys)
        began = time.monotonic()
        page.keyboard.down(key)
        self._note(kind, began, self._probe.first(moves, began, PATIENCE_S))
        self._pause()
        page.keyboard.up(key)
        self._wait(brakes)
        self._pause()

    def cut_focus(self, page: "Page") -> None:
        key = self._cut("lost_focus", page, partial(take_focus_away, page))
        give_focus_back(page)
        page.keyboard.up(key)

    def cut_link(self, page: "Page", relay: Relay) -> None:
        page.keyboard.up(self._cut("dead_link", page, relay.alive.clear))
        time.sleep(2 * LEASE_S)  # now all the input that is held up is out of date
        revived_at = time.monotonic()
        relay.alive.set()
        self.late_motions += bool(self._probe.first(moves, revived_at, 0.4))
        page.wait_for_selector("body[data-link=live]")

    def close_tab(self) -> None:
        page = open_console(self._browser, self._url)
        self._cut("closed_tab", page, page.close)

    def _cut(self, kind: str, page: "Page", cut: Callable[[], object]) -> str:
        """Time the braking after a cut while a key is held, and return that key."""
        page.keyboard.down(key := next(self._keys))
        self._wait(moves)
        self._pause()
        self._wait(moves)
        began = time.monotonic()
        cut()
        self._note(kind, began, self._lasting_brake(began))
        return key

    def _lasting_brake(self, since: float) -> Heard | None:
        """A zero that motion follows was only a gap in the input, and does not count."""
        deadline = since + PATIENCE_S
        while since < deadline and (brake := self._probe.first(brakes, since, PATIENCE_S)):
            if not (motion := self._probe.first(moves, brake.at, LEASE_S)):
                return brake
            since = motion.at
        return None

    def _note(self, kind: str, began: float, answer: Heard | None) -> None:
        self.times_ms.setdefault(kind, []).append(1e3 * (answer.at - began if answer else PATIENCE_S))

    def _wait(self, wanted: Callable[[Heard], bool]) -> None:
        if not self._probe.first(wanted, time.monotonic(), 10 * PATIENCE_S):
            raise RunError("The robot did not follow the keys. Something may be in its way: try another --seed.")

    def _pause(self) -> None:
        time.sleep(self._rng.uniform(0.05, 0.15))  # or the trials would fall into step with the robot's periods


def bench_console(config: RunConfig, presses: int, doing: Callable[[str], None], out: Path) -> dict[str, Any]:
    path, cuts, costs = config.save(out), range(max(1, presses // 10)), dict[str, dict[str, float]]()
    (out / URL_FILE).unlink(missing_ok=True)
    with chromium() as browser, Graph("sim", path) as graph, probing(graph.domain, config.profile) as probe:
        with graph.client() as client:
            client.wait_until_ready()
            client.wait(lambda: len(probe.commands) > 20, "the world's time to run", START_S)
            url = client.console_url(out)
        trials, costing = Trials(browser, url, probe, config.seed), partial(_costing, graph, probe, costs)
        doing("With no viewer")
        with costing("no_viewer"):
            time.sleep(IDLE_S)

        doing("Pressing keys")
        page = open_console(browser, url)
        page.click("#take-over")
        page.wait_for_selector("#hand-back")
        with costing("driving"):
            for _ in range(presses):
                trials.press(page, "key_press")
        if config.profile.camera:
            doing("Pressing keys, with the camera on")
            page.click("#show-camera")
            page.wait_for_selector("#picture.fresh")
            with costing("driving_with_camera"):
                for _ in range(max(1, presses // 2)):
                    trials.press(page, "key_press_with_camera")
        page.close()

        doing("Losing the focus, the link and the tab")
        with Relay(urlsplit(url).port or 0) as relay, open_console(browser, relay.url) as page:
            for _ in cuts:
                trials.cut_focus(page)
                trials.cut_link(page, relay)
        for _ in cuts:
            trials.close_tab()
        graph.check()
    return _report(trials, costs, out)


@contextmanager
def _costing(graph: Graph, probe: Probe, costs: dict[str, dict[str, float]], name: str) -> Iterator[None]:
    """What the console's process takes meanwhile, and whether the world keeps up with the wall."""
    first, before = probe.commands[-1], graph.usage()["console"]
    yield
    last, after = probe.commands[-1], graph.usage()["console"]
    wall_s = max(last.at - first.at, 1e-3)
    costs[name] = {"cores": round((after.cpu_s - before.cpu_s) / wall_s, 3), "memory_mb": round(after.memory_mb)}
    if last.stamp:  # a plain Twist has none
        costs[name]["real_time_factor"] = round((last.stamp - first.stamp) / wall_s, 2)


def _report(trials: Trials, costs: dict[str, dict[str, float]], out: Path) -> dict[str, Any]:
    latencies = {
        kind: {"trials": len(times)}
        | {name: round(float(np.percentile(times, rank)), 1) for name, rank in (("p50", 50), ("p95", 95), ("max", 100))}
        for kind, times in trials.times_ms.items()
    }
    summary = {
        "key_target_met": latencies["key_press"]["p95"] < KEY_TARGET_MS,
        "brake_target_met": all(latencies[cut]["max"] <= BRAKE_TARGET_MS for cut in CUTS),
        "motions_from_late_input": trials.late_motions,
        "latency_ms": latencies,
        "console_costs": costs,
    }
    rows = [
        {
            "episode": f"{kind}-{number}",
            "success": int(ms <= (BRAKE_TARGET_MS if kind in CUTS else KEY_TARGET_MS)),
            "seconds": round(ms / 1e3, 4),
        }
        for kind, times in trials.times_ms.items()
        for number, ms in enumerate(times)
    ]
    write_results(out, "The console, from the browser to cmd_vel", rows, summary)
    return summary
