"""Showing progress: a live bar in a terminal, and plain lines in a log."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from courier.core.messages import MissionStatus, SafetyState, TeleopState

STEPS_IN_A_LOG = 10


class Bar:
    def __init__(self, doing: str, total: float = 1.0) -> None:
        console = Console(stderr=True)
        columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        self._progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self._progress.add_task(doing, total=total)
        self._total, self._done = total, 0.0
        self._printed: object = None
        self.show(doing, 0.0)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def show(self, doing: str, done: float, detail: str = "") -> None:
        self._done = done
        if not self._progress.disable:
            self._progress.update(self._task, description=doing + detail, completed=done, total=self._total)
        elif (news := (doing, int(STEPS_IN_A_LOG * done / self._total))) != self._printed:
            self._printed = news
            self._progress.console.print(doing + detail, markup=False, highlight=False, soft_wrap=True)

    def count(self, doing: str) -> None:
        self.show(doing, self._done + 1, f" {self._done + 1:.0f} of {self._total:.0f}")

    def show_mission(self, status: MissionStatus) -> None:
        self._total = max(self._total, status.remaining_m)
        doing = describe(status)
        if status.remaining_m:
            self.show(doing, self._total - status.remaining_m, f", {status.remaining_m:.0f} m to go")
        else:
            self.show(doing, self._done)


def describe(status: MissionStatus) -> str:
    words = {
        "idle": "Idle",
        "to_pickup": "Driving to the pickup",
        "loading": "Loading",
        "to_dropoff": "Driving to the drop-off",
        "awaiting_code": "Waiting for the recipient's code",
        "returning": "Taking the parcel back",
        "unloading": "Handing the parcel back",
        "to_charger": "Driving to a charger",
        "charging": "Charging",
        "to_goal": "Driving to a goal",
        "done": "Done",
        "failed": "Failed",
    }
    return words[status.phase] + (f" ({status.reason})" if status.reason else "")


def describe_safety(state: SafetyState) -> str:
    return ": ".join(filter(None, (state.mode.replace("_", " "), state.reason)))


def describe_driver(state: TeleopState) -> str:
    if state.level == "autonomous":
        return "the robot itself"
    sources = {"console": "at the console", "joystick": "with the joystick", "topic": "on cmd_vel_teleop"}
    level = f"assisted with {state.help:.0%} help" if state.level == "assisted" else "manual"
    who = f"an operator {sources.get(state.source, 'who gives no input')}, {level}"
    return who + (f" ({state.reason})" if state.reason else "")
