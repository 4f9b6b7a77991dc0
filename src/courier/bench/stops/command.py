"""How long `courier stop` takes on a busy computer, from starting it until the gate has latched and sent zero."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from courier.bench.runner import outcome, write_results
from courier.core.geometry import Twist
from courier.core.messages import STILL, BaseCommand, OperatorInput, SafetyMode, SafetyState
from courier.ros.client import ANSWER_S, Client
from courier.ros.graph import Graph
from courier.ros.topics import RESET
from courier.runs.run_config import RunConfig
from courier.testing.stop_rig.graph_host import busy_processes

TURNING = Twist(0.0, 0.5)  # on the spot, so that it never runs out of room


def bench_stop(config: RunConfig, tries: int, folder: Path) -> dict[str, Any]:
    with Graph("sim", config.save(folder), fork=True) as graph, graph.client() as client:
        client.follow((BaseCommand,))
        client.speak((OperatorInput,))
        client.wait_until_ready()
        with busy_processes(per_core=1) as busy:
            times_s = [_try(client, graph.domain) for _ in range(tries)]
    summary = {"tries": tries, "busy_processes": busy, "under_1_s": sum(each < 1 for each in times_s)}
    figures = summary | {"median_s": round(median(times_s), 3), "worst_s": round(max(times_s), 3)}
    rows = [{"episode": n, **outcome("" if each < 1 else "slow", round(each, 3))} for n, each in enumerate(times_s)]
    write_results(folder, "From `courier stop` to a zero command", rows, figures)
    return figures


def _try(client: Client, domain: int) -> float:
    def hold(stick: Twist, until: Callable[[], object]) -> None:
        def push() -> object:
            client.publish(OperatorInput(0.0, stick))
            return until()

        client.wait(push, "the gate", ANSWER_S)

    def is_latched() -> bool:
        return client.latest(SafetyState).mode is SafetyMode.EMERGENCY_STOP

    hold(STILL, lambda: client.trigger(RESET)[0] and not is_latched())
    rested_at = time.monotonic() + 0.3  # the stick must be seen at rest after the reset
    hold(STILL, lambda: time.monotonic() > rested_at)
    hold(TURNING, lambda: client.latest(BaseCommand).twist != STILL)
    began = time.monotonic()
    with subprocess.Popen([sys.executable, "-m", "courier", "stop", f"--domain={domain}"], stdout=subprocess.DEVNULL):
        hold(TURNING, lambda: is_latched() and client.latest(BaseCommand).twist == STILL)
        return time.monotonic() - began
