"""How long the policy takes to decide during a delivery, in processor time."""

import time
from pathlib import Path
from typing import Any

from courier.autonomy.policy.encoder import PERIOD_S
from courier.autonomy.schedule import Metronome, Stage
from courier.bench.runner import write_results
from courier.bench.speed.timing import Stopwatch, one_core
from courier.runs.delivery import run_in_process
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import RunConfig


class _Timed:
    """The policy stage, with a stopwatch on the steps in which it decides: all from the raw scan to the command."""

    def __init__(self, stage: Stage, watch: Stopwatch) -> None:
        self._stage, self._watch, self._decisions = stage, watch, Metronome(PERIOD_S)
        self.observe = stage.observe

    def step(self, now: float) -> Any:
        began = time.process_time()
        results: Any = self._stage.step(now)
        if self._decisions.due(now - PERIOD_S / 2) and not results[0].twist.is_still:
            self._watch.laps["decision"].append(time.process_time() - began)
        return results


def time_decisions(config: RunConfig, out: Path) -> dict[str, Any]:
    config.save(out)
    delivery, watch = make_delivery(config), Stopwatch()
    with one_core(), Lockstep(delivery.scenario, config.settings) as run:
        run.stack.stages["policy"] = _Timed(run.stack.stages["policy"], watch)
        run_in_process(run, delivery)
    summary = {"decision_ms": watch.ms("decision"), "decision_p99_ms": watch.ms("decision", 99)}
    write_results(out, "The policy's decisions on one core", watch.rows(), summary)
    return summary
