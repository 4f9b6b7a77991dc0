"""Driving from the keyboard of a terminal, for `courier teleop`."""

import os
import re
import select
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.live import Live
from rich.text import Text

from courier.autonomy.schedule import Metronome
from courier.autonomy.teleop.keys import DIRECTIONS, HeldKeys
from courier.cli.progress import describe, describe_driver, describe_safety
from courier.cli.terminal import until_interrupted
from courier.core.messages import (
    STILL,
    Autonomy,
    AutonomyRequest,
    MissionStatus,
    OperatorInput,
    SafetyState,
    TeleopState,
)
from courier.core.profile import Limits
from courier.core.readings import Odometry
from courier.ros.client import Client
from courier.ros.topics import RESET

SEND_PERIOD_S, DRAW_PERIOD_S, LISTEN_S = 0.04, 0.1, 0.005
HELP_STEP = 0.1
ARROWS = {"A": "w", "B": "s", "C": "d", "D": "a"}
LEVEL_KEYS = {"1": "manual", "2": "assisted", "3": "autonomous", "h": "autonomous"}
LEGEND = """\
w a s d, arrows  drive     q e  curve         x  halt
1  manual    2  assisted   h    hand back     + -  strength of help
SPACE  emergency stop      r    reset it      Ctrl-C  leave
"""

_KEY = re.compile(r"\x1b[\[O][0-?]*[ -/]*[@-~]?|.", re.DOTALL)  # an escape sequence is one key, whatever its letters


def drive_by_keyboard(client: Client, limits: Limits) -> None:
    driver, leaving = KeyboardDriver(client, limits), until_interrupted()
    with _single_keys(), Live(auto_refresh=False) as screen:
        try:
            driver.drive(leaving, lambda text: screen.update(Text(text), refresh=True))
        finally:
            driver.leave()
    if client.latest(SafetyState).taken_over:
        print("The robot stands still until it is handed back: `courier autonomy autonomous`.")


class KeyboardDriver:
    """Keys in, requests to the graph out."""

    def __init__(self, client: Client, limits: Limits) -> None:
        self._client, self._keys = client, HeldKeys(limits)
        self._moving, self._answer = False, ""
        client.follow((TeleopState, Odometry))
        client.speak((OperatorInput, AutonomyRequest))
        self._describe()  # which waits for all that it shows

    def drive(self, leaving: Callable[[], bool], show: Callable[[str], None]) -> None:
        sends, draws = Metronome(SEND_PERIOD_S), Metronome(DRAW_PERIOD_S)
        while not leaving() and (keys := _read_keys()) is not None:
            for key in keys:
                self._press(key)
            if sends.due(time.monotonic()) or keys:
                self._send()
            if draws.due(time.monotonic()):
                self._client.check()
                show(self._describe())
            self._client.spin_until(leaving, LISTEN_S)

    def leave(self) -> None:
        self._halt()
        self._client.spin_until(bool, 0.1)  # for the zero to get out

    def _press(self, key: str) -> None:
        client, self._answer = self._client, ""
        if key in DIRECTIONS:
            self._keys.press(key, time.monotonic())
        elif key in ("+", "=", "-"):
            state = client.latest(TeleopState)
            strength = round(state.help + (-HELP_STEP if key == "-" else HELP_STEP), 2)
            client.request(AutonomyRequest(0.0, state.level, min(max(strength, 0.0), 1.0)))
        else:
            self._halt()  # any other key halts too: someone in a hurry may miss the right one
            if key == " ":
                client.stop()
            elif key == "r":
                self._answer = client.trigger(RESET)[1]
            elif key in LEVEL_KEYS:
                client.request(AutonomyRequest(0.0, Autonomy(LEVEL_KEYS[key])))

    def _halt(self) -> None:
        self._keys.release()
        self._send()

    def _send(self) -> None:
        """After one zero it is silent, and leaves the topic to other tools."""
        twist = self._keys.twist(time.monotonic())
        if self._moving or twist != STILL:
            self._client.publish(OperatorInput(0.0, twist))
        self._moving = twist != STILL

    def _describe(self) -> str:
        latest = self._client.latest
        state, safety = latest(TeleopState), latest(SafetyState)
        twists = {"Asked": state.asked, "Given": state.given, "Moving": latest(Odometry).twist}
        lines = {
            "Driver": describe_driver(state),
            **{label: f"{v:5.2f} m/s  {w:5.2f} rad/s" for label, (v, w) in twists.items()},
            "Heading": ", ".join(f"{intent.name} {intent.probability:.0%}" for intent in state.intents[:3]),
            "Safety": describe_safety(safety),
            "Mission": describe(latest(MissionStatus)),
        }
        return "\n".join((LEGEND, *(f"{label:9}{text}" for label, text in lines.items()), self._answer))


@contextmanager
def _single_keys() -> Iterator[None]:
    """Read keys as they come, unechoed. Ctrl-Z and Ctrl-S are off: either would take the emergency stop away."""
    before, changed = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    input_flags, local_flags, characters = 0, 3, 6
    changed[input_flags] &= ~termios.IXON
    changed[local_flags] &= ~(termios.ECHO | termios.ICANON)
    for slot, value in ((termios.VMIN, 1), (termios.VTIME, 0), (termios.VSUSP, 0)):
        changed[characters][slot] = value
    termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, changed)  # flushed: keys typed while it connected drive nothing
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _read_keys() -> list[str] | None:
    """The keys pressed since the last call, with the arrows as letters. None once the terminal has closed."""
    if not select.select([sys.stdin], [], [], 0)[0]:
        return []
    with suppress(OSError):
        if typed := os.read(sys.stdin.fileno(), 1024).decode(errors="replace"):
            return [ARROWS.get(key[-1], key) if len(key) > 1 else key.lower() for key in _KEY.findall(typed)]
    return None
