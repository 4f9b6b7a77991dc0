"""The teleop suite: simulated operators drive the same tasks with no help, with help that brakes, and with ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from courier.bench.runner import Row, Suite, Summary, mean_of, means, outcome, save_episode, tally
from courier.bench.teleop.brake_only import BrakeOnly
from courier.bench.teleop.operators import OPERATORS, Operator
from courier.bench.teleop.tasks import TASKS, Task, make_task
from courier.core.geometry import Pose, Twist, norms
from courier.core.messages import Autonomy, AutonomyRequest, BaseCommand, OperatorInput, SafetyMode
from courier.core.profile import Limits
from courier.core.readings import Message
from courier.runs.lockstep import Lockstep
from courier.runs.log import EpisodeLog
from courier.runs.metrics import measure

ASSISTANCE = ("manual", "brake", "assisted")
EVERYONES_TASKS = ("doorways", "corridor", "crowd")
# Seeds go round this list, so the first 311 hold 200 of the impaired operators.
PAIRINGS = [(who, task) for task in TASKS for who in OPERATORS if who == "skilled" or task in EVERYONES_TASKS]
TIME_LIMIT_S = 30.0
MEANS = ("protective_stops", "effort", "speed_departure_mps", "turn_departure_rps")
TIME_RULE = (
    "Times are compared over the seeds that succeeded with both kinds of help."
    f" The figures 'with failures' take every seed, and count a failure as the time limit of {TIME_LIMIT_S:.0f} s."
)


class InputLog(EpisodeLog):
    """It also keeps each input of the operator beside what the base was then told."""

    def __init__(self, told_start: Pose) -> None:
        super().__init__(told_start)
        self._told = Twist()
        self._pairs: list[tuple[Twist, Twist]] = []

    def add(self, message: Message) -> None:
        super().add(message)
        match message:
            case BaseCommand():
                self._told = message.twist
            case OperatorInput():
                self._pairs.append((message.twist, self._told))

    def input_figures(self, limits: Limits) -> dict[str, float]:
        """Effort is how far the stick travelled, in full deflections."""
        asked, told = np.array(self._pairs).transpose(1, 0, 2)
        effort = norms(np.diff(asked, axis=0) / (limits.speed_mps, limits.turn_rate_rps)).sum()
        figures = np.round((self.stops.total(), effort, *np.abs(told - asked).mean(axis=0)), 4)
        return dict(zip(MEANS, figures.tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class TeleopSuite(Suite):
    """An episode is named by its seed, which alone decides the operator and the task, and by the kind of help."""

    assistance: tuple[str, ...] = ASSISTANCE
    title = "Teleoperation by simulated operators"

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"world": "teleop tasks"}

    def episodes(self) -> list[str]:
        return [f"{seed}-{kind}" for seed in super().episodes() for kind in self.assistance]

    def run(self, episode: str, folder: Path) -> Row:
        number, assistance = episode.split("-")
        seed, profile = int(number), self.config.profile
        who, task_name = PAIRINGS[seed % len(PAIRINGS)]
        task = make_task(task_name, self.config, seed)
        operator, log = Operator(OPERATORS[who], task), InputLog(task.scenario.told_start().pose)
        with Lockstep(task.scenario, self.config.settings, log=log) as run:
            if assistance == "brake":
                run.stack.stages["teleop"] = BrakeOnly(profile)
            run.send(AutonomyRequest(run.now, Autonomy.MANUAL if assistance == "manual" else Autonomy.ASSISTED))
            failure = None
            while failure is None:
                seen = len(log.truths)
                run.tick()
                if len(log.truths) > seen:
                    run.send(OperatorInput(run.now, operator.act(log.truths[-1])))
                    failure = _ending(log, task)
        row = outcome(failure, log.truths[-1].stamp, "" if failure else "arrived")
        row |= {"seed": seed, "operator": who, "assistance": assistance, "task": task_name}
        row |= log.input_figures(profile.limits)
        row |= {name: value for name, value in measure(log, profile.body).items() if name != "gate_stops"}
        save_episode(folder, f"The {who} operator, {task_name}, episode {episode}", task.scenario, log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        impaired = [row for row in rows if row["operator"] != "skilled"]
        skilled = _where(rows, operator="skilled")
        helped = _where(impaired, assistance="assisted")
        summary = {
            "impaired_episodes": len(helped),
            "impaired_success_rate": mean_of(helped, "success"),
            "impaired_at_fault_contacts": sum(row["at_fault_contacts"] for row in helped),
            "impaired_time_saved_over_brake": _saved(impaired, "brake"),
            "impaired_time_saved_over_brake_with_failures": _saved(impaired, "brake", with_failures=True),
            "impaired_time_saved_over_manual": _saved(impaired, "manual"),
            "skilled_slowdown_from_manual": None if (saved := _saved(skilled, "manual")) is None else -saved,
            "skilled_unlisted_success_rate": mean_of(_where(rows, assistance="assisted", task="unlisted"), "success"),
            "skilled_changed_success_rate": mean_of(_where(rows, assistance="assisted", task="changed"), "success"),
            "time_rule": TIME_RULE,
        }
        groups = {"impaired": impaired} | {who: _where(rows, operator=who) for who in OPERATORS}
        groups |= {f"impaired_{task}": _where(impaired, task=task) for task in EVERYONES_TASKS}
        groups |= {f"skilled_{task}": _where(skilled, task=task) for task in TASKS}
        return summary | {name: self._by_assistance(group) for name, group in groups.items() if group}

    def _by_assistance(self, rows: Sequence[Row]) -> dict[str, dict[str, Any]]:
        table = {}
        for kind in self.assistance:
            own = _where(rows, assistance=kind)
            table[kind] = {name: value for name, value in tally(own).items() if name != "failures"}
            table[kind]["mean_arrival_s"] = mean_of(_where(own, success=1), "seconds")
            table[kind] |= means(own, *MEANS)
            table[kind]["time_saved_by_assisted"] = None if kind == "assisted" else _saved(rows, kind)
        return table

    def replay(self, episode: str) -> str:
        seed, assistance = episode.split("-")
        return self.command_line(seed=seed, episodes=1, assistance=assistance)


def _ending(log: EpisodeLog, task: Task) -> str | None:
    """None while the episode goes on. Someone who walks into a standing robot does not end it."""
    truth = log.truths[-1]
    endings = {
        "at_fault_contact": truth.at_fault_contacts > 0,
        "emergency_stop": log.safety.mode is SafetyMode.EMERGENCY_STOP,
        "": norms(truth.pose.xy - task.way[-1]) < task.arrival_m,
        "timeout": truth.stamp >= TIME_LIMIT_S,
    }
    return next((ending for ending, reached in endings.items() if reached), None)


def _where(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def _saved(rows: Sequence[Row], baseline: str, with_failures: bool = False) -> float | None:
    """The share of the baseline's time that assisted driving saves, by `TIME_RULE`."""
    ours, theirs = (
        {
            row["seed"]: row["seconds"] if row["success"] else TIME_LIMIT_S
            for row in _where(rows, assistance=kind)
            if row["success"] or with_failures
        }
        for kind in ("assisted", baseline)
    )
    seeds = ours.keys() & theirs.keys()
    return round(1 - sum(ours[seed] for seed in seeds) / sum(theirs[seed] for seed in seeds), 4) if seeds else None
